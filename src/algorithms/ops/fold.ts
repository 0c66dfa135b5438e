/**
 * What every reduction and scan runs. The terms are seen as lines, and a long line is cut into parts. The
 * first launch folds each part. In the second, a reduction folds a line's partial folds; in a scan, each
 * part starts from those before it. No work-group waits for another, and terms meet in an order that
 * depends only on the shape and the tiling, so every run gives the same result.
 */
import { reads, replaces, type Arguments } from '../core/arguments.js';
import type { Call } from '../core/call.js';
import { functionOf, outputCode, programOf, type Code } from '../core/operands.js';
import { hasDoubles, template, typedefs, type Source } from '../core/programs.js';
import { scalars, typeOf, type Scalar } from '../core/scalars.js';
import type { Terms } from '../core/terms.js';
import { gridOf, groupsOf, isSerial, itemsOf, mostTurns, powerOfTwoFrom } from '../core/tilings.js';
import type { Tiling } from '../core/tilings.js';
import { View, type Axes } from '../core/view.js';
import type { Conversion } from '../expression/conversions.js';
import inGroups from '../kernels/fold-in-groups.cl';
import serially from '../kernels/fold-serially.cl';
import runs from '../kernels/runs.cl';
import totals from '../kernels/totals.cl';
import type { Operator } from './operators.js';

export interface Job {
  readonly terms: Terms;
  /** The axes that count the lines, and those that run along a line. */
  readonly coordinates: readonly [Axes, Axes];
  readonly operator: Operator;
  /** That of the results. */
  readonly type: Scalar;
  /** How the terms become the operator's: exactly, by default. */
  readonly conversion?: Conversion;
  /** What a reduction divides its totals by. */
  readonly divisor?: number | undefined;
  /** For a scan: the text that defines `OUTPUTS`, `outcome_of` and `emit`. */
  readonly emitter?: string;
  /** With `keys` among them, the operator starts afresh at each run of equal ones. */
  readonly companions?: Readonly<Record<string, View>> | undefined;
  readonly output?: View;
}

interface Variant {
  readonly code: Code;
  readonly operator: Operator;
  readonly type: Scalar;
  readonly divides: boolean;
  readonly emitter: string | undefined;
  readonly keys: Scalar | undefined;
  readonly hasLines: boolean;
  readonly isAcross: boolean;
  readonly doubles: boolean;
  readonly group: number;
  readonly items: number;
  readonly widest: number;
}

const program = template((v: Variant) => {
  const { operator, type, keys, emitter } = v;
  const parameters = { total: operator.total, divisor: scalars.long };
  const setting = { caller: 'A total', stated: type, hasDoubles: v.doubles };
  return programOf(
    {
      GROUP: v.group,
      ITEMS: v.items,
      WIDEST: v.widest,
      SCANS: !!emitter,
      HAS_KEYS: !!keys,
      HAS_LINES: v.hasLines,
      IS_ACROSS: v.isAcross,
      IS_EXACT: !!operator.isOneInteger,
      PICKS_ONE: !!operator.picksOne && !emitter,
      COMMUTES: operator.commutes && !keys,
    },
    v.code,
    operator,
    outputCode(type),
    keys ? typedefs({ key_t: keys.computed, bits_t: scalars[keys.bits].stored }) : '',
    functionOf('finish', [v.divides ? 'total / divisor' : 'total', parameters], type, setting),
    runs,
    totals,
    emitter ?? '',
    v.group === 1 ? serially : inGroups,
  );
});

/** How lines are dealt out: see the kernels for `width`. */
interface Plan {
  readonly groups: number;
  readonly width: number;
  readonly parts: number;
  readonly chunk: number;
}

export class Fold {
  readonly #source: Source;
  readonly #args: Arguments;
  readonly #lines: number;
  readonly #length: number;
  readonly #variant: Variant;
  readonly #tiling: Tiling;
  /** The room for one fold, in `ulong`s. */
  readonly #words: number;
  readonly #plan: Plan;

