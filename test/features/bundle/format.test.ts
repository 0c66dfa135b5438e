import { createBundle, registerBundle } from 'clhost';
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { bundleFormat, unpackBundle } from '../../../src/format/bundle.js';
import { seal } from '../../../src/format/envelope.js';
import { readSpirv } from '../../../src/format/spirv.js';
import { failureOf, scaleImages, scaleSpirv } from './support.js';

const runs = { seed: 1, numRuns: 500 };
const sound = await createBundle(scaleImages);
const refusal = (pattern) => ({
  name: 'BuildError',
  code: 'CL_INVALID_BINARY',
  message: expect.stringMatching(pattern),
});

/** What format version 1 wrote. Every later release must read these very bytes. */
const version1 =
  'Q0xIT1NUQkQBAAAADSPBZ/DFlH/8lM8b7JliOhucmMHai6WYBJsUzJnaDP7EAQAAeyJpbWFnZXMiOlt7Imtlcm5l' +
  'bHMiOlsiZiJdLCJmbGFncyI6WyItdyIsIi1EQT0xIl0sImxpbmtGbGFncyI6WyItY2wtbm8tc2lnbmVkLXplcm9z' +
  'Il0sImNvbnN0YW50cyI6e30sInJlcXVpcmVzIjp7ImV4dGVuc2lvbnMiOlsiY2xfa2hyX2ZwNjQiXX0sImhlYWRl' +
  'cnMiOnsiYS9iLmgiOiIvLyBiIn0sImluY2x1ZGVQYXRocyI6WyIiXSwic2lnbmF0dXJlcyI6e30sIm5hbWUiOiJr' +
  'LmNsIiwiZm9ybWF0Ijoic291cmNlIiwic2l6ZSI6MTh9LHsia2VybmVscyI6WyJmIl0sImZsYWdzIjpbXSwibGlu' +
  'a0ZsYWdzIjpbXSwiY29uc3RhbnRzIjp7fSwicmVxdWlyZXMiOnsidGFyZ2V0IjoiUCB8IEQgfCAxIiwiZGV2aWNl' +
  'IjoiRCJ9LCJoZWFkZXJzIjp7fSwiaW5jbHVkZVBhdGhzIjpbXSwic2lnbmF0dXJlcyI6eyJmIjpbXX0sIm5hbWUi' +
  'OiJrLmJpbiIsImZvcm1hdCI6Im5hdGl2ZSIsInNpemUiOjR9XX1rZXJuZWwgdm9pZCBmKCkge31jb2Rl';

const inputs = [
  {
    name: 'k.cl',
    code: 'kernel void f() {}',
    flags: '-w -DA=1',
    linkFlags: '-cl-no-signed-zeros',
    headers: { 'a/b.h': '// b' },
    requires: { extensions: ['cl_khr_fp64'] },
  },
  {
    name: 'k.bin',
    code: Buffer.from('code'),
    signatures: { f: [] },
    requires: { target: 'P | D | 1', device: 'D' },
  },
];

test('opens a bundle of version 1, and still writes the same', async () => {
  const none = {
    flags: [],
    linkFlags: [],
    constants: {},
    headers: {},
    includePaths: [],
    signatures: {},
    kernels: ['f'],
  };
  expect(await unpackBundle(Buffer.from(version1, 'base64'), '')).toEqual([
    {
      ...none,
      ...inputs[0],
      format: 'source',
      code: Buffer.from('kernel void f() {}'),
      flags: ['-w', '-DA=1'],
      linkFlags: ['-cl-no-signed-zeros'],
      includePaths: [''],
    },
    { ...none, ...inputs[1], format: 'native' },
  ]);
  expect(Buffer.from(await createBundle(inputs)).toString('base64')).toBe(version1);
});

test('reads the format from the first bytes where an image declares none', async () => {
  const codes = [scaleSpirv, Buffer.from('4243c0de', 'hex'), Buffer.from('kernel')];
  const images = codes.map(({ length }) => ({ name: 'k', size: length }));
  const bundle = await registerBundle(await seal(bundleFormat, { images }, codes));
  expect(bundle.images.map(({ format }) => format)).toEqual(['spirv', 'llvm', 'native']);
});

