import { join } from 'node:path';
import { getDevices } from 'clhost';
import fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { nameOf, parseServer } from '../../../icd/remote/server.js';
import { root } from '../../support/child.js';
import { folderWith } from '../../support/folders.js';
import { cc, needs, onDriver } from '../../support/prerequisites.js';
import { inPrivateNetwork } from './network.js';

const source = `kernel void hash(global uint *out, uint first, uint rounds) {
  uint x = first + get_global_id(0);
  for (uint i = 0; i < rounds; i++) x = (x ^ x >> 15) * 0x2c1b3c6d + 1;
  out[get_global_id(0)] = x;
}`;
const lost = /Lost the server 10\.0\.1\.2:10998/;

/** Two servers share a range. The first `faults.length` of them fail in their second piece. */
async function shareRange({ createDeviceGroup, getDevices, startServer }, { source, faults }) {
  const servers = [await startServer(), await startServer()];
  const all = await getDevices({ servers: servers.map(({ address }) => address) });
  const [remote, local] = [all.slice(0, 2), all.slice(2)];
  const failures = [];
  const pieces = [0, 0];
  let meet;
  const meeting = new Promise((resolve) => (meet = resolve));
  const hashes = async (devices) => {
    const onFailure = ({ message }) => failures.push(message);
    const group = await createDeviceGroup(devices, (context) => context.build(source), {
      onFailure,
    });
    const task = async ({ offset, length }, { kernels }, context) => {
      const index = remote.indexOf(context.devices[0]);
      const out = context.allocate(Uint32Array, length);
      const second = index >= 0 && ++pieces[index] === 2;
      // Or under load, one could do all the work before the other has failed.
      if (Math.min(...pieces) === 2) meet();
      if (second) await meeting;
      const fault = second && faults[index];
      // A kernel of some seconds, so that the read is on its way when the server fails.
      if (fault) kernels.hash({ global: 1 }, out, 0, 2 ** 32 - 1);
      kernels.hash({ global: length }, out, offset, 200);
      const read = out.read();
      if (fault) await new Promise((resolve) => setTimeout(resolve, 100));
      if (fault === 'unplug') servers[index].unplug();
      else if (fault) servers[index].process.kill(fault);
      return read;
    };
    const parts = await group
      .split(1 << 16, task, { multipleOf: 512, maxLength: 512 })
      .finally(() => group.close());
    return parts.flatMap((part) => [...part]).join();
  };
  const shared = await hashes(remote).catch(({ message }) => ({ message }));
  return { same: shared === (await hashes(local)), error: shared.message, failures, pieces };
}

