import { getDevice, getFreeMemory } from 'clhost';
import { describe, expect, test } from 'vitest';
import { evaluate } from '../support/child.js';
import { needs } from '../support/prerequisites.js';
import { standIn, standInNeeds } from '../support/stand-in/index.js';

describe('a device tells its PCI address and its free memory', () => {
  needs(...standInNeeds);

  test.each([
    ["by Khronos's extension", ['pci'], { pciAddress: '0001:3b:1f.7' }],
    ["by AMD's", ['amd'], { pciAddress: '0000:c3:00.1', free: 5 * 2 ** 30 }],
    ['or neither', [], {}],
  ])('%s', async (_how, behaviours, expected) => {
    const script = `import { getDevice, getFreeMemory } from 'clhost';
      const device = await getDevice();
      console.log(JSON.stringify({ pciAddress: device.info.pciAddress, free: getFreeMemory(device) }));`;
    expect(await evaluate(script, { env: standIn(...behaviours) })).toEqual(expected);
  });
});

test("the default device's answers are plausible, where it gives them", async () => {
  const device = await getDevice();
  expect(device.info.pciAddress ?? '0000:00:00.0').toMatch(
    /^[\da-f]{4,}:[\da-f]{2}:[01][\da-f]\.[0-7]$/,
  );
  expect(getFreeMemory(device) ?? 0).toBeLessThanOrEqual(device.info.globalMemSize);
  expect(() => getFreeMemory(device.id as never)).toThrow('getFreeMemory needs a device');
});
