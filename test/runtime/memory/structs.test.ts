import { createContext, local, struct } from 'clhost';
import fc from 'fast-check';
import { afterAll, describe, expect, test } from 'vitest';
import { needs } from '../../support/prerequisites.js';

const context = await createContext();
afterAll(() => context.close());
const { extensions, addressBits } = context.devices[0].info;

const Colour = struct('Colour', { channels: 'uchar3', gain: 'float' });
const Particle = struct('Particle', { id: 'short', position: 'float3', colours: [Colour, 2] });
const particle = (id) => ({
  id,
  position: [id, 0.5, -2],
  colours: [0, 1].map((gain) => ({ channels: [1, 2, 255], gain })),
});

const integer = (bits, signed) => {
  const min = signed ? -(2n ** BigInt(bits - 1)) : 0n;
  const values = fc.bigInt({ min, max: min + 2n ** BigInt(bits) - 1n });
  return bits === 64 ? values : values.map(Number);
};
const lanesOf = {
  ...Object.fromEntries(
    ['char', 'short', 'int', 'long'].flatMap((name, power) => [
      [name, integer(8 << power, true)],
      [`u${name}`, integer(8 << power, false)],
    ]),
  ),
  half: fc.integer({ min: -2048, max: 2048 }).map((units) => units / 64),
  float: fc.float({ noNaN: true }),
  double: fc.double({ noNaN: true }),
};

/** Random structs whose fields are made of `scalars`. */
function structsOf(scalars, { pointers = true, packed = true } = {}) {
  let count = 0;
  const { record } = fc.letrec((tie) => ({
    field: fc.oneof(
      { maxDepth: 3 },
      {
        weight: 5,
        arbitrary: fc
          .tuple(fc.constantFrom(...scalars), fc.constantFrom('', '', 2, 3, 3, 4, 8, 16))
          .map((words) => words.join('')),
      },
      { weight: Number(pointers), arbitrary: fc.constantFrom('float*', 'Elsewhere*') },
      { weight: 2, arbitrary: fc.tuple(tie('field'), fc.integer({ min: 1, max: 3 })) },
      { weight: 2, arbitrary: tie('record') },
    ),
    record: fc
      .tuple(
        fc.array(tie('field'), { minLength: 1, maxLength: 4 }),
        fc.constantFrom({}, {}, { packed }, { aligned: 32 }, { packed, aligned: 2 }),
      )
      .map(([types, options]) =>
        struct(`S${count++}`, Object.fromEntries(types.map((t, i) => [`f${i}`, t])), options),
      ),
  }));
  return record;
}

function valuesOf(type) {
  const several = (item, length) => fc.array(item, { minLength: length, maxLength: length });
  if (Array.isArray(type)) return several(valuesOf(type[0]), type[1]);
  if (type.fields) {
    const entries = Object.entries(type.fields).map(([key, field]) => [key, valuesOf(field)]);
    return fc.record(Object.fromEntries(entries), { noNullPrototype: true });
  }
  if (type.endsWith('*')) return lanesOf.ulong;
  const [, scalar, lanes] = /^(\D+)(\d*)$/.exec(type);
  return lanes ? several(lanesOf[scalar], Number(lanes)) : lanesOf[scalar];
}

/** Each number in a value, with the C expression that reaches it. */
function leaves(type, value, path) {
  if (Array.isArray(type))
    return value.flatMap((item, i) => leaves(type[0], item, `${path}[${i}]`));
  if (type.fields) {
    return Object.keys(value).flatMap((key) =>
      leaves(type.fields[key], value[key], `${path}.${key}`),
    );
  }
  if (!Array.isArray(value)) return [[path, value]];
  return value.map((lane, i) => [`${path}.s${i.toString(16)}`, lane]);
}