describe('pocld servers', () => {
  needs('PoCL 7.1', 'network namespaces');

  test('two share a range, and give the result of one local device', async () => {
    const { same, failures, pieces } = await inPrivateNetwork(shareRange, { source, faults: [] });
    expect({ same, failures }).toEqual({ same: true, failures: [] });
    expect(Math.min(...pieces)).toBeGreaterThan(1);
  });

  test.concurrent.each([
    ['killed', 'SIGKILL'],
    ['frozen', 'SIGSTOP'],
    ['unplugged', 'unplug'],
  ])('with one %s in mid-run, the other ends the job', async (_how, fault) => {
    expect(await inPrivateNetwork(shareRange, { source, faults: [fault] })).toMatchObject({
      same: true,
      failures: [expect.stringMatching(lost)],
    });
  });

  test('with both killed, the job fails and names them', async () => {
    const faults = ['SIGKILL', 'SIGKILL'];
    const { error } = await inPrivateNetwork(shareRange, { source, faults });
    expect(error).toMatch(lost);
    expect(error).toMatch(/Lost the server 10\.0\.2\.2:10998/);
  });

  test.concurrent(
    'a call that waits for a frozen server fails, and a new context works once it is back',
    async () => {
      const outcome = await inPrivateNetwork(async ({ createContext, getDevices, startServer }) => {
        const server = await startServer();
        const open = async () =>
          createContext({ devices: (await getDevices({ servers: [server.address] })).slice(0, 1) });
        const before = await open();
        server.process.kill('SIGSTOP');
        // The signal takes a moment to stop every thread.
        const message = await (async () => {
          for (;;) before.createQueue();
        })().catch(({ message }) => message);
        await before.close();
        server.process.kill('SIGCONT');
        return [message, ...(await (await (await open()).upload(Int32Array.of(7))).read())];
      });
      expect(outcome).toEqual([expect.stringMatching(lost), 7]);
    },
  );

  test("all of a server's devices build, launch and transfer, by CLHOST_SERVERS too", async () => {
    const outcome = await inPrivateNetwork(async ({ createContext, getDevices, startServer }) => {
      process.env.CLHOST_SERVERS = (await startServer({ POCL_DEVICES: 'cpu cpu' })).address;
      const devices = (await getDevices()).filter(
        ({ platform }) => platform.name === 'PoCL-Remote',
      );
      const context = await createContext({ devices });
      const { kernels } = await context.build(
        'kernel void add(global int *x, int2 k) { x[get_global_id(0)] += k.y; }',
      );
      const wrong = [];
      for (const length of [3, 700_001]) {
        const buffer = await context.upload(Int32Array.from({ length }, (_, i) => i));
        for (const device of devices) {
          kernels.add({ global: length, queue: context.createQueue({ device }) }, buffer, [0, 5]);
        }
        wrong.push((await buffer.read()).findIndex((value, i) => value !== i + 10));
      }
      const { diagnostics } = await context.build('kernel void f() { b; }').catch((error) => error);
      return { ids: devices.map(({ id }) => id), wrong, message: diagnostics[0].message };
    });
    expect(outcome).toEqual({
      ids: ['10-0-1-2-10998:0', '10-0-1-2-10998:1'],
      wrong: [-1, -1],
      message: "use of undeclared identifier 'b'",
    });
  });

  test('moves boxes and pixels, and fails a launch that the server refuses', async () => {
    const outcome = await inPrivateNetwork(async ({ createContext, getDevices, startServer }) => {
      const [device] = await getDevices({ servers: [(await startServer()).address] });
      const context = await createContext({ devices: [device] });
      const { kernels } = await context.build(`kernel __attribute__((reqd_work_group_size(2, 1, 1)))
        void pairs(global int *out) { out[0] = 9; }`);
      const grid = await context.upload(Int32Array.of(1, 2, 3, 4, 5, 6));
      const box = await grid.readRect({ shape: [3, 2], origin: [1, 0] });
      const data = Uint8Array.of(1, 2, 3, 4, 5, 6, 7, 8);
      const pixels = await (await context.uploadImage({ width: 1, height: 2, data })).read();
      kernels.pairs({ global: 4, local: 4 }, grid);
      const refusal = await grid.read().catch(({ message }) => message);
      grid.clearFailure();
      kernels.pairs({ global: 4, local: 2 }, grid);
      return [box.join(''), pixels.join(''), refusal, (await grid.read())[0]];
    });
    expect(outcome).toEqual(['2356', '12345678', expect.stringMatching(/server refused/), 9]);
  });

  test('runs streams, device libraries and assert, says what it cannot do, and shuts down', async () => {
    const outcome = await inPrivateNetwork(async ({ startServer, gone, ...clhost }) => {
      const servers = [(await startServer()).address];
      const context = await clhost.createContext({ servers });
      const cube = 'int cube(int x)';
      const source = `${cube} { return x * x * x; }`;
      clhost.registerDeviceLibrary({ name: 'cube.h', header: `${cube};`, source });
      const code = `#include <clhost/assert.h>
        #include <cube.h>
        kernel void f(global int *x) { x += get_global_id(0); if (assert(*x)) *x = cube(*x); }`;
      const bundle = await clhost.registerBundle(await clhost.createBundle([{ code }]));
      const f = await bundle.kernel(context, 'f');
      const frames = [3, 3_000_000, 5].map((length, index) =>
        new Int32Array(length).fill(index + 2),
      );
      const cubes = [];
      const run = (frame) => (f({ global: frame.length }, frame), frame);
      for await (const frame of context.stream(frames, run)) cubes.push(...new Set(frame));
      const attempts = [
        () => f({ global: 1 }, context.allocate(Int32Array, 1)),
        () => f({ global: 4 }, context.allocate(Int32Array, 8).subBuffer(0, 4)),
        async () => context.link([await context.compile(source)]),
      ];
      const errors = [];
      for (const attempt of attempts)
        await Promise.resolve()
          .then(attempt)
          .catch(({ message }) => errors.push(message));
      await context.close();
      await clhost.shutDownDrivers();
      await gone('/client-process.js');
      const again = await clhost.createContext({ servers });
      return { cubes, errors, again: (await (await again.upload(Int32Array.of(7))).read())[0] };
    });
    expect(outcome).toEqual({
      cubes: [8, 27, 64],
      errors: [/\*x/, /has no sub-buffers/, /has no linker/].map((text) =>
        expect.stringMatching(text),
      ),
      again: 7,
    });
  });

  describe('whose driver finds no memory at first use', () => {
    needs('a C compiler', 'the OpenCL headers');

    test('fails a fill and a copy', async () => {
      const library = join(folderWith(), 'no-memory.so');
      cc(['-shared', '-fPIC', join(root, 'test/icd/remote/no-memory.c'), '-o', library, '-ldl']);
      async function scenario({ createContext, startServer }, LD_PRELOAD) {
        const servers = [(await startServer({ LD_PRELOAD })).address];
        const context = await createContext({ servers });
        const codes = [];
        for (const outOfOrder of [false, true]) {
          const queue = context.createQueue({ outOfOrder });
          for (const length of [13, 14]) {
            const make = (length) => context.allocate(Uint8Array, length, { zero: false });
            const commands = [
              () => make(length).fill(1, { queue }),
              () => make(length).copyTo(make(20), { queue }),
              () => make(4).copyTo(make(length), { queue }),
            ];
            for (const command of commands)
              codes.push(
                await command().then(
                  () => 'ok',
                  ({ code }) => code,
                ),
              );
          }
        }
        return codes;
      }
      const expected = [...Array(3).fill('CL_INVALID_OPERATION'), ...Array(3).fill('ok')];
      expect(await inPrivateNetwork(scenario, library)).toEqual([...expected, ...expected]);
    });
  });

  test('the library serves a second server, but not the same driver used directly', async () => {
    async function scenario({ createContext, getDevices, startServer }, { source, folder }) {
      const results = [];
      for (const turn of [0, 1, 2]) {
        // No cache of PoCL's own helps, on either side.
        process.env.POCL_CACHE_DIR = `${folder}/client ${turn}`;
        const variables = { POCL_CACHE_DIR: `${folder}/server ${turn}` };
        const servers = turn < 2 ? [(await startServer(variables)).address] : [];
        const [device] = await getDevices({ servers });
        const context = await createContext({
          devices: [device],
          libraryRoot: `${folder}/library`,
        });
        const { origin, kernels } = await context.build(source);
        const out = context.allocate(Uint32Array, 1);
        kernels.hash({ global: 1 }, out, 1, 1);
        results.push([origin, ...(await out.read())]);
      }
      return results;
    }
    expect(await inPrivateNetwork(scenario, { source, folder: folderWith() })).toEqual(
      ['compiler', 'library', 'compiler'].map((origin) => [origin, 0x2c1b3c6e]),
    );
  });

  test.concurrent(
    'an unreachable server, or something else on its port, is an error that says so',
    async () => {
      const messages = await inPrivateNetwork(async ({ getDevices, startServer, node }) => {
        const unplugged = await startServer();
        unplugged.unplug();
        const web = node('node:http').createServer().listen(8000, '127.0.0.1').unref();
        await node('node:events').once(web, 'listening');
        const addresses = [unplugged.address, '127.0.0.1:9000', '127.0.0.1:8000'];
        return Promise.all(
          addresses.map((address) =>
            getDevices({ servers: [address] }).catch(({ message }) => message),
          ),
        );
      });
      expect(messages).toEqual([
        expect.stringMatching(/^The server 10.0.1.2:10998 cannot be reached \(no answer in 5 s\)/),
        expect.stringMatching(/^The server 127.0.0.1:9000 cannot be reached \(ECONNREFUSED\)/),
        expect.stringMatching(/^The server 127.0.0.1:8000 gave no device/),
      ]);
    },
  );

  test('`npm run pocld` serves on its address alone, and neither it nor a killed application leaves a process behind', async () => {
    const outcome = await inPrivateNetwork(async ({ gone, node }) => {
      const { spawn, spawnSync } = node('node:child_process');
      const { setTimeout } = node('node:timers/promises');
      const serve = ['--import', 'tsx', 'scripts/remote/serve.ts', '127.0.0.1:7000'];
      const server = spawn(process.execPath, serve, { stdio: 'ignore' });
      const application = `const [{ id }] = await (await import('clhost')).getDevices({ servers: ['127.0.0.1:7000'] });
        console.log(id);
        process.kill(process.pid, 'SIGKILL');`;
      let id = '';
      while (!id && server.exitCode === null) {
        await setTimeout(200);
        id = String(spawnSync(process.execPath, ['--input-type=module', '-e', application]).stdout);
      }
      const listening = String(spawnSync('ss', ['-Hltun']).stdout)
        .match(/\S+:\d+/g)
        .sort();
      await gone('/client-process.js');
      server.kill('SIGKILL');
      await gone('/pocld');
      return { id, listening };
    });
    expect(outcome).toEqual({
      id: '127-0-0-1-7000:0\n',
      listening: ['127.0.0.1:7000', '127.0.0.1:7001', '127.0.0.1:7002'],
    });
  });

  describe('with a PoCL that has no client', () => {
    needs('PoCL 3.1');

    test('the error says what to install', async () => {
      const scenario = async ({ getDevices, startServer }) =>
        getDevices({ servers: [(await startServer()).address] }).catch(({ message }) => message);
      expect(await inPrivateNetwork(scenario, null, onDriver('PoCL 3.1'))).toMatch(
        /tried: .*libpocl.*pocl-remote/,
      );
    });
  });
});

test.each([['a:1'], [[1]], [['']], [['a:0']], [['a:65534']], [['a/1']], [['::1']], [['tcp://a']]])(
  'refuses the servers %j before it connects',
  async (servers) => {
    await expect(getDevices({ servers })).rejects.toThrow(/must be .*host:port.* but got/);
  },
);

test('reads an address as it writes one, in any letter case and with spaces around', () => {
  const server = fc.record({ host: fc.domain(), port: fc.integer({ min: 1, max: 65533 }) });
  const property = fc.property(server, (given) => {
    expect(parseServer(` ${nameOf(given).toUpperCase()}\r\n`)).toEqual(given);
  });
  fc.assert(property, { seed: 1 });
  expect(parseServer('gpu-box')).toEqual({ host: 'gpu-box', port: 10998 });
});
