/** What each name means to the preprocessor. After a condition that is unknown, it may have several meanings. */
import { entryOf } from '../../base/maps.js';
import { spell, Unreadable, type Token } from './tokens.js';

export interface Macro {
  /** The position of each, by name. None for a macro that takes no arguments. */
  readonly parameters?: ReadonlyMap<string, number>;
  readonly variadic?: boolean;
  readonly body: readonly Token[];
  /** The same for two definitions that say the same. */
  readonly spelling: string;
}

/** `driver` is a macro that the driver defines, as we do not know what. */
export type Meaning = Macro | 'undefined' | 'driver';

export const isMacro = (meaning: Meaning): meaning is Macro => typeof meaning === 'object';

/** The name and the macro of a `#define`. */
export function readDefinition(tokens: readonly Token[]): [string, Macro] {
  const [name, first] = tokens;
  if (name?.kind !== 'name') throw new Unreadable();
  const spelling = spell(tokens);
  if (first?.text !== '(' || first.spaced) return [name.text, { body: tokens.slice(1), spelling }];
  const close = tokens.findIndex(({ text }) => text === ')');
  if (close < 0) throw new Unreadable();
  const list = tokens.slice(2, close).map(({ text }) => text);
  const names = list.join('').split(',').filter(Boolean);
  const parameters = new Map(
    names.map((text, index) => [text.replace('...', '') || '__VA_ARGS__', index]),
  );
  const variadic = list.at(-1) === '...';
  return [name.text, { parameters, variadic, body: tokens.slice(close + 1), spelling }];
}

/** Every OpenCL compiler defines these. */
const alwaysDefined =
  /^(__OPENCL_(C_)?VERSION__|__has_include(_next)?|__(FILE|LINE|DATE|TIME)__|CL_VERSION_1_[012])$/;

/**
 * A driver may define these: reserved names, extensions, built-in functions, the standard's
 * constants, and what the headers of PoCL and of the FPGA compilers add.
 */
const driversNames =
  /^([_a-z]|(CLK?|FLT|DBL|HALF|FP|M|[SU]?CHAR|U?(SHRT|INT|LONG)|HUGE|ATOMIC|MAX_WORK|POCL|LLVM|CLANG|IMG|AOCL|ALTERA|INTELFPGA|XILINX)_|(NULL|NAN|INFINITY|MAXFLOAT)$)/;

const [notDefined, defined, either]: [Meaning[], Meaning[], Meaning[]] = [
  ['undefined'],
  ['driver'],
  ['undefined', 'driver'],
];
const maxMeanings = 256;

export class Macros {
  /** Whether any name at all may be defined from outside, as by a header that was not found. */
  open = false;
  readonly #table = new Map<string, readonly Meaning[] | undefined>();
  /** For each branch that is being tried, what the names that it has changed meant before. */
  readonly #undo: Map<string, readonly Meaning[] | undefined>[] = [];

  /** Undefined if the program has said nothing of the name. */
  own(name: string): readonly Meaning[] | undefined {
    return this.#table.get(name);
  }

  /** All that the program has defined or undefined. */
  get names(): string[] {
    return [...this.#table.keys()];
  }

  meanings(name: string): readonly Meaning[] {
    const own = this.#table.get(name);
    if (own) return own;
    if (alwaysDefined.test(name)) return defined;
    return this.open || (driversNames.test(name) && name !== '__cplusplus') ? either : notDefined;
  }

  /** Undefined if only the driver knows. */
  isDefined(name: string): boolean | undefined {
    const meanings = this.meanings(name);
    if (!meanings.includes('undefined')) return true;
    return meanings.length === 1 ? false : undefined;
  }

  set(name: string, meanings: readonly Meaning[]): void {
    const undo = this.#undo.at(-1);
    if (undo && !undo.has(name)) undo.set(name, this.#table.get(name));
    this.#table.set(name, meanings);
  }

  /** Keeps the meanings that fit what a branch's condition says of the name. */
  assume(name: string, isDefined: boolean): void {
    const fits = (meaning: Meaning): boolean => (meaning !== 'undefined') === isDefined;
    this.set(name, this.meanings(name).filter(fits));
  }

  /** Runs each branch from the same start. Afterwards a name has the meanings that any of them left. */
  async tryEach(branches: readonly (() => Promise<void>)[]): Promise<void> {
    const outcomes = new Map<string, (readonly Meaning[])[]>();
    for (const branch of branches) {
      this.#undo.push(new Map());
      await branch();
      for (const [name, before] of this.#undo.pop() ?? []) {
        entryOf(outcomes, name, () => []).push(this.meanings(name));
        this.#table.set(name, before);
      }
    }
    for (const [name, lists] of outcomes) {
      if (lists.length < branches.length) lists.push(this.meanings(name));
      const distinct = new Map(
        lists
          .flat()
          .map((meaning) => [isMacro(meaning) ? `#${meaning.spelling}` : meaning, meaning]),
      );
      if (distinct.size > maxMeanings) throw new Unreadable();
      this.set(name, [...distinct.values()]);
    }
  }
}
