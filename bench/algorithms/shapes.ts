/** Searches with `clhost/tune` for the shapes in which the algorithms are fastest on a device. */
import { createContext, type Context, type Device, type Kernel, type Program } from 'clhost';
import { getShapes, setShapes, type Shapes } from 'clhost/algorithms';
import { tune } from 'clhost/tune';
import { rounded } from '../report.js';
import { time } from './bench.js';
import type { cases } from './cases.js';
import { createData, type Data } from './data.js';

interface Search {
  readonly operation: keyof typeof cases;
  /** A kernel of the program that has this shape. */
  readonly kernel: string;
  readonly items: number[];
  readonly groupsPerUnit: number[];
}

const searches: Record<keyof Shapes, Search> = {
  map: { operation: 'axpy', kernel: 'map', items: [2, 4, 8], groupsPerUnit: [8, 4096] },
  reduce: { operation: 'sum', kernel: 'fold', items: [8, 16, 32], groupsPerUnit: [4, 8, 16] },
  scan: { operation: 'scan', kernel: 'scan', items: [15, 23, 31], groupsPerUnit: [16, 32] },
  sort: { operation: 'sort', kernel: 'place', items: [12, 16, 20, 32], groupsPerUnit: [4, 8] },
  sortPairs: { operation: 'argsort', kernel: 'place', items: [8, 12, 16], groupsPerUnit: [4, 8] },
};

/** The algorithms build their programs themselves, and `tune` needs to see them. */
function recordBuilds(context: Context): Program[] {
  const programs: Program[] = [];
  const build = context.build.bind(context);
  const recording = async (...args: Parameters<typeof build>): Promise<Program> => {
    const program: Program = await build(...args);
    programs.push(program);
    return program;
  };
  Object.assign(context, { build: recording });
  return programs;
}

async function search(kind: keyof Shapes, data: Data, built: Program[]): Promise<object> {
  const { context } = data.x;
  const [device] = context.devices;
  const { operation, kernel, items, groupsPerUnit } = searches[kind];
  const usual = getShapes(device)[kind];
  const isSerial = usual.group === 1;
  const programs = new Map<string, Program | undefined>();
  const nameOf = (shape: { group: number; items: number }): string =>
    `${shape.group} ${shape.items}`;
  const around = (first: number, others: number[]): number[] => [...new Set([first, ...others])];

  const { defines, milliseconds, trials } = await tune(context, {
    defines: {
      group: around(usual.group, isSerial ? [] : [128, 256, 512]),
      items: around(usual.items, isSerial ? [] : items),
      groupsPerUnit: around(usual.groupsPerUnit, isSerial ? [1, 2, 32] : groupsPerUnit),
    },
    async build({ defines: shape }) {
      if (!programs.has(nameOf(shape))) {
        setShapes(device, { [kind]: shape });
        await time(data, { name: operation, axis: 0, count: 1 });
        programs.set(
          nameOf(shape),
          built.findLast(({ kernels }) => kernel in kernels),
        );
      }
      return programs.get(nameOf(shape)) as Program;
    },
    async launch({ defines: shape, kernels }) {
      setShapes(device, { [kind]: shape });
      const timed = (name: string): Kernel => kernels[name] as Kernel;
      Object.assign(programs.get(nameOf(shape)) as Program, { kernel: timed });
      await time(data, { name: operation, axis: 0, count: 1 });
    },
    reference: false,
    again: true,
  });
  for (const program of programs.values()) Reflect.deleteProperty(program as Program, 'kernel');
  setShapes(device, { [kind]: usual });
  const defaultTime = trials[0]?.milliseconds ?? NaN;
  return {
    ...defines,
    µs: rounded(1000 * milliseconds),
    'default µs': rounded(1000 * defaultTime),
  };
}

export async function tuneShapes(device: Device): Promise<void> {
  await using context = await createContext({ devices: [device] });
  const length = device.type === 'gpu' ? 2 ** 26 : 10_000_000;
  const data = createData(context, { type: 'float', shape: [length, 1], distribution: 'uniform' });
  await context.finish();
  const built = recordBuilds(context);
  const winners: Record<string, object> = {};
  for (const kind of Object.keys(searches) as (keyof Shapes)[]) {
    winners[kind] = await search(kind, data, built);
  }
  console.log('\nbest sizes for setShapes, and the time of the kernels that have them');
  console.table(winners);
}