  constructor(
    private readonly call: Call,
    job: Job,
  ) {
    const { terms, coordinates, operator, type, emitter, companions, output, divisor } = job;
    const options = { companions, output, mayGoAcross: true };
    const bound = terms.bind(coordinates, operator.term, job.conversion ?? 'exact', options);
    const keys = companions?.keys && typeOf(companions.keys, call.name);
    const isStaged = !!emitter || !operator.commutes;
    const tiling = (this.#tiling = isStaged ? call.tilings.scan : call.tilings.reduce);
    const slot = Math.max(operator.term.size, emitter ? type.size : 0, 4) + (keys ? 8 : 0);
    // An odd count keeps the stretches of neighbouring work-items in different banks of local memory.
    const items = isStaged ? (itemsOf(tiling, slot) - 1) | 1 : itemsOf(tiling, operator.term.size);
    this.#words = (operator.bytes + (keys ? 16 : 0)) / 8;
    this.#variant = {
      code: bound.code,
      operator,
      type,
      divides: divisor !== undefined,
      emitter,
      keys,
      hasLines: coordinates[0].length > 0,
      isAcross: bound.isAcross,
      doubles: hasDoubles(call.device),
      group: tiling.group,
      items,
      widest: Math.min(2048, Math.floor(call.device.info.localMemSize / (64 * this.#words))),
    };
    this.#source = program(this.#variant);
    this.#args = bound.args;
    this.#args.divisor = divisor ?? 1;
    this.#args.lines = this.#lines = bound.sizes[0] as number;
    this.#length = bound.sizes[1] as number;
    this.#plan = isSerial(tiling)
      ? this.#planSerially(this.#length)
      : this.#planInGroups(this.#length);
  }

  /** Stores each line's total in `out`, or else gives a buffer with the fold of the one line. */
  reduce(out: View): void;
  reduce(): View;
  reduce(out?: View): View | undefined {
    const { call } = this;
    const folds = out ? undefined : new View(call.temporary(scalars.ulong, this.#words));
    const target = { out: out ? replaces(out) : null, folds: folds ? replaces(folds) : null };
    const partials = this.#foldParts();
    if (!partials) this.#launch('fold', this.#plan, this.#length, { ...target, partials: null });
    else {
      const { parts } = this.#plan;
      const whole = isSerial(this.#tiling)
        ? this.#planSerially(parts, true)
        : this.#planInGroups(parts, true);
      this.#launch('fold', whole, parts, { ...target, partials: reads(partials) });
    }
    return folds;
  }

  /** Folds each part, if lines are cut. */
  #foldParts(): View | undefined {
    const { parts } = this.#plan;
    if (parts === 1) return undefined;
    const folds = new View(this.call.temporary(scalars.ulong, this.#lines * parts * this.#words));
    this.#launch('fold', this.#plan, this.#length, {
      out: null,
      folds: replaces(folds),
      partials: null,
    });
    return folds;
  }

  /** Goes through the entries with the job's emitter, whose parameters `outputs` fill. */
  scan(outputs: Arguments): void {
    const partials = this.#foldParts();
    this.#launch('scan', this.#plan, this.#length, {
      ...outputs,
      partials: partials ? reads(partials) : null,
    });
  }

  #launch(
    kernel: string,
    { groups, width, parts, chunk }: Plan,
    length: number,
    own: Arguments,
  ): void {
    if (this.#lines === 0) return;
    const args = Object.assign(own, this.#args, { length, width, parts, chunk });
    this.call.launch(this.#source, kernel, gridOf(groups, this.#tiling), args);
  }

  #planSerially(length: number, isWhole = false): Plan {
    const [lines, tiling, { device }] = [this.#lines, this.#tiling, this.call];
    const most = mostTurns(lines * length, device);
    const share = Math.ceil(
      Math.min(Math.max((lines * length) / groupsOf(tiling, device), tiling.leastChunk), most),
    );
    let width = Math.max(Math.floor(share / Math.max(length, 8)), 1);
    if (this.#variant.isAcross)
      width = Math.min(lines || 1, most < 2 ** 30 ? 1 : this.#variant.widest);
    // Lines that lie across are cut only where each part is much longer than its fold.
    const least = this.#variant.isAcross ? Math.min(tiling.leastChunk, 128) : 1;
    const chunk = isWhole
      ? length
      : Math.max(
          Math.ceil(share / width),
          least,
          width > 1 && !this.#variant.isAcross ? length : 1,
        );
    const parts = Math.ceil(length / chunk) || 1;
    return { groups: Math.ceil(lines / width) * parts, width, parts, chunk };
  }

  #planInGroups(length: number, isWhole = false): Plan {
    const [lines, tiling, { device }] = [this.#lines, this.#tiling, this.call];
    const { group, items, hasLines, isAcross, emitter } = this.#variant;
    const needed = powerOfTwoFrom(length / (isWhole ? 4 : items));
    // Neighbouring work-items should read at least 32 bytes side by side.
    const wanted = isAcross
      ? Math.min(needed, group / Math.min(powerOfTwoFrom(lines), 32))
      : Math.max(needed, emitter ? 1 : Math.min(powerOfTwoFrom(length / 4), 8));
    // Members are dear to join, so where lines are many, each member takes more of its line.
    const filling = powerOfTwoFrom((groupsOf(tiling, device) * group) / lines);

    const enough =
      isAcross || emitter ? group : Math.max(filling, Math.min(powerOfTwoFrom(needed / 2), 8));
    const width = hasLines ? Math.min(wanted, enough, group) : group;
    const teams = group / width;
    const blocks = Math.ceil(lines / teams);
    const least = tiling.leastChunk / teams;
    let share = Math.max(
      length / Math.max(Math.floor(groupsOf(tiling, device) / blocks), 1),
      least,
    );
    // Each part of a scan reads the folds of all before it, and a second launch takes as long as a few chunks.
    if (emitter) share = Math.max(share, Math.sqrt(length));
    else if (isWhole || length <= Math.max(4 * least, hasLines ? 0 : 20 * width * items))
      share = length;
    if (!isWhole) share = Math.min(share, mostTurns(lines * length, device));
    const chunk = Math.ceil(Math.max(share, 1) / (width * items)) * width * items;
    const parts = Math.ceil(length / chunk) || 1;
    return { groups: blocks * parts, width, parts, chunk };
  }
}
