/** Loops in which every step allocates its result, beside PyTorch. */
import assert from 'node:assert/strict';
import { execFileSync, spawn } from 'node:child_process';
import { randomInt } from 'node:crypto';
import { createInterface } from 'node:readline';
import { fileURLToPath } from 'node:url';
import { createContext, type Context, type Device } from 'clhost';
import { map } from 'clhost/algorithms';
import { warmUpRounds } from '../measure.js';
import { rank } from '../ranking.js';
import { quantile, rounded } from '../report.js';

const steps = 200;
const pairs = { length: 30_000, count: 100 };
const beside = (file: string): string => fileURLToPath(new URL(file, import.meta.url));

interface Peer {
  time(...request: unknown[]): Promise<number>;
  close(): void;
}

async function startPytorch(): Promise<Peer | undefined> {
  const child = spawn(process.env.PYTHON ?? 'python3', [beside('with_pytorch.py')], {
    stdio: ['pipe', 'pipe', 'ignore'],
  }).on('error', () => undefined);
  const lines = createInterface(child.stdout)[Symbol.asyncIterator]();
  if ((await lines.next()).done) return undefined;
  return {
    async time(...request) {
      child.stdin.write(`${JSON.stringify(request)}\n`);
      return Number((await lines.next()).value);
    },
    close: () => void child.stdin.end(),
  };
}

/** Gives the seconds of a step, and the most buffers that were live. */
async function loop(context: Context, lengths: readonly number[]): Promise<[number, number]> {
  let x = context.allocate(Float32Array, lengths[0] as number);
  const { byteLength } = x;
  await context.finish();
  let most = 0;
  const began = performance.now();
  for (const length of lengths) {
    const part = length < x.length ? x.subBuffer(0, length) : x;
    const next = map('x + 1', { x: part });
    most = Math.max(most, context.liveBytes);
    part.dispose();
    x.dispose();
    x = next;
  }
  assert.equal((await x.read({ length: 1 }))[0], lengths.length);
  const seconds = (performance.now() - began) / 1000;
  x.dispose();
  return [seconds / lengths.length, most / byteLength];
}

function row(title: string, own: readonly number[], peer: readonly number[]): object {
  const micros = (samples: readonly number[]): number => quantile([...samples], 0.5) * 1e6;
  if (peer.length === 0) return { clhost: rounded(micros(own)) };
  const [clhost, PyTorch] = [micros(own), micros(peer)];
  rank(title, clhost, { PyTorch });
  return { clhost: rounded(clhost), PyTorch: rounded(PyTorch), ratio: rounded(clhost / PyTorch) };
}

export async function benchLoops(device: Device, rounds: number): Promise<void> {
  const context = await createContext({ devices: [device] });
  const peer = device.type === 'gpu' ? await startPytorch() : undefined;
  const table: Record<string, object> = {};
  for (const size of device.type === 'gpu' ? [1e6, 3e7] : [1e6]) {
    for (const changes of [false, true]) {
      const [own, theirs]: [number[], number[]] = [[], []];
      let buffers = 0;
      for (let round = -warmUpRounds; round < rounds; round++) {
        let length = size;
        const lengths = Array.from({ length: steps }, (_, step) =>
          changes && step > 0 ? (length -= randomInt(1, size / 1000)) : length,
        );
        const [seconds, most] = await loop(context, lengths);
        const peerSeconds = await peer?.time('loop', lengths);
        if (round < 0) continue;
        own.push(seconds);
        buffers = Math.max(buffers, most);
        if (peerSeconds !== undefined) theirs.push(peerSeconds);
      }
      const title = `map of ${size / 1e6} million floats${changes ? ', changing length' : ''}`;
      table[title] = { ...row(title, own, theirs), buffers: rounded(buffers) };
    }
  }
  await context.close();

  const script = [...process.execArgv, beside('first-pairs.ts'), pairs.length, pairs.count];
  const own = [0, 1, 2].map(() => Number(execFileSync(process.execPath, script.map(String))));
  const theirs = peer ? [await peer.time('pairs', pairs.length, pairs.count)] : [];
  const title = `the first ${pairs.count} pairs of map and sum`;
  table[title] = row(title, own, theirs);
  peer?.close();
  console.log('\nMicroseconds for each step of a loop that allocates');
  console.table(table);
}
