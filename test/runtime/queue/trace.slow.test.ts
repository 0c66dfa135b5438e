import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { root, runScript } from '../../support/child.js';
import { basics } from '../../support/contexts.js';
import { folderWith } from '../../support/folders.js';

const start = `
  const { createContext } = await import(${JSON.stringify(new URL('../../../dist/src/index.js', import.meta.url))});
  const context = await createContext();
  const { kernels } = await context.build(${JSON.stringify(basics)});
  const y = context.allocate(Int32Array, 1024);`;
const launch = (count) => `for (let k = 0; k < ${count}; k++) kernels.shift({ global: 8 }, k, y);`;

/** The spans of a trace, after checking it against the rules of the format. */
function readSpans(path) {
  const { traceEvents } = JSON.parse(readFileSync(path, 'utf8'));
  const rowOf = ({ pid, tid }) => `${pid}/${tid}`;
  const titles = new Map(
    traceEvents.filter((e) => e.name === 'thread_name').map((e) => [rowOf(e), e.args.name]),
  );
  const isWellFormed = ({ ph, name, pid, tid, ts, dur }) =>
    typeof name === 'string' &&
    [pid, tid].every((id) => (id | 0) === id) &&
    (ph === 'M' || (ph === 'X' && ts > 0 && dur >= 0 && titles.has(rowOf({ pid, tid }))));
  expect(traceEvents.filter((event) => !isWellFormed(event))).toEqual([]);

  const spans = traceEvents.filter(({ ph }) => ph === 'X').sort((a, b) => a.ts - b.ts);
  const ends = new Map();
  const overlapping = spans.filter((span) => {
    const end = ends.get(rowOf(span)) ?? 0;
    ends.set(rowOf(span), span.ts + span.dur);
    return span.ts < end - 0.002;
  });
  expect(overlapping).toEqual([]);
  return spans.map((span) => ({ ...span, row: titles.get(rowOf(span)) }));
}

async function trace(script, env = {}) {
  const path = join(folderWith(), 'new földer', 'a trace.json');
  const result = await runScript(script, { env: { CLHOST_TRACE: path, ...env } });
  return { ...result, path, spans: readSpans(path) };
}

const named = (spans, wanted) => spans.filter(({ name }) => name === wanted);

test("records transfers and launches with the device's times, on the host's clock", async () => {
  const { spans, stdout, code } = await trace(`${start}
    const from = process.hrtime.bigint();
    y.write(new Int32Array(100));
    const launched = kernels.shift({ global: [8, 2], local: [4, 1] }, 1, y);
    await y.read();
    const { started, ended } = launched.profile;
    console.log([from, process.hrtime.bigint(), ended - started].map((t) => Number(t) / 1000).join());`);
  const [from, to, duration] = stdout.split(',').map(Number);
  const commands = spans.filter(({ row }) => row.startsWith('Queue')).slice(-3);
  expect(code).toBe(0);
  expect(commands).toMatchObject([
    { cat: 'transfer', name: 'write', args: { bytes: 400, clock: 'device' } },
    { cat: 'launch', name: 'shift', dur: duration, args: { global: [8, 2], local: [4, 1] } },
    { cat: 'transfer', name: 'read', args: { bytes: 4096, clock: 'device' } },
  ]);
  expect(commands[0].ts).toBeGreaterThanOrEqual(from);
  expect(commands[1].ts + commands[1].dur).toBeLessThan(to);
});

test('records builds, library misses and hits, and failures', async () => {
  const script = `${start}
    await Promise.all([context.build(${JSON.stringify(basics)}), context.build('not "C"').catch(() => {})]);`;
  const { spans } = await trace(script, { CLHOST_LIBRARY_ROOT: folderWith() });
  const builds = spans.filter(({ cat }) => cat === 'build').map(({ args }) => args);
  expect(builds).toEqual(
    expect.arrayContaining([
      expect.objectContaining({ origin: 'compiler' }),
      expect.objectContaining({ origin: 'library' }),
      { error: expect.stringMatching(/^BuildError/) },
    ]),
  );
  expect(named(spans, 'library hit')).toHaveLength(1);
  expect(named(spans, 'library miss')).toHaveLength(2);
});

test('records the programming of a board', async () => {
  const { spans } = await trace(`
    import { createContext, simulatedBoard } from 'clhost';
    const context = await createContext({ devices: [await simulatedBoard()] });
    const { kernels } = await context.build(${JSON.stringify(basics)});
    await kernels.shift({ global: 1 }, 1, context.allocate(Int32Array, 1));`);
  const order = spans.map(({ cat }) => cat).filter((cat) => /programming|launch/.test(cat));
  expect(order).toEqual(['programming', 'launch']);
});

test('keeps the commands of an out-of-order queue apart, and shows one that failed', async () => {
  const { spans } = await trace(`${start}
    const queue = context.createQueue({ outOfOrder: true });
    for (let k = 0; k < 50; k++) kernels.shift({ global: 50000, queue }, k, context.allocate(Int32Array, 50000));
    const event = context.createUserEvent();
    y.fill(1, { queue, after: event }).catch(() => {});
    event.fail(new Error('refused'));`);
  expect(named(spans, 'shift')).toHaveLength(50);
  expect(named(spans, 'fill')).toMatchObject([{ args: { error: 'Error: refused' } }]);
});

