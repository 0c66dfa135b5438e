/**
 * What release 0.2.0 stored for four programs, in each of its formats. The JSON file has those bytes by
 * path, in base64, and must never be written again. The binaries are Oclgrind's, which are the same on
 * every processor.
 */
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { openLibrary } from 'clhost';
import { expect, test } from 'vitest';
import { root, runNode } from '../support/child.js';
import { writeFiles } from '../support/folders.js';
import { needs, onDriver } from '../support/prerequisites.js';
import { projectWith } from '../support/project.js';

needs('Oclgrind');

const stored = Object.fromEntries(
  Object.entries<string>(
    JSON.parse(readFileSync(new URL('stored-by-0.2.0.json', import.meta.url), 'utf8')),
  ).map(([path, text]) => [path, Buffer.from(text, 'base64')]),
);

/** Each has the kernel `run(global int *x, Pair p)`. */
const programs = ['plain', 'asserts', 'prints', 'links'];

async function output(cwd, script, driverVersion = '1') {
  writeFiles(cwd, { 'main.mjs': script });
  const env = { ...onDriver('Oclgrind'), CLHOST_DRIVER_VERSION_OVERRIDE: driverVersion };
  const { code, stdout, stderr } = await runNode(['main.mjs'], { cwd, env });
  expect({ code, stderr }).toEqual({ code: 0, stderr: '' });
  return stdout;
}

/** `load` is the text of an expression that gives the program called `name`. */
const launching = (load, settings = {}) => `
  import { readFileSync } from 'node:fs';
  import { createContext, registerBundle } from 'clhost';
  const context = await createContext(${JSON.stringify(settings)});
  const pair = new Uint8Array(new Int32Array([2, 0x3fc00000]).buffer); // { a: 2, b: 1.5 }
  for (const name of ${JSON.stringify(programs)}) {
    const { origin, kernels } = await ${load};
    const x = await context.upload(Int32Array.of(5));
    await kernels.run({ global: 1 }, x, pair);
    console.log(\`\${name}: \${origin} \${await x.read()}\`);
    if (name !== 'asserts') continue;
    const parts = await context.upload(Int32Array.of(1, 0));
    const error = await kernels.run({ global: 2 }, parts, pair).catch((error) => error);
    console.log(\`\${error.name}: \${error.condition}, line \${error.line}, item \${error.globalId}\`);
  }
  await context.close();`;

const results = (origin) => `plain: ${origin} 35
asserts: ${origin} 12
DeviceAssertionError: parts > 0, line 4, item 1,0,0
x is 5, b is 1.5
prints: ${origin} 6
links: ${origin} 20
`;

const fromFile = "context.buildFile(name + '.cl')";

test('a library serves where nothing is compiled, and stays unchanged', async () => {
  const folder = projectWith(stored);
  const settings = { compilerMode: 'offline-use-library', libraryRoot: 'library' };
  expect(await output(folder, launching(fromFile, settings))).toBe(results('library'));
  for (const [path, bytes] of Object.entries(stored))
    expect(readFileSync(join(folder, path)).equals(bytes), path).toBe(true);
});

test('a library serves beside a compiler, and stays sound', async () => {
  const folder = projectWith(stored);
  const text = await output(folder, launching(fromFile, { libraryRoot: 'library' }));
  // Where clhost now adds something else to a source, it is right to compile that again.
  expect(text.replaceAll('compiler', 'library')).toBe(results('library'));
  const entries = await (await openLibrary(join(folder, 'library'))).verify();
  expect(new Set(entries.map(({ state }) => state))).toEqual(new Set(['built']));
});

test("a library has the tuner's winner", async () => {
  const script = `import { createContext } from 'clhost';
    import { findTuned } from 'clhost/tune';
    const context = await createContext({ libraryRoot: 'library' });
    const { origin, defines } = await findTuned(context, {
      build: (options) => context.buildFile('tuned.cl', options),
      defines: { STEP: [1, 2] },
      launch() {},
    });
    console.log(origin, JSON.stringify(defines));`;
  expect(await output(projectWith(stored), script)).toBe('library {"STEP":2}\n');
});

test('binaries load', async () => {
  const script = launching("context.loadBinary(readFileSync(name + '.binary'))");
  expect(await output(projectWith(stored), script)).toBe(results('binary'));
});

test.each([
  ['bundles', "(await registerBundle(name + '.bundle')).program(context, 'run')"],
  ['kernel modules', '(await import(`./${name}.mjs`)).load(context)'],
])(
  '%s give their native image, or their source to get guards and for another driver',
  async (_kind, load) => {
    const packed = Object.entries(stored).filter(([path]) => /\.(bundle|mjs)$/.test(path));
    const folder = projectWith(Object.fromEntries(packed));
    for (const settings of [{ guard: false }, { compilerMode: 'offline' }])
      expect(await output(folder, launching(load, settings))).toBe(results('binary'));
    expect(await output(folder, launching(load))).toBe(results('compiler'));
    expect(await output(folder, launching(load), '2')).toBe(results('compiler'));
  },
);

test.each(programs)('the module of %s.cl still passes --check', async (name) => {
  const check = ['build', `${name}.cl`, '--module', `${name}.mjs`, '--check'];
  const cwd = projectWith(stored);
  expect(await runNode([join(root, 'dist/src/cli/main.js'), ...check], { cwd })).toMatchObject({
    code: 0,
  });
});
