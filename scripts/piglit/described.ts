/** Signatures with their facts from source alone, for checks of the reader that need no driver. */
import { builtInTypes } from '../../src/language/element.js';
import { nameOf } from '../../src/language/reader/declarations.js';
import {
  Code,
  describeKernels,
  kernelNames,
  type Reading,
} from '../../src/language/reader/index.js';
import type { AddressSpace, Signature } from '../../src/language/signature.js';

const spaces: readonly AddressSpace[] = ['global', 'constant', 'local'];

/** A struct has no size here, since only a compiler knows that. */
export function signaturesIn(reading: Reading): Map<string, Signature> {
  const { outline, types } = reading;
  const declared = (outline ? kernelNames(outline) : []).map((name) => {
    const variables = types.parametersIn(
      new Code(outline?.definitions.get(name)?.[0]?.parameters ?? []),
    );
    const parameters = variables
      .filter((variable) => variable.name)
      .map((variable) => {
        const { name: resolvedType, size } = builtInTypes.get(nameOf(variable)) ?? {};
        const addressSpace = spaces.find((space) => variable.words.has(space)) ?? 'private';
        const readOnly = addressSpace !== 'private' && variable.words.has('const');
        return {
          name: variable.name,
          addressSpace,
          typeName: nameOf(variable),
          readOnly,
          resolvedType,
          size,
        };
      });
    return { name, parameters };
  });
  return new Map(
    describeKernels(declared, reading).map((signature) => [signature.name, signature]),
  );
}
