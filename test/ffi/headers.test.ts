/** The generated bindings against the system's headers, as a C compiler sees them. */
import { execFileSync } from 'node:child_process';
import { join } from 'node:path';
import { CL } from 'clhost/ffi';
import { beforeAll, expect, test } from 'vitest';
import { dispatchSlots } from '../../ffi/dispatch.js';
import { statuses } from '../../ffi/generated/constants.js';
import { signatures } from '../../ffi/generated/functions.js';
import { structs } from '../../ffi/generated/structs.js';
import { structLayout } from '../../ffi/struct.js';
import { cc, needs, temporaryFolders } from '../support/prerequisites.js';

const possible = needs('a C compiler', 'the OpenCL headers');
const newFolder = temporaryFolders();

const includes = `
  #define CL_USE_DEPRECATED_OPENCL_1_0_APIS
  #include <stddef.h>
  #include <stdio.h>
  #include <CL/cl_icd.h>
  #include <CL/cl_layer.h>
`;
let macros, declarations;

beforeAll(() => {
  if (!possible) return;
  macros = new Set(cc(['-E', '-dM', '-xc', '-'], includes).match(/(?<=^#define )\w+(?= )/gm));
  declarations = cc(['-E', '-P', '-xc', '-'], includes);
});

/**
 * The command buffer extensions changed while they were provisional: the commands gained a parameter
 * for properties, and updates lost their chain of typed structs. Headers from before that differ.
 */
function hasChanged(name) {
  const affected =
    /^(clCommand\w+KHR|clUpdateMutableCommandsKHR|cl_mutable_dispatch_config_khr|CL_STRUCTURE_TYPE_MUTABLE_DISPATCH_CONFIG_KHR)\b/;
  return declarations.includes('cl_mutable_base_config_khr') && affected.test(name);
}

/** The values of named C expressions, as decimal text. */
function evaluateInC(expressions) {
  const lines = expressions.map(([, text]) => `printf("%lld\\n", (long long)(${text}));`);
  const program = join(newFolder(), 'print');
  cc(['-w', '-xc', '-', '-o', program], `${includes} int main(void) {\n${lines.join('\n')}\n}`);
  const values = execFileSync(program, { encoding: 'utf8' }).trim().split('\n');
  return Object.fromEntries(expressions.map(([name], index) => [name, values[index]]));
}

/** Takes rows of a name, a C expression and our value, and gives those where the two differ. */
function differences(rows) {
  const theirs = evaluateInC(rows);
  return rows
    .map(([name, , value]) => ({
      name,
      ours: String(BigInt.asIntN(64, BigInt(value))),
      header: theirs[name],
    }))
    .filter(({ ours, header }) => ours !== header)
    .filter(({ name }) => !hasChanged(name));
}

test('constants and status codes have the values of the headers', () => {
  const rows = [
    ...Object.entries(CL).map(([name, value]) => [`CL_${name}`, value]),
    ...Object.entries(statuses),
  ]
    .filter(([name]) => macros.has(name))
    // These are 32 bits of flags, which the header shifts into the sign of an int.
    .map(([name, value]) => [
      name,
      name.startsWith('CL_AVC_ME_SKIP_BLOCK') ? `(cl_uint)${name}` : name,
      value,
    ]);
  expect(new Set(rows.map(([name]) => name)).size).toBeGreaterThan(900);
  expect(differences(rows)).toEqual([]);
});

test('structs have the sizes and offsets of the headers', () => {
  const known = Object.keys(structs).filter((name) =>
    new RegExp(`}\\s*${name}\\s*;`).test(declarations),
  );
  const rows = known.flatMap((name) => {
    const { size, offsets } = structLayout(name);
    return [
      [name, `sizeof(${name})`, size],
      ...Object.entries(offsets).map(([member, offset]) => [
        `${name}.${member}`,
        `offsetof(${name}, ${member})`,
        offset,
      ]),
    ];
  });
  expect(known.length).toBeGreaterThanOrEqual(12);
  expect(differences(rows)).toEqual([]);
});

test('dispatch slots are where cl_icd.h has them, and none is left out', () => {
  const { count } = evaluateInC([['count', 'sizeof(cl_icd_dispatch) / sizeof(void *)']]);
  const rows = dispatchSlots
    .slice(0, Number(count))
    .map((name, index) => [name, `offsetof(cl_icd_dispatch, ${name})`, index * 8]);
  expect(rows.length).toBeGreaterThanOrEqual(149);
  expect(differences(rows)).toEqual([]);
  const core = Object.keys(signatures).filter((name) => signatures[name][3]);
  expect(core.filter((name) => !dispatchSlots.includes(name))).toEqual([]);
});

/** A function's result and parameters, each as a C type. */
function prototypeOf(name) {
  const pattern = new RegExp(`extern\\s([^;()]*?)\\b${name}\\s*\\(((?:[^()]|\\([^()]*\\))*)\\)`);
  const [, result, list] = pattern.exec(declarations) ?? [];
  if (!result) return undefined;
  const parameters = list.trim() === 'void' ? [] : list.match(/(?:[^,(]|\([^)]*\))+/g);
  const typeOf = (parameter) =>
    /[*[]/.test(parameter) ? 'void *' : parameter.replace(/\w+\s*$/, '');
  return [result, ...parameters.map(typeOf)].map((type) => type.replace(/\s+/g, ' ').trim());
}

test('functions have the parameter counts, widths and signs of the headers', () => {
  const declared = Object.keys(signatures).filter(prototypeOf);
  const core = declared.filter((name) => signatures[name][3]);
  expect(core.length).toBeGreaterThanOrEqual(114);
  expect(declared.length).toBeGreaterThan(core.length + 50);

  // A type as one number: 0 for void, 1 for a pointer, else its bits, negative if it is signed.
  const codes = {
    void: 0,
    'void *': 1,
    str: 1,
    'str *': 1,
    int32: -32,
    uint32: 32,
    int64: -64,
    uint64: 64,
  };
  const codeInC = (type) =>
    type === 'void'
      ? '0'
      : `__builtin_classify_type((${type})0) == __builtin_classify_type((void *)0) ? 1
          : (int)sizeof(${type}) * ((${type})-1 < (${type})0 ? -8 : 8)`;
  const rows = declared.flatMap((name) => {
    const [result, parameters] = signatures[name];
    const ours = [result, ...parameters];
    const theirs = prototypeOf(name);
    if (theirs.length !== ours.length) return [[`${name} count`, theirs.length, ours.length]];
    return ours.map((type, index) => [`${name} ${index}`, codeInC(theirs[index]), codes[type]]);
  });
  expect(differences(rows)).toEqual([]);
});
