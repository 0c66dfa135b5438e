import { once } from 'node:events';
import koffi from 'koffi';
import { expect, test } from 'vitest';
import { startThread } from '../../../ffi/thread.js';
import { evaluate } from '../../support/child.js';

// vitest.config.js preloads the ban, so these show that every other test runs under it.
const attempt = (koffi, port) => {
  try {
    port.postMessage(koffi.view(koffi.alloc('int', 1), 4).byteLength);
  } catch (error) {
    port.postMessage(error.message);
  }
};
const refusal = 'External buffers are not allowed';

test('external ArrayBuffers throw in the tests', () => {
  expect(() => koffi.view(koffi.alloc('int', 1), 4)).toThrow(refusal);
});

test("external ArrayBuffers throw on clhost's threads", async () => {
  expect(await once(startThread(attempt), 'message')).toEqual([refusal]);
});

test('external ArrayBuffers throw in child processes, where Node alone allows them', async () => {
  const script = `import koffi from 'koffi';
    (${attempt})(koffi, { postMessage: (value) => console.log(JSON.stringify(value)) });`;
  expect(await evaluate(script)).toBe(refusal);
  expect(await evaluate(script, { env: { NODE_OPTIONS: undefined } })).toBe(4);
});
