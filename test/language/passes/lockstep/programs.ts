/**
 * Random kernels with barriers in loops, conditions, switches and helpers, and what each must give. They
 * have no races. Their bodies are JavaScript too, but for a few words, so the model runs the same text.
 */
import fc from 'fast-check';

const [groupSize, groups] = [16, 2];
export const input = Int32Array.from({ length: 64 }, (_, index) => (index * 37 + 11) % 64);
/** The values of `n` and `m`. */
export const launches = [
  [0, 3],
  [2, 1],
  [3, 2],
  [5, 0],
] as const;

interface Place {
  readonly depth: number;
  /** Whether all work-items of a group get here together. */
  readonly isUniform: boolean;
  /** Those of the loops around it. */
  readonly counters: readonly string[];
  readonly jumps: readonly string[];
  readonly helpers: readonly string[];
}

const wait = 'barrier(CLK_LOCAL_MEM_FENCE);';

function bodyOf(dice: Iterator<number>, top: Place): string {
  const roll = (sides: number) => (dice.next().value as number) % sides;
  const pick = <Item>(...items: Item[]) => items[roll(items.length)]!;
  const either = (...makers: (() => string)[]) => pick(...makers)();

  const shared = ({ counters }: Place) =>
    pick('n', 'm', 'group', 'x[n] % 4', ...counters, ...counters);
  const own = () => pick('me', 'a', 'b', 'x[a % 64]', 'x[x[me]]');
  const agreed = (place: Place) => `${shared(place)} ${pick('<', '>', '==', '!=')} ${roll(4)}`;
  const differing = (place: Place) =>
    either(
      () => `${own()} % ${2 + roll(3)} == 0`,
      () => `me < ${pick('1', '8', shared(place))}`,
      () => `${agreed(place)} ${pick('||', '&&')} x[${own()} % 64] < 30`,
    );
  const condition = (place: Place) => (place.isUniform ? agreed(place) : differing(place));

  function block(place: Place): string {
    const inner = { ...place, depth: place.depth + 1 };
    return `{\n${Array.from({ length: 1 + roll(3) }, () => statement(inner)).join('\n')}\n}`;
  }

  function loop(place: Place): string {
    const k = `k${place.depth}`;
    const end = place.isUniform ? pick('3', shared(place)) : pick(shared(place), `${own()} % 4`);
    const body = block({
      ...place,
      counters: place.isUniform ? [...place.counters, k] : place.counters,
      jumps: [...place.jumps, 'break;', 'continue;'],
    });
    return pick(
      `for (int ${k} = 0, end = ${end}; ${k} < end; ${k}++) ${body}`,
      `for (int ${k} = ${end}; ${k} > 0; ${k} >>= 1) ${body}`,
      `{ int ${k} = ${end}; while (${k}-- > 0) ${body} }`,
      `{ int ${k} = ${end}; do ${body} while (--${k} > 0); }`,
    );
  }

  const work = (place: Place) =>
    either(
      () => `a = (a * 3 + ${own()} + ${shared(place)}) & 1023;`,
      () => `b = (b + ${own()} * 5 + 1) & 1023;`,
      () => `{ int at = 0; while (x[at] != a % 64) at++; b = at; }`,
      () => `for (int j = 0; j < n; j++) a = (a + x[(j + b) % 64]) & 1023;`,
    );

  const exchange = (place: Place) =>
    either(
      () => `t[me] = a; ${wait} b = (b + t[(me + ${1 + roll(15)}) % 16]) & 1023; ${wait}`,
      () => `${wait} t[16 + me] = b; ${wait} a = (a + t[16 + x[me] % 16]) & 1023;`,
      () => `if (me < ${pick(1, 4, 8)}) t[32 + me] = (t[32 + me] + t[40 + me] + a) & 1023; ${wait}`,
      () => `{ const int kept = a; ${wait} ${work(place)} b = (b + kept) & 1023; }`,
    );

  function call(place: Place): string {
    const made = `${pick(...place.helpers)}(x, t, ${pick('a', 'b')}, ${shared(place)} & 3, m)`;
    return pick(
      `${made};`,
      `b = (b + ${made}) & 1023;`,
      `if (${agreed(place)} && ${made} > 300) a ^= 5;`,
    );
  }

  function statement(place: Place): string {
    const apart = { ...place, isUniform: false, jumps: [] };
    const plain = [
      () => work(place),
      ...(place.isUniform ? [() => exchange(place), () => exchange(place)] : []),
      ...(place.isUniform && place.helpers.length > 0 ? [() => call(place)] : []),
      ...(place.jumps.length > 0 ? [() => `if (${condition(place)}) ${pick(...place.jumps)}`] : []),
    ];
    const cases = { ...place, jumps: [...place.jumps, 'break;'] };
    const nested = [
      () => `if (${condition(place)}) ${block(place)}`,
      () => loop(place),
      () => loop(place),
      () => `if (${differing(place)}) ${block(apart)}`,
      () =>
        either(
          () => `if (${condition(place)}) ${block(place)} else ${block(place)}`,
          () => loop(apart),
          () =>
            `switch (${shared(place)}) { case 0: ${block(cases)} case 2: ${block(cases)} break; ${pick('default', 'case 3')}: ${block(cases)} }`,
          () =>
            `switch (${place.isUniform ? shared(place) : own()} & 3) { ${[0, 1, 2, 3].map((value) => `case ${value}: { ${statement({ ...cases, depth: 3 })} } break;`).join(' ')} }`,
        ),
    ];
    return either(...(place.depth < 3 ? [...plain, ...nested] : plain));
  }

  return block(top);
}

