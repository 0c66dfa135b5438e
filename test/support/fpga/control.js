/** What a scenario is given, in its own process: the package, and the controls of board.c. */
import { readFileSync } from 'node:fs';
import { setTimeout as sleep } from 'node:timers/promises';
import { createContext } from 'clhost';
import koffi from 'koffi';

export * from 'clhost';
export * as ffi from 'clhost/ffi';
export { discover } from 'clhost/icd';
export { errorOf, inWorker, outcome } from '../test-icd/control.js';
export { koffi, sleep };

const folder = process.env.MOCK_FOLDER;
const library = koffi.load(`${folder}/libaoc_cosim_mmd.so`);
const call = (prototype, ...args) => library.func(prototype)(...args);

export const image = (name) => readFileSync(`${folder}/${name}.aocx`);

export async function until(condition) {
  while (!condition()) await sleep(2);
}

export const board = {
  /** Until `release`, programming and the kernels `linger` and `add_late` do not end. */
  hold: () => call('void mock_hold(int)', 1),
  release: () => call('void mock_hold(int)', 0),
  untilHeld: () => until(() => call('int mock_held()') > 0),
  failProgramming: () => call('void mock_fail_programming()'),
  raise: (kind, index = 0) => call('void mock_raise(int, int)', index, kind),
  /** The first kernel of each image that the board was programmed with. */
  history: (index = 0) => call('str mock_history(int)', index).trim(),
};

/** A context. `heard` has its notifications, and `programmed` the kernels of its events. */
export async function open(options) {
  const context = await createContext(options);
  const [heard, programmed] = [[], []];
  context.on('notify', (message) => heard.push(message));
  context.on('programmed', ({ program }) => programmed.push(Object.keys(program.kernels).join()));
  return {
    context,
    heard,
    programmed,
    load: (name, loadOptions) => context.loadBinary(image(name), loadOptions),
    upload: (...values) => context.upload(Int32Array.from(values)),
  };
}

export const valuesOf = async (buffer) => [...(await buffer.read())];
