import { mismatch } from '../input.js';

/** One of the keys of `table`. */
export function checkChoice<Key extends string>(
  value: unknown,
  table: Readonly<Record<Key, unknown>>,
  subject: string,
): Key {
  if (typeof value === 'string' && Object.hasOwn(table, value)) return value as Key;
  throw mismatch(subject, `one of '${Object.keys(table).join("', '")}'`, value);
}