export interface Program {
  readonly name: string;
  readonly source: string;
  expected(n: number, m: number): Int32Array;
}

const ids = 'int me = get_local_id(0), group = get_group_id(0);';
const result = 'y[group * 16 + me] = a * 1024 + b;';

function modelOf(source: string, name: string): Program['expected'] {
  const script = source
    .replace(/^(kernel void|int) (\w+)\(.*\) \{$/gm, (_, kind: string, own: string) =>
      kind === 'int' ? `function* ${own}(x, t, a, n, m) {` : `function* ${own}(x, y, n, m) {`,
    )
    .replace('local int t[48];', '')
    .replace(/\b(const )?int /g, 'let ')
    .replaceAll(wait, 'yield;')
    .replace(/(?<!\* )k\d+_helper\([^)]*\)/g, '(yield* $&)');
  const make = new Function('t', 'get_local_id', 'get_group_id', `${script}; return ${name};`) as (
    ...scope: unknown[]
  ) => (...args: unknown[]) => Generator;
  return (n, m) => {
    const y = new Int32Array(groups * groupSize);
    for (let group = 0; group < groups; group++) {
      const t = new Int32Array(48);
      let items = Array.from({ length: groupSize }, (_, me) =>
        make(
          t,
          () => me,
          () => group,
        )(input, y, n, m),
      );
      while (items.length > 0) items = items.filter((item) => !item.next().done);
    }
    return y;
  };
}

/** Near the shapes that clhost leaves as they are: barriers that stand alone or in one loop. */
function flatBodyOf(dice: Iterator<number>): string {
  const roll = (sides: number) => (dice.next().value as number) % sides;
  const pick = <Item>(...items: Item[]) => items[roll(items.length)]!;
  const some = (make: () => string) => Array.from({ length: 1 + roll(3) }, make).join('\n');
  const work = (end: string) =>
    pick(
      '',
      `if (me < ${end}) `,
      `if (me % (${end} + 1) == 0) `,
      `if (${end} > 1 || x[b % 64] < 30) `,
    ) +
    pick(
      `a = (a * 3 + x[b % 64] + ${end}) & 1023;`,
      `b = (b + t[32 + me] + a) & 1023;`,
      `t[32 + me] = a;`,
    );
  const round = (end: string) =>
    `${work(end)} t[me] = a; ${wait} b = (b + t[(me + ${1 + roll(15)}) % 16]) & 1023; ${work(end)} ${wait}`;
  return (
    some(() => {
      const end = pick('n', 'm', 'group', 'x[n] % 4', '4');
      const head = pick(`for (int k = 0; k < ${end}; k++)`, `for (int k = ${end}; k > 0; k >>= 1)`);
      return pick(
        round(end),
        `${head} { ${some(() => round(pick('k', end)))} }`,
        `${head} { ${round('k')} }`,
      );
    }) + work('n')
  );
}

/** `free` has no barrier, since PoCL 7.1 puts its own into loops. */
export function programOf(seed: number, shape: 'nested' | 'flat' | 'free'): Program {
  const dice = fc.sample(fc.noBias(fc.nat(2 ** 20)), { seed, numRuns: 4000 }).values();
  const [name, helper] = [`k${seed}`, `k${seed}_helper`];
  const top = { depth: 0, isUniform: shape !== 'free', counters: [] };
  const source = `
int ${helper}(global const int *x, local int *t, int a, int n, int m) {
${ids} int b = me;
${bodyOf(dice, { ...top, depth: 1, jumps: ['return a;'], helpers: [] })}
return a ^ b;
}
kernel void ${name}(global const int *x, global int *y, int n, int m) {
local int t[48];
${ids} int a = x[x[me]], b = me;
t[32 + me] = a; ${top.isUniform ? wait : ''}
${shape === 'flat' ? flatBodyOf(dice) : bodyOf(dice, { ...top, jumps: [`{ ${result} return; }`], helpers: [helper] })}
a ^= t[32 + me]; ${result}
}`;
  return { name, source, expected: modelOf(source, name) };
}
