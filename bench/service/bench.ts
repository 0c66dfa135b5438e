/** What a service adds to a call: beside the same function in this process, and from Electron's page. */
import { execFileSync } from 'node:child_process';
import { fileURLToPath } from 'node:url';
import type { Device } from 'clhost';
import { startService } from 'clhost/service';
import { electronCommand } from '../../scripts/platforms/electron.js';
import { electronTool } from '../../scripts/setup/electron.js';
import { warmUpRounds, type Series } from '../measure.js';
import { rank } from '../ranking.js';
import { median, rounded, tabulate } from '../report.js';
import type * as Frames from './frames.js';

const sizes = { '360p': [640, 360], '1080p': [1920, 1080], '4K': [3840, 2160] } as const;

type Route = () => Promise<unknown>;

/** In turns, so that a machine's changing load hits all routes alike. */
async function time(routes: Record<string, Route>, rounds: number): Promise<Series[]> {
  const all = Object.entries(routes).map(([name, run]) => ({ name, run, samples: [] as number[] }));
  for (let round = -warmUpRounds; round < rounds; round++) {
    for (const { run, samples } of round % 2 ? all : all.toReversed()) {
      const start = performance.now();
      await run();
      if (round >= 0) samples.push((performance.now() - start) / 1000);
    }
  }
  return all;
}

/** The first series is the service's, and the last is the baseline. */
function print(title: string, series: readonly Series[]): void {
  const baseline = median(series.at(-1) as Series);
  const ratio = (row: Series): Record<string, number> => ({
    ratio: rounded(median(row) / baseline),
  });
  const [own, peer] = [series[0] as Series, series.at(-1) as Series];
  if (peer !== own) rank(`service: ${title}`, median(own), { [peer.name]: baseline });
  console.log(`\n${title}`);
  console.table(tabulate(series, { unit: 'ms', scale: 1000 }, ratio));
}

async function benchInNode(rounds: number): Promise<void> {
  await using service = startService<typeof Frames>(new URL('frames.js', import.meta.url));
  const here = await import('./frames.js');
  const empty = { service: () => service.api.nothing() };
  print('A call that does nothing', await time(empty, 50 * rounds));
  for (const [size, [width, height]] of Object.entries(sizes)) {
    const frame = { width, height, data: new Uint8ClampedArray(4 * width * height).fill(55) };
    for (const name of ['invert', 'blur']) {
      const through = (filter: typeof Frames.filter) => async (): Promise<void> => {
        if ((await filter(name, frame)).at(-1) !== 200) throw new Error(`${name} went wrong.`);
      };
      const routes = { service: through(service.api.filter), 'in process': through(here.filter) };
      print(`A ${size} frame through ${name}`, await time(routes, rounds));
    }
  }
}

function benchInElectron(rounds: number): void {
  if (!electronTool.isPresent()) {
    console.log('\nElectron is not measured.\nTo install it: npm run test:platforms -- --electron');
    return;
  }
  const [program, ...args] = electronCommand({ windows: true });
  const app = fileURLToPath(new URL('app.js', import.meta.url));
  const output = execFileSync(program, [...args, app, String(rounds)], { encoding: 'utf8' });
  print("A 1080p frame from Electron's page through invert", JSON.parse(output) as Series[]);
}

export async function benchService(device: Device, rounds: number): Promise<void> {
  process.env.CLHOST_DEVICE = device.id;
  await benchInNode(rounds);
  benchInElectron(rounds);
}
