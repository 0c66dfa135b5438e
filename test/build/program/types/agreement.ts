import { expect } from 'vitest';
import { parseDeclaration } from '../../../../src/language/signature.js';

const essence = ({ name, addressSpace, typeName }) => ({ name, addressSpace, typeName });

/** Whatever the compiler claims of a source, the driver must confirm. */
export function expectAgreement({ kernels, more }, program) {
  const [claimed, actual] = [kernels, program.kernels].map((table) => Object.keys(table).sort());
  expect(actual, program.source).toEqual(more ? expect.arrayContaining(claimed) : claimed);
  for (const [name, declarations] of Object.entries(kernels).filter(([, list]) => list)) {
    const { parameters } = program.kernels[name];
    const read = declarations.map((text) => parseDeclaration(text.replaceAll('@', '')) ?? {});
    expect(read.map(essence), program.source).toEqual(parameters.map(essence));
  }
}
