/** The host's costs, and what clhost means to reach in each. */
import prettyBytes from 'pretty-bytes';
import { factor, launch, launchAndWait, mixedIn, width, type Case } from '../cases.js';
import { addSamples, clearPayload, payload } from './payload.js';

/** The most that clhost's time may be, as a share of each baseline's. */
export interface Limits {
  readonly C?: number;
  readonly PyOpenCL?: number;
}

export interface Cost extends Case {
  readonly gpu?: Limits;
  readonly cpu?: Limits;
}

const [KiB, MiB] = [1024, 1024 ** 2];
const multiples = (of: number): number[] =>
  Array.from({ length: width }, (_, i) => ((i + 1) * of) >>> 0);

const launchWithOtherBuffer: Cost = {
  id: 'launch_with_other_buffer',
  title: 'launch, a buffer changes too',
  count: launch.count,
  async before(fixture) {
    await fixture.weights.copyTo((await clearPayload(fixture, width * 4)).data);
  },
  async run({ context, mixIn, state, weights }, count) {
    const twin = payload().data;
    for (let step = 1; step <= count; step++) {
      mixIn({ global: width }, state, step % 2 ? weights : twin, step, factor);
    }
    await context.finish();
  },
  expected: mixedIn,
};

const allocate: Cost = {
  id: 'allocate',
  title: 'allocate 16 MiB, launch, wait, dispose',
  count: 200,
  bytes: 16 * MiB,
  gpu: { C: 1 / 3, PyOpenCL: 1 },
  async run({ context, mixIn, state, weights }, count) {
    for (let step = 1; step <= count; step++) {
      const buffer = context.allocate(Uint32Array, 4 * MiB, { zero: false });
      const launched = mixIn({ global: width }, buffer, weights, step, 0);
      await (step === count ? buffer.copyTo(state, { length: width }) : launched);
      buffer.dispose();
    }
  },
  expected: multiples,
};

/** Each step multiplies the input by `factor + step`, and the results are summed. */
function throughKernel(bytes: number): Omit<Cost, 'title' | 'count' | 'run'> {
  return {
    id: 'round_trip',
    bytes,
    before: (fixture) => clearPayload(fixture, bytes),
    after: () => [...payload().sums],
    expected: (count) => multiples(count * factor + (count * (count + 1)) / 2),
  };
}

const roundTrip: Cost = {
  ...throughKernel(4 * KiB),
  title: 'write 4 KiB, launch, read 4 KiB',
  count: 1000,
  gpu: { PyOpenCL: 1.25 },
  async run({ mixIn }, count) {
    const { input, output, data, sums } = payload();
    for (let step = 1; step <= count; step++) {
      data.write(input);
      mixIn({ global: data.length }, data, data, step, factor);
      addSamples(sums, await data.read(output));
    }
  },
};

/** The baselines run their plain loop. */
const stream: Cost = {
  ...throughKernel(64 * MiB),
  title: 'stream of 64 MiB frames',
  count: 24,
  gpu: { C: 1 / 2.5 },
  async run({ context, mixIn }, count) {
    const { input, sums } = payload();
    const results = context.stream(
      Array<Uint32Array>(count).fill(input),
      (frame, index) => {
        mixIn({ global: frame.length }, frame, frame, index + 1, factor);
        return frame;
      },
      { reuse: true },
    );
    for await (const result of results) addSamples(sums, result);
  },
};

function transfer(id: 'upload' | 'download', bytes: number, borrow = false): Cost {
  const upload = (): PromiseLike<unknown> => payload().data.write(payload().input, { borrow });
  const download = (): PromiseLike<unknown> => payload().data.read(payload().output);
  const timed = id === 'upload' ? upload : download;
  const speedUp = bytes !== 256 * MiB ? 0.9 : id === 'upload' ? 3 : 1.5;
  return {
    id,
    title: `transfer: ${id} ${prettyBytes(bytes, { binary: true })}${borrow ? ', borrowed' : ''}`,
    count: Math.min(500, Math.ceil((64 * MiB) / bytes)),
    bytes,
    gpu: { PyOpenCL: bytes >= MiB ? 1 / speedUp : 1 },
    cpu: bytes >= 16 * MiB ? { C: 1 / 0.9 } : undefined,
    async before(fixture) {
      await clearPayload(fixture, bytes);
      if (timed === download) await upload();
    },
    async run(_fixture, count) {
      for (let step = 1; step <= count; step++) await timed();
    },
    async after() {
      if (timed === upload) await download();
      return [...addSamples(payload().sums, payload().output)];
    },
    expected: () => multiples(1),
  };
}

const sizes = [10, 13, 16, 18, 20, 21, 22, 23, 24, 26, 28, 30].map((power) => 2 ** power);

export const costs: readonly Cost[] = [
  { ...launch, gpu: { C: 1.15, PyOpenCL: 0.8 }, cpu: { PyOpenCL: 1 } },
  launchWithOtherBuffer,
  { ...launchAndWait, gpu: { PyOpenCL: 0.95 } },
  roundTrip,
  allocate,
  ...sizes.flatMap((bytes) => [transfer('upload', bytes), transfer('download', bytes)]),
  ...[16 * MiB, 256 * MiB].map((bytes) => transfer('upload', bytes, true)),
  stream,
];
