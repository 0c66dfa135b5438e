import { expect, test } from 'vitest';
import { errorsIn } from './compiler.js';

const built = `
  import type * as cl from 'clhost';
  const source = \`
    typedef float real;
    kernel void saxpy(float a, global const float *x, global float *y) {}
    kernel void rest(unsigned char c, long n, int2 size, local int *group, constant uchar4 p[]) {}
    kernel void vague(real a, global real *x, global void *y, global half *h) {}
    typedef local int shared;
    kernel void hidden(shared *group) {}
    kernel void look(read_only image2d_t picture, sampler_t how) {}\`;
  const program = await context.build(source);
  const { kernels } = program;
  const range = { global: 1 };
  const floats = await context.upload(Float32Array.of(1));
  const ints = context.allocate('int4', 1);
  const bytes = await context.upload(Buffer.alloc(4));
  declare const flat: cl.DeviceImage<'2d', Uint8Array>, deep: cl.DeviceImage<'3d'>, how: cl.Sampler;
  const group = local(Int32Array, 1);`;

// prettier-ignore
const mistakes = [
  ['name', 'kernels.saxpi(range, 2, floats, floats)', /'saxpi' does not exist.*Did you mean 'saxpy'/],
  ['count', 'kernels.saxpy(range, 2, floats)', /Expected 4 arguments, but got 3/],
  ['count, with none', 'kernels.saxpy(range)', /Expected 4 arguments, but got 1/],
  ['count, with typedefs', 'kernels.vague(range, 1, null, null, null, 1)', /Expected 5 arguments/],
  ['count, beside an any', `kernels.saxpy(range, JSON.parse('2'), floats)`, /Expected 4 arguments, but got 3/],
  ['buffer, beside an any', `kernels.saxpy(range, JSON.parse('2'), ints, floats)`, /not assignable/],
  ['promise for a typedef', 'kernels.vague(range, floats.read(), null, null, null)', /not assignable/],
  ['buffer', 'kernels.saxpy(range, 2, ints, floats)', /^.*\n.*DeviceBuffer<Int32Array.*'"global const float \*x needs a buffer of Float32Array"'\.$/],
  ['buffer for an array', 'kernels.rest(range, 1, 1, [1, 2], group, floats)', /Uint8Array/],
  ['host array for a buffer', 'kernels.saxpy(range, 2, Float32Array.of(1), floats)', /not assignable/],
  ['number for a buffer of a typedef', 'kernels.vague(range, 1, 1, null, null)', /not assignable/],
  ['buffer for a scalar', 'kernels.saxpy(range, floats, floats, floats)', /not assignable/],
  ['bigint for a float', 'kernels.saxpy(range, 2n, floats, floats)', /not assignable/],
  ['number for a vector', 'kernels.rest(range, 1, 1, 1, group, bytes)', /not assignable/],
  ['buffer for local memory', 'kernels.rest(range, 1, 1, [1, 2], ints, bytes)', /LocalMemory/],
  ['kind of image', 'kernels.look(range, deep, how)', /"3d".*not assignable.*"2d"/],
  ['buffer for an image', 'kernels.look(range, bytes, how)', /DeviceImage/],
  ['number for a sampler', 'kernels.look(range, flat, 0)', /Sampler/],
  ['buffer by name', 'kernels.saxpy.named(range, { a: 2, x: ints, y: floats })', /^.*\n.*\*x needs a buffer of Float32Array"'\.$/],
  ['scalar by name', 'kernels.saxpy.named(range, { a: floats, x: null, y: floats })', /not assignable/],
  ['set of names', 'kernels.saxpy.named(range, { a: 2, x: floats })', /'y' is missing/],
  ['parameter name', 'kernels.saxpy.named(range, { a: 2, x: floats, y: floats, z: 1 })', /'z' does not exist/],
  ['range', 'kernels.saxpy({ local: 64 }, 2, floats, floats)', /is missing/],
  ['option', `await context.build(source, { flags: '', define: {} })`, /Did you mean to write 'defines'/],
];
const errors = errorsIn([built, ...mistakes.map(([, call]) => `${call};`)].join('\n'));

test.each(mistakes)('a wrong %s is a compile error', (_name, call, message) => {
  expect(errors.filter((error) => error.startsWith(`${call};`))).toEqual([
    expect.stringMatching(message),
  ]);
});

test('what the runtime accepts compiles', () => {
  const calls = `
    const size = [1, 2];
    const done: cl.Completion = kernels.saxpy(range, 2, floats.as('float4'), null);
    kernels.saxpy({ global: [1], after: done }, Float32Array.of(2), floats.subBuffer(0), floats);
    kernels.rest(range, 1n, 1, size, group, bytes);
    kernels.rest(range, Uint8ClampedArray.of(1), 1n, [1n, 2] as const, group, null);
    kernels.rest(range, Buffer.of(1), BigInt64Array.of(1n), Int32Array.of(1, 2), group, bytes);
    kernels.vague(range, 1, floats, ints, ints.as('half'));
    kernels.vague(range, new DataView(new ArrayBuffer(4)), null, bytes, ints.as(Uint16Array));
    kernels.look(range, flat, how);
    kernels.look(range, flat as cl.DeviceImage, how);
    kernels.look(range, context.createImage({} as cl.ImageOptions), how);
    kernels.saxpy(range, JSON.parse('2'), floats, floats);
    kernels.hidden(range, group);
    kernels.saxpy.named({ cover: 1, local: 64 }, { y: floats, x: null, a: 2 });
    kernels.rest.named(range, { c: 1, n: 1n, size, group, p: bytes });
    kernels.vague.named(range, { a: 1, x: floats, y: ints, h: null });
    const either = Math.random() < 0.5 ? floats : null;
    kernels.saxpy(range, 2, either, either);
    const tuple = [2, floats, floats] as const;
    kernels.saxpy(range, ...tuple);`;
  expect(errorsIn(built + calls)).toEqual([]);
});

test('code that was written for untyped kernels still compiles', () => {
  const released = `
    const plain: cl.Program = program;
    const promised: Promise<cl.Program> = context.build(source, { defines: { N: 1 } });
    const table: Record<string, cl.Kernel> = kernels;
    const kernel: cl.Kernel = kernels.saxpy!;
    const { saxpy } = kernels as Record<'saxpy', cl.Kernel>;
    const launch: (range: cl.Range, ...args: cl.Argument[]) => cl.Completion = kernels.rest;
    const names: string[] = Object.values(kernels).map(({ name, parameters }) => name + parameters.length);
    program.kernel(String(1))(range, 1);
    kernels['saxpy']?.(range, 2, floats, floats);

    function run(x: cl.DeviceBuffer, y: cl.DeviceBuffer<Float32Array<ArrayBuffer>>, a: cl.Argument, t: cl.TypedArray) {
      const all: cl.Argument[] = [2, x, y];
      const buffers = [x, y];
      kernels.saxpy(range, 2, x, y);
      kernels.saxpy(range, a, x, y);
      kernels.saxpy(range, t, x, y);
      kernels.saxpy(range, ...all);
      kernels.saxpy(range, 2, ...buffers);
    }
    function generic<Data extends Float32Array>(x: cl.DeviceBuffer<Data>) {
      kernels.saxpy(range, 2, x, x);
    }
    function whole<Buffer extends cl.DeviceBuffer<Float32Array>, A extends number>(x: Buffer, a: A) {
      kernels.saxpy(range, a, x, x);
    }
    function wrap<Text extends string, Options extends cl.BuildOptions>(text: Text, options?: Options): Promise<cl.Program> {
      return context.build(text, options);
    }
    const build = (...args: Parameters<cl.Context['build']>) => context.build(...args);
    (await build(source)).kernels.any!(range);
    const maybe = (options?: cl.BuildOptions) => context.build(source, options);
    (await context.build(source, undefined)).kernels.saxpy!(range, 2, floats, floats);
    const { kernels: fromFile } = await context.buildFile('a.cl');
    fromFile.any!(range, 1);
    const kept: cl.Program = await context.scope(() => context.build(source));`;
  expect(errorsIn(built + released)).toEqual([]);
});

test('what only untyped kernels allow compiles once the program is annotated', () => {
  const annotated = `
    let plain: cl.Program = await context.build(source);
    const { saxpy } = plain.kernels;
    for (const name of Object.keys(plain.kernels)) plain.kernels[name]!(range);
    plain.kernels.optional?.(range);
    const generic = <Data extends cl.TypedArray>(x: cl.DeviceBuffer<Data>) => saxpy!(range, 2, x, x);
    const forward = <All extends cl.Argument[]>(...all: All) => saxpy!(range, ...all);
    plain = await context.build('kernel void other() {}');`;
  expect(errorsIn(built + annotated)).toEqual([]);
});