describe('layout', () => {
  test("has the device's sizes, alignments and offsets", async () => {
    const needs = { half: 'cl_khr_fp16', double: 'cl_khr_fp64' };
    const scalars = Object.keys(lanesOf).filter((s) => !needs[s] || extensions.includes(needs[s]));
    const all = fc.sample(structsOf(scalars, { pointers: addressBits === 64 }), {
      seed: 1,
      numRuns: 200,
    });
    const facts = all.flatMap(({ name, size, alignment, offsets }) => [
      [`sizeof(${name})`, size],
      [`__alignof__(${name})`, alignment],
      ...Object.entries(offsets).map(([key, at]) => [`__builtin_offsetof(${name}, ${key})`, at]),
    ]);
    const { kernels } = await context.build([
      ...all.map(({ declaration }) => declaration),
      `kernel void measure(global uint *out) {
        ${facts.map(([question], i) => `out[${i}] = ${question};`).join('\n')}
      }`,
    ]);
    const out = context.allocate('uint', facts.length);
    kernels.measure({ global: 1 }, out);
    const answers = await out.read();
    expect(facts.map(([question], i) => [question, answers[i]])).toEqual(facts);
  });

  // NVIDIA's compiler shuffles the bytes of some longs that are not aligned.
  test.for([false, true])(
    'puts each number where a kernel finds it (packed: %s)',
    async (packed) => {
      await needs('a compiler that is quick with large structs');
      const types = structsOf(['char', 'ushort', 'int', ...(packed ? [] : ['long'])], {
        packed,
        pointers: false,
      });
      const cases = fc.sample(
        types.chain((type) => fc.tuple(fc.constant(type), valuesOf(type))),
        { seed: 2, numRuns: 16 },
      );
      const All = struct('All', Object.fromEntries(cases.map(([type], i) => [`c${i}`, type])));
      const value = Object.fromEntries(cases.map(([, item], i) => [`c${i}`, item]));
      const numbers = leaves(All, value, 'all[1]');
      const { kernels } = await context.build(`${All.declaration}
      kernel void gather(global const All *all, global long *out) {
        ${numbers.map(([path], i) => `out[${i}] = ${path};`).join('\n')}
      }`);
      const out = context.allocate('long', numbers.length);
      kernels.gather({ global: 1 }, await context.upload(All.encode([value, value])), out);
      expect([...(await out.read())]).toEqual(numbers.map(([, number]) => BigInt(number)));
    },
  );

  test('decodes what it has encoded', () => {
    const cases = structsOf(Object.keys(lanesOf)).chain((type) =>
      fc.tuple(fc.constant(type), fc.array(valuesOf(type), { maxLength: 2 })),
    );
    fc.assert(
      fc.property(cases, ([type, values]) => {
        expect(type.decode(type.encode(values))).toEqual(values);
      }),
      { seed: 3, numRuns: 200 },
    );
  });

  test('decodes the extremes of half, from bytes at any address', () => {
    const Halves = struct('Halves', { all: ['half', 5] });
    const all = [2 ** -24, -(2 ** -14), 65504, -Infinity, NaN];
    const bytes = Uint8Array.of(0, ...Halves.encode({ all })).subarray(1);
    expect(Halves.decode(bytes)).toEqual([{ all }]);
  });
});

