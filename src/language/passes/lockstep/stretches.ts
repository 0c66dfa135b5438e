/**
 * The body of a function as a row of stretches, with a wait between each two. No jump passes a wait. A
 * work-item notes in `clhost_to` where it is going, and skips each stretch until one has that place.
 * The variable is 0 while it is at work, and -1 if it has nothing more to do in the function.
 */
import { code, type Code } from '../../print.js';

export interface Place {
  readonly id: number;
  /** Known once it has been marked. */
  stretch?: Stretch;
}

interface Stretch {
  /** A later stretch has a greater one. */
  readonly id: number;
  /** Its first lines, which take up the work-items that were going to one of its places. */
  readonly arrivals: Code[];
}

const barrier = 'barrier(CLK_LOCAL_MEM_FENCE);';
// A group goes round a loop for as long as one of its work-items votes for that.
const roundStart = `${barrier} *clhost_vote = 0;`;
const roundEnd = (wish: string): string => `if (${wish}) *clhost_vote = 1; ${barrier}`;

/** A number that is no group's size, and differs for each id and each chain of calls that leads there. */
export const siteOf = (id: number): string => `(clhost_site * 4099 + ${id} | 1u << 30)`;

/**
 * A branch that is never taken, for each side of a barrier. An optimizer can leave a dead end in a stretch,
 * such as the default of a `switch` that has all cases. PoCL then takes the last branch ahead of a barrier,
 * and one right behind it, for a decision of the whole group. This makes that true.
 */
const fence = (id: number): string => `if (get_local_size(0) == ${siteOf(id)}) for (;;);`;

const endOf = ({ id }: Stretch): string => `clhost_place${id}: ${fence(id)}`;

export class Stretches {
  readonly #code: Code[] = [];
  readonly #jumps: { from: Stretch; to: Place; text: Code[] }[] = [];
  #count = 0;
  current = this.#open();

  newName(): string {
    return `clhost_held${++this.#count}`;
  }

  newPlace(): Place {
    return { id: ++this.#count };
  }

  add(...parts: Code[]): void {
    this.#code.push(parts);
  }

  /** Gives the label, which is for the current stretch. */
  mark(place: Place): string {
    place.stretch = this.current;
    return `clhost_place${place.id}:`;
  }

  /** Gives a statement that is for the stretch `from`. */
  jump(to: Place, from = this.current): Code {
    const text: Code[] = [];
    this.#jumps.push({ from, to, text });
    return text;
  }

  /** Adds code that every work-item runs, whether it is at work or not. */
  wait(text: Code): void {
    this.add(endOf(this.current), text);
    this.current = this.#open();
  }

  /** Repeats what `addBody` adds, which must have a wait, while any work-item is at work at its end. */
  repeat(addBody: () => void): void {
    this.wait(`${barrier} _Pragma("nounroll") do { ${roundStart}`);
    addBody();
    this.wait(`${roundEnd('!clhost_to')} } while (*clhost_vote); ${barrier}`);
  }

  /** A work-item that goes back past a wait gets there in a further round of the whole function. */
  finish(): Code {
    const sought = new Set<Place>();
    let goesBack = false;
    for (const { from, to, text } of this.#jumps) {
      if (to.stretch === from || !to.stretch) text.push(`goto clhost_place${to.id};`);
      else {
        text.push(`{ clhost_to = ${to.id}; goto clhost_place${from.id}; }`);
        goesBack ||= to.stretch.id < from.id;
        sought.add(to);
      }
    }
    for (const { id, stretch } of sought)
      stretch?.arrivals.push(`if (clhost_to == ${id}) { clhost_to = 0; goto clhost_place${id}; }`);
    const all = [this.#code, 'clhost_to = -1;', endOf(this.current)];
    return goesBack
      ? code`${barrier} clhost_again: ${roundStart} ${all} ${roundEnd('clhost_to > 0')} if (*clhost_vote) goto clhost_again; ${barrier}`
      : all;
  }

  #open(): Stretch {
    const stretch: Stretch = { id: ++this.#count, arrivals: [] };
    this.add(
      fence(++this.#count),
      'if (clhost_to) {',
      stretch.arrivals,
      `goto clhost_place${stretch.id}; }`,
    );
    return stretch;
  }
}
