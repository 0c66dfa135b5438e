/** What guards cost: in kernels, in launches and in builds, beside `guard: false`. */
import assert from 'node:assert/strict';
import { randomInt } from 'node:crypto';
import { fileURLToPath } from 'node:url';
import { createContext } from 'clhost';
import type { Completion, Context, Device, DeviceBuffer, Kernel, Program } from 'clhost';
import { warmUpRounds, type Series } from '../measure.js';
import { Table } from '../table.js';

const path = fileURLToPath(new URL('kernels.cl', import.meta.url));
const sides = [
  { name: 'clhost', guard: true },
  { name: 'unguarded', guard: false },
];
const rowLength = 8;
const launchesInRow = 2000;
const coldRounds = 5;

/** `round` gives seconds. The sides take turns to go first. */
async function compare(
  rounds: number,
  round: (side: number) => Promise<number>,
  warmUps = warmUpRounds,
): Promise<Series[]> {
  const series = sides.map(({ name }) => ({ name, samples: [] as number[] }));
  for (let turn = -warmUps; turn < rounds; turn++) {
    for (const side of turn % 2 ? [0, 1] : [1, 0]) {
      const seconds = await round(side);
      if (turn >= 0) series[side]?.samples.push(seconds);
    }
  }
  return series;
}

async function timed(work: () => Promise<unknown>): Promise<number> {
  const began = performance.now();
  await work();
  return (performance.now() - began) / 1000;
}

interface Launches {
  readonly names: readonly string[];
  readonly to: DeviceBuffer<Float32Array>;
  readonly launch: (program: Program, name: string, options?: object) => Completion;
}

/** For each kernel, a launch of `side` squared work-items, which all write to `to`. */
async function launchesOf(context: Context, side: number): Promise<Launches> {
  const length = side * side;
  const ints = (count: number, item: (at: number) => number): Promise<DeviceBuffer<Int32Array>> =>
    context.upload(Int32Array.from({ length: count }, (_, at) => item(at)));
  const x = await context.upload(Float32Array.from({ length }, (_, at) => at));
  const to = context.allocate(Float32Array, length);
  const near = await ints(length * rowLength, (at) => (at + randomInt(1000)) % length);
  const rests = {
    blur: [side],
    product: [await ints(1, () => side)],
    gather: [near],
    sparse: [near, await ints(length + 1, (row) => row * rowLength)],
    walk: [near],
    search: [near, length],
  };
  const launch: Launches['launch'] = ({ kernels }, name, options) =>
    (kernels[name] as Kernel)(
      { global: length, ...options },
      x,
      to,
      ...rests[name as keyof typeof rests],
    );
  return { names: Object.keys(rests), to, launch };
}

export async function benchGuards(device: Device, rounds: number): Promise<void> {
  const context = await createContext({ devices: [device], libraryRoot: false });
  let builds = 0;
  const build = (side: number): Promise<Program> =>
    context.buildFile(path, { guard: sides[side]?.guard, defines: { BUILD: builds++ } });
  const programs = [await build(0), await build(1)];
  const table = new Table('µs');

  const large = await launchesOf(context, device.type === 'gpu' ? 2048 : 256);
  const queue = context.createQueue({ profiling: true });
  for (const name of large.names) {
    const results: Float32Array[] = [];
    const series = await compare(rounds, async (side) => {
      large.to.fill(0);
      const launch = large.launch(programs[side] as Program, name, { queue });
      await launch;
      results[side] ??= await large.to.read();
      const { started = 0n, ended = 0n } = launch.profile ?? {};
      return Number(ended - started) / 1e9;
    });
    assert.deepEqual(results[0], results[1], `Guards changed the result of ${name}.`);
    table.add(`${name}, on the device`, series);
  }

  const { launch } = await launchesOf(context, 4);
  for (const [name, kind] of Object.entries({ blur: 'proven', gather: 'checked' })) {
    for (const waits of [true, false]) {
      const series = await compare(rounds, (side) =>
        timed(async () => {
          for (let count = 0; count < launchesInRow; count++) {
            const completion = launch(programs[side] as Program, name);
            if (waits) await completion;
          }
          await context.finish();
        }),
      );
      table.add(`a ${kind} launch${waits ? ' and a wait' : ' in a loop'}`, series, launchesInRow);
    }
  }

  for (const name of [undefined, 'gather']) {
    const cold = (side: number): Promise<number> =>
      timed(async () => {
        using program = await build(side);
        if (name) await launch(program, name);
      });
    const series = await compare(Math.min(rounds, coldRounds), cold, 0);
    table.add(`a cold build${name ? ' and a checked launch' : ''}`, series);
  }
  await context.close();
  table.print('Guards, beside guard: false');
}
