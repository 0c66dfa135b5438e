/** Starts peers.py for each library that suits a device. */
import { spawn, spawnSync } from 'node:child_process';
import { createInterface } from 'node:readline';
import { fileURLToPath } from 'node:url';
import type { Device } from 'clhost';
import type { Input } from './data.js';

export interface Request {
  readonly name: string;
  readonly input: Input;
  readonly axis: number;
  readonly count: number;
}

export interface Timing {
  readonly seconds: number;
  /** The middle one of the result. */
  readonly element: number;
}

export interface Peer {
  readonly name: string;
  /** `null` for a case that it lacks. */
  time(request: Request): Promise<Timing | null>;
  close(): void;
}

const script = fileURLToPath(new URL('peers.py', import.meta.url));
const python = process.env.PYTHON ?? 'python3';

async function start(library: string): Promise<Peer[]> {
  const found = `import importlib.util, sys; sys.exit(not importlib.util.find_spec('${library}'))`;
  if (spawnSync(python, ['-c', found]).status !== 0) {
    console.log(`${library} is not measured: ${python} lacks it. PYTHON names another Python.`);
    return [];
  }
  const child = spawn(python, [script, library], { stdio: ['pipe', 'pipe', 'inherit'] });
  const lines = createInterface({ input: child.stdout })[Symbol.asyncIterator]();
  const answer = async (): Promise<unknown> => {
    const line = await lines.next();
    if (line.done) throw new Error(`${library} ended early.`);
    return JSON.parse(line.value);
  };
  const time = (request: Request): Promise<Timing | null> => {
    child.stdin.write(`${JSON.stringify(request)}\n`);
    return answer() as Promise<Timing | null>;
  };
  return [{ name: (await answer()) as string, time, close: () => child.stdin.end() }];
}

export async function startPeers({ info }: Device): Promise<Peer[]> {
  const isNvidia = info.extensions.includes('cl_nv_device_attribute_query');
  return (await Promise.all((isNvidia ? ['torch', 'cupy'] : ['numpy']).map(start))).flat();
}
