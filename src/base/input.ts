/** Checks that every public function makes of what it is given. */
import { inspect, types } from 'node:util';
import { isOfAnotherCopy } from './internal.js';

/** How an object of ours reads in a message. */
export const description = Symbol('clhost.description');

export function withArticle(noun: string): string {
  return `${/^[aeio]/i.test(noun) ? 'an' : 'a'} ${noun}`;
}

const ofAnotherCopy =
  'from another copy of clhost (`npm ls clhost` shows the copies; to keep one, put "overrides": { "clhost": "$clhost" } in package.json)';

/** A value as it reads after "but got". */
export function describe(value: unknown): string {
  if (typeof value === 'function') return 'a function';
  if (typeof value !== 'object' || value === null) return inspect(value, { maxStringLength: 40 });
  if (description in value) return String(value[description]);
  if (Array.isArray(value)) return `an array of ${value.length}`;
  if (types.isPromise(value)) return 'a promise (is an `await` missing?)';
  if (types.isTypedArray(value)) return `${withArticle(value[Symbol.toStringTag])} on the host`;
  const kind = withArticle(
    Object.prototype.toString.call(value).slice(8, -1).replace('Object', 'object'),
  );
  return isOfAnotherCopy(value) ? `${kind} ${ofAnotherCopy}` : kind;
}

/** `subject` says whose value it is, as in "saxpy: parameter 1 (float a)". */
export function mismatch(subject: string, needs: string, value: unknown, advice = ''): TypeError {
  return new TypeError(`${subject} needs ${needs}, but got ${describe(value)}.${advice}`);
}

/** A wrong argument is a `TypeError` or a `RangeError` everywhere, also where OpenCL has a code for it. */
export function withCode<Kind extends Error>(error: Kind, code: `CL_${string}`): Kind {
  return Object.assign(error, { code });
}

export function isCount(value: unknown): value is number {
  return Number.isSafeInteger(value) && (value as number) >= 0;
}

export function checkCount(value: unknown, what: string): number {
  if (isCount(value)) return value;
  const Kind = typeof value === 'number' ? RangeError : TypeError;
  throw new Kind(`${what} must be a whole number from 0 up, but got ${describe(value)}.`);
}

export function checkBoolean(value: unknown, what: string): boolean | undefined {
  if (value === undefined || typeof value === 'boolean') return value;
  throw new TypeError(`${what} must be true or false, but got ${describe(value)}.`);
}

/** Whether it is an object of fields, and not an array, a promise or one of our own objects. */
export function isRecord(value: unknown): value is object {
  if (typeof value !== 'object' || value === null) return false;
  return (
    value.constructor === Object || Object.prototype.toString.call(value) === '[object Object]'
  );
}

export function isThenable(value: unknown): value is PromiseLike<unknown> {
  return typeof (value as { then?: unknown } | null | undefined)?.then === 'function';
}

/** Refuses a misspelt option, which would otherwise be ignored. */
export function checkOptions<Key extends string>(
  options: unknown,
  keys: readonly Key[],
  caller: string,
): Partial<Record<Key, unknown>> {
  if (options === undefined) return {};
  const list = keys as readonly string[];
  if (!isRecord(options)) {
    const got = describe(options);
    throw new TypeError(`${caller}: expected an object with ${list.join(', ')}, but got ${got}.`);
  }
  for (const key in options) {
    if (list.includes(key)) continue;
    throw new TypeError(`${caller}: there is no option '${key}'. Options: ${list.join(', ')}.`);
  }
  return options;
}

/** One of the keys of `table`. */
export function checkChoice<Key extends string>(
  value: unknown,
  table: Readonly<Record<Key, unknown>>,
  subject: string,
): Key {
  if (typeof value === 'string' && Object.hasOwn(table, value)) return value as Key;
  throw mismatch(subject, `one of '${Object.keys(table).join("', '")}'`, value);
}

export function checkFunction(value: unknown, what: string): void {
  if (typeof value !== 'function') throw mismatch(what, 'a function', value);
}

export function checkSignal(signal: unknown, caller: string): AbortSignal | undefined {
  if (signal !== undefined && !(signal instanceof AbortSignal))
    throw mismatch(`${caller}: 'signal'`, 'an AbortSignal', signal);
  signal?.throwIfAborted();
  return signal;
}

export function checkText(value: unknown, subject: string): string {
  if (typeof value !== 'string') throw mismatch(subject, 'a string', value);
  if (!value.includes('\0')) return value;
  throw new TypeError(`${subject} has a zero byte. If it was saved as UTF-16, save it as UTF-8.`);
}

export function checkList(value: unknown, subject: string): unknown[] {
  if (Array.isArray(value)) return Array.from<unknown>(value);
  throw mismatch(subject, 'an array', value);
}

export function checkTexts(value: unknown, subject: string): string[] {
  return checkList(value, subject).map((item) => checkText(item, subject));
}

export function checkEntries(value: unknown, subject: string): [string, unknown][] {
  if (isRecord(value)) return Object.entries(value);
  throw mismatch(subject, 'an object', value);
}
