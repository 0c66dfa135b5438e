/** Three small programs, and boards to put them on. */
import { once } from 'node:events';
import { attachBoard, createContext, simulatedBoard } from 'clhost';
import { onTestFinished } from 'vitest';
import { elf } from '../support/libraries.js';

/** What each kernel makes of an element. None of them commute, so a wrong order shows. */
export const effects = {
  add: (x, k) => (x + k) | 0,
  triple: (x, k) => (x * 3 + k) | 0,
  flip: (x, k) => x ^ (k * 257),
};
const bodies = { add: 'x[i] + k', triple: 'x[i] * 3u + k', flip: 'x[i] ^ (k * 257)' };
export const sourceOf = (name) =>
  `kernel void ${name}(global int *x, int k) { size_t i = get_global_id(0); x[i] = ${bodies[name]}; }`;

/** By kernel name, built for the device that the boards run on. */
export const binaries = {};
const host = await createContext({ eagerProgramming: false });
for (const name in bodies) [binaries[name]] = await (await host.build(sourceOf(name))).binaries();
await host.close();

/** A context that is closed when the test ends. `events` has what it has heard, as short lines. */
export async function open(devices, options?) {
  const context = await createContext({ devices: [devices].flat(), ...options });
  onTestFinished(() => context.close());
  const events = [];
  context.on('programmed', ({ program, preservedMemory }) =>
    events.push(`${Object.keys(program.kernels)}${preservedMemory ? '' : ', lost'}`),
  );
  for (const name of ['saved', 'restored'])
    context.on(name, ({ bytes }) => events.push(`${name} ${bytes}`));
  /** Gives a function that launches the program's kernel on a whole buffer. */
  const load = async (name, binary = binaries[name], loadOptions?) => {
    const program = await context.loadBinary(binary, loadOptions);
    const launch = (buffer, k, range?) =>
      program.kernel(name)({ global: buffer.length, local: 1, ...range }, buffer, k);
    return Object.assign(launch, { program });
  };
  const upload = (...values) => context.upload(Int32Array.from(values));
  return { context, events, load, upload };
}

export const valuesOf = async (buffer) => [...(await buffer.read())];
export const quickBoard = (options?) => simulatedBoard({ programmingTime: 0, ...options });
export const next = async (context, name) => (await once(context, name))[0];

export const memoryOf = (end) => ({ name: 'DDR', start: 0, end, banks: [{ start: 0, end }] });

/** A board that notes its calls, and whose programming lasts from `began` until `release` if held. */
export async function scriptedBoard(overrides = {}) {
  const calls = [];
  const control = { calls, hold: false, release: undefined, link: undefined };
  const names = (image) => image?.description.kernels.map(({ name }) => name).join();
  let begin;
  control.began = new Promise((resolve) => (begin = resolve));
  const device = await attachBoard({
    description: { name: 'scripted', memories: [memoryOf(2 ** 24)], kernels: [] },
    connect: (link) => (control.link = link),
    beforeProgramming: (image) => void calls.push(`before ${names(image)}`),
    afterProgramming: (image) => void calls.push(`after ${names(image)}`),
    async program(image) {
      calls.push(`program ${names(image)}`);
      await control.link.overwriteMemory(0xff);
      if (control.hold) await new Promise((resolve) => ((control.release = resolve), begin()));
    },
    ...overrides,
  });
  return Object.assign(control, { device });
}

/** One of Intel's containers, whose image has two banks of memory. */
export function aocx(board, bitstream, { interleaved = true, bytes = 2 ** 20 } = {}) {
  const memory = `DDR 2 2 0 ${Number(interleaved)} 2 0 ${bytes / 2} ${bytes / 2} ${bytes} 0 - 0`;
  return elf({
    '.acl.board': board,
    '.acl.autodiscovery': `23 20 hash ${board} 0 1 13 ${memory} 0 0 0 0`,
    '.acl.fpga.bin': bitstream,
  });
}
