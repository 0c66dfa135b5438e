/** The text of a declaration file for a program's kernels. */
import type { Parameter, Program } from '../index.js';

export const heading = '// Written by `clhost types`. Run that again rather than edit this.';

/** In OpenCL C, with typedefs resolved. Images and samplers go by their own names. */
function typeOf({ addressSpace, readOnly, resolvedType, typeName }: Parameter): string {
  const isObject = resolvedType === 'image' || resolvedType === 'sampler';
  const type = (isObject ? typeName : (resolvedType ?? typeName)) || 'unknown';
  if (addressSpace === 'private') return type;
  return `${addressSpace} ${readOnly && addressSpace === 'global' ? 'const ' : ''}${type} *`;
}

const isIdentifier = (name: string): boolean => /^[a-z_$][\w$]*$/i.test(name);

export function declarationsOf({ kernels }: Program): string {
  const members = Object.entries(kernels)
    .sort(([a], [b]) => (a < b ? -1 : 1))
    .map(([name, { parameters }]) => {
      const lines = parameters.map((parameter, index) => {
        const label = isIdentifier(parameter.name) ? parameter.name : `parameter${index + 1}`;
        return `\n    ${label}: ${JSON.stringify(typeOf(parameter))},`;
      });
      const key = isIdentifier(name) ? name : JSON.stringify(name);
      return `  readonly ${key}: TypedKernel<[${lines.join('')}\n  ]>;\n`;
    });
  return `${heading}
import type { TypedKernel } from "clhost";

// prettier-ignore
export type Kernels = {\n${members.join('')}};
`;
}
