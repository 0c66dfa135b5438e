import { createContext, local } from 'clhost';
import fc from 'fast-check';
import { afterAll, expect, test } from 'vitest';
import { expectAgreement } from './agreement.js';
import { errorsIn, readingsOf } from './compiler.js';

const context = await createContext();
afterAll(() => context.close());

const oneOf = fc.constantFrom;
// prettier-ignore
const gap = oneOf(' ', ' ', ' ', '\n', '\r\n', '\t', ' \\\n', '/**/', ' /* kernel void no(int a) { " */ ', " // it's kernel void no() {\r\n", '// \\\n kernel void no() {}\n');
const type = oneOf('float', 'unsigned int', 'unsigned char', 'long', 'int4', 'float3', 'real');
const parameter = fc.oneof(
  fc.tuple(oneOf('', 'const', 'private'), type),
  fc.tuple(
    oneOf('global', '__global', 'global const', 'const __global', 'constant', '__local'),
    type,
    oneOf('*', '* restrict', '* const'),
  ),
);
const attribute = oneOf('', '', '__attribute__ ( ( reqd_work_group_size ( 1 , (1) , 1 ) ) )');
// prettier-ignore
const wrapping = oneOf(['', ''], ['', ''], ['', ''], ['', ''], ['\n#if 0\n', '\n#endif\n'], ['\n# ifndef NO\n', '\n#endif\n'], ['constant char kernel_NAME[] = "\\"kernel void no() {} // \\\\";', '']);
const kernel = fc.record({
  keyword: oneOf('kernel', '__kernel'),
  attribute,
  parameters: fc.array(parameter, { maxLength: 4 }),
  wrapping,
  gaps: fc.infiniteStream(gap),
});
const macro = oneOf(
  '',
  '#define N 4',
  '#define long short',
  '#define k1 other',
  '#define a0 b, int c',
);

const source = fc.tuple(macro, fc.array(kernel, { minLength: 8 })).map(([macro, kernels]) => {
  const texts = kernels.map(({ keyword, attribute, parameters, wrapping, gaps }, index) => {
    const list = parameters.map((words, position) => `${words.join(' ')} a${position}`);
    const text = `${keyword} ${attribute} void k${index} ( ${list.join(' , ')} ) { }`;
    const spaced = text.replace(/ +/g, () => gaps.next().value);
    return wrapping.join(spaced).replace('NAME', index);
  });
  return `typedef float real;\n${macro}\n${texts.join('\n')}`;
});

test('what the compiler reads in generated sources is what the driver compiles', async () => {
  const sources = fc.sample(source, { seed: Number(process.env.SEED ?? 1), numRuns: 8 });
  const readings = readingsOf(sources.map((text) => JSON.stringify(text)));
  for (const [index, text] of sources.entries()) {
    expectAgreement(readings[index], await context.build(text));
  }
  const typed = readings.flatMap(({ kernels }) => Object.values(kernels).filter(Boolean));
  expect(typed.length).toBeGreaterThan(20);
});

test('the compiler and the runtime accept the same arguments', async () => {
  const types = ['char', 'uchar', 'ushort', 'int', 'unsigned', 'long', 'float', 'int2', 'float2'];
  const declarations = [
    ...types.flatMap((name) => [`${name} a`, `global ${name} *a`]),
    ...['constant half *a', 'global void *a', 'global int a[]', 'local int *a'],
  ];
  const arrays = [
    'Int8',
    'Uint8',
    'Uint8Clamped',
    'Uint16',
    'Int32',
    'Uint32',
    'BigInt64',
    'Float32',
  ];
  // The values of a row have one type, so the compiler must accept them if the runtime takes any.
  const rows = [
    ...['1', '1n', '[1, 2]', '[1n, 2n]', 'null', "'1'", "local('int', 2)"].map((text) => [text]),
    ...arrays.map((name) => [1, 2].map((length) => `new ${name}Array(${length})`)),
    ...arrays.map((name) => [`context.allocate(${name}Array, 8)`]),
  ];
  const text = declarations.map((item, index) => `kernel void k${index}(${item}) {}`).join('');
  const { kernels } = await context.build(text);
  const calls = declarations.flatMap((item, index) =>
    rows.map((row) => row.map((value) => `kernels.k${index}({ global: 0 }, ${value}); // ${item}`)),
  );
  const throws = (call) => {
    try {
      new Function('kernels', 'context', 'local', call)(kernels, context, local);
      return false;
    } catch (error) {
      return error instanceof TypeError;
    }
  };
  const built = `const { kernels } = await context.build('${text}');`;
  const errors = errorsIn([built, ...calls.map(([call]) => call)].join('\n'));
  const refused = calls.filter((row) => row.every(throws)).map(([call]) => call);
  expect([...new Set(errors.map((error) => error.split('\n')[0]))]).toEqual(refused);
});
