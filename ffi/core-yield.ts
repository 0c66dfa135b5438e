import { systemLibrary } from './system-library.js';

let call: (() => void) | undefined;

/** Lets a thread that is waiting for this core run first. */
export function yieldCore(): void {
  const name = process.platform === 'win32' ? 'SwitchToThread' : 'sched_yield';
  (call ??= systemLibrary('kernel32.dll').func(`int ${name}()`))();
}
