/** Writes the registry's functions and structs as TypeScript. */
import { constantValues } from './constants.js';
import type { Command, Declaration, Registry } from './registry.js';

/** C types as koffi names them. */
const primitives: Readonly<Record<string, string>> = {
  void: 'void',
  char: 'char',
  int: 'int32',
  'unsigned int': 'uint32',
  int32_t: 'int32',
  uint32_t: 'uint32',
  int64_t: 'int64',
  uint64_t: 'uint64',
  intptr_t: 'int64',
  size_t: 'uint64',
  UINT: 'uint32',
  HANDLE: 'void *',
};

function nativeType({ base, indirections }: Declaration, registry: Registry): string {
  if (base === 'char' && indirections > 0) return indirections === 1 ? 'str' : 'str *';
  if (indirections > 0) return 'void *';
  const typedef = registry.typedefs.get(base);
  const type = primitives[base] ?? (typedef && nativeType(typedef, registry));
  if (type) return type;
  if (registry.structs.has(base)) return base;
  throw new Error(`The registry uses the unknown type ${base}. Add it to \`primitives\`.`);
}

function isHandle({ base, indirections }: Declaration): boolean {
  return base === 'struct' && indirections === 1;
}

function scriptType(declaration: Declaration, registry: Registry): string {
  const typedef = registry.typedefs.get(declaration.base);
  if (typedef && isHandle(typedef) && declaration.indirections === 0) return typedef.name;
  const types: Record<string, string> = {
    void: 'void',
    int32: 'number',
    uint32: 'number',
    int64: 'number | bigint',
    uint64: 'number | bigint',
    str: 'string | Pointer',
    'str *': 'readonly string[] | null',
  };
  return types[nativeType(declaration, registry)] ?? 'Pointer';
}

/** Where a function reports its status. */
function statusOf({ result, parameters }: Command): 'parameter' | 'result' | 'none' {
  if (parameters.at(-1)?.name === 'errcode_ret') return 'parameter';
  return result.base === 'cl_int' ? 'result' : 'none';
}

/** Handles for which the specification gives null a meaning. */
const nullable =
  /^clGetDeviceIDs\.platform$|^clCommand\w+\.command_queue$|^clGetKernel\w+Info\.device$/;

function method(command: Command, registry: Registry): string {
  const { result } = command;
  const status = statusOf(command);
  const parameters = command.parameters.slice(0, status === 'parameter' ? -1 : undefined);
  const list = parameters.map((parameter) => {
    const orNull = nullable.test(`${result.name}.${parameter.name}`) ? ' | null' : '';
    return `${parameter.name}: ${scriptType(parameter, registry)}${orNull}`;
  });
  const returned = scriptType(result, registry).replace('Pointer', 'bigint | null');
  return `readonly ${result.name}: (${list.join(', ')}) => ${status === 'result' ? 'void' : returned};`;
}

function signature(command: Command, registry: Registry): string {
  const { result, parameters, since } = command;
  const types = parameters.map((parameter) => nativeType(parameter, registry));
  const row = [nativeType(result, registry), types, statusOf(command)];
  return `${result.name}: ${JSON.stringify(since ? [...row, Number(since)] : row)},`;
}

export function handlesModule({ typedefs }: Registry): string {
  const handles = [...typedefs.values()].filter(isHandle);
  return `import type { Handle } from '../types.js';\n
    ${handles.map(({ name }) => `export type ${name} = Handle<'${name}'>;`).join('\n')}`;
}

export function functionsModule(registry: Registry): string {
  const methods = registry.commands.map((command) => method(command, registry)).join('\n');
  const handles = [...registry.typedefs.values()]
    .filter((typedef) => isHandle(typedef) && new RegExp(`\\b${typedef.name}\\b`).test(methods))
    .map(({ name }) => name);
  return `import type { Pointer, Signature } from '../types.js';
    import type { ${handles.join(', ')} } from './handles.js';

    /** The C functions, less their status: a failure is thrown. */
    export interface Functions {\n${methods}\n}

    // prettier-ignore
    export const signatures: Readonly<Record<keyof Functions, Signature>> = {
${registry.commands.map((command) => `  ${signature(command, registry)}`).join('\n')}
};`;
}

export function structsModule(registry: Registry): string {
  const values = constantValues(registry);
  const member = (declaration: Declaration): string => {
    const length = declaration.length && values.get(declaration.length);
    const type = nativeType(declaration, registry);
    return `${declaration.name}: '${length ? `${type}[${length}]` : type}',`;
  };
  const structs = [...registry.structs].map(
    ([name, members]) => `${name}: {\n${members.map(member).join('\n')}\n},`,
  );
  return `export const structs = {\n${structs.join('\n')}\n} as const;`;
}
