import { inspect, type InspectOptions } from 'node:util';

/** The key under which a public object keeps its implementation. */
export const internal = Symbol('clhost.internal');

/** Has `console.log` show the named public fields of an object, or of a class's instances. */
export function showAs<Target extends object>(
  target: Target,
  title: string,
  fields: readonly (keyof Target & string)[],
): void {
  // The tag also keeps frameworks such as Vue from wrapping the object in a proxy.
  Object.defineProperty(target, Symbol.toStringTag, { value: title });
  Object.defineProperty(target, inspect.custom, {
    value(this: Target, _depth: number, options: InspectOptions): string {
      const shown = Object.fromEntries(fields.map((field) => [field, this[field]]));
      return `${title} ${inspect(shown, options)}`;
    },
  });
}
