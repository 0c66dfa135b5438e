import { join } from 'node:path';
import { openLibrary } from 'clhost';
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { runScript } from '../../support/child.js';
import { folderWith } from '../../support/folders.js';
import { buildAndRun, giving, nativeBinary } from '../../support/libraries.js';

test(
  '200 kills at random moments leave a library that verifies or heals',
  { timeout: 900_000 },
  async () => {
    const source = giving('N', '#include <n.h>');
    const folder = folderWith({
      '0/n.h': '#define N 0',
      '1/n.h': '#define N 1',
      '0/binary': await nativeBinary(giving(0)),
      '1/binary': await nativeBinary(giving(1)),
    });
    const libraryRoot = join(folder, 'library');
    const copy =
      'for include in {options}; do :; done; head -c 999 "${include#-I}/binary" > {output}; sleep 0.01; cat "${include#-I}/binary" > {output}';
    // The two headers take turns in one entry, so that nearly every build replaces a good binary.
    const victim = (external, operations, delay) => `
    import assert from 'node:assert';
    import { createHook } from 'node:async_hooks';
    import { writeSync } from 'node:fs';
    import { createContext } from 'clhost';
    const context = await createContext(${JSON.stringify({ libraryRoot, compileCommand: external ? copy : undefined })});
    const die = () => (writeSync(2, 'killed'), process.kill(process.pid, 'SIGKILL'));
    let left = ${operations};
    if (${delay} > 0) setTimeout(die, ${delay});
    else createHook({ init: (_id, type) => type === 'FSREQPROMISE' && --left === 0 && die() }).enable();
    for (let n = ${operations}; ; n++) {
      const includePaths = [${JSON.stringify(folder)} + '/' + (n % 2)];
      const { kernels } = await context.build(${JSON.stringify(source)}, { includePaths });
      const out = context.allocate(Int32Array, 1);
      kernels.f({ global: 1 }, out);
      assert.equal((await out.read())[0], n % 2);
    }`;
    const moment = fc.noBias(
      fc.tuple(fc.boolean(), fc.integer({ min: 1, max: 140 }), fc.integer({ min: -600, max: 200 })),
    );
    const moments = fc.sample(moment, { seed: 1, numRuns: 200 });
    const states = new Set();
    const lane = async () => {
      for (let next; (next = moments.pop());) {
        const { signal, stderr } = await runScript(victim(...next), { timeout: 60_000 });
        expect([signal, stderr]).toEqual(['SIGKILL', 'killed']);
        for (const { state } of await (await openLibrary(libraryRoot)).verify()) states.add(state);
      }
    };
    await Promise.all([lane(), lane()]);
    expect([...states]).toEqual(expect.arrayContaining(['built', 'failed']));
    for (const n of [0, 1]) {
      expect(
        (await buildAndRun({ libraryRoot }, source, { includePaths: [join(folder, `${n}`)] }))[1],
      ).toBe(n);
    }
    expect(await (await openLibrary(libraryRoot)).verify()).toMatchObject([{ state: 'built' }]);
  },
);
