/** Where the faults of one function go: to `*clhost_seen`, which has the work-item's first, or to a shadow. */
import { code, type Code } from '../../print.js';
import { holderOf, type Expression, type Node, type Variable } from '../../tree.js';
import type { Shadows } from './shadows.js';

export class Faults {
  readonly #names = new Map<Variable | undefined, string>();
  /** The shadow that takes the faults of the loads at hand. None if they count at once. */
  #sink: string | undefined;

  /** `declare` gives the name of a new `ulong` that is zero. */
  constructor(
    private readonly shadows: Shadows,
    private readonly declare: () => string,
  ) {
    for (const variable of shadows.variables) this.#names.set(variable, declare());
  }

  hasShadow(variable: Variable): boolean {
    return this.#names.has(variable);
  }

  /** Where faults may be noted while `variables` change. */
  sinksOf(variables: Iterable<Variable>): string[] {
    return ['*clhost_seen', ...[...variables].flatMap((one) => this.#names.get(one) ?? [])];
  }

  /** The faults in what `print` gives count at once. */
  atOnce(print: () => Code): Code {
    return this.#into(undefined, print);
  }

  /** Gives the truth of `holds`. If that is false, it notes a fault, unless there is an earlier one. */
  noting(holds: Code, found: Code): Code {
    const sink = this.#sink ?? '*clhost_seen';
    return code`clhost_note(${sink}, ${holds}, ${found})`;
  }

  /** Passes on the fault that waits in the variable which `node` reads. */
  using(node: Expression, value: Code): Code {
    const shadow = this.#names.get(holderOf(node));
    if (!shadow || shadow === this.#sink) return value;
    return code`((void)${this.noting(`!${shadow}`, shadow)}, ${value})`;
  }

  /** For a change that keeps something of `target`. */
  updating(change: Node, target: Expression, print: () => Code): Code {
    return this.#into(this.#sinkOf(change, holderOf(target)), () => this.using(target, print()));
  }

  /** For the new value that a declarator or an assignment gives to a whole variable. */
  replacing(definition: Node, variable: Variable | undefined, print: () => Code): Code {
    const shadow = this.#names.get(variable);
    if (!shadow) return this.atOnce(print);
    // The new value may be made from the old one.
    const old = this.declare();
    const sink = this.#sinkOf(definition, variable);
    this.#names.set(variable, old);
    const value = this.#into(sink, print);
    this.#names.set(variable, shadow);
    return code`(${old} = ${shadow}, ${shadow} = 0, ${value})`;
  }

  #sinkOf(definition: Node, variable: Variable | undefined): string | undefined {
    return this.shadows.waiting.has(definition) ? this.#names.get(variable) : undefined;
  }

  #into(sink: string | undefined, print: () => Code): Code {
    const outer = this.#sink;
    this.#sink = sink;
    const result = print();
    this.#sink = outer;
    return result;
  }
}
