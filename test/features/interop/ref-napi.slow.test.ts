import { spawnSync } from 'node:child_process';
import { createContext } from 'clhost';
import { adoptBuffer, nativeHandle } from 'clhost/interop';
import { afterAll, describe, expect, test } from 'vitest';
import { evaluate, root } from '../../support/child.js';
import { inConda, needs } from '../../support/prerequisites.js';

describe('with ref-napi', async () => {
  if (!needs('ref-napi')) return test('converts pointers and structs', () => {});
  const ref = (await import('ref-napi')).default;
  const { fromStructs, structType, toHandle, toPointer, toStructs } =
    await import('clhost/ref-napi');
  const Struct = (await import('ref-struct-di')).default(ref);
  const Point = Struct({ x: 'float', y: 'float' });
  const Body = Struct({ kind: 'char', at: Point, id: 'int64', mass: 'short' });

  const context = await createContext();
  const { kernels } = await context.build(`
    typedef struct { float x, y; } Point;
    typedef struct { char kind; Point at; long id; short mass; } Body;
    kernel void move(global Body *bodies, Point by) {
      global Body *body = bodies + get_global_id(0);
      body->at.x += by.x;
      body->at.y += by.y;
      body->id += body->kind + body->mass;
    }`);
  afterAll(() => context.close());

  test('structs go to a kernel, as an argument and in a buffer, and come back', async () => {
    const bodies = context.allocate(structType(Body, 'Body'), 2);
    const first = new Body({ kind: 1, at: new Point({ x: 1, y: 2 }), id: 100, mass: 20 });
    bodies.write(fromStructs(Body, [first, { kind: 2, at: { y: 5 } }]));
    kernels.move({ global: 2 }, bodies, fromStructs(Point, { x: 0.5, y: -1 }));
    const moved = toStructs(Body, await bodies.read());
    expect(moved[0]).toBeInstanceOf(Body);
    expect(JSON.parse(JSON.stringify(moved))).toEqual([
      { kind: 1, at: { x: 1.5, y: 1 }, id: 121, mass: 20 },
      { kind: 2, at: { x: 0.5, y: 4 }, id: 2, mass: 0 },
    ]);
    expect(first.id).toBe(100);
  });

  test('a struct inside a larger buffer gives its own bytes only', () => {
    const inner = new Body({ at: { x: 1, y: 2 }, id: -1 }).at;
    const expected = new Uint8Array(Float32Array.of(1, 2, 0, 0).buffer);
    expect(fromStructs(Point, [inner, {}])).toEqual(expected);
    expect(toStructs(Point, fromStructs(Point, []))).toEqual([]);
  });

  test('a handle survives the way through a pointer, with all 64 bits', async () => {
    const original = await context.upload(Int32Array.of(7));
    const filledIn = ref.alloc('void *', toPointer(nativeHandle(original)));
    expect([...(await adoptBuffer(context, toHandle(filledIn.deref()), 'int').read())]).toEqual([
      7,
    ]);
    expect(toHandle(toPointer(2n ** 60n + 1n))).toBe(2n ** 60n + 1n);
    expect([toHandle(ref.NULL), ref.isNull(toPointer(null))]).toEqual([0n, true]);
  });

  test('the memory behind a pointer can be uploaded', async () => {
    const memory = Buffer.from([1, 2, 3]);
    const buffer = await context.upload(ref.reinterpret(toPointer(toHandle(memory)), 3));
    expect([...(await buffer.read())]).toEqual([...memory]);
  });

  test('refuses pointers in a struct, and values of another shape', () => {
    const Named = Struct({ label: Struct({ text: 'string' }) });
    expect(() => structType(Named)).toThrow(/'label.text' is a pointer/);
    expect(() => structType(Struct({ next: 'int *' }))).toThrow(/'next' is a pointer/);
    expect(() => structType(new Point())).toThrow(/needs a ref-struct type/);
    expect(() => fromStructs(Point, [{ z: 1 }])).toThrow(
      /value 0 has 'z', but the fields are x, y/,
    );
    expect(() => fromStructs(Body, { at: { x: 1, z: 1 } })).toThrow(/value 0.at has 'z'/);
    expect(() => fromStructs(Point, new Body())).toThrow(/an instance of this struct type/);
    expect(() => toStructs(Point, new Uint8Array(9))).toThrow(/9 bytes are no whole number/);
    expect(() => toHandle(5n)).toThrow(/needs a ref-napi pointer/);
    expect(() => toPointer(5)).toThrow(/a bigint/);
  });

  describe('on the newest Node', () => {
    needs('the newest Node');

    test('converts pointers and structs', () => {
      const script = `
        import { fromStructs, toHandle, toPointer, toStructs } from 'clhost/ref-napi';
        import ref from 'ref-napi';
        import structs from 'ref-struct-di';
        const Point = structs(ref)({ x: 'int' });
        console.log(String(toHandle(toPointer(4096n))), toStructs(Point, fromStructs(Point, { x: 3 }))[0].x + '');`;
      const args = ['--input-type=module', '--eval', script];
      const result = spawnSync(inConda('node', 'bin/node'), args, { cwd: root, encoding: 'utf8' });
      expect(result).toMatchObject({ status: 0, stdout: '4096 3\n' });
    });
  });
});

test('the runtime never loads ref-napi', async () => {
  const script = `
    import { createContext } from 'clhost';
    import 'clhost/interop';
    await (await createContext()).allocate(Int32Array, 1).read();
    console.log(JSON.stringify('deref' in Buffer.prototype));`;
  expect(await evaluate(script)).toBe(false);
});
