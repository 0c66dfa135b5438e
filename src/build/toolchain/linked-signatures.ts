/**
 * Objects lose what a driver knew of their kernels' parameters, or part of it. So those kernels are
 * described by what their objects were compiled from.
 */
import { readSpirv } from '../../format/spirv.js';
import { kernelNames, readProgram } from '../../language/reader/index.js';
import type { Signature } from '../../language/signature.js';
import { membersOf, type CompileRequest, type CompileResult } from '../../language/toolchain.js';

const isVague = ({ parameters }: Signature): boolean =>
  parameters.some(({ resolvedType }) => !resolvedType);

export async function completeSignatures(
  observed: readonly Signature[],
  { objects = [], linkFlags }: CompileRequest,
  compile: (request: CompileRequest) => Promise<CompileResult>,
): Promise<Signature[]> {
  const signatures = new Map(observed.map((signature) => [signature.name, signature]));
  const vague = new Set(observed.filter(isVague).map(({ name }) => name));
  const members = membersOf(objects);
  for (const [index, { origin }] of members.entries()) {
    if (!origin || vague.size === 0) continue;
    const outline = origin.spirv ? undefined : (await readProgram(origin)).outline;
    if (outline && !kernelNames(outline).some((name) => vague.has(name))) continue;
    const others = members.toSpliced(index, 1).map(({ binary }) => ({ binary }));
    const described = origin.spirv
      ? readSpirv(origin.spirv)
      : await compile({ ...origin, output: undefined, objects: others, linkFlags });
    for (const signature of ('status' in described ? [] : described.signatures) ?? []) {
      // A link lists the kernels of all objects, and describes those of its source alone.
      const isOwn = outline?.calls.has(signature.name) ?? true;
      if (!isOwn || !vague.has(signature.name)) continue;
      signatures.set(signature.name, signature);
      if (outline || !isVague(signature)) vague.delete(signature.name);
    }
  }
  return [...signatures.values()];
}
