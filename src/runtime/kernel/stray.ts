/** Turns what a guard has noted into the error that the checked mode would give. */
import { fault, record } from '../../language/record.js';
import type { Site } from '../../language/signature.js';
import { numberOf } from '../../language/bounds/launch.js';
import type { KernelCheckError } from './check-error.js';
import { faultError, locate, overrunOf, type CheckedLaunch } from './fault.js';
import type { LaunchPlan } from './hook.js';

/** The fault and the global id of the lowest work-item that has strayed. */
function earliestIn(head: Buffer, dimensions: number): { found: bigint; globalId: number[] } {
  const { taken, slots, slotCount } = record.guard;
  const all = Array.from({ length: Math.min(head.readUInt32LE(taken), slotCount) }, (_, slot) => {
    const word = (index: number): bigint => head.readBigUInt64LE(slots + 32 * slot + 8 * index);
    // A part of a range may have a dimension more than the whole.
    return {
      found: word(0),
      globalId: [0, 1, 2].map((axis) => (axis < dimensions ? Number(word(axis + 1)) : 0)),
    };
  });
  const order = (a: number[], b: number[]): number =>
    [2, 1, 0].map((axis) => (a[axis] ?? 0) - (b[axis] ?? 0)).find(Boolean) ?? 0;
  return all.reduce((a, b) => (order(a.globalId, b.globalId) <= 0 ? a : b));
}

export function strayError(
  kernel: CheckedLaunch,
  { args, sizes }: LaunchPlan,
  sites: Readonly<Record<number, Site>>,
  head: Buffer,
): KernelCheckError {
  const { found, globalId } = earliestIn(head, sizes.global.length);
  const site = sites[Number(found >> BigInt(fault.siteShift))] as Site;
  const index = Number(BigInt.asUintN(8, found >> BigInt(fault.parameterShift)));
  const at = Number(BigInt.asIntN(site.indexBits ?? fault.parameterShift, found));
  const parameter = kernel.parameters[index];
  const deed = `work-item [${globalId.join(', ')}] ${site.isWrite ? 'writes' : 'reads'}`;
  let summary = `${deed} out of bounds in ${site.space} memory`;
  if (parameter) {
    const offset = site.indexBits ? at * (parameter.size ?? 1) : at;
    summary = `${deed} ${overrunOf(parameter, offset, numberOf(args[index]))}`;
  } else if (site.length !== undefined)
    summary = `work-item [${globalId.join(', ')}] uses index ${at} of an array of ${site.length}`;
  const count = head.readUInt32LE(record.guard.count);
  const details = {
    kind: 'out-of-bounds',
    parameter: parameter?.name,
    globalId,
    count,
    report: summary,
  } as const;
  return faultError(kernel, summary, [locate(site, kernel.sources)], details);
}
