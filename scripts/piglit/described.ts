/** Signatures with their facts from source alone, for checks of the reader that need no driver. */
import { callsOf } from '../../src/language/analysis/calls.js';
import { describeKernels } from '../../src/language/analysis/description.js';
import { nameOfType, pointeeOf, sizeOf, spaceOf } from '../../src/language/front/types.js';
import type { Reading } from '../../src/language/reader/index.js';
import type { AddressSpace, Parameter, Signature } from '../../src/language/signature.js';
import type { Variable } from '../../src/language/tree.js';

function parameterOf({ name, type }: Variable): Parameter {
  const item = pointeeOf(type) ?? type;
  return {
    name,
    addressSpace: (type.kind === 'pointer' ? spaceOf(item) : 'private') as AddressSpace,
    typeName: nameOfType(item) ?? '',
    readOnly: type.kind === 'pointer' && !!item.isConst,
    resolvedType: item.kind === 'number' ? nameOfType(item) : undefined,
    size: sizeOf(item),
  };
}

export function signaturesIn(reading: Reading): Map<string, Signature> {
  const declared = reading.versions
    .flatMap((tree) => callsOf(tree).kernels)
    .map(({ name, parameters }) => ({ name, parameters: parameters.map(parameterOf) }));
  return new Map(
    describeKernels(declared, reading).map((signature) => [signature.name, signature]),
  );
}
