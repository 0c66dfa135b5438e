/** Pipes and channels on Intel's FPGA emulator, which is the only driver of this process. */
import { execFileSync } from 'node:child_process';
import { pipeline } from 'node:stream/promises';
import { setTimeout } from 'node:timers/promises';
import { fileURLToPath } from 'node:url';
import { createContext, getLiveObjects, simulatedBoard, struct } from 'clhost';
import fc from 'fast-check';
import { afterAll, beforeAll, describe, expect, onTestFinished, test } from 'vitest';
import * as unbundled from '../../../src/index.js';
import { internal } from '../../../src/base/internal.js';
import { mappingPort } from '../../../src/runtime/pipe/ports.js';
import { blocksOf } from '../../docs/pages.js';
import { runNode, runScript } from '../../support/child.js';
import { elf } from '../../support/libraries.js';
import { needs, onDriver } from '../../support/prerequisites.js';
import { ramp, source } from './sources.js';

process.env.OCL_ICD_VENDORS = onDriver('Intel FPGA emulator').OCL_ICD_VENDORS;
delete process.env.CLHOST_DEVICE;
const one = { global: 1 };
const Item = struct('Item', { id: 'int', tag: 'char' });
let context, program, kernels;

if (needs('Intel FPGA emulator')) {
  beforeAll(async () => {
    context = await createContext();
    ({ kernels } = program = await context.build(source));
  });
  afterAll(() => context.close());
}

const hostPipes = (capacity, home = context, type = 'int') =>
  ['write', 'read'].map((host) => home.createPipe(type, { host, capacity }));
const apart = (home = context) => ({ ...one, queue: home.createQueue() });
const same = (a, b) => expect(Buffer.from(a.buffer).equals(Buffer.from(b.buffer))).toBe(true);
const joined = (pieces) => Int32Array.from(pieces.flatMap((piece) => [...piece]));

