import { readFileSync } from 'node:fs';
import { startService } from 'clhost/service';
import { onTestFinished } from 'vitest';

export const moduleUrl = new URL('module.js', import.meta.url);

/** A service that is closed when the test ends. */
export function serviceWith(options, module = moduleUrl) {
  const service = startService(module, options);
  onTestFinished(() => service.close());
  return service;
}

export const failureOf = (promise) =>
  promise.then(
    (value) => Promise.reject(new Error(`It gave ${value}, and did not fail.`)),
    (error) => error,
  );

/** An orphan that has died stays in the table of processes where nothing reaps it. */
export function isRunning(pid) {
  try {
    process.kill(pid, 0);
    return process.platform !== 'linux' || !/\) Z /.test(readFileSync(`/proc/${pid}/stat`, 'utf8'));
  } catch {
    return false;
  }
}
