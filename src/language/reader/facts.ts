/** What each kernel can reach, through every function that it calls. */
import { entryOf } from '../../base/maps.js';
import type { Feature, KernelFacts } from '../signature.js';
import { bytesOf, Code, type Types } from './declarations.js';
import { bottomUp, callersOf, callsIn, closure, type Outline } from './outline.js';
import { pointersAsData } from './pointers.js';
import type { Token } from './tokens.js';

/** The function behind clhost's `assert`. What it does to report a failure is no fact about a kernel. */
export const assertFunction = 'clhost_check';

const channelMark = 'channel ';
/** Each costs a pass over the calls. */
const maxChannels = 256;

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
  /^(__(attribute|auto_type|typeof|alignof|extension)(__)?|_Pragma|_Alignof|_Static_assert|__fpga_reg|__builtin_(expect|assume|unreachable|astype|convertvector|shufflevector|offsetof|types_compatible_p|choose_expr|(nan|inf|huge_val)f?)|__(global|local|constant|private))$/;

/** A work-item function, a feature, or `unknown`. */
function labelOfCall(name: string): string | undefined {
  if (workItemFunctions.test(name)) return name;
  if (name.startsWith('_') && !harmless.test(name)) return 'unknown';
  return features.find(([, pattern]) => pattern.test(name))?.[0];
}

function labelOfWord({ text }: Token): string | undefined {
  if (/^(__)?local$/.test(text)) return 'local';
  return /^(__)?asm(__)?$/.test(text) ? 'unknown' : undefined;
}

function privateBytesOf(outline: Outline, types: Types): Map<string, number> {
  const own = new Map<string, number>();
  for (const [name, versions] of outline.definitions) {
    const variables = versions.flatMap(({ body = [] }) => types.variablesIn(new Code(body)));
    const sizes = variables
      .filter(({ lengths, members, pointers }) => lengths.length > 0 || (members && !pointers))
      .filter(
        ({ words, pointers }) => pointers > 0 || !(words.has('local') || words.has('constant')),
      )
      .map((variable) => bytesOf(variable) ?? NaN);
    own.set(
      name,
      sizes.reduce((a, b) => a + b, 0),
    );
  }
  // Paths that meet again would count a function many times over.
  const most = [...own.values()].reduce((sum, bytes) => sum + (bytes || 0), 0);
  const totals = new Map<string, number>();
  for (const name of bottomUp(outline)) {
    const inner = Array.from(outline.calls.get(name) ?? [], (callee) => totals.get(callee) ?? 0);
    totals.set(
      name,
      Math.min(
        most,
        inner.reduce((a, b) => a + b, own.get(name) ?? 0),
      ),
    );
  }
  return totals;
}

/** By name. A kernel that can reach code which is not in the program has none. */
export function factsOfKernels(outline: Outline, types: Types): Map<string, KernelFacts> {
  const { functions, definitions, globals } = outline;
  const declared = new Set(functions.map(({ name }) => name));
  const names = types.globals.filter(({ words }) => words.has('channel')).map(({ name }) => name);
  const channels = new Set(names.length > maxChannels ? [] : names);
  const labelsIn = (tokens: readonly Token[]): string[] => [
    ...tokens.flatMap((token) => labelOfWord(token) ?? []),
    ...callsIn(tokens).flatMap((name) => {
      if (name === assertFunction) return 'assert';
      // An overload does not hide the built-in function of its name.
      if (definitions.has(name)) return name.startsWith('_') ? [] : (labelOfCall(name) ?? []);
      return labelOfCall(name) ?? (declared.has(name) ? 'unknown' : []);
    }),
  ];
  // A block outside functions is called without its name showing in the outline.
  if (globals.some(({ text }, at) => text === '^' && globals[at - 1]?.text === '('))
    return new Map();
  const users = new Map<string, Set<string>>();
  // A typedef may name local memory.
  const everywhere = new Set(globals.flatMap((token) => labelOfWord(token) ?? []));
  const usesPointersAsData = pointersAsData(outline, types);
  const pointing = new Set<string>();
  for (const definition of functions) {
    const { name, parameters, body } = definition;
    if (!body || name.startsWith('clhost_')) continue;
    if (usesPointersAsData(definition)) pointing.add(name);
    const named = body.flatMap(({ text }) => (channels.has(text) ? `${channelMark}${text}` : []));
    for (const label of [...labelsIn(parameters), ...labelsIn(body), ...everywhere, ...named])
      entryOf(users, label, () => new Set()).add(name);
  }
  const callers = callersOf(outline);
  const reaching = Array.from(users, ([label, names]) => ({
    label,
    names: closure(names, callers),
  }));
  const straying = closure(pointing, callers);
  const privateBytes = privateBytesOf(outline, types);
  const facts = new Map<string, KernelFacts>();
  for (const { name, isKernel, body } of functions) {
    if (!isKernel || !body) continue;
    const labels = reaching.flatMap(({ label, names }) => (names.has(name) ? label : [])).sort();
    if (labels.includes('unknown')) continue;
    const bytes = privateBytes.get(name);
    const reached = labels.filter((label) => label.startsWith(channelMark));
    facts.set(name, {
      workItem: labels.filter((label) => label.startsWith('get_')),
      uses: labels.filter(
        (label): label is Feature => !label.startsWith('get_') && !reached.includes(label),
      ),
      ...(reached.length > 0 && {
        channels: reached.map((label) => label.slice(channelMark.length)),
      }),
      ...(!straying.has(name) && { keepsToArguments: true }),
      ...(Number.isSafeInteger(bytes) && { privateBytes: bytes }),
    });
  }
  return facts;
}