test('refuses a bundle in which any byte has changed, with the cause', async () => {
  const place = fc.oneof(fc.nat(60), fc.nat(sound.length - 1));
  await fc.assert(
    fc.asyncProperty(place, fc.integer({ min: 1, max: 255 }), async (at, bits) => {
      const cause =
        at < 8 ? /does not start with/ : at < 12 ? /format version/ : /checksum is wrong/;
      expect(await failureOf(registerBundle(sound.with(at, sound[at] ^ bits)))).toMatchObject(
        refusal(cause),
      );
    }),
    runs,
  );
});

test('refuses a bundle that is cut short anywhere, or has more at its end', async () => {
  for (let length = 0; length <= sound.length; length += length < 60 ? 1 : 37) {
    const cause = length ? /cut short/ : /is empty/;
    const bytes = length < sound.length ? sound.subarray(0, length) : [];
    expect(await failureOf(registerBundle(bytes))).toMatchObject(refusal(cause));
  }
  expect(await failureOf(registerBundle(Buffer.concat([sound, Buffer.from('\n')])))).toMatchObject(
    refusal(/altered/),
  );
});

test('takes or refuses any description that has a right checksum, and never fails otherwise', async () => {
  const field = fc.constantFrom(
    ...'name format size kernels flags linkFlags constants requires headers includePaths signatures'.split(
      ' ',
    ),
  );
  const image = fc
    .tuple(field, fc.jsonValue())
    .map(([name, value]) => ({ name: 'k', size: 4, [name]: value }));
  const description = fc.oneof(
    fc.jsonValue(),
    fc.record({ images: fc.array(fc.oneof(image, fc.jsonValue()), { maxLength: 1 }) }),
  );
  await fc.assert(
    fc.asyncProperty(description, async (given) => {
      const outcome = await registerBundle(
        await seal(bundleFormat, given, [Buffer.from('code')]),
      ).catch((error) => error);
      expect(outcome).toMatchObject(
        outcome instanceof Error ? refusal(/is malformed/) : { images: [{ format: 'native' }] },
      );
    }),
    runs,
  );
});

test.each([
  [{ size: 0 }, /image 1 is empty/],
  [{ size: 5 }, /sizes do not add up/],
  [{ headers: { '../a.h': '' } }, /no valid 'headers'/],
  [{ requires: { memory: 1 } }, /no valid 'requires'/],
])('refuses an image with %j', async (fields, cause) => {
  const bytes = await seal(bundleFormat, { images: [{ name: 'k', size: 4, ...fields }] }, [
    Buffer.from('code'),
  ]);
  expect(await failureOf(registerBundle(bytes))).toMatchObject(refusal(cause));
});

test('reads SPIR-V in both byte orders', () => {
  const parameters = [{ addressSpace: 'global', resolvedType: 'float' }];
  for (const bytes of [scaleSpirv, Buffer.from(scaleSpirv).swap32()]) {
    expect(readSpirv(bytes)).toMatchObject({
      version: '1.1',
      signatures: [{ name: 'scale', parameters }],
      constants: expect.arrayContaining([
        { name: '0', id: 0, type: 'int' },
        { name: '1', id: 1, type: 'float' },
      ]),
    });
  }
});

test('refuses SPIR-V that is cut short anywhere', () => {
  for (let length = 4; length < scaleSpirv.length; length++)
    expect(() => readSpirv(scaleSpirv.subarray(0, length)), `${length}`).toThrow(
      /not valid SPIR-V.*cut short/,
    );
});

test('reads SPIR-V with any words changed, or refuses it with the cause', () => {
  const word = fc.oneof(
    fc.nat(80),
    fc.nat(2 ** 31),
    fc.tuple(fc.nat(9), fc.nat(80)).map(([length, opcode]) => length * 65536 + opcode),
  );
  const changes = fc.array(fc.tuple(fc.nat(scaleSpirv.length / 4 - 1), word), {
    minLength: 1,
    maxLength: 3,
  });
  const causes = new Set();
  fc.assert(
    fc.property(changes, (list) => {
      const bytes = Buffer.from(scaleSpirv);
      for (const [index, value] of list) bytes.writeUInt32LE(value, index * 4);
      try {
        readSpirv(bytes);
      } catch (error) {
        expect(error).toMatchObject(
          refusal(/not valid SPIR-V for OpenCL: (its?|the|a|specialization) /),
        );
        causes.add(error.message.replace(/\d+/g, ''));
      }
    }),
    { ...runs, numRuns: 5000 },
  );
  expect(causes.size).toBeGreaterThan(8);
});
