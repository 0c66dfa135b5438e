/** Compiles two sources, links them and gets a first result, with no cache, beside PyOpenCL. */
import { mkdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { createContext, type Device } from 'clhost';
import { startPython } from '../baselines/python.js';
import type { Contender } from '../contender.js';
import { measure } from '../measure.js';
import { attempt, ifPresent } from '../report.js';
import { Table } from '../table.js';

const script = fileURLToPath(new URL('with_pyopencl.py', import.meta.url));

/** A kernel, and apart from it the `count` functions that it calls. Its result is 1 + 2 + ... + count. */
function sourcesOf(count: number): Record<string, string> {
  const each = (line: (n: number) => string): string =>
    Array.from({ length: count }, (_, n) => line(n + 1)).join('\n');
  return {
    kernel: `${each((n) => `uint add${n}(uint x);`)}
      kernel void total(global uint *x) { ${each((n) => `*x = add${n}(*x);`)} }`,
    functions: each((n) => `uint add${n}(uint x) { return x + ${n}; }`),
  };
}

export async function benchLinking(device: Device, rounds: number, scratch: string): Promise<void> {
  const folder = join(scratch, 'linking');
  mkdirSync(folder);
  await using context = await createContext({ devices: [device], libraryRoot: false });
  let serial = 0;
  const own: Contender = {
    name: 'clhost',
    round: () =>
      context.scope(async () => {
        const sources = ['kernel', 'functions'].map(
          (name) => `${readFileSync(join(folder, name), 'utf8')}\n// ${serial++}`,
        );
        const start = performance.now();
        const objects = await Promise.all(sources.map((source) => context.compile(source)));
        const result = context.allocate(Uint32Array, 1);
        (await context.link(objects)).kernel('total')({ global: 1 }, result);
        const state = [...(await result.read())];
        return { seconds: (performance.now() - start) / 1000, state };
      }),
    close: () => Promise.resolve(),
  };
  const peers = ifPresent(await startPython(device, folder, script));
  const table = new Table('ms');
  for (const count of [2, 200]) {
    for (const [name, source] of Object.entries(sourcesOf(count))) {
      writeFileSync(join(folder, name), source);
    }
    const title = `compile, link and launch, ${count} functions`;
    const trial = { id: 'link', title, count, expected: () => [(count * (count + 1)) / 2] };
    await attempt(title, async () => {
      table.add(title, await measure(trial, [own, ...peers], Math.ceil(rounds / 7), 1));
    });
  }
  await Promise.all(peers.map((peer) => peer.close()));
  table.print('linking');
}
