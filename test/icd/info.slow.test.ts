import { execFileSync } from 'node:child_process';
import { describe, expect, test } from 'vitest';
import { needs, oclgrind, pocl } from '../support/prerequisites.js';
import { evaluate } from '../support/child.js';

/** The first platform's and the first device's lines, by the names of our fields. */
function clinfo(env) {
  const text = execFileSync('clinfo', ['--raw', '--all-props'], {
    env: { ...process.env, ...env },
    encoding: 'utf8',
  });
  const fields = (pattern) =>
    new Map(
      Array.from(text.matchAll(pattern), ([, name, value]) => [
        name.toLowerCase().replace(/_(.)/g, (_, letter) => letter.toUpperCase()),
        value.trim(),
      ]),
    );
  return {
    platform: fields(/^ +CL_PLATFORM_(\w+)(.*)$/gm),
    device: fields(/^\[\w+\/0\] +CL_(?:DEVICE_|(?=DRIVER))(\w+)(.*)$/gm),
  };
}

const unpack = (number) => [number >> 22, (number >> 12) & 1023, number & 1023].join('.');
const prefixes =
  /^CL_(FP_|QUEUE_|EXEC_|DEVICE_(TYPE|SVM|ATOMIC|PARTITION|AFFINITY_DOMAIN|QUEUE)_)?/;
const word = (constant) => constant.replace(prefixes, '').toLowerCase().replaceAll('_', '-');

/** clinfo's text in the form that the field is to have. */
function parse(key, text) {
  // clinfo leaves out a query that the driver refuses.
  if (text === undefined) return key === 'halfFpConfig' ? [] : null;
  if (/WithVersion$|^openclC(AllVersions|Features)$/.test(key)) {
    return Array.from(text.matchAll(/(\S.*?):(0x[\da-f]+|0)/g), ([, name, version]) => ({
      name,
      version: unpack(Number(version)),
    }));
  }
  if (/(Config|Capabilities|Properties|Domain)$/.test(key)) {
    return (text.match(/CL_\w+/g) ?? []).map(word).filter((name) => name !== 'none');
  }
  if (/^(extensions|builtInKernels|ilVersion)$/.test(key))
    return text.split(/[ ;]/).filter(Boolean);
  if (key === 'maxWorkItemSizes') return text.split(' ').map(Number);
  if (key === 'numericVersion') return unpack(Number(text));
  if (key === 'uuidKhr') return text.replaceAll('-', '');
  if (/^CL_(TRUE|FALSE)$/.test(text)) return text === 'CL_TRUE';
  // Oclgrind claims every type at once.
  if (key === 'type')
    return ['gpu', 'accelerator', 'cpu'].find((type) => text.includes(type.toUpperCase()));
  if (text.startsWith('CL_')) return word(text);
  return /^(0x[\da-f]+|\d+)$/.test(text) ? Number(text) : text;
}

describe.each([
  ['PoCL', pocl],
  ['Oclgrind', oclgrind],
])('the information of %s', (name, library) => {
  needs(name, 'clinfo');
  // PoCL would size its memory by what is free at the moment.
  const env = { OCL_ICD_VENDORS: library, OCL_ICD_FILENAMES: undefined, POCL_MEMORY_LIMIT: '1' };

  test.each(['system', 'direct'])("equals clinfo's by the %s route", async (loader) => {
    const ours = await evaluate(
      `import { discover } from 'clhost/icd';
      const [{ info, devices }] = (await discover('${loader}')).platforms;
      console.log(JSON.stringify({ platform: info, device: devices[0].info }, (_, value) => value ?? null));`,
      { env },
    );
    const theirs = clinfo(env);
    // clinfo prints this flag for single precision only.
    ours.device.doubleFpConfig = ours.device.doubleFpConfig.filter(
      (flag) => flag !== 'correctly-rounded-divide-sqrt',
    );
    for (const [part, least] of Object.entries({ platform: 9, device: 104 })) {
      const keys = Object.keys(ours[part]);
      const expected = keys.map((key) => [key, parse(key, theirs[part].get(key))]);
      expect(ours[part]).toEqual(Object.fromEntries(expected));
      expect(keys.filter((key) => theirs[part].has(key)).length).toBeGreaterThanOrEqual(least);
    }
  });
});
