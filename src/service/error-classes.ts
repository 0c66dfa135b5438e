import * as clhost from '../index.js';
import type { ErrorClass } from './api.js';

export const isErrorClass = (value: unknown): value is ErrorClass =>
  typeof value === 'function' && value.prototype instanceof Error;

/** The classes of error that clhost exports, and then `others`, by name. */
export function errorClasses(others: readonly ErrorClass[] = []): Record<string, ErrorClass> {
  const exported: [string, unknown][] = Object.entries(clhost);
  const named = [...exported, ...others.map((Class) => [Class.name, Class] as const)];
  return Object.fromEntries(named.filter(([, value]) => isErrorClass(value))) as never;
}
