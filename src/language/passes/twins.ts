/**
 * Gives each kernel that needs one a twin. The kernel itself stays as it was written: it serves the launches
 * that are proven safe, and whoever takes the binary elsewhere.
 *
 * A twin that follows the program's own text must serve any launch. One that is ordered later is a program
 * of its own, and checks only what the launches at hand leave in doubt.
 */
import { callsOf } from '../analysis/calls.js';
import { safetyOf, type Safety, type Traps } from '../bounds/prover.js';
import { isOpaque, spaceOf } from '../front/types.js';
import { closure } from '../graph.js';
import { printInPlace, replaced, type Code } from '../print.js';
import type { Token } from '../reader/tokens.js';
import type { Coverage, Signature, Twin, TwinOrder } from '../signature.js';
import type { FunctionNode, Node, Tree } from '../tree.js';
import { copyAll, differs, tablesOf, textOf, type Parts } from './copies.js';
import { Copy, type Family } from './copy.js';
import { canRepeatFusing } from './fusing.js';
import { GuardedCopy } from './guard/index.js';
import { printfCallsOf } from './printf.js';
import { guardSupport, printSupport } from './support.js';

export interface TwinOptions {
  readonly level: 'print' | 'on-demand' | 'guard';
  /** Whether other code is linked to the program. */
  readonly isLinked: boolean;
  readonly traps: Traps;
  readonly hasDoubles: boolean;
  /** In words of 8 bytes. */
  readonly printCapacity: number;
  /** Whether a pointer is moved by bytes as an integer, and not as a pointer to `char`. */
  readonly movesAsIntegers: boolean;
}

export type TwinFacts = Pick<Signature, 'guarded' | 'twin' | 'proof'>;

export interface Twins {
  /** Empty if no kernel needs a twin. */
  readonly text: string;
  readonly kernels: ReadonlyMap<string, TwinFacts>;
}

/** PoCL takes three seconds for this many, and fifteen for twice as many. */
const maxChecks = 512;

export const noWarnings = '#pragma clang diagnostic ignored "-Weverything"';
const isExtension = ({ text }: Token): boolean => /^#pragma OPENCL EXTENSION.*enable/.test(text);

/** Whether a second program would do the same: no variable outlives a launch, and no kernel waits for another. */
function isStateless({ body }: Tree): boolean {
  return body
    .flatMap((node): readonly Node[] => (node.kind === 'declaration' ? node.declarators : [node]))
    .every((node) => {
      if (node.kind === 'function')
        return !node.parameters.some(({ type }) => isOpaque(type, /^pipe$/));
      if (node.kind !== 'declarator') return true;
      const { type } = node.variable;
      return spaceOf(type) === 'constant' || isOpaque(type, /^sampler_t$/);
    });
}

class Writer {
  readonly #printed: Family['printed'];

  constructor(
    private readonly tree: Tree,
    private readonly options: TwinOptions,
  ) {
    this.#printed = printfCallsOf(tree, options.hasDoubles);
  }

