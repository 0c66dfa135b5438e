/**
 * Gives each kernel that needs one a twin, whose text follows the program's own. The kernel itself stays
 * as it was written: it serves the launches that are proven safe, and whoever takes the binary elsewhere.
 */
import { withConditionalBarriers } from '../analysis/barriers.js';
import { callsOf } from '../analysis/calls.js';
import { safetyOf } from '../bounds/prover.js';
import { bottomUp, closure } from '../graph.js';
import { printInPlace, type Code } from '../print.js';
import type { Signature } from '../signature.js';
import type { FunctionNode, Node, Tree } from '../tree.js';
import { Copy, Unguardable, type Family } from './copy.js';
import { GuardedCopy } from './guard.js';
import { printfCallsOf } from './printf.js';
import { guardSupport, printSupport } from './support.js';

export interface TwinOptions {
  readonly guards: boolean;
  /** Whether the driver ends the process when an integer is divided by zero. */
  readonly checksDivision: boolean;
  readonly hasDoubles: boolean;
  /** Whether guards are branches. */
  readonly branches: boolean;
  /** Whether a pointer is moved by bytes as an integer, and not as a pointer to `char`. */
  readonly movesAsIntegers: boolean;
  /** Whether the driver may miscompile the twin of a kernel that has a barrier under a condition. */
  readonly avoidsConditionalBarriers: boolean;
}

export type TwinFacts = Pick<Signature, 'guarded' | 'twin' | 'proof'>;

export interface Twins {
  /** Empty if no kernel needs a twin. */
  readonly text: string;
  readonly kernels: ReadonlyMap<string, TwinFacts>;
}

/** PoCL takes three seconds for this many, and fifteen for twice as many. */
const maxChecks = 512;

interface Made {
  readonly copies: readonly Copy[];
  readonly text: Code;
}

/** Copies `kernels` and all that they call. Gives each its twin's parts, or why it can have none. */
function copyAll(
  tree: Tree,
  kernels: readonly FunctionNode[],
  copy: (copied: ReadonlySet<string>, owner: FunctionNode, isTwin: boolean) => Copy,
): { twins: Map<string, readonly Copy[] | string>; text: Code } {
  const { definitions, callees } = callsOf(tree);
  const below = ({ name }: FunctionNode): Set<string> => closure(callees.get(name) ?? [], callees);
  const wanted = closure(
    kernels.flatMap(({ name }) => [...(callees.get(name) ?? [])]),
    callees,
  );
  const [copied, made] = [new Set<string>(), new Map<string, Made | string>()];
  function attempt(name: string, isTwin: boolean): Made | string {
    const inner = Array.from(
      callees.get(name) ?? [],
      (callee) => made.get(callee) ?? 'it is recursive',
    );
    try {
      const refusal = inner.find((one) => typeof one === 'string');
      if (refusal) return refusal;
      const copies = (definitions.get(name) ?? []).map((owner) => copy(copied, owner, isTwin));
      return { copies, text: copies.map((one) => one.text()) };
    } catch (error) {
      if (error instanceof Unguardable) return error.message;
      throw error;
    }
  }
  const isNeeded = ({ copies }: Made): boolean => copies.some((one) => one.isNeeded);
  for (const name of bottomUp(callees).filter((one) => wanted.has(one))) {
    const result = attempt(name, false);
    made.set(name, result);
    if (typeof result !== 'string' && isNeeded(result)) copied.add(name);
  }
  const [twins, used, texts] = [
    new Map<string, readonly Copy[] | string>(),
    new Set<string>(),
    [] as Code[],
  ];
  for (const kernel of kernels) {
    const own = attempt(kernel.name, true);
    if (typeof own === 'string' || !isNeeded(own)) {
      twins.set(kernel.name, typeof own === 'string' ? own : []);
      continue;
    }
    const helpers = [...below(kernel)].filter((name) => copied.has(name));
    const copies = [...own.copies, ...helpers.flatMap((name) => (made.get(name) as Made).copies)];
    if (copies.reduce((sum, { sites }) => sum + Object.keys(sites).length, 0) > maxChecks) {
      twins.set(
        kernel.name,
        `it needs over ${maxChecks} checks, which would take too long to compile`,
      );
      continue;
    }
    for (const name of helpers) used.add(name);
    twins.set(kernel.name, copies);
    texts.push(own.text);
  }
  const helpers = [...copied]
    .filter((name) => used.has(name))
    .map((name) => (made.get(name) as Made).text);
  return { twins, text: [helpers, texts] };
}

