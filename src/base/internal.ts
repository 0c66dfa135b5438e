import { inspect, type InspectOptions } from 'node:util';

/** The key under which a public object keeps its implementation. */
export const internal = Symbol('clhost.internal');

const shown = Symbol('clhost.shown');

/** The keys that clhost has given an object or its classes. Each copy of clhost makes its own. */
function keysOf(value: object | null): symbol[] {
  if (value === null) return [];
  const own = Object.getOwnPropertySymbols(value).filter((key) =>
    key.description?.startsWith('clhost.'),
  );
  return [...own, ...keysOf(Object.getPrototypeOf(value) as object | null)];
}

/** Whether another copy of clhost made it, of this version or of an earlier one. */
export function isOfAnotherCopy(value: object): boolean {
  return !(internal in value || shown in value) && keysOf(value).length > 0;
}

/** Has `console.log` show the named public fields of an object, or of a class's instances. */
export function showAs<Target extends object>(
  target: Target,
  title: string,
  fields: readonly (keyof Target & string)[],
): void {
  Object.defineProperty(target, shown, { value: true });
  // The tag also keeps frameworks such as Vue from wrapping the object in a proxy.
  Object.defineProperty(target, Symbol.toStringTag, { value: title });
  Object.defineProperty(target, inspect.custom, {
    value(this: Target, _depth: number, options: InspectOptions): string {
      const values = Object.fromEntries(fields.map((field) => [field, this[field]]));
      return `${title} ${inspect(values, options)}`;
    },
  });
}