  /** The functions that can reach clhost's `printf`. */
  get printing(): Set<string> {
    return callsOf(this.tree).reaching((node) => this.#printed.has(node));
  }

  #family(prefix: string, copied: ReadonlySet<string>): Family {
    const { movesAsIntegers } = this.options;
    return { tree: this.tree, prefix, copied, printed: this.#printed, movesAsIntegers };
  }

  unguarded(kernels: readonly string[]): Map<string, Parts | string> {
    return copyAll(
      this.tree,
      kernels,
      (copied, owner, isTwin) => new Copy(this.#family('clhost_printing_', copied), owner, isTwin),
    );
  }

  /** A function's copy has the checks that any of the kernels needs in it. */
  guarded(
    kernels: ReadonlyMap<string, Safety | undefined>,
    { doubts, isSimple = false }: Coverage = {},
  ): Map<string, Parts | string> {
    const { callees, nodes } = callsOf(this.tree);
    const [verdicts, open] = [new Map<Node, boolean>(), doubts && new Set(doubts)];
    for (const [kernel, safety] of kernels) {
      for (const name of safety ? [] : closure([kernel], callees))
        for (const node of nodes.get(name) ?? []) verdicts.set(node, false);
      for (const [node, claims] of safety?.claims ?? []) {
        const isSafe = claims.every((claim) => open?.has(claim) === false);
        verdicts.set(node, isSafe && verdicts.get(node) !== false);
      }
    }
    let sites = 0;
    const checks = {
      traps: this.options.traps,
      isSimple,
      isSafe: (node: Node) => verdicts.get(node) === true,
      nextSite: () => ++sites,
    };
    return copyAll(
      this.tree,
      [...kernels.keys()],
      (copied, owner, isTwin) =>
        new GuardedCopy({ ...this.#family('clhost_guarded_', copied), ...checks }, owner, isTwin),
    );
  }

  /** The twins' code, behind what it needs. */
  text(code: Code, twins: readonly Twin[]): string {
    const { tree, options } = this;
    const hasDoubles = options.hasDoubles && this.#printed.size > 0;
    return [
      noWarnings,
      ...new Set(tree.tokens.filter(isExtension).map(({ text }) => text)),
      hasDoubles ? '#pragma OPENCL EXTENSION cl_khr_fp64 : enable' : '',
      twins.some(({ sites }) => sites) ? guardSupport : '',
      twins.some(({ formats }) => formats) ? printSupport(options.printCapacity) : '',
      printInPlace(code),
    ].join('\n');
  }
}

/** Why a twin stays out of its program, if it does. */
function whyLeftOut({ sites = {} }: Twin, mayWait: boolean): string | undefined {
  if (Object.keys(sites).length > maxChecks)
    return `it needs over ${maxChecks} checks, which would take too long to compile`;
  return mayWait ? 'its guards were left for later, and nothing can be compiled here' : undefined;
}

export function twinsOf(tree: Tree, options: TwinOptions): Twins {
  const { level, traps } = options;
  const { kernels: declared } = callsOf(tree);
  const [writer, kernels, included] = [
    new Writer(tree, options),
    new Map<string, TwinFacts>(),
    [] as Parts[],
  ];
  const { printing } = writer;
  const all = canRepeatFusing(tree) ? declared : [];

  if (level !== 'print') {
    const guarded = "its program has clang's pragmas on floating point between its functions";
    for (const { name } of declared) kernels.set(name, { guarded });
    const safeties = new Map(all.map((one) => [one.name, safetyOf(tree, one, traps)]));
    const isSeparable = !options.isLinked && isStateless(tree);
    for (const [name, parts] of writer.guarded(safeties)) {
      if (typeof parts === 'string' || !differs(parts)) {
        kernels.set(name, { guarded: typeof parts === 'string' ? parts : true });
        continue;
      }
      // A kernel that prints needs its twin for every launch.
      const mayWait = isSeparable && !printing.has(name);
      const [twin, proof] = [{ ...tablesOf(parts), isSeparable }, safeties.get(name)?.proof];
      const guarded = whyLeftOut(twin, mayWait && level === 'on-demand');
      if (guarded) {
        kernels.set(name, mayWait ? { guarded, twin: { isSeparable }, proof } : { guarded });
      } else {
        included.push(parts);
        kernels.set(name, { guarded: true, twin, proof });
      }
    }
  }

  const rest = all.flatMap(({ name }) =>
    printing.has(name) && !kernels.get(name)?.twin ? name : [],
  );
  for (const [name, parts] of writer.unguarded(rest)) {
    if (typeof parts === 'string') continue;
    included.push(parts);
    kernels.set(name, { ...kernels.get(name), twin: { formats: tablesOf(parts).formats } });
  }

  const twins = [...kernels.values()].flatMap(({ twin }) => twin ?? []);
  return { text: included.length > 0 ? writer.text(textOf(included), twins) : '', kernels };
}

/** `source` stands in for the program's own. It lacks the kernels that nothing calls, which would take most of the time. */
export function orderedTwin(
  tree: Tree,
  options: TwinOptions,
  order: TwinOrder,
): Twins & { readonly source: string } {
  const { kernel: name, local, isSimple } = order;
  const [{ tokens }, { kernels, callees }] = [tree, callsOf(tree)];
  const kernel = kernels.find((one) => one.name === name) as FunctionNode;
  const safety = safetyOf(tree, kernel, options.traps);
  const isSameProof = JSON.stringify(safety?.proof) === JSON.stringify(order.proof);
  const doubts = isSameProof ? order.doubts : undefined;
  const writer = new Writer(tree, options);
  const parts = writer.guarded(new Map([[name, safety]]), { doubts, isSimple }).get(name) as
    Parts | string;
  if (typeof parts === 'string')
    return { source: '', text: '', kernels: new Map([[name, { guarded: parts }]]) };
  const called = new Set([...callees.values()].flatMap((names) => [...names]));
  const dropped = kernels
    .filter((one) => !called.has(one.name))
    .map((one) => [one, tokens.slice(one.from, one.to).filter(isExtension)] as const);
  const group =
    local && `__attribute__((reqd_work_group_size(${[...local, 1, 1].slice(0, 3).join()})))`;
  const twin = tablesOf(parts);
  return {
    source: `${noWarnings}\n${printInPlace(replaced(tokens, tree, dropped))}`,
    text: writer.text(
      [textOf([parts.slice(0, -1)]), group ?? [], textOf([parts.slice(-1)])],
      [twin],
    ),
    kernels: new Map([[name, { guarded: true, twin }]]),
  };
}
