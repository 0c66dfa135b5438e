/**
 * Node makes a piped standard output non-blocking, and drivers then drop whatever `printf` output
 * does not fit in the pipe. So a source that prints makes it blocking, as a file or a terminal is.
 */
export function prepareForPrintf(source: string | undefined): void {
  if (!source?.includes('printf')) return;
  const { _handle } = process.stdout as { _handle?: { setBlocking?(blocking: boolean): void } };
  _handle?.setBlocking?.(true);
}