test('has every launch of an adopted queue that does not profile', async () => {
  const { spans } = await trace(`${start}
    const { adoptQueue, nativeHandle } = await import('clhost/interop');
    const { platforms } = await (await import('clhost/icd')).discover();
    const [device] = context.devices;
    const { cl } = platforms.find(({ handle }) => handle === nativeHandle(device.platform));
    const queue = adoptQueue(context, cl.clCreateCommandQueue(nativeHandle(context), nativeHandle(device), 0));
    await context.finish();
    for (let k = 0; k < 9; k++) kernels.shift({ global: 8, queue }, k, y);`);
  expect(named(spans, 'shift').map(({ args }) => args.clock)).toEqual(Array(9).fill('host'));
});

test.each([
  ['process.exit with work in flight', 'process.exit(3);', { code: 3 }],
  ['an uncaught error', 'throw new Error();', { code: 1 }],
  ['a kill', "await context.finish(); process.kill(process.pid, 'SIGKILL');", { code: null }],
])('is complete after %s', async (_name, ending, expected) => {
  const { spans, ...result } = await trace(
    `${start} await kernels.shift({ global: 8 }, 0, y); ${launch(99)} ${ending}`,
  );
  expect(result).toMatchObject(expected);
  expect(named(spans, 'shift')).toHaveLength(100);
});

test('shows a build that the exit cut short', async () => {
  const { spans } = await trace(`${start}
    context.build('kernel void f(global float *x) { x[0] = sin(x[1]); }');
    for (let turn = 0; turn < 3; turn++) await new Promise(setImmediate);
    process.exit();`);
  expect(spans.filter(({ cat }) => cat === 'build').at(-1).args).toEqual({ unfinished: true });
});

test('takes no more memory as it grows', async () => {
  const { spans, stdout } = await trace(`${start}
    const heap = async () => {
      for (let round = 0; round < 100; round++) { ${launch(200)} await context.finish(); }
      gc();
      return process.memoryUsage().heapUsed;
    };
    console.log(-(await heap()) + (await heap()));`);
  expect(named(spans, 'shift')).toHaveLength(40_000);
  expect(Number(stdout)).toBeLessThan(20_000 * 30);
});

test('gathers workers, even terminated ones, and child processes in other folders', async () => {
  const body = `${start} for (let n = 0; n < 200; n++) await kernels.shift({ global: 8 }, n, y);`;
  const cwd = folderWith();
  const script = `
    import { execFile } from 'node:child_process';
    import { once } from 'node:events';
    import { promisify } from 'node:util';
    import { Worker } from 'node:worker_threads';
    ${start}
    const body = ${JSON.stringify(body)};
    async function inWorker() {
      const code = \`(async () => { \${body} require('node:worker_threads').parentPort.postMessage(0); setInterval(() => {}, 9) })()\`;
      const worker = new Worker(code, { eval: true, execArgv: [] });
      await once(worker, 'message');
      await worker.terminate();
    }
    const inChild = () => promisify(execFile)(process.execPath, ['--input-type=module', '-e', body], { cwd: ${JSON.stringify(root)} });
    ${launch(200)}
    await Promise.all([inWorker(), inWorker(), inChild(), inChild()]);`;
  const result = await runScript(script, { cwd, env: { CLHOST_TRACE: 'trace.json' } });
  expect(result).toMatchObject({ code: 0, stderr: '' });
  const counts = {};
  for (const { pid, tid } of named(readSpans(join(cwd, 'trace.json')), 'shift')) {
    counts[`${pid}/${tid}`] = (counts[`${pid}/${tid}`] ?? 0) + 1;
  }
  expect(Object.values(counts)).toEqual(Array(5).fill(200));
});

describe('the file', () => {
  const idle = `import 'clhost'; console.log(process.pid);`;

  test('has version 1 of its layout', async () => {
    const { path, stdout } = await trace(idle);
    expect(readFileSync(path, 'utf8')).toBe(
      `{"otherData":{"format":"clhost-trace","version":1,"pid":${Number(stdout)}},"traceEvents":[\n]}\n`,
    );
  });

  test('of an earlier run is replaced, unless %p gives each process its own', async () => {
    const { path } = await trace(`${start} ${launch(1)}`);
    await runScript(idle, { env: { CLHOST_TRACE: path } });
    expect(readSpans(path)).toEqual([]);
    const folder = folderWith();
    const { stdout } = await runScript(idle, { env: { CLHOST_TRACE: join(folder, 'a-%p.json') } });
    expect(readdirSync(folder)).toEqual([`a-${Number(stdout)}.json`]);
  });

  test('that cannot be written gives one warning, and the script runs', async () => {
    const { code, stdout, stderr } = await runScript(
      `${start} ${launch(2)} console.log((await y.read())[0]);`,
      { env: { CLHOST_TRACE: folderWith() } },
    );
    expect([code, stdout]).toEqual([0, '1\n']);
    expect(stderr.match(/Tracing has stopped.*EISDIR.*Set CLHOST_TRACE/g)).toHaveLength(1);
  });

  test('is not made, and queues take no times, while the variable is empty', async () => {
    const cwd = folderWith();
    const script = `${start} console.log(context.queue.profiling);`;
    const { stdout } = await runScript(script, { cwd, env: { CLHOST_TRACE: ' ' } });
    expect([stdout, readdirSync(cwd)]).toEqual(['false\n', []]);
  });
});