describe('kernels', async () => {
  const source = `${Particle.declaration}${Colour.declaration}
    kernel void spread(Particle first, struct Colour last, global Particle *all, local Particle *own) {
      size_t i = get_global_id(0);
      own[0] = first;
      own[0].id += i;
      own[0].position.x += i;
      own[0].colours[1] = last;
      all[i] = own[0];
    }`;
  const program = await context.build(source, { structs: [Particle, Colour] });
  const spread = ({ kernels }, first, all = context.allocate(Particle, 3)) => {
    const range = { global: 3, local: 1 };
    kernels.spread(range, first, particle(0).colours[1], all, local(Particle, 1));
    return all.read().then(Particle.decode);
  };

  test('take plain objects by value, and structs in buffers and local memory', async () => {
    const first = particle(7);
    const results = spread(program, first);
    first.id = 0;
    expect(await results).toEqual([7, 8, 9].map(particle));
    expect(program.kernels.spread.parameters).toHaveLength(4);
  });

  test('take them from a loaded binary too', async () => {
    const loaded = await context.loadBinary(await program.binaries(), {
      structs: [Particle, Colour],
    });
    expect(await spread(loaded, particle(1))).toEqual([1, 2, 3].map(particle));
  });

  test('still take bytes, and buffers of { name, size }', async () => {
    const all = context.allocate({ name: 'Particle', size: 48 }, 3);
    expect(await spread(program, Particle.encode(particle(1)), all)).toEqual(
      [1, 2, 3].map(particle),
    );
  });

  test('name the parameter and the field that are wrong', () => {
    expect(() => spread(program, { ...particle(1), id: 40000 })).toThrow(
      /^spread: parameter 1 \(Particle first\): Particle.id needs an integer from -32768/,
    );
    expect(() => spread(program, 1)).toThrow(/needs an object with id, position, colours/);
    expect(() => spread(program, particle(1), context.allocate(Colour, 18))).toThrow(/48 bytes/);
  });

  test('ask for a description that the build was not given', async () => {
    const bare = await context.loadBinary(await program.binaries());
    expect(() => spread(bare, particle(1))).toThrow(/list that in the build's `structs`/);
  });

  test("are refused if a struct's size on the device is not the one described", async () => {
    const structs = [struct('Colour', { channels: ['uchar', 3], gain: 'float' }, { packed: true })];
    await expect(context.loadBinary(await program.binaries(), { structs })).rejects.toThrow(
      /parameter 2.*Colour has 8 bytes on the device, but 7 as described/,
    );
    for (const wrong of [Colour, [{ name: 'Colour', size: 8 }], [Colour, ...structs]]) {
      await expect(context.build(source, { structs: wrong })).rejects.toThrow(/'structs'/);
    }
  });

  test('do not compile with two different structs of one name', async () => {
    const other = struct('Colour', { gain: 'float', channels: 'uchar3' });
    await expect(context.build(source + '\n' + other.declaration)).rejects.toThrow(/redefinition/);
  });
});

test('a buffer of structs is uploaded, written and filled with objects', async () => {
  const buffer = await context.upload(Particle.encode([1, 2, 3, 4].map(particle)));
  expect([buffer.type, buffer.length]).toEqual(['Particle', 4]);
  buffer.fill(particle(9), { offset: 2 });
  buffer.write(Particle.encode(particle(5)), { offset: 3 });
  expect(Particle.decode(await buffer.read())).toEqual([1, 2, 9, 5].map(particle));
});

const endless = [];
endless.push(endless, 1);

test.each([
  [() => struct('a b', { x: 'int' }), /a name that OpenCL C allows/],
  [() => struct('S', { 'x; int y': 'int' }), /a field of S needs a name/],
  [() => struct('S', {}), /one field or more/],
  [() => struct('S', { x: 'float5' }), /S.x needs a type/],
  [() => struct('S', { x: 'int x; int*' }), /S.x needs a type/],
  [() => struct('S', { x: ['int', 0] }), /length from 1 up/],
  [() => struct('S', { x: endless }), /S.x needs a type/],
  [() => struct('S', { x: [['int', 2 ** 40], 2 ** 40] }), /too large/],
  [() => struct('S', { x: 'int' }, { aligned: 3 }), /'aligned' must be/],
  [() => struct('S', { x: 'int' }, { pack: true }), /no option 'pack'/],
  [() => Colour.encode({ channels: [1, 2], gain: 1 }), /Colour.channels needs an array of 3/],
  [() => Particle.encode([particle(1), {}]), /item 1: Particle.id needs .* but got undefined/],
  [() => Colour.decode(new Uint8Array(9)), /a multiple of 8 bytes/],
  [() => Colour.decode([]), /a typed array/],
])('refuses %s', (call, message) => {
  expect(call).toThrow(message);
});

test('what one struct has encoded is refused for another of the same size', async () => {
  const [Count, Weight] = [struct('Count', { n: 'int' }), struct('Weight', { grams: 'float' })];
  const source = `${Count.declaration} kernel void take(Count count) {}`;
  const { take } = (await context.build(source, { structs: [Count] })).kernels;
  const [counts, bytes] = [context.allocate(Count, 1), Weight.encode({ grams: 1 })];
  const message = /needs Count, but got Weight/;
  expect(() => counts.write(bytes)).toThrow(message);
  expect(() => counts.fill(bytes)).toThrow(message);
  expect(() => take({ global: 1 }, bytes)).toThrow(message);
  counts.as(Weight).write(bytes);
  expect(Count.decode(await counts.read())).toEqual([{ n: 0x3f80_0000 }]);
});
