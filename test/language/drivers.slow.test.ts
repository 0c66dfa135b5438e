import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { inPrivateNetwork } from '../icd/remote/network.js';
import { evaluate, runScript } from '../support/child.js';
import { folderWith } from '../support/folders.js';
import { needs, onDriver } from '../support/prerequisites.js';

const source = `#include <clhost/assert.h>
  typedef struct { char tag; float2 at[2]; } Mark;
  typedef read_only image2d_t Picture;
  typedef sampler_t Way;
  int checked(int i, int n) { assert(i < n); return i; }
  kernel void put(global int *x, int n) { x[checked(get_global_id(0), n)] = 1; }
  kernel void takes(global Mark *marks, Picture picture, Way way) {}`;

describe.each(['PoCL 7.1', 'Intel CPU', 'Intel FPGA emulator', 'Oclgrind'])('on %s', (driver) => {
  needs(driver);

  test('an assert ends its work-item, and structs and typedefs are known', async () => {
    const script = `import { createContext, struct } from 'clhost';
      const context = await createContext();
      const images = context.devices[0].info.imageSupport;
      const source = ${JSON.stringify(source)}.replace(/read_only image2d_t|sampler_t/g, (type) => images ? type : 'int');
      const { kernels } = await context.build(source, { flags: '-Werror' });
      const x = await context.upload(new Int32Array(4));
      const { failures } = await kernels.put({ global: 4 }, x, 2).catch((error) => error);
      x.clearFailure();
      const structs = [struct('Mark', { tag: 'char', at: ['int2', 2] })];
      const { message } = await context.build(source, { flags: '-Werror', structs }).catch((error) => error);
      const types = kernels.takes.parameters.slice(1).map(({ typeName }) => typeName).join();
      console.log(JSON.stringify([failures, [...(await x.read())], message, images ? types : 'image2d_t,sampler_t']));`;
    expect(await evaluate(script, { env: onDriver(driver) })).toEqual([
      2,
      [1, 1, 0, 0],
      expect.stringContaining('Mark.at[0] is float2 on the device'),
      'image2d_t,sampler_t',
    ]);
  });
});

describe('on PoCL 3.1, whose compiler crashes on them', () => {
  needs('PoCL 3.1');

  test.each([
    ['a long name', `kernel void ${'k'.repeat(300)}(global int *o) { *o = 1; }`, 'Shorten'],
    [
      'recursion in a header, by a macro',
      '#include "fib.h"\nkernel void f(global int *o) { *o = fib(*o); }',
      'recursion',
    ],
  ])('%s is a BuildError', async (_, text, advice) => {
    const headers = {
      'fib.h': '#define F fib\nint fib(int n) { return n < 2 ? n : F(n - 1) + F(n - 2); }',
    };
    const script = `const context = await (await import('clhost')).createContext();
      await context.build(...${JSON.stringify([text, { headers }])}).catch((error) => console.log(String(error)));`;
    const { code, stdout } = await runScript(script, { env: onDriver('PoCL 3.1') });
    expect([code, stdout]).toEqual([0, expect.stringMatching(`^BuildError.*${advice}`)]);
  });
});

describe('on PoCL, which knows an image by the name of its type', () => {
  needs('PoCL 3.1');

  test("a typedef that depends on the driver's macros is spelled out, unless the source cannot be read", async () => {
    const text = `#ifdef __IMAGE_SUPPORT__\ntypedef sampler_t Way;\n#else\ntypedef int Way;\n#endif\nkernel void f(Way way) {}`;
    const script = `const context = await (await import('clhost')).createContext();
      const text = ${JSON.stringify(text)};
      console.log((await context.build(text)).kernels.f.parameters[0].typeName);
      await context.build(text + 'constant __signed__ int unread = 0;').catch((error) => console.log(error.message));`;
    const { stdout } = await runScript(script, { env: onDriver('PoCL 3.1') });
    expect(stdout).toMatch(/^sampler_t\n.*does not see through the typedef Way/);
  });
});

describe('a remote server', () => {
  needs('PoCL 7.1', 'network namespaces');

  test("compiles the client's headers, not those at the same path on its own disk", async () => {
    const folder = folderWith({ 'client/n.h': '#define N 1', 'server/n.h': '#define N 2' });
    async function scenario({ createContext, getDevices, startServer }, [client, server]) {
      const home = process.cwd();
      process.chdir(server);
      const { address } = await startServer();
      process.chdir(client);
      const [device] = await getDevices({ servers: [address] });
      const context = await createContext({ devices: [device], libraryRoot: false });
      const text = '#include "n.h"\nkernel void f(global int *o) { *o = N; }';
      // This path leads to another folder for each process.
      const { kernels } = await context.build(text, { includePaths: ['/proc/self/cwd'] });
      const out = context.allocate('int', 1);
      kernels.f({ global: 1 }, out);
      const [value] = await out.read();
      await context.close();
      process.chdir(home);
      return value;
    }
    expect(await inPrivateNetwork(scenario, [join(folder, 'client'), join(folder, 'server')])).toBe(
      1,
    );
  });
});

test.for(['PoCL 3.1', 'PoCL 7.1'])(
  "on %s, a static function that is not inlined reads its kernel's local array",
  async (driver) => {
    await needs(driver);
    const text = `#define APART static __attribute__((noinline))
      typedef struct { local int *at; } Tile;
      APART int pair(local int *t, int i) { return t[i] + t[i ^ 1]; }
      APART int held(Tile tile, int i) { return tile.at[i]; }
      APART int passed(Tile tile, int i) { return held(tile, i) + 1; }
      static int own(local int *t) __attribute__((noinline));
      static int own(local int *t) { return t[3 - get_local_id(0)]; }
      static int plain(local int *t) { return t[get_local_id(0)]; }
      #define KERNEL(name, value) kernel void name(global int *y) { \\
        local int t[4]; int i = get_local_id(0); \\
        t[i] = i + 1; barrier(CLK_LOCAL_MEM_FENCE); y[i] = value; }
      KERNEL(direct, pair(t, y[i])) KERNEL(inStruct, passed((Tile){ t }, y[i]))
      KERNEL(placed, 10 * own(t) + plain(t))`;
    const script = `const context = await (await import('clhost')).createContext();
      const results = [];
      for (const guard of [false, true]) {
        const { kernels } = await context.build(${JSON.stringify(text)}, { guard });
        for (const name of ['direct', 'inStruct', 'placed']) {
          const y = await context.upload(Int32Array.of(3, 2, 1, 0));
          kernels[name]({ global: 4, local: 4 }, y);
          results.push((await y.read()).join());
        }
      }
      console.log(JSON.stringify(results));`;
    const right = ['7,7,3,3', '5,4,3,2', '41,32,23,14'];
    expect(await evaluate(script, { env: onDriver(driver) })).toEqual([...right, ...right]);
  },
);
