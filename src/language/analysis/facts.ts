/** What each kernel can reach, through every function that it calls. */
import { entryOf } from '../../base/maps.js';
import { holdsPointer, layoutOf, pointeeOf, spaceOf } from '../front/types.js';
import { bottomUp, closure } from '../graph.js';
import type { Feature, KernelFacts } from '../signature.js';
import { nodesIn, ungrouped, type Expression, type Node, type Tree, type Type } from '../tree.js';
import { callsOf, isOwnName, type Calls } from './calls.js';

/** The function behind clhost's `assert`. What it does to report a failure is no fact about a kernel. */
export const assertFunction = 'clhost_check';

const workItemFunctions =
  /^get_(work_dim|(global|local)_(id|size|linear_id)|global_offset|enqueued_(local_size|num_sub_groups)|num_groups|group_id|(max_)?sub_group_size|num_sub_groups|sub_group_(local_)?id|sub_group_(eq|ge|gt|le|lt)_mask)$/;

/** By the name of a built-in function. The first that matches counts. */
const features: readonly (readonly [Feature, RegExp])[] = [
  ['barrier', /barrier/],
  ['pipe', /_pipe/],
  ['channel', /^(read|write)_channel/],
  ['group', /(work|sub)_group_|^wait_group_events$/],
  ['atomic', /^atom(ic)?_/],
  ['printf', /^printf$/],
  ['enqueue', /^enqueue_/],
];

/** A compiler's own functions may do anything, except for these. */
const harmless =
  /^__(fpga_reg|builtin_(expect|assume|unreachable|shufflevector|choose_expr|popcountl?|c[lt]zl?|(nan|inf|huge_val)f?))$/;

const isLocal = (type: Type | undefined): boolean =>
  !!type && (spaceOf(type) === 'local' || isLocal(pointeeOf(type)));

const isChannel = (type: Type): boolean =>
  type.kind === 'array' ? isChannel(type.of) : type.kind === 'opaque' && type.name === 'channel';

/** A null pointer, as C spells it. */
export function isNull(expression: Expression): boolean {
  const node = ungrouped(expression);
  if (node.kind === 'cast') return isNull(node.operand);
  return node.value === 0n || (node.kind === 'name' && node.name === 'NULL' && !node.variable);
}

/** In valid C, that takes a type which holds a pointer, or a cast between a pointer and a number. */
function usesPointerAsData(node: Node): boolean {
  const stores = (type: Type): boolean => holdsPointer(type.kind === 'pointer' ? type.to : type);
  if (node.kind === 'function') return node.parameters.some(({ type }) => stores(type));
  if (node.kind === 'declarator') return stores(node.variable.type);
  if (!('type' in node)) return false;
  if (node.kind === 'name' && node.variable?.storage === 'program') return holdsPointer(node.type);
  if (node.kind !== 'cast' || stores(node.type)) return stores(node.type);
  const [from, to] = [node.operand.type, node.type];
  if (to.kind === 'pointer') return !pointeeOf(from) && !isNull(node.operand);
  return !!pointeeOf(from) && !(to.kind === 'opaque' && to.name === 'void');
}

/** A work-item function, a feature, `channel NAME`, `pointers`, or `unknown`. */
function labelsOf(node: Node, { definitions }: Calls): (string | false | undefined)[] {
  const pointers = usesPointerAsData(node) && 'pointers';
  switch (node.kind) {
    case 'assembly':
      return ['unknown'];
    case 'function':
      return [pointers, node.parameters.some(({ type }) => isLocal(type)) && 'local'];
    case 'declarator':
      return [pointers, isLocal(node.variable.type) && 'local'];
    case 'name':
      return [pointers, isChannel(node.type) && `channel ${node.name}`];
    case 'call': {
      const { name, callee } = node;
      if (isOwnName(name)) return [name === assertFunction && 'assert'];
      const builtIn = workItemFunctions.test(name)
        ? name
        : features.find(([, pattern]) => pattern.test(name))?.[0];
      // An overload does not hide the built-in function of its name.
      if (definitions.has(name)) return [pointers, builtIn];
      const isForeign = callee.length > 0 || (name.startsWith('_') && !harmless.test(name));
      return [pointers, name.startsWith('_') || !builtIn ? isForeign && 'unknown' : builtIn];
    }
    default:
      return [pointers];
  }
}

/** NaN if that is not known. A compiler keeps one copy of a table of constants for all work-items. */
function privateBytesOf(node: Node): number {
  if (node.kind !== 'declarator') return 0;
  const { variable, initial } = node;
  const { type, storage } = variable;
  if (!/^(array|record)$/.test(type.kind) || storage !== 'block') return 0;
  const varies = (part: Node): boolean =>
    part.kind === 'call' || (part.kind === 'name' && !!part.variable && part.value === undefined);
  const isTable = type.isConst && initial && !nodesIn(initial).some(varies);
  if (isTable || (spaceOf(type) ?? 'private') !== 'private') return 0;
  return layoutOf(type)?.size ?? NaN;
}

function stackBytesOf({ nodes, callees }: Calls): Map<string, number> {
  const sum = (values: Iterable<number>): number => [...values].reduce((a, b) => a + b, 0);
  const own = new Map(Array.from(nodes, ([name, all]) => [name, sum(all.map(privateBytesOf))]));
  // Paths that meet again would count a function many times over.
  const most = sum(Array.from(own.values(), (bytes) => bytes || 0));
  const totals = new Map<string, number>();
  for (const name of bottomUp(callees)) {
    const inner = Array.from(callees.get(name) ?? [], (callee) => totals.get(callee) ?? 0);
    totals.set(name, Math.min(most, (own.get(name) ?? 0) + sum(inner)));
  }
  return totals;
}

function factsOfAll(tree: Tree): Map<string, KernelFacts> {
  const calls = callsOf(tree);
  const own = new Map(
    Array.from(calls.nodes, ([name, all]) => {
      const labels = new Set<string>();
      for (const node of all)
        for (const label of labelsOf(node, calls)) if (label) labels.add(label);
      return [name, [...labels]];
    }),
  );
  const stackBytes = stackBytesOf(calls);
  const facts = new Map<string, KernelFacts>();
  for (const { name } of calls.kernels) {
    const reached = [...closure([name], calls.callees)];
    const labels = [...new Set(reached.flatMap((one) => own.get(one) ?? []))].sort();
    if (labels.includes('unknown')) continue;
    const channels = labels.flatMap((label) => /^channel (.*)/.exec(label)?.[1] ?? []);
    const privateBytes = stackBytes.get(name);
    facts.set(name, {
      workItem: labels.filter((label) => label.startsWith('get_')),
      uses: labels.filter((label): label is Feature => !/^(get_|channel |pointers)/.test(label)),
      ...(channels.length > 0 && { channels }),
      ...(!labels.includes('pointers') && { keepsToArguments: true }),
      ...(Number.isSafeInteger(privateBytes) && { privateBytes }),
    });
  }
  return facts;
}

const known = new WeakMap<Tree, Map<string, KernelFacts>>();

/** By name. A kernel that can reach code which is not in the program has none. */
export const factsOfKernels = (tree: Tree): ReadonlyMap<string, KernelFacts> =>
  entryOf(known, tree, () => factsOfAll(tree));