/** Twins come last, so the pragmas that decide on rounding must be the same there as at each function. */
function hasSteadyPragmas({ tokens, body }: Tree): boolean {
  const first =
    body.find((node) => node.kind === 'function' && !node.name.startsWith('clhost_'))?.from ?? 0;
  const isOutside = (at: number): boolean => !body.some(({ from, to }) => from <= at && at < to);
  return !tokens.some(
    ({ text }, at) =>
      at > first && /FP_CONTRACT|clang fp|float_control/.test(text) && isOutside(at),
  );
}

function merged<Item>(tables: readonly Record<number, Item>[]): Record<number, Item> | undefined {
  const entries = tables.flatMap((table) => Object.entries(table));
  return entries.length > 0 ? Object.fromEntries(entries) : undefined;
}

export function twinsOf(tree: Tree, options: TwinOptions): Twins {
  const { guards, checksDivision, hasDoubles, branches } = options;
  const { kernels: declared, callees, nodes } = callsOf(tree);
  const kernels = new Map<string, TwinFacts>();
  const isSteady = hasSteadyPragmas(tree);
  const fragile = options.avoidsConditionalBarriers ? withConditionalBarriers(tree) : undefined;
  const all = declared.filter(({ name }) => isSteady && !fragile?.has(name));
  const guarded = isSteady
    ? 'it has a barrier under a condition or in nested loops, which this driver may miscompile with guards'
    : 'its program changes how floating-point numbers are fused between its functions';
  for (const { name } of guards ? declared : []) kernels.set(name, { guarded });
  const printed = printfCallsOf(tree, hasDoubles);
  const family = (prefix: string, copied: ReadonlySet<string>): Family => ({
    tree,
    prefix,
    copied,
    printed,
    movesAsIntegers: options.movesAsIntegers,
  });
  const texts: Code[] = [];

  if (guards) {
    const verdicts = new Map<Node, boolean>();
    const proofs = new Map(
      declared.map((kernel) => {
        const safety = safetyOf(tree, kernel, checksDivision);
        const unseen = safety
          ? []
          : [...closure([kernel.name], callees)].flatMap((name) => nodes.get(name) ?? []);
        for (const node of unseen) verdicts.set(node, false);
        for (const [node, isSafe] of safety?.verdicts ?? [])
          verdicts.set(node, isSafe && verdicts.get(node) !== false);
        return [kernel.name, safety?.proof];
      }),
    );
    let sites = 0;
    const checks = {
      checksDivision,
      branches,
      isSafe: (node: Node) => verdicts.get(node) === true,
      nextSite: () => ++sites,
    };
    const { twins, text } = copyAll(
      tree,
      all,
      (copied, owner, isTwin) =>
        new GuardedCopy({ ...family('clhost_guarded_', copied), ...checks }, owner, isTwin),
    );
    for (const [name, copies] of twins) {
      if (typeof copies === 'string' || copies.length === 0) {
        kernels.set(name, { guarded: typeof copies === 'string' ? copies : true });
        continue;
      }
      const twin = {
        sites: merged(copies.map((one) => one.sites)) ?? {},
        formats: merged(copies.map((one) => one.formats)),
      };
      kernels.set(name, { guarded: true, twin, proof: proofs.get(name) });
    }
    texts.push(text);
  }

  const prints = callsOf(tree).reaching((node) => printed.has(node));
  const rest = all.filter(({ name }) => prints.has(name) && !kernels.get(name)?.twin);
  const { twins, text } = copyAll(
    tree,
    rest,
    (copied, owner, isTwin) => new Copy(family('clhost_printing_', copied), owner, isTwin),
  );
  for (const [name, copies] of twins)
    if (typeof copies !== 'string')
      kernels.set(name, {
        ...kernels.get(name),
        twin: { formats: merged(copies.map((one) => one.formats)) },
      });

  const made = [...kernels.values()].flatMap(({ twin }) => twin ?? []);
  if (made.length === 0) return { text: '', kernels };
  const extensions = tree.tokens.filter(
    ({ kind, text: line }) => kind === 'pragma' && /^#pragma OPENCL EXTENSION.*enable/.test(line),
  );
  const parts = [
    '#pragma clang diagnostic ignored "-Weverything"',
    ...new Set(extensions.map((token) => token.text)),
    hasDoubles && printed.size > 0 ? '#pragma OPENCL EXTENSION cl_khr_fp64 : enable' : '',
    made.some(({ sites }) => sites) ? guardSupport : '',
    made.some(({ formats }) => formats) ? printSupport : '',
    printInPlace([texts, text]),
  ];
  return { text: parts.join('\n'), kernels };
}
