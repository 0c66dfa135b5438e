/**
 * SYCL's `assert` reaches SPIR-V as a call of the import `__devicelib_assert_fail`. As in source, each
 * function that can reach it gets the record as a last parameter. The import becomes a function of a
 * device library, which writes to that record.
 */
import { entryOf } from '../../base/maps.js';
import { decoration, op, textOf } from '../../format/spirv-tables.js';
import { headerWords, wordsOf } from '../../format/spirv.js';
import { closure } from '../../language/graph.js';
import { recordParameter } from '../../language/signature.js';
import { failureImport } from './assert.js';

/** The opcode, and then the operands. */
type Instruction = number[];

const boundAt = 3;
const [lineMark, functionType, toInteger, genericCast, moduleProcessed] = [8, 33, 117, 122, 330];
const storage = { constant: 0, global: 5, generic: 8 } as const;
/** The condition, the file and the function. */
const textArguments = [0, 1, 3];

function wordsOfText(text: string): number[] {
  const bytes = new Uint8Array((Buffer.byteLength(text) & ~3) + 4);
  bytes.set(Buffer.from(text));
  return [...new Uint32Array(bytes.buffer)];
}

const textIn = (words: readonly number[]): string => textOf(Uint32Array.from(words));

class Module {
  readonly header: number[];
  readonly instructions: Instruction[] = [];
  /** The types that are added, which go ahead of the first function. */
  readonly added: Instruction[] = [];
  readonly #types = new Map<number | undefined, Instruction>();
  readonly #typeIds = new Map<string, number>();

  /** `readSpirv` has checked the instructions. */
  constructor(bytes: Uint8Array) {
    const words = wordsOf(bytes);
    this.header = [...words.subarray(0, headerWords)];
    for (let at = headerWords, length; at < words.length; at += length) {
      length = (words[at] as number) >>> 16;
      const instruction = [(words[at] as number) & 0xffff, ...words.subarray(at + 1, at + length)];
      this.instructions.push(instruction);
      if ([op.int, op.pointer, functionType].includes(instruction[0] as number))
        this.#note(instruction);
    }
  }

  newId(): number {
    return (this.header[boundAt] as number)++;
  }

  /** What follows the id in the declaration of a type. */
  partsOf(type: number | undefined): number[] {
    return this.#types.get(type)?.slice(2) ?? [];
  }

  /** SPIR-V allows most types to be declared only once. */
  type(opcode: number, ...parts: number[]): number {
    const known = this.#typeIds.get([opcode, ...parts].join());
    if (known) return known;
    const instruction = [opcode, this.newId(), ...parts];
    this.added.push(instruction);
    return this.#note(instruction);
  }

  #note(instruction: Instruction): number {
    const [opcode, id = 0, ...parts] = instruction;
    this.#types.set(id, instruction);
    this.#typeIds.set([opcode, ...parts].join(), id);
    return id;
  }
}

function callersIn({ instructions }: Module): Map<number, number[]> {
  const callers = new Map<number, number[]>();
  let current = 0;
  for (const [opcode, , id = 0, callee = 0] of instructions) {
    if (opcode === op.function) current = id;
    else if (opcode === op.call) entryOf(callers, callee, () => []).push(current);
  }
  return callers;
}

export function withAssertModule(bytes: Uint8Array): Uint8Array {
  const module = new Module(bytes);
  const { instructions } = module;
  const linkage = instructions.find(
    ([opcode, , kind, ...rest]) =>
      opcode === op.decorate && kind === decoration.linkage && textIn(rest) === failureImport,
  ) as Instruction;
  const [, failure = 0] = linkage;
  const declaration = instructions.find(
    ([opcode, , id]) => opcode === op.function && id === failure,
  );
  const [, firstParameter] = module.partsOf(declaration?.[4]);
  const [space, character = 0] = module.partsOf(firstParameter);
  // OpenCL C 1.2 has no generic pointers. SYCL keeps its strings in global memory.
  const text =
    space === storage.generic ? module.type(op.pointer, storage.global, character) : undefined;
  // PoCL numbers address spaces differently in SPIR-V and in source, so the library takes integers.
  const address = module.type(op.int, 64, 0);
  const record = module.type(op.pointer, storage.global, module.type(op.int, 32, 0));
  const records = new Map(
    Array.from(closure([failure], callersIn(module)), (id) => [id, module.newId()]),
  );
  const kernels = new Set(
    instructions.flatMap(([opcode, , id = 0, ...name]) =>
      opcode === op.entryPoint && records.has(id) ? textIn(name) : [],
    ),
  );

  const output: Instruction[] = [];
  const cast = (opcode: number, type: number, value: number): number => {
    const result = module.newId();
    output.push([opcode, type, result, value]);
    return result;
  };
  const names = Array.from(records.values(), (id) => [
    op.name,
    id,
    ...wordsOfText(recordParameter),
  ]);
  let [current, position] = [0, 0];
  let parameter: Instruction | undefined;
  for (const instruction of instructions) {
    const [opcode = 0, , id = 0, third = 0, fourth] = instruction;
    if (parameter && opcode !== op.parameter && opcode !== lineMark)
      parameter = void output.push(parameter);
    if ([op.name, op.decorate, op.decorationGroup, moduleProcessed].includes(opcode))
      for (const name of names.splice(0)) output.push(name);
    if (instruction === linkage) {
      const name = `clhost_assert_fail_${space === storage.constant ? 'constant' : 'global'}`;
      instruction.splice(3, instruction.length - 4, ...wordsOfText(name));
    } else if (opcode === op.string) {
      // A translator keeps the types of a kernel's parameters as a list in a string.
      const note = textIn(instruction.slice(2));
      const [, isQualifier, kernel = ''] = /^kernel_arg_type(_qual)?\.([^.]*)\./.exec(note) ?? [];
      if (kernels.has(kernel))
        instruction.splice(2, Infinity, ...wordsOfText(`${note}${isQualifier ? '' : 'uint*'},`));
    } else if (opcode === op.function) {
      [current, position] = [id, 0];
      const [result = 0, ...types] = module.partsOf(fourth);
      if (id === failure) for (const index of textArguments) types[index] = address;
      if (records.has(id)) {
        const last = id === failure ? address : record;
        instruction[4] = module.type(functionType, result, ...types, last);
        parameter = [op.parameter, last, records.get(id) as number];
      }
    } else if (opcode === op.parameter && current === failure) {
      if (textArguments.includes(position++)) instruction[1] = address;
    } else if (opcode === op.call && third === failure) {
      for (const index of textArguments) {
        const given = instruction[4 + index] as number;
        instruction[4 + index] = cast(
          toInteger,
          address,
          text ? cast(genericCast, text, given) : given,
        );
      }
      instruction.push(cast(toInteger, address, records.get(current) as number));
    } else if (opcode === op.call && records.has(third))
      instruction.push(records.get(current) as number);
    output.push(instruction);
  }
  const first = output.findIndex(([opcode]) => opcode === op.function);
  const words = [...output.slice(0, first), ...module.added, ...output.slice(first)].flatMap(
    ([opcode = 0, ...operands]) => [((operands.length + 1) << 16) | opcode, ...operands],
  );
  return new Uint8Array(Uint32Array.from([...module.header, ...words]).buffer);
}
