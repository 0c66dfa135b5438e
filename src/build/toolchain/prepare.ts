/** From a request to the text that a compiler gets. All that clhost adds to a program is put together here. */
import {
  crashesOnRecastStructs,
  largeOffsetMacro,
  largestOffset,
  letsKernelsTrap,
  losesLocalArrays,
  needsLockstep,
  needsUnoptimizedCode,
  printCapacity,
  scalarKernels,
  separateBarriers,
} from '../../base/quirks.js';
import { sharesVariables } from '../../language/analysis/calls.js';
import {
  orderedTwin,
  reshaped,
  rewritten,
  suitsWholeSize,
  twinsOf,
  undefining,
  withAddressing,
  withLocalUsersInlined,
  withLocalWatched,
} from '../../language/passes/index.js';
import { mainFileName } from '../../language/preamble.js';
import { readProgram, type Reading } from '../../language/reader/index.js';
import type { Signature } from '../../language/signature.js';
import type { CompileRequest, Define } from '../../language/toolchain.js';
import type { Tree } from '../../language/tree.js';
import { wholeSizeFlag, wholeSizeMacro } from '../../language/whole-size.js';
import type { Device } from '../../runtime/device/index.js';
import type { Settings } from '../../settings/index.js';
import { Questions } from './questions.js';

export interface Prepared {
  /** Lines that come ahead of the request's defines. */
  readonly preamble: string;
  /** The program, with its headers in it. None if the driver must find those. */
  readonly source: string | undefined;
  /** What follows the program. Empty if no kernel has a twin. */
  readonly twins: string;
  /** What the compiler gets in place of the program and its twins, if their barriers need another shape. */
  readonly reshaped?: string;
  /** Adds what the passes know of the kernels. An ordered twin gets a signature that tells only of itself. */
  complete(signatures: readonly Signature[]): Signature[];
}

const firstLine = `#line 1 "${mainFileName}"\n`;
/** Only the optimizer takes the guards' hints out again. */
const withoutOptimizer =
  '#pragma clang optimize off\n#define __builtin_expect(value, likely) (value)\n';
const definition = ([head, body]: Define): string => `#define ${head} ${body}\n`;

/** The compiler takes a local variable that one work-item sets for one that all others lack. */
function warningsFor(tree: Tree | undefined): string {
  const all = '#pragma clang diagnostic warning "-Wuninitialized"\n';
  if (tree && !sharesVariables(tree)) return all;
  return `${all}#pragma clang diagnostic ignored "-Wsometimes-uninitialized"\n`;
}

/** Some drivers need a macro around `get_global_offset`, unless the program has its own of that name. */
function offsetMacro(reading: Reading, platform: string): Define[] {
  const [name, macro] = ['get_global_offset', largeOffsetMacro(platform)];
  const isNeeded =
    macro &&
    reading.tokens?.some(({ text }) => text === name) &&
    !reading.defines(name) &&
    !reading.outline?.functions.some((declared) => declared.name === name);
  return isNeeded ? [macro] : [];
}

/** With `watches`, the program looks out for local memory that is not set. */
export function prepare(
  request: CompileRequest,
  reading: Reading,
  { info, platform }: Device,
  watches = false,
): Prepared {
  const { output, objects, libraries = [], defines, twins: asked, twinOrder } = request;
  const level = asked === 'watch' ? 'print' : asked;
  const read = typeof reading.tree === 'string' ? undefined : reading.tree;
  const guards = !!level && level !== 'print';
  const mayTrap = letsKernelsTrap(platform.name, info.type);
  const changed =
    read &&
    rewritten(read, !!output, [
      ...(guards && mayTrap ? [withAddressing] : []),
      ...(watches ? [withLocalWatched] : []),
      ...(losesLocalArrays(platform.name) ? [withLocalUsersInlined] : []),
    ]);
  const tree = changed?.tree ?? read;
  // Linked code would not have the macro.
  const isLinked = !!(output ?? objects) || libraries.length > 0;
  const knowsWholeSize =
    !isLinked &&
    largestOffset(platform.name) >= wholeSizeFlag &&
    !!read &&
    suitsWholeSize(read, reading.macros);
  const options = {
    level: level ?? 'print',
    isLinked,
    traps: { division: mayTrap, images: mayTrap },
    movesAsIntegers: crashesOnRecastStructs(platform.name),
    printCapacity: printCapacity(platform.name),
    hasDoubles: info.extensions.includes('cl_khr_fp64'),
  };
  const ordered = tree && twinOrder && orderedTwin(tree, options, twinOrder);
  const twins = ordered ?? (tree && level && twinsOf(tree, options));
  const text = ordered?.source ?? changed?.text;
  const unread =
    guards && typeof reading.tree === 'string' && `clhost cannot read its source: ${reading.tree}`;
  const macros = [
    ...offsetMacro(reading, platform.name),
    ...(knowsWholeSize ? [wholeSizeMacro] : []),
  ];
  const unoptimized = guards && needsUnoptimizedCode(platform.name) ? withoutOptimizer : '';
  const setsWidth = tree?.tokens.some((token) =>
    /^(intel_(vec|reqd)|vec_type_hint)/.test(token.text),
  );
  const scalar = guards && !setsWidth ? scalarKernels(platform.name, info) : '';
  const given = defines.map(([head]) => head.replace(/\(.*/, ''));
  const lockstep =
    tree && needsLockstep(platform.name, info.type)
      ? reshaped(tree, twins?.text ?? '', ordered?.source)
      : undefined;
  return {
    preamble:
      warningsFor(read) + separateBarriers(platform.name, info) + macros.map(definition).join(''),
    source: text === undefined ? reading.inlined() : undefining(given) + text,
    reshaped: lockstep && undefining(given) + lockstep,
    twins: twins?.text
      ? `\n\n${undefining(reading.macros.filter((name) => !name.startsWith('CLHOST_ONCE')))}${unoptimized}${scalar}${twins.text}`
      : '',
    complete: (signatures) =>
      (twinOrder ? [{ name: twinOrder.kernel, parameters: [] }] : signatures).map((one) => ({
        ...one,
        ...twins?.kernels.get(one.name),
        ...(unread && { guarded: unread }),
        ...(knowsWholeSize && { knowsWholeSize }),
      })),
  };
}

/**
 * For a compiler that cannot be asked, since it is a command or makes an object: the program with its
 * passes applied, which gives way to the text as it was written if a condition turns out otherwise.
 */
export async function rewrittenBlindly(
  request: CompileRequest,
  settings: Settings,
  device: Device,
  unseen: string,
): Promise<CompileRequest> {
  const questions = await Questions.open(settings, device, [...request.flags, unseen]);
  const { tree, macros } = await readProgram(
    { ...request, objects: undefined },
    { unseen, oracle: questions.oracle },
  );
  const changed = typeof tree !== 'string' && rewritten(tree, request.output === 'object');
  if (!changed) return request;
  const given = request.defines
    .map(([head]) => head.replace(/\(.*/, ''))
    .filter((name) => macros.includes(name));
  return {
    ...request,
    source: questions.around(undefining(given) + changed.text, firstLine + request.source),
  };
}
