/** The text of a kernel module, in TypeScript, in JavaScript, or as declarations. */
import type { CompiledModule, FieldSpelling, StructDefinition } from '../features/module/index.js';
import { kernelsType } from './declarations.js';

export type Dialect = 'typescript' | 'declarations' | 'module' | 'commonjs';

/** With a `$`, no name of C is a reserved word or one that the module uses. */
const variableOf = (name: string): string => `$${name}`;

function spell(type: FieldSpelling, asType: boolean, indent = ''): string {
  if (typeof type === 'string') return JSON.stringify(type);
  if (!('fields' in type))
    return `${asType ? 'readonly ' : ''}[${spell(type[0], asType, indent)}, ${type[1]}]`;
  const inner = `${indent}  `;
  const lines = type.fields.map(
    ([name, field]) => `${inner}${name}: ${spell(field, asType, inner)},\n`,
  );
  const fields = `{\n${lines.join('')}${indent}}`;
  if (asType) return `clhost.Struct<${fields}>`;
  const options = Object.keys(type.options).length > 0 ? `, ${JSON.stringify(type.options)}` : '';
  return `clhost.struct(${JSON.stringify(type.name)}, ${fields}${options})`;
}

function structText(definition: StructDefinition, dialect: Dialect): string {
  const { name } = definition;
  const variable = variableOf(name);
  const [value, type] = [spell(definition, false), spell(definition, true)];
  const exported = `export { ${variable} as ${name} };`;
  const valueType = `type ${variable} = clhost.StructValue<typeof ${variable}>;`;
  return {
    typescript: `const ${variable}: ${type} = ${value};\n${valueType}\n${exported}`,
    declarations: `declare const ${variable}: ${type};\n${valueType}\n${exported}`,
    module: `const ${variable} = ${value};\n${exported}`,
    commonjs: `const ${variable} = ${value};\nexports.${name} = ${variable};`,
  }[dialect];
}

function constantText(name: string, value: number | bigint, dialect: Dialect): string {
  const [variable, text] = [variableOf(name), `${value}${typeof value === 'bigint' ? 'n' : ''}`];
  if (dialect === 'commonjs') return `exports.${name} = ${text};`;
  return `${dialect === 'declarations' ? 'declare ' : ''}const ${variable} = ${text};\nexport { ${variable} as ${name} };`;
}

export function moduleText(compiled: CompiledModule, dialect: Dialect): string {
  const { bundle, kernels, structs, constants } = compiled;
  const taken = structs.find(({ name }) => name === 'load' || name === 'Kernels');
  if (taken)
    throw new Error(
      `A module exports its own '${taken.name}', so no struct can have that name. Rename it.`,
    );
  const isTyped = dialect === 'typescript' || dialect === 'declarations';
  const typed = (text: string): string => (isTyped ? text : '');
  const variables = new Map(structs.map(({ name }) => [name, variableOf(name)]));
  const head = `function load(
  context${typed(': clhost.Context')},
  options${typed('?: Omit<clhost.BundleOptions, "structs">')},
)${typed(': Promise<clhost.Program<Kernels>>')}`;
  const comment =
    "/** The program, built for the context's devices. All who ask with the same options share one. */";
  const loader = `let registered${typed(': Promise<clhost.Bundle<Kernels>> | undefined')};

${comment}
${dialect === 'commonjs' ? 'exports.load =' : 'export'} async ${head} {
  registered ??= clhost.registerBundle${typed('<Kernels>')}(Buffer.from(bundle, "base64"));
  const structs${typed(': clhost.Struct[]')} = [${[...variables.values()].join(', ')}];
  return (await registered).program(context, ${JSON.stringify(kernels[0]?.name)}, { ...options, structs });
}

const bundle = "${Buffer.from(bundle).toString('base64')}";`;
  const parts = [
    dialect === 'commonjs'
      ? 'const clhost = require("clhost");'
      : 'import * as clhost from "clhost";',
    ...structs.map((definition) => structText(definition, dialect)),
    [...constants]
      .filter(
        ([name]) => !variables.has(name) && !/^(load|Kernels|default|then|__proto__)$/.test(name),
      )
      .map(([name, value]) => constantText(name, value, dialect))
      .join('\n'),
    typed(`export type Kernels = ${kernelsType(kernels, 'clhost.TypedKernel', variables)};`),
    dialect === 'declarations' ? `${comment}\nexport declare ${head};` : loader,
  ];
  return `${parts.filter(Boolean).join('\n\n')}\n`;
}
