import { join } from 'node:path';
import { expect, test } from 'vitest';
import { writePng } from '../../examples/image-pipeline/png.js';
import { scratchFolder } from '../scripts/setup/scratch.js';
import { runScript } from '../support/child.js';
import { needs, oclgrind } from '../support/prerequisites.js';
import { samplePicture } from './reference.js';
import { expectNeonOf, loadPng, runExample } from './run.js';

const folder = scratchFolder();
const env = {
  OCL_ICD_VENDORS: oclgrind,
  OCL_ICD_FILENAMES: undefined,
  CLHOST_DEVICE: undefined,
  OCLGRIND_CHECK_API: '1',
  OCLGRIND_DATA_RACES: '1',
};

needs('Oclgrind');

test.each([
  ['as it is', {}],
  ['with work-groups of at most 24', { OCLGRIND_MAX_WGSIZE: '24' }],
])('Oclgrind, %s, finds no fault in the example', async (_limits, limits) => {
  const original = samplePicture(19, 11);
  const path = join(folder, 'small.png');
  await writePng(path, original);
  const { code, stdout, stderr } = await runExample([path, '--out', folder], { ...env, ...limits });
  expect(code, stderr).toBe(0);
  expect(stdout).toMatch(/^Device +Oclgrind/);
  expectNeonOf(original, loadPng(folder, 'small-neon.png'));
  expect(stderr).toBe('');
});

test('the same settings catch a refused call, a data race and a stray write', async () => {
  const script = `
    import { createContext } from 'clhost';
    import { discover } from 'clhost/icd';
    const context = await createContext();
    const { kernels } = await context.build(\`
      kernel void race(global int *out) { out[0] = get_global_id(0); }
      kernel void stray(global int *out) { out[1 + (out[0] < 0)] = 1; }\`, { guard: false });
    const out = context.allocate(Int32Array, 1);
    kernels.race({ global: 4 }, out);
    kernels.stray({ global: 1 }, out);
    await context.close();
    const [{ cl, handle }] = (await discover()).platforms;
    try { cl.clGetPlatformInfo(handle, 0, 0, null, null); } catch {}`;
  const { stderr } = await runScript(script, { env });
  expect(stderr).toMatch(/Function: clGetPlatformInfo\s+Error: +CL_INVALID_VALUE/);
  expect(stderr).toContain('data race');
  expect(stderr).toContain('Invalid write');
});
