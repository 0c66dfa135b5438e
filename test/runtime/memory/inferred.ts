/** Only compiled, by types.slow.test.ts. */
import { struct, type Context, type DeviceImage, type StructValue } from 'clhost';

type Same<A, B> =
  (<T>() => T extends A ? 1 : 2) extends <T>() => T extends B ? 1 : 2 ? true : false;
const typeOf = <Actual>(value: Actual) => ({
  is: <Expected>(...same: Same<Actual, Expected> extends true ? [] : [never]) => [value, same],
});

const Inner = struct('Inner', { id: 'ulong', next: 'Inner*' });
const Outer = struct('Outer', { at: 'float3', grid: [['half', 2], 2], inner: [Inner, 1] });
type Value = {
  at: [number, number, number];
  grid: number[][];
  inner: { id: bigint; next: bigint }[];
};

declare const value: StructValue<typeof Outer>;
typeOf(value).is<Value>();
typeOf(Outer.decode(new Uint8Array())).is<Value[]>();
Outer.encode([value, { ...value, at: new Float32Array(3), inner: [{ id: 1, next: 0n }] }]);
// @ts-expect-error A field is missing.
Inner.encode({ id: 1n });
// @ts-expect-error A vector is no number.
Outer.encode({ ...value, at: 1 });
// @ts-expect-error There is no such type.
struct('Wrong', { at: 'float5' });

declare const context: Context;
context.allocate(Outer, 1).fill(value);
const { kernels } = await context.build(Outer.declaration, { structs: [Outer, Inner] });

const flat = context.createImage({ width: 1, height: 1 });
const layered = context.createImage({ width: 1, layers: 1, format: 'r16sint' });
const solid = context.createImage({ width: 1, height: 1, depth: 1, format: 'rgb565unorm' });
const floats = await context.uploadImage({ width: 1, height: 1, data: new Float32Array(4) });
typeOf(flat).is<DeviceImage<'2d', Uint8Array>>();
typeOf(layered).is<DeviceImage<'1d-array', Int16Array>>();
typeOf(solid).is<DeviceImage<'3d', Uint16Array>>();
typeOf(floats).is<DeviceImage<'2d', Float32Array>>();
kernels.any?.({ global: flat.shape }, flat, layered, value);
flat.write(await flat.readImageData());
flat.write(await flat.read(undefined, { origin: [0, 0] }));

interface Own {
  id: bigint;
  next: bigint;
  label: string;
}
declare const own: Own;
const inners = context.allocate(Inner, 1);
inners.fill(own);
kernels.any?.({ global: 1 }, own);
// @ts-expect-error An `await` is missing.
kernels.any?.({ global: 1 }, context.upload(Inner.encode(own)));
// @ts-expect-error A class is no value.
kernels.any?.({ global: 1 }, Float32Array);
// @ts-expect-error Nor is a buffer.
inners.fill(inners);
// @ts-expect-error Nor is an array of strings.
inners.fill(['1']);

// @ts-expect-error Its pixels are bytes.
flat.write(new Float32Array(4));
// @ts-expect-error There is no such format.
context.createImage({ width: 1, format: 'rgba8' });
// @ts-expect-error There is no such option.
context.createImage({ width: 1, hieght: 1 });
