const given = new Set<string>();

/** A process warning, given once for each code and subject. */
export function warnOnce(code: string, subject: string, message: string, type = 'Warning'): void {
  if (given.has(code + subject)) return;
  given.add(code + subject);
  process.emitWarning(message, { code, type });
}
