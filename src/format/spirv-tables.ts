/** A SPIR-V module's instructions, indexed. Whatever is wrong with them is a `RangeError`. */
import { bufferOf } from '../base/host-array.js';
import { entryOf } from '../base/maps.js';
import type { ScalarName } from '../language/element.js';

// prettier-ignore
export const op = {
  name: 5, string: 7, memoryModel: 14, entryPoint: 15, capability: 17,
  int: 21, float: 22, vector: 23, image: 25, sampler: 26, array: 28, struct: 30, pointer: 32,
  queue: 37, pipe: 38, constant: 43, specTrue: 48, specFalse: 49, specConstant: 50,
  function: 54, parameter: 55, functionEnd: 56, call: 57, variable: 59,
  decorate: 71, decorationGroup: 73, groupDecorate: 74,
} as const;

export const decoration = { specId: 1, packed: 10, parameter: 38, linkage: 41 } as const;

export interface Instruction {
  readonly opcode: number;
  readonly operands: Uint32Array;
}

const scalarNames: Readonly<Record<number, Readonly<Record<number, ScalarName>>>> = {
  [op.int]: { 8: 'char', 16: 'short', 32: 'int', 64: 'long' },
  [op.float]: { 16: 'half', 32: 'float', 64: 'double' },
};

/** Which operand is the id that it defines, for types (19 to 38), constants and functions (to 55). */
function resultAt(opcode: number): number | undefined {
  if ((opcode >= 19 && opcode <= 38) || opcode === op.decorationGroup) return 0;
  return (opcode >= 41 && opcode <= op.parameter) || opcode === op.variable ? 1 : undefined;
}

export function textOf(words: Uint32Array): string {
  const bytes = bufferOf(words);
  const end = bytes.indexOf(0);
  if (end < 0) throw new RangeError('a name has no end');
  return bytes.toString('utf8', 0, end);
}

function append<Key, Item>(lists: Map<Key, Item[]>, key: Key, item: Item): void {
  entryOf(lists, key, () => []).push(item);
}

export class Tables {
  readonly #byOpcode = new Map<number, Uint32Array[]>();
  readonly #definitions = new Map<number | undefined, Instruction>();
  readonly #names = new Map<number | undefined, string>();
  readonly #decorations = new Map<number | undefined, Uint32Array[]>();
  readonly #parameters = new Map<number | undefined, Uint32Array[]>();
  readonly #notes = new Map<string, string>();

  constructor(words: Uint32Array, start: number, bound: number) {
    const kept = new Set<number>(Object.values(op));
    let open: number | undefined;
    for (let at = start, length; at < words.length; at += length) {
      const opcode = (words[at] as number) & 0xffff;
      length = (words[at] as number) >>> 16;
      if (length === 0) throw new RangeError(`the instruction at byte ${at * 4} has no length`);
      if (at + length > words.length)
        throw new RangeError(`it was cut short, in the instruction at byte ${at * 4}`);
      const place = resultAt(opcode);
      if (place === undefined && !kept.has(opcode)) continue;
      const operands = words.subarray(at + 1, at + length);
      append(this.#byOpcode, opcode, operands);
      if (place !== undefined) this.#define(operands[place], bound, { opcode, operands });
      if (opcode < op.function || opcode > op.functionEnd) continue;
      if ((open === undefined) !== (opcode === op.function))
        throw new RangeError(`the instruction at byte ${at * 4} is out of place`);
      if (opcode === op.parameter) append(this.#parameters, open, operands);
      else open = opcode === op.function ? operands[1] : undefined;
    }
    if (open !== undefined) throw new RangeError('it was cut short, inside a function');
    for (const [, , callee] of this.all(op.call)) this.definition(callee);
    this.#annotate();
  }

  all(opcode: number): readonly Uint32Array[] {
    return this.#byOpcode.get(opcode) ?? [];
  }

  definition(id: number | undefined): Instruction {
    const found = this.#definitions.get(id);
    if (found) return found;
    throw new RangeError(`it was cut short or altered: %${id ?? '?'} is used but not defined`);
  }

  name(id: number | undefined): string {
    return this.#names.get(id) ?? '';
  }

  /** What follows the last dot in the `OpString` that has `key` before it. */
  note(key: string): string | undefined {
    return this.#notes.get(key);
  }

  /** The type and the id of each parameter of a function. */
  parameters(id: number | undefined): readonly Uint32Array[] {
    return this.#parameters.get(id) ?? [];
  }

  scalar(type: number | undefined): ScalarName | undefined {
    const { opcode, operands } = this.definition(type);
    return scalarNames[opcode]?.[operands[1] ?? 0];
  }

  has(id: number | undefined, kind: number, value?: number): boolean {
    return !!this.#decorations.get(id)?.some((words) => words[0] === kind && words[1] === value);
  }

  /** The ids that have this decoration themselves, each with its operands. */
  decorated(kind: number): [id: number | undefined, operands: Uint32Array][] {
    return this.all(op.decorate)
      .filter((operands) => operands[1] === kind)
      .map((operands) => [operands[0], operands.subarray(2)]);
  }

  #define(id: number | undefined, bound: number, instruction: Instruction): void {
    if (!id || id >= bound || this.#definitions.has(id))
      throw new RangeError(`it was altered: %${id ?? '?'} is out of range, or defined twice`);
    this.#definitions.set(id, instruction);
  }

  #annotate(): void {
    for (const operands of this.all(op.name))
      this.#names.set(operands[0], textOf(operands.subarray(1)));
    for (const text of this.all(op.string).map((operands) => textOf(operands.subarray(1)))) {
      const dot = text.lastIndexOf('.');
      this.#notes.set(text.slice(0, dot), text.slice(dot + 1));
    }
    for (const operands of this.all(op.decorate))
      append(this.#decorations, operands[0], operands.subarray(1));
    for (const [group, ...targets] of this.all(op.groupDecorate)) {
      // An id has a handful of decorations. More would only be a way to use up memory.
      const shared = this.#decorations.get(group)?.slice(0, 16) ?? [];
      for (const target of targets)
        for (const words of shared) append(this.#decorations, target, words);
    }
  }
}
