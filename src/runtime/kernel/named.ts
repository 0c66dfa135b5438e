/** Arguments by name, put into the order of the parameters. */
import { isRecord, mismatch } from '../../base/input.js';
import { declarationOf, type Parameter } from '../../language/signature.js';

export function inOrder(
  kernel: string,
  parameters: readonly Parameter[],
  given: unknown,
): unknown[] {
  const names = parameters.map(({ name }) => name);
  if (names.includes('')) {
    throw new TypeError(
      `${kernel}: the names of its parameters are not known. Pass the arguments in order, or load the program with 'signatures'.`,
    );
  }
  if (!isRecord(given)) throw mismatch(`${kernel}.named`, 'an object of arguments', given);
  const stranger = Object.keys(given).find((key) => !names.includes(key));
  if (stranger !== undefined) {
    throw new TypeError(
      `${kernel}: there is no parameter '${stranger}'. Parameters: ${names.join(', ') || 'none'}.`,
    );
  }
  const missing = parameters.filter(({ name }) => !Object.hasOwn(given, name));
  if (missing.length > 0) {
    throw new TypeError(`${kernel}: got no argument for ${missing.map(declarationOf).join(', ')}.`);
  }
  return names.map((name) => (given as Record<string, unknown>)[name]);
}
