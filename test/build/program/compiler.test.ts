/** What can be checked on a driver that compiles, whether or not it can run a kernel. */
import { createContext, local, struct } from 'clhost';
import { afterAll, expect, test } from 'vitest';
import { temporaryFolders } from '../../support/prerequisites.js';

const Body = struct('Body', { position: 'float4', mass: 'float' });
const source = `${Body.declaration}
  typedef uint count_t;
  kernel void advance(count_t steps, global Body *bodies, local float *scratch) {
    bodies[get_global_id(0)].mass += scratch[0] = steps;
  }`;
const libraryRoot = temporaryFolders()();
const [context, later] = await Promise.all([1, 2].map(() => createContext({ libraryRoot })));
afterAll(() => Promise.all([context.close(), later.close()]));
const built = await context.build(source);

test.each([
  ['compiler', () => built, context],
  ['library', () => later.build(source), later],
  ['binary', async () => later.loadBinary(await built.binaries()), later],
])('a program from the %s checks its arguments', async (origin, make, home) => {
  const program = await make();
  const { advance } = program.kernels;
  const [none, bodies, scratch] = [{ global: 0 }, home.allocate(Body, 0), local('float', 1)];
  expect(program.origin).toBe(origin);
  expect(advance.parameters.map(({ name }) => name)).toEqual(['steps', 'bodies', 'scratch']);
  await advance(none, 1, bodies, scratch);
  expect(() => advance(none, -1, bodies, scratch)).toThrow(/needs an integer from 0/);
  expect(() => advance(none, 1, bodies, 4)).toThrow(/local\(type, length\)/);
});

test('a driver’s own binary takes a buffer where the kernel has a pointer, and no number', async () => {
  const { kernels } = await context.loadBinary(await built.binaries({ native: true }));
  const args = [Uint32Array.of(1), context.allocate(Body, 0), local('float', 1)];
  await kernels.advance({ global: 0 }, ...args);
  expect(() => kernels.advance({ global: 0 }, ...args.with(1, 7))).toThrow(/needs a buffer/);
});

test('an error has its line', async () => {
  await expect(context.build('\nkernel void f(int a) { a = b; }')).rejects.toMatchObject({
    diagnostics: [{ line: 2, severity: 'error' }],
  });
});
