/**
 * The file of a trace, which threads and processes share. Each writes its events over the closing
 * brackets and puts those back, so the file is whole JSON however its writers end.
 */
import { fstatSync, ftruncateSync, mkdirSync, readSync, writeSync } from 'node:fs';
import { dirname, resolve } from 'node:path';
import { clock, withLockedFile } from '../../ffi/internal.js';
import { warnOnce } from './warning.js';

const opening = '{"otherData":{"format":"clhost-trace","version":1,"pid":';
const closing = '\n]}\n';
const header = `${opening}${process.pid}},"traceEvents":[`;
/** The characters that may wait in memory. */
const bufferLimit = 256 * 1024;

function readAt(file: number, position: number, length: number): string {
  const bytes = Buffer.alloc(length);
  return bytes.toString('latin1', 0, readSync(file, bytes, 0, length, position));
}

function isRunning(pid: number): boolean {
  try {
    return process.kill(pid, 0);
  } catch (error) {
    return (error as NodeJS.ErrnoException).code === 'EPERM';
  }
}

/** Whether the process that began this trace is still running. */
function isCurrent(file: number): boolean {
  const start = readAt(file, 0, opening.length + 10);
  if (!start.startsWith(opening)) return false;
  const pid = parseInt(start.slice(opening.length));
  // In a container, every run has the same id.
  const startedAt = clock.wallTime() - clock.now();
  return pid === process.pid ? fstatSync(file).mtimeMs >= startedAt : isRunning(pid);
}

function begin(file: number): void {
  ftruncateSync(file);
  writeSync(file, header + closing, 0);
}

function append(file: number, events: string): void {
  if (fstatSync(file).size === 0) begin(file);
  const position = fstatSync(file).size - closing.length;
  const separator = readAt(file, position - 1, 1) === '[' ? '\n' : ',\n';
  const bytes = Buffer.from(separator + events + closing);
  try {
    for (let done = 0; done < bytes.length;) {
      done += writeSync(file, bytes, done, bytes.length - done, position + done);
    }
  } catch (error) {
    // On a full disk, keep what was there readable.
    ftruncateSync(file, position + closing.length);
    writeSync(file, closing, position);
    throw error;
  }
}

export class TraceFile {
  readonly #path: string;
  #events: string[] = [];
  #length = 0;
  #exiting = false;
  #broken = false;

  constructor(pattern: string) {
    // A child process finds the same file from any folder.
    process.env.CLHOST_TRACE = resolve(pattern);
    this.#path = resolve(pattern.replaceAll('%p', String(process.pid)));
    this.#attempt(() => {
      mkdirSync(dirname(this.#path), { recursive: true });
      withLockedFile(this.#path, (file) => isCurrent(file) || begin(file));
    });
    process.on('exit', () => {
      this.#exiting = true;
      this.#flush();
    });
  }

  /** Writes before the event loop turns again, since a signal or `terminate` gives no notice. */
  add(event: string): void {
    if (this.#events.push(event) === 1) clock.queueMicrotask(() => this.#flush());
    this.#length += event.length;
    if (this.#exiting || this.#length > bufferLimit) this.#flush();
  }

  #flush(): void {
    const events = this.#events.join(',\n');
    this.#events = [];
    this.#length = 0;
    if (events) this.#attempt(() => withLockedFile(this.#path, (file) => append(file, events)));
  }

  #attempt(write: () => void): void {
    try {
      if (!this.#broken) write();
    } catch (error) {
      this.#broken = true;
      const message = `Tracing has stopped, as ${this.#path} cannot be written: ${(error as Error).message}. Set CLHOST_TRACE to a regular file that you can write.`;
      warnOnce('CLHOST_TRACE', this.#path, message);
    }
  }
}
