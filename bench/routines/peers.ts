/**
 * The other libraries, each in a process of its own. A peer answers the line `CALLS KIND TYPE SHAPE...`
 * with `= SECONDS SAMPLE`, or with `= nan` if it cannot do that. The sample is the number five sevenths of
 * the way through the result. Number i of each input is the top byte of i² x 2654435761 in 32 bits, over
 * 128, less 1.
 */
import { execFile, spawn } from 'node:child_process';
import { once } from 'node:events';
import { join } from 'node:path';
import { createInterface } from 'node:readline';
import { fileURLToPath } from 'node:url';
import { promisify } from 'node:util';
import type { Device } from 'clhost';
import { withAllDrivers } from '../baselines/drivers.js';
import type { Case } from './cases.js';

export interface Timing {
  readonly seconds: number;
  readonly sample: number;
}

/** One library, ready for one case. */
export interface Runner {
  readonly name: string;
  time(calls: number): Promise<Timing>;
  close(): Promise<void>;
}

export interface Peer {
  /** Undefined for a kind of case that it lacks. */
  open(benchmark: Case): Runner | undefined;
  close(): Promise<void>;
}

interface Child {
  ask(benchmark: Case, calls: number): Promise<Timing>;
  close(): Promise<void>;
}

const here = (name: string): string => fileURLToPath(new URL(name, import.meta.url));
const nothing = (): Promise<void> => Promise.resolve();

function start(command: string, args: readonly string[]): Child {
  const child = spawn(command, args, {
    env: withAllDrivers(process.env),
    stdio: ['pipe', 'pipe', 'inherit'],
  });
  const closed = once(child, 'close');
  const waiting: ((timing: Timing) => void)[] = [];
  const failure = closed.then(() => ({ seconds: NaN, sample: NaN }));
  child.stdin.on('error', () => child.kill());
  createInterface({ input: child.stdout }).on('line', (line) => {
    const [, seconds = NaN, sample = NaN] = line.split(' ').map(Number);
    if (line.startsWith('= ')) waiting.shift()?.({ seconds, sample });
  });
  return {
    ask({ kind, type, shape }, calls) {
      child.stdin.write(`${calls} ${kind} ${type} ${shape.join(' ')}\n`);
      return Promise.race([new Promise<Timing>((resolve) => waiting.push(resolve)), failure]);
    },
    async close() {
      child.stdin.end();
      await closed;
    },
  };
}

/** Whether the command succeeds. If not, this says what is missing. */
async function works(
  name: string,
  install: string,
  command: string,
  ...args: string[]
): Promise<boolean> {
  const succeeded = await promisify(execFile)(command, args, { maxBuffer: Infinity }).then(
    () => true,
    () => false,
  );
  if (!succeeded) console.log(`${name} is not measured. To install it: ${install}`);
  return succeeded;
}

async function inPython(device: Device): Promise<Peer[]> {
  const python = process.env.PYTHON ?? 'python3';
  if (device.type === 'gpu' && device.info.computeCapabilityMajorNv === undefined) return [];
  const library = device.type === 'gpu' ? 'torch' : 'numpy';
  const check = `import importlib.util; assert importlib.util.find_spec('${library}')`;
  if (!(await works(library, `python3 -m pip install ${library}`, python, '-c', check))) return [];
  const child = start(python, [here('peers.py'), library]);
  const open = (benchmark: Case): Runner | undefined => {
    const multiplies = benchmark.kind === 'matmul';
    // The threads of NumPy's products go on spinning while the others are timed.
    if (multiplies && library === 'numpy') return undefined;
    const name = library === 'numpy' ? 'NumPy' : multiplies ? 'cuBLAS' : 'cuFFT';
    return { name, time: (calls) => child.ask(benchmark, calls), close: nothing };
  };
  return [{ open, close: () => child.close() }];
}

const libraries = [
  { name: 'CLBlast', multiplies: true, flags: '-l:libclblast.so.1', debian: 'libclblast1' },
  { name: 'clFFT', multiplies: false, flags: '-lclFFT', debian: 'libclfft-dev' },
  { name: 'VkFFT', multiplies: false, flags: '-lm', debian: 'libvkfft-dev' },
];

async function inC(
  device: Device,
  scratch: string,
  library: (typeof libraries)[number],
): Promise<Peer[]> {
  const { name, multiplies, flags, debian } = library;
  const executable = join(scratch, name);
  const script = `\${CC:-cc} -w -D${name.toUpperCase()} $CFLAGS "$1" -o "$2" $LDFLAGS ${flags} -l:libOpenCL.so.1`;
  const install = `apt install gcc opencl-c-headers ${debian}`;
  if (!(await works(name, install, 'sh', '-c', script, 'sh', here('native.c'), executable)))
    return [];
  const open = (benchmark: Case): Runner | undefined => {
    if ((benchmark.kind === 'matmul') !== multiplies) return undefined;
    const child = start(executable, [device.platform.name, device.name]);
    return { name, time: (calls) => child.ask(benchmark, calls), close: () => child.close() };
  };
  return [{ open, close: nothing }];
}

export async function startPeers(device: Device, scratch: string): Promise<Peer[]> {
  // clFFT and VkFFT are written for GPUs.
  const wanted = libraries.filter(({ multiplies }) => multiplies || device.type === 'gpu');
  const native = wanted.map((library) => inC(device, scratch, library));
  return (await Promise.all([inPython(device), ...native])).flat();
}
