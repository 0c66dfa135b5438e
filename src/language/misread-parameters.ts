/** Kernels that some drivers compile without a word, and then give wrong arguments. */
import { knowsHandlesByName, misreadsPackedLongs } from '../base/quirks.js';
import { factsOf, type Signature } from './signature.js';
import { unalignedLong } from './struct-difference.js';

function packedLong({ name, parameters, structs = [] }: Signature): string | undefined {
  const path = structs
    .map((struct) => {
      const isArray = parameters.some(
        ({ typeName, addressSpace }) => typeName === struct.name && addressSpace !== 'private',
      );
      return unalignedLong(struct, isArray ? struct.size : 0);
    })
    .find(Boolean);
  return (
    path &&
    `its compiler misreads a long that is not aligned, and ${name} takes ${path}. Put the longs of a packed struct first, and make its size a multiple of 8`
  );
}

function renamedHandle({ name, parameters }: Signature): string | undefined {
  const renamed = parameters.find(
    ({ resolvedType = '', typeName }) =>
      /^(image|sampler)$/.test(resolvedType) && !factsOf(typeName).resolvedType,
  );
  return (
    renamed &&
    `its driver does not see through the typedef ${renamed.typeName}. Write the type itself in the parameters of ${name}`
  );
}

/** Why a program with these kernels is refused on the platform, if it is. */
export function misreadParameter(
  signatures: readonly Signature[],
  platformName: string,
): string | undefined {
  const checks = [
    ...(misreadsPackedLongs(platformName) ? [packedLong] : []),
    ...(knowsHandlesByName(platformName) ? [renamedHandle] : []),
  ];
  return checks.flatMap((check) => signatures.map(check)).find(Boolean);
}
