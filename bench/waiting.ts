/** How the application fares while clhost is busy: its longest stall, and the CPU that waiting takes. */
import { randomUUID } from 'node:crypto';
import { monitorEventLoopDelay } from 'node:perf_hooks';
import { setTimeout } from 'node:timers/promises';
import { createContext, type Device } from 'clhost';
import { discover } from 'clhost/icd';
import { nativeHandle } from 'clhost/interop';
import { startPython } from './baselines/python.js';
import { launch } from './cases.js';
import { kernelsPath } from './contender.js';
import { ifPresent, quantile, rounded } from './report.js';

const source = `kernel void spin(global float *y, uint millions) {
  float x = 0;
  for (uint i = 0; i < millions; i++) for (uint j = 0; j < 1000000; j++) x = x * y[1] + 1;
  y[0] = x;
}`;
const kernelMilliseconds = 2000;

type Use = Readonly<Record<'process' | 'event loop', number>>;
type Activity = () => PromiseLike<unknown>;

/** The longest time by which a timer of one millisecond comes late. */
async function longestStall(activity: Activity): Promise<number> {
  const delays = monitorEventLoopDelay({ resolution: 1 });
  delays.enable();
  await setTimeout(3);
  await activity();
  await setTimeout(3);
  delays.disable();
  return delays.max / 1e6 - 1;
}

/** In percent of one core: all threads of the process, and the event loop's alone. */
async function processorUse(activity: Activity): Promise<Use> {
  const [usage, loop] = [process.cpuUsage(), performance.eventLoopUtilization()];
  await activity();
  const { user, system } = process.cpuUsage(usage);
  const { active, idle } = performance.eventLoopUtilization(loop);
  const percent = (milliseconds: number): number => rounded((100 * milliseconds) / (active + idle));
  return { process: percent((user + system) / 1000), 'event loop': percent(active) };
}

function summaryOf(samples: readonly number[]): object {
  return { median: rounded(quantile(samples, 0.5)), max: rounded(quantile(samples, 1)) };
}

export async function benchWaiting(device: Device, rounds: number): Promise<void> {
  await using context = await createContext({ devices: [device], libraryRoot: false });
  const spin = (await context.build(source)).kernel('spin');
  const result = await context.upload(Float32Array.of(0, 0.5));
  const run = async (millions: number, block?: () => void): Promise<number> => {
    const start = performance.now();
    result.fill(0, { length: 1 });
    spin({ global: 1 }, result, millions);
    block?.();
    if ((await result.read())[0] !== 2) throw new Error('The long kernel gave a wrong result.');
    return performance.now() - start;
  };
  await run(1);
  const millions = Math.ceil((30 * kernelMilliseconds) / (await run(30)));
  const array = new Uint8Array(Math.min(1024 ** 3, context.maxAllocation)).fill(1);
  const buffer = context.allocate(Uint8Array, array.length);

  const activities: Record<string, Activity> = {
    'nothing, for 2 s': () => setTimeout(kernelMilliseconds),
    'a cold build': () => context.build(`${source} // ${randomUUID()}`),
    'a 2 s kernel': () => run(millions),
    'a 1 GiB upload': () => buffer.write(array),
    'a 1 GiB upload that borrows': () => buffer.write(array, { borrow: true }),
    'a 1 GiB upload on a busy queue': () => {
      spin({ global: 1 }, result, Math.ceil(millions / 20));
      return buffer.write(array);
    },
    'a 1 GiB download': async () => {
      array[0] = array[array.length - 1] = 0;
      await buffer.read(array);
      if (array[0] === 0 || array.at(-1) === 0) throw new Error('The large transfers lost data.');
    },
  };
  const stalls: Record<string, object> = {};
  for (const [name, activity] of Object.entries(activities)) {
    const samples = [];
    for (let round = 0; round < rounds / 7; round++) samples.push(await longestStall(activity));
    stalls[name] = summaryOf(samples);
  }
  for (const python of ifPresent(await startPython(device, kernelsPath))) {
    const upload = { ...launch, id: 'upload', count: 1, bytes: array.length };
    const samples = [];
    for (let round = -1; round < rounds / 7; round++) samples.push(await python.round(upload));
    await python.close();
    const times = samples.slice(1).map(({ seconds }) => seconds * 1000);
    stalls["PyOpenCL's blocking copy of 1 GiB"] = summaryOf(times);
  }
  console.log('\nwaiting: the longest stall of the event loop, in ms, during');
  console.table(stalls);
  console.log('\nwaiting: percent of a core. On a CPU device, the kernel takes 100 of the process');
  const { platforms } = await discover();
  const driver = platforms.find(({ handle }) => handle === nativeHandle(device.platform));
  const waits: Record<string, Activity> = {
    'nothing, for 2 s': () => setTimeout(kernelMilliseconds),
    'awaiting a 2 s kernel': () => run(millions),
    'the same in clFinish': () =>
      run(millions, () => driver?.cl.clFinish(nativeHandle(context.queue))),
  };
  const uses: Record<string, unknown> = {};
  for (const [name, activity] of Object.entries(waits)) {
    const samples = [];
    for (let round = 0; round < rounds / 7; round++) samples.push(await processorUse(activity));
    uses[name] = samples.sort((a, b) => a.process - b.process)[Math.floor(samples.length / 2)];
  }
  console.table(uses);
}
