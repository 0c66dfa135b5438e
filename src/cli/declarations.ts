/** The text of a declaration file for a program's kernels. */
import { readFile } from 'node:fs/promises';
import type { Kernel, Parameter, Program } from '../index.js';

export const heading = '// Written by `clhost types`. Run that again rather than edit this.';

/** In OpenCL C, with typedefs resolved. Images and samplers go by their own names. */
function declaration(parameter: Parameter): string {
  const {
    name,
    addressSpace,
    readOnly,
    resolvedType,
    typeName,
    access = '',
    packetType,
  } = parameter;
  if (resolvedType === 'pipe') return `${access} pipe ${packetType ?? typeName} ${name}`.trim();
  const isObject = resolvedType === 'image' || resolvedType === 'sampler';
  const type = (isObject ? typeName : (resolvedType ?? typeName)) || 'unknown';
  if (addressSpace === 'private') return `${type} ${name}`;
  return `${addressSpace} ${readOnly && addressSpace === 'global' ? 'const ' : ''}${type} *${name}`;
}

/** `structs` has the name in TypeScript of each struct that is described. */
export function kernelsType(
  kernels: readonly Pick<Kernel, 'name' | 'parameters'>[],
  typedKernel: string,
  structs: ReadonlyMap<string, string> = new Map(),
): string {
  const members = kernels
    .toSorted((a, b) => (a.name < b.name ? -1 : 1))
    .map(({ name, parameters }) => {
      const lines = parameters.map((item) => `    ${JSON.stringify(declaration(item))},\n`);
      const values = parameters.filter(({ addressSpace }) => addressSpace === 'private');
      const taken = [...structs]
        .filter(([struct]) =>
          values.some(({ typeName }) => typeName.replace('struct ', '') === struct),
        )
        .map(([struct, variable]) => `${struct}: typeof ${variable}`);
      const described = taken.length > 0 ? `, { ${taken.join(', ')} }` : '';
      return `  readonly ${JSON.stringify(name)}: ${typedKernel}<[\n${lines.join('')}  ]${described}>;\n`;
    });
  return `{\n${members.join('')}}`;
}

export function declarationsOf({ kernels }: Program): string {
  return `${heading}
import type { TypedKernel } from "clhost";

// prettier-ignore
export type Kernels = ${kernelsType(Object.values(kernels), 'TypedKernel')};
`;
}

/** A generated file as it was written, whatever an editor or git has done to its line ends. */
export async function readSaved(path: string): Promise<string | undefined> {
  try {
    return (await readFile(path, 'utf8')).replaceAll('\r\n', '\n').trim();
  } catch (error) {
    if ((error as NodeJS.ErrnoException).code === 'ENOENT') return undefined;
    throw error;
  }
}
