/** The text of a declaration file for a program's kernels. */
import type { Parameter, Program } from '../index.js';

export const heading = '// Written by `clhost types`. Run that again rather than edit this.';

/** In OpenCL C, with typedefs resolved. Images and samplers go by their own names. */
function declaration({ name, addressSpace, readOnly, resolvedType, typeName }: Parameter): string {
  const isObject = resolvedType === 'image' || resolvedType === 'sampler';
  const type = (isObject ? typeName : (resolvedType ?? typeName)) || 'unknown';
  if (addressSpace === 'private') return `${type} ${name}`;
  return `${addressSpace} ${readOnly && addressSpace === 'global' ? 'const ' : ''}${type} *${name}`;
}

export function declarationsOf({ kernels }: Program): string {
  const members = Object.entries(kernels)
    .sort(([a], [b]) => (a < b ? -1 : 1))
    .map(([name, { parameters }]) => {
      const lines = parameters.map((item) => `    ${JSON.stringify(declaration(item))},\n`);
      return `  readonly ${JSON.stringify(name)}: TypedKernel<[\n${lines.join('')}  ]>;\n`;
    });
  return `${heading}
import type { TypedKernel } from "clhost";

// prettier-ignore
export type Kernels = {\n${members.join('')}};
`;
}