describe('a host pipe', () => {
  test('loses and reorders nothing, whatever the sizes of the writes and reads', async () => {
    const sizes = fc.array(fc.oneof(fc.nat(9), fc.nat(5000)), { minLength: 1, maxLength: 8 });
    const capacity = fc.constantFrom(64, 1000, 20_000);
    const property = fc.asyncProperty(
      sizes,
      sizes,
      capacity,
      fc.boolean(),
      (writes, reads, room, early) =>
        context.scope(async () => {
          const [input, output] = hostPipes(room);
          const total = writes.reduce((sum, size) => sum + size);
          const launch = () => kernels.twice(one, input, output, total);
          if (early) launch();
          let [sent, asked] = [0, 0];
          for (const size of writes) input.write(ramp(size, (sent += size) - size));
          const pieces = [...reads, total].map((size) => {
            const count = Math.min(size, total - asked);
            asked += count;
            return output.read(count);
          });
          if (!early) launch();
          same(joined(await Promise.all(pieces)), ramp(total, 0, 2));
          await context.finish();
        }),
    );
    await fc.assert(property, { seed: Number(process.env.SEED ?? 1), numRuns: 25 });
  });

  test('holds a write back until there is room, and sends what the array held at the call', async () => {
    const [input, output] = hostPipes(16);
    const data = ramp(100);
    const write = input.write(data);
    data.fill(-1);
    await setTimeout(50);
    expect(write.status).toBe('pending');
    kernels.twice(one, input, output, 100);
    expect(await output.read(100)).toEqual(ramp(100, 0, 2));
    await write;
  });

  test('tells how far an aborted write got, and keeps what an aborted read had', async () => {
    const [input, output] = hostPipes(16);
    const [controller, reason] = [new AbortController(), new Error('enough')];
    const writes = [100, 5].map((size) => input.write(ramp(size), { signal: controller.signal }));
    controller.abort(reason);
    for (const write of writes) await expect(write).rejects.toBe(reason);
    expect(input.transferred).toBe(16);
    await kernels.twice(one, input, output, 16);
    await expect(output.read(5000, { signal: AbortSignal.timeout(30) })).rejects.toThrow(/timeout/);
    expect([await output.read(6), await output.read(10)]).toEqual([ramp(6, 0, 2), ramp(10, 6, 2)]);
  });

  test('stands in stream.pipeline, with bytes that are cut anywhere', async () => {
    const [input, output] = hostPipes(64);
    const bytes = Buffer.from(ramp(1000).buffer);
    const pieces = [];
    await Promise.all([
      kernels.twice(one, input, output, 1000),
      pipeline([bytes.subarray(0, 7), bytes.subarray(7, 8), ramp(998, 2)], input),
      pipeline(output, async (results) => {
        for await (const piece of results) pieces.push(piece);
      }),
    ]);
    same(joined(pieces), ramp(1000, 0, 2));
    await expect(pipeline([Buffer.alloc(5)], input.writable)).rejects.toThrow(/ended 1 bytes into/);
  });

  test('can be iterated again, also if that begins just before the next launch', async () => {
    const [input, output] = hostPipes(16);
    const collect = async (pieces = []) => {
      for await (const piece of output) pieces.push(piece);
      return joined(pieces);
    };
    for (const start of [1, 5]) {
      input.write(ramp(2, start));
      const [results] = await Promise.all([collect(), kernels.twice(one, input, output, 2)]);
      expect(results).toEqual(ramp(2, start, 2));
    }
  });

  test('is refused if its struct has the right size and other fields', () => {
    const pipes = hostPipes(4, context, struct('Swapped', { tag: 'char', id: 'int' }));
    expect(() => kernels.echo(one, ...pipes, 0)).toThrow(/Swapped/);
  });

  test('carries structs, one by one and in bulk', async () => {
    const [input, output] = hostPipes(4096, context, Item);
    for (const length of [3, 100_000, 100_000, 100_000]) {
      const items = (first) =>
        Item.encode(Array.from({ length }, (_, i) => ({ id: first + i, tag: i % 100 })));
      kernels.echo(one, input, output, length);
      input.write(items(0));
      const ids = (bytes) =>
        new Int32Array(bytes.buffer).map((word, at) => (at % 2 ? word & 0xff : word));
      same(ids(await output.read(length)), ids(items(1)));
    }
  });

  test('can be mapped, as it is on a board', async () => {
    // The emulator's mapping blocks, so this asks only for what is ready.
    const own = await unbundled.createContext();
    onTestFinished(() => own.close());
    const pipes = hostPipes(1000, own);
    const [write, read] = pipes.map((pipe) => mappingPort(pipe[internal], own.devices[0]));
    const results = new Int32Array(1000);
    expect(await write(new Uint8Array(ramp(1500).buffer))).toBe(4000);
    await (await own.loadBinary(await program.binaries())).kernels.twice(one, ...pipes, 1000);
    expect(await read(new Uint8Array(results.buffer))).toBe(4000);
    expect(results).toEqual(ramp(1000, 0, 2));
  });

  test('rejects its reads after a launch on it has failed, until that is cleared', async () => {
    const [input, output] = hostPipes(16);
    const gate = context.createUserEvent();
    const launch = kernels.twice({ ...one, after: gate }, input, output, 1);
    const read = output.read(1);
    gate.fail(new Error('no power'));
    await expect(read).rejects.toThrow(/no power/);
    await expect(launch).rejects.toThrow(/no power/);
    for (const pipe of [input, output]) pipe.clearFailure();
    kernels.twice(one, input, output, 1);
    input.write(Int32Array.of(4));
    expect([...(await output.read(1))]).toEqual([8]);
  });

  test('is freed with its scope, once its work is done', async () => {
    const before = getLiveObjects().counts.pipe ?? 0;
    const { read } = context.scope(() => {
      const [input, output] = hostPipes(16);
      kernels.twice(one, input, output, 50);
      input.write(ramp(50));
      return { read: output.read(50) };
    });
    expect(await read).toEqual(ramp(50, 0, 2));
    await context.finish();
    expect(getLiveObjects().counts.pipe ?? 0).toBeLessThanOrEqual(before);
  });

  test('refuses the wrong type, direction or size, and says what would do', () => {
    const [input, output] = hostPipes(4);
    const [floats] = hostPipes(4, context, 'float');
    const advice = /parameter 1 .* needs a pipe of int, but got a pipe of .*createPipe\('int'/;
    for (const wrong of [floats, output])
      expect(() => kernels.twice(one, wrong, output, 0)).toThrow(advice);
    expect(() => kernels.twice(one, context.allocate('int', 4), output, 0)).toThrow(TypeError);
    expect(() => kernels.increment(one, input)).toThrow(/but got a pipe of int/);
    expect(() => input.write(new Float32Array(1))).toThrow(/an Int32Array/);
    expect(() => input.read(1)).toThrow(/host: 'read'/);
    expect(() => hostPipes(4, context, 'int4')[0].write(ramp(5))).toThrow(/no whole number/);
    expect(() => context.createPipe('int', { capacity: 0 })).toThrow(RangeError);
    expect(() => context.createPipe({ name: 'Big', size: 5000 })).toThrow(/1024 bytes/);
    input.dispose();
    expect(() => input.write(ramp(1))).toThrow(/disposed/);
  });
});

describe('launches that share a buffer', () => {
  test('run together if a channel joins them, after the write before and ahead of the launch after', async () => {
    const a = context.allocate('int', 200);
    const gate = context.createUserEvent();
    a.write(ramp(200), { after: gate });
    kernels.consume(apart(), a, 100);
    kernels.produce(apart(), a, 100);
    kernels.increment({ ...apart(), global: 200 }, a);
    gate.complete();
    expect(await a.read()).toEqual(joined([ramp(100), ramp(100, 0, 2)]).map((x) => x + 1));
  });

  test('run together if pipes join them through a kernel that is launched last', async () => {
    const a = await context.upload(ramp(200));
    const [p, q] = [0, 1].map(() => context.createPipe('int', { capacity: 2 }));
    kernels.last(apart(), q, a, 100);
    kernels.first(apart(), a, p, 100);
    await setTimeout(20);
    kernels.middle(apart(), p, q, 100);
    expect((await a.read()).slice(100)).toEqual(ramp(100, 1));
  });

  test('keep their order if nothing joins them', async () => {
    const a = context.allocate('int', 8);
    const [[input], p] = [hostPipes(4), context.createPipe('int', { capacity: 4 })];
    kernels.store(apart(), input, a, 4);
    const early = kernels.first(apart(), a, p, 4);
    await setTimeout(100);
    expect(early.status).toBe('pending');
    input.write(ramp(4, 1));
    kernels.last({ ...apart(), after: early }, p, a, 4);
    expect([...(await a.read())]).toEqual([1, 2, 3, 4, 1, 2, 3, 4]);
  });

  test('keep their order if their channels are not the same', async () => {
    const [a, b] = [await context.upload(Int32Array.of(21, 0)), context.allocate('int', 1)];
    kernels.consume(apart(), a, 1);
    kernels.tell(apart(), a);
    kernels.hear(apart(), b);
    await setTimeout(100);
    kernels.produce(apart(), await context.upload(Int32Array.of(21)), 1);
    expect([...(await b.read())]).toEqual([42]);
  });

  test('have profiles', async () => {
    const [[input], queue] = [hostPipes(4), context.createQueue({ profiling: true })];
    const launch = kernels.store({ ...one, queue }, input, context.allocate('int', 1), 1);
    input.write(ramp(1));
    await launch;
    expect(launch.profile.ended).toBeGreaterThan(launch.profile.started);
  });
});

describe('on a simulated board', () => {
  async function openBoard() {
    const host = context.devices[0];
    const board = await simulatedBoard({ host, preservesMemory: false, programmingTime: 5 });
    const onBoard = await createContext({ devices: [board], eagerProgramming: false });
    onTestFinished(() => onBoard.close());
    return onBoard;
  }

  test('each packet arrives once, through any number of programmings', async () => {
    const board = await openBoard();
    const streaming = await board.loadBinary(await program.binaries());
    const other = await board.build('kernel void mark(global int *a) { a[0]++; }');
    const [[input, output], marks] = [hostPipes(32, board), board.allocate('int', 1)];
    let programmings = 0;
    board.on('programmed', () => programmings++);
    input.write(ramp(400));
    const read = output.read(400);
    for (let round = 0; round < 4; round++) {
      streaming.kernels.twice(one, input, output, 100);
      other.kernels.mark(one, marks);
    }
    expect(await read).toEqual(ramp(400, 0, 2));
    expect([...(await marks.read()), programmings]).toEqual([4, 8]);
  });

  test('a kernel that waits for another does not deadlock with a programming', async () => {
    const board = await openBoard();
    const streaming = await board.loadBinary(await program.binaries(), { program: true });
    const other = await board.build('kernel void mark(global int *a) { a[0]++; }');
    const [a, marks] = [await board.upload(ramp(20)), board.allocate('int', 1)];
    await board.finish();
    streaming.kernels.consume(apart(board), a, 10);
    other.kernels.mark(apart(board), marks);
    await setTimeout(50);
    streaming.kernels.produce(apart(board), a, 10);
    expect([(await a.read()).slice(10), await marks.read()]).toEqual([ramp(10, 0, 2), ramp(1, 1)]);
  });

  test("a pipe is checked against the width, direction and depth in the image's description", async () => {
    const board = await openBoard();
    const [bitstream] = await program.binaries();
    const load = async (channel) => {
      const parameter = '9 0 0 8 4 0 8 1 in';
      const kernel = `store 0 256 1 0 0 1 0 1 0 1 ${parameter.replace('9', '8')} 0 2 0 2 0 0 0 1 1 3 1`;
      const memory = '1 6 DDR 2 1 2 0 1048576';
      const head = `hash simulated_board 0 ${memory} 1 5 in ${channel}`;
      const group = (text) => `${text.split(' ').length} ${text}`;
      const image = { '.acl.board': 'simulated_board', '.acl.fpga.bin': bitstream };
      const description = `23 ${group(head)} 1 ${group(kernel)}`;
      return (await board.loadBinary(elf({ ...image, '.acl.autodiscovery': description }))).kernels;
    };
    const launch = async (channel) =>
      (await load(channel)).store(one, hostPipes(16, board)[0], board.allocate('int', 1), 0);
    await launch('1 0 4 16');
    await expect(launch('1 0 8 16')).rejects.toThrow(/pipe 'input' of store .* packets of 8 bytes/);
    await expect(launch('0 1 4 16')).rejects.toThrow(/needs host: 'read'/);
    await expect(launch('1 0 4 8')).rejects.toThrow(/at most 8/);
  });
});

describe('a pipe that a program declares by name', () => {
  needs('llvm-spirv 15', 'LLVM 15');

  test('moves packets both ways, with back-pressure', async () => {
    const file = fileURLToPath(new URL('named.ll', import.meta.url));
    const bitcode = execFileSync('llvm-as-15', ['-opaque-pointers=0', file, '-o', '-']);
    const extensions =
      '--spirv-ext=+SPV_INTEL_blocking_pipes,+SPV_INTEL_global_variable_decorations';
    const module = execFileSync('llvm-spirv-15', [extensions, '-o', '-'], { input: bitcode });
    module[5] = 0; // The translator writes version 1.4, and the emulator lists only 1.0.
    const named = await context.build(module);
    const input = named.hostPipe('in', 'int', { host: 'write' });
    const output = named.hostPipe('out', 'int', { host: 'read' });
    const write = input.write(ramp(20));
    await setTimeout(50);
    expect(write.status).toBe('pending');
    for (let index = 0; index < 20; index++) named.kernels.twice(one);
    expect(await output.read(20)).toEqual(ramp(20, 0, 2));
    await expect(named.hostPipe('up', 'int', { host: 'read' }).read(1)).rejects.toThrow(
      /pipe 'up'/,
    );
  });
});

test.each(
  blocksOf('docs/pipes.md')
    .filter(([, , file]) => file)
    .map(([, , file, code]) => [file, code]),
)('the script %s of the manual prints what its comments say', async (_file, code) => {
  const promised = [...code.matchAll(/console\.log.*; \/\/ (.*\n)/g)].map(([, line]) => line);
  expect(await runScript(code, { env: { NO_COLOR: '1', FORCE_COLOR: undefined } })).toMatchObject({
    code: 0,
    stdout: promised.join(''),
  });
});

test('the example streams a million samples, and matches plain TypeScript', async () => {
  const { code, stdout, stderr } = await runNode([
    '--import',
    'tsx',
    'examples/pipe-filter/main.ts',
  ]);
  expect([code, stdout], stderr).toEqual([
    0,
    expect.stringMatching(/^1000000 samples .* and 0 differ/),
  ]);
});
