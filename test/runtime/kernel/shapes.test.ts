import fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { freedomOf, partsOf, product } from '../../../src/runtime/kernel/shape.js';

describe('the parts of a range', () => {
  const gpu = { type: 'gpu', maxComputeUnits: 132, maxWorkItemSizes: [1024, 1024, 64] };
  const cpu = { type: 'cpu', maxComputeUnits: 16, maxWorkItemSizes: [4096, 4096, 4096] };
  const free = { freedom: 'parts', stackLimit: Infinity };
  const onGpu = {
    ...free,
    info: gpu,
    largestGroup: 256,
    compilesEachShape: false,
    largestOffset: 2 ** 31 - 1,
  };
  const onPocl = {
    ...free,
    info: cpu,
    largestGroup: 4096,
    compilesEachShape: true,
    largestOffset: 65_535,
  };

  const side = fc.oneof(fc.integer({ min: 1, max: 70 }), fc.integer({ min: 1, max: 20_000 }));
  const ranges = fc.oneof(
    fc.array(side, { minLength: 1, maxLength: 3 }),
    fc.tuple(fc.integer({ min: 1, max: 2 ** 34 })),
  );
  const check = (...property) => fc.assert(fc.property(...property), { seed: 14, numRuns: 1000 });

  test('cover it exactly once, in groups that the kernel can have', () => {
    const limits = fc.record({
      base: fc.constantFrom(onGpu, onPocl),
      freedom: fc.constantFrom('parts', 'parts', 'whole', 'none'),
      largestGroup: fc.constantFrom(1, 24, 128, 256, 4096),
      stackLimit: fc.constantFrom(1, 30, Infinity),
    });
    check(ranges, fc.nat(50), limits, (global, first, { base, ...limit }) => {
      const offset = first ? global.map(() => first) : undefined;
      const parts = partsOf(global, offset, { ...base, ...limit });
      const boxes = parts.map((part) =>
        part.global.map((size, axis) => [
          part.offset?.[axis] ?? 0,
          (part.offset?.[axis] ?? 0) + size,
        ]),
      );
      const overlap = (a, b) => a.every(([from, to], axis) => from < b[axis][1] && b[axis][0] < to);
      expect(
        boxes.every((box) =>
          box.every(([from, to], axis) => from >= first && from < to && to <= first + global[axis]),
        ),
      ).toBe(true);
      expect(boxes.some((a) => boxes.some((b) => a !== b && overlap(a, b)))).toBe(false);
      expect(parts.reduce((sum, part) => sum + product(part.global), 0)).toBe(product(global));
      if (limit.freedom !== 'parts') expect(parts).toHaveLength(1);
      for (const { global, local } of parts) {
        const largest = local ? product(local) : Math.min(product(global), limit.largestGroup);
        expect(largest).toBeLessThanOrEqual(Math.min(limit.largestGroup, limit.stackLimit));
        local?.forEach((size, axis) => {
          expect(global[axis] % size).toBe(0);
          expect(size).toBeLessThanOrEqual(base.info.maxWorkItemSizes[axis]);
        });
      }
    });
  });

  test('can each work out its whole size, where the kernel asks for that', () => {
    check(ranges, (whole) => {
      const parts = partsOf(whole, undefined, { ...onGpu, freedom: 'told parts' });
      if (parts.length === 1)
        return void expect(parts[0]).toMatchObject({ global: whole, offset: undefined });
      for (const { global, offset } of parts) {
        expect(offset[2] >> 30).toBe(1);
        const sizeOf = (_, axis) =>
          offset[axis] + global[axis] + ((offset[2] >> (15 * axis)) & 0x7fff);
        expect(whole.map(sizeOf)).toEqual(whole);
      }
    });
  });

  test('have few groups on a GPU, whatever its size', () => {
    check(ranges, (global) => {
      const parts = partsOf(global, undefined, onGpu);
      const groups = parts.reduce(
        (sum, part) => sum + product(part.global) / product(part.local ?? [1]),
        0,
      );
      expect(groups).toBeLessThanOrEqual(product(global) / 100 + 12_000);
      expect(parts.length).toBeLessThanOrEqual(2 ** global.length);
    });
  });

  test('have one of four shapes where each costs a compilation', () => {
    const shapes = new Set();
    check(fc.integer({ min: 1, max: 2 ** 25 }), (length) => {
      for (const { local } of partsOf([length], undefined, onPocl)) shapes.add(local.join());
    });
    expect(shapes.size).toBe(4);
  });

  test('are one if it is tiny', () => {
    for (const limits of [onGpu, onPocl])
      for (let length = 1; length <= 1024; length++)
        expect(partsOf([length], undefined, limits)).toHaveLength(1);
  });

  test('have no larger offset than the driver takes', () => {
    check(ranges, fc.nat(70_000), (global, first) => {
      const parts = partsOf(
        global,
        global.map(() => first),
        onPocl,
      );
      for (const { offset } of parts)
        expect(Math.max(...offset)).toBeLessThanOrEqual(Math.max(first, 65_535));
    });
  });

  test('need no offset beyond 31 bits', () => {
    expect(partsOf([2 ** 32 + 7], undefined, onGpu)).toEqual([
      { global: [2 ** 32], local: [256], offset: [7] },
      { global: [7], local: [7], offset: [0] },
    ]);
  });

  test('are never made for an accelerator, or a kernel of which nothing is known', () => {
    const facts = { workItem: ['get_global_id'], uses: ['atomic'] };
    expect(freedomOf(gpu, { facts }, false)).toBe('parts');
    expect(freedomOf({ type: 'accelerator' }, { facts }, false)).toBe('none');
    expect(freedomOf(gpu, {}, false)).toBe('none');
    const sized = { ...facts, workItem: ['get_global_id', 'get_global_size'] };
    expect(freedomOf(gpu, { facts: sized }, false)).toBe('none');
    expect(freedomOf(gpu, { facts: sized, knowsWholeSize: true }, false)).toBe('told parts');
  });
});
