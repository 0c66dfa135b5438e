/** Features that move a square of words. Each has a function of the same id in with_pyopencl.py. */
import type { Context, DeviceBuffer, DeviceGroup, Kernel, Picture } from 'clhost';

export interface Kernels {
  readonly flip: Kernel;
  readonly flipImage: Kernel;
}

/** What a case works on. `output` starts as zeros, and must end as `input`, or with its bits flipped. */
export interface Square extends Kernels {
  readonly context: Context;
  /** Of the same one device. */
  readonly group: DeviceGroup<Kernels>;
  readonly side: number;
  readonly input: Uint32Array<ArrayBuffer>;
  readonly output: Uint32Array<ArrayBuffer>;
}

type Step = () => PromiseLike<unknown>;

/** Only `run` is timed. */
export interface Steps {
  readonly before?: Step;
  readonly run: (count: number) => Promise<void>;
  readonly after?: Step;
  /** To dispose of afterwards. A scope would slow down every promise of the round. */
  readonly made?: readonly { dispose(): void }[];
}

export interface Feature {
  readonly id: string;
  readonly title: string;
  readonly flips?: boolean;
  readonly isStream?: boolean;
  readonly needs?: 'images' | 'sharing';
  readonly prepare: (square: Square) => Steps | Promise<Steps>;
}

const repeated = (step: Step) => async (count: number) => {
  for (let turn = 0; turn < count; turn++) await step();
};

const pictureOf = (side: number, { buffer }: Uint32Array): Picture<Uint8Array> => ({
  width: side,
  height: side,
  data: new Uint8Array(buffer),
});

/** The way of the data: to the device, to another place on it, and back from there. */
type Leg = 'write' | 'copy' | 'read';
type Legs = Readonly<Record<Leg, Step>> & Pick<Steps, 'made'>;

/** A case for each leg, with the other two untimed around it. */
function eachLeg(
  id: string,
  legsOf: (square: Square) => Legs,
  needs?: Feature['needs'],
): Feature[] {
  const order = ['write', 'copy', 'read'] as const;
  return order.map((leg, at) => ({
    id: `${id}:${leg}`,
    title: `${id}: ${leg}`,
    needs,
    prepare(square) {
      const legs = legsOf(square);
      const inTurn = (names: readonly Leg[]) => async () => {
        for (const name of names) await legs[name]();
      };
      const [before, after] = [inTurn(order.slice(0, at)), inTurn(order.slice(at + 1))];
      return { before, run: repeated(legs[leg]), after, made: legs.made };
    },
  }));
}

function imageLegs({ context, side, input, output }: Square): Legs {
  const size = { width: side, height: side };
  const [first, second] = [context.createImage(size), context.createImage(size)];
  const [from, into] = [pictureOf(side, input), pictureOf(side, output)];
  return {
    made: [first, second],
    write: () => first.write(from),
    copy: () => first.copyTo(second),
    read: () => second.read(into),
  };
}

/** The left half of a grid, and then its right half in another buffer. */
function rectangleLegs({ context, side, input, output }: Square): Legs {
  const grid = (): DeviceBuffer<Uint32Array> => context.allocate(Uint32Array, 2 * input.length);
  const [first, second] = [grid(), grid()];
  const left = { shape: [2 * side, side], size: [side, side] };
  const across = { ...left, targetShape: left.shape, targetOrigin: [side, 0] };
  const right = { ...left, origin: [side, 0] };
  return {
    made: [first, second],
    write: () => first.writeRect(input, left),
    copy: () => first.copyRectTo(second, across),
    read: () => second.readRect(output, right),
  };
}

const pinned: Feature = {
  id: 'pinned',
  title: 'pinned buffer: fill, launch, read',
  flips: true,
  async prepare({ context, flip, input, output }) {
    const buffer = await context.allocatePinned(Uint32Array, input.length);
    return {
      made: [buffer],
      run: repeated(() => {
        buffer.map((array) => array.set(input), { access: 'overwrite' });
        flip({ global: buffer.length }, buffer, buffer);
        return buffer.map((array) => output.set(array), { access: 'read' });
      }),
    };
  },
};

const shared: Feature = {
  id: 'shared',
  title: 'shared buffer: write, launch, read',
  flips: true,
  needs: 'sharing',
  prepare({ context, flip, input, output }) {
    const buffer = context.allocate(Uint32Array, input.length, { shared: true });
    return {
      made: [buffer],
      run: repeated(() => {
        buffer.write(input);
        flip({ global: buffer.length }, buffer, buffer);
        return buffer.read(output);
      }),
    };
  },
};

/** Takes each result as it comes, and leaves the last in `output` once the clock has stopped. */
function consuming(
  output: Uint32Array,
  results: (count: number) => AsyncIterable<ArrayBufferView | Picture<ArrayBufferView>>,
): Steps {
  let last: ArrayBufferView;
  return {
    async run(count) {
      for await (const result of results(count)) last = 'data' in result ? result.data : result;
    },
    after() {
      output.set(new Uint32Array(last.buffer, last.byteOffset));
      return Promise.resolve();
    },
  };
}

const streamOfArrays: Feature = {
  id: 'stream_of_arrays',
  title: 'stream of arrays',
  isStream: true,
  flips: true,
  prepare: ({ context, flip, input, output }) =>
    consuming(output, (count) =>
      context.stream(
        Array<Uint32Array>(count).fill(input),
        (frame) => {
          flip({ global: frame.length }, frame, frame);
          return frame;
        },
        { reuse: true },
      ),
    ),
};

const streamOfPictures: Feature = {
  id: 'stream_of_pictures',
  title: 'stream of pictures',
  isStream: true,
  flips: true,
  needs: 'images',
  prepare: ({ context, flipImage, side, input, output }) =>
    consuming(output, (count) =>
      context.stream(
        Array<Picture<Uint8Array>>(count).fill(pictureOf(side, input)),
        (frame) => {
          const flipped = context.createImage({ width: side, height: side, zero: false });
          flipImage({ global: frame.shape }, frame, flipped);
          return flipped;
        },
        { reuse: true },
      ),
    ),
};

async function flipPiece(
  { input, output }: Square,
  { offset, length }: { readonly offset: number; readonly length: number },
  { flip }: Kernels,
  context: Context,
): Promise<void> {
  const buffer = context.allocate(Uint32Array, length, { zero: false });
  buffer.write(input.subarray(offset, offset + length));
  flip({ global: length }, buffer, buffer);
  await buffer.read(output.subarray(offset, offset + length));
}

/** With one device a group can gain nothing, so these show what it costs over a plain loop. */
const groups: Feature[] = [
  {
    id: 'whole',
    title: 'group of one device: map',
    flips: true,
    prepare: (square) => ({
      async run(count) {
        const jobs = Array.from({ length: count }, () => ({ offset: 0, length: square.side ** 2 }));
        await square.group.map(jobs, (...job) => flipPiece(square, ...job));
      },
    }),
  },
  {
    id: 'whole',
    title: 'group of one device: split',
    flips: true,
    prepare: (square) => ({
      run: repeated(() =>
        square.group.split(square.side ** 2, (...piece) => flipPiece(square, ...piece)),
      ),
    }),
  },
];

export const features: readonly Feature[] = [
  ...eachLeg('image', imageLegs, 'images'),
  ...eachLeg('rectangle', rectangleLegs),
  pinned,
  shared,
  streamOfArrays,
  streamOfPictures,
  ...groups,
];
