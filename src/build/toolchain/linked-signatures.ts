/**
 * Objects lose what a driver knew of their kernels' parameters, or part of it. So those kernels are
 * described by what their objects were compiled from.
 */
import { readSpirv } from '../../format/spirv.js';
import { declaredKernels } from '../../language/analysis/description.js';
import { kernelNames, readProgram, type Reading } from '../../language/reader/index.js';
import type { Parameter, Signature } from '../../language/signature.js';
import { membersOf, type CompileRequest, type CompileResult } from '../../language/toolchain.js';
import { resolveTypes } from './type-probe.js';

const isVague = ({ parameters }: Signature): boolean =>
  parameters.some(({ resolvedType }) => !resolvedType);

interface Compiler {
  readonly compile: (request: CompileRequest) => Promise<CompileResult>;
  /** As for `resolveTypes`. */
  readonly isStandard: (request: CompileRequest) => boolean;
  /** The options that it takes from elsewhere. */
  readonly unseen: string;
}

/** Undefined unless the tree is sure of every parameter's type. */
async function declaredIn(
  reading: Reading,
  isStandard: boolean,
): Promise<readonly Signature[] | undefined> {
  const declared = typeof reading.tree === 'object' && declaredKernels(reading.tree);
  if (!declared) return undefined;
  const resolved = await resolveTypes(
    declared,
    reading,
    () => Promise.resolve(undefined),
    isStandard,
  );
  const isSure = ({ resolvedType, size }: Parameter): boolean => !!(resolvedType ?? size);
  return resolved.every(({ parameters }) => parameters.every(isSure)) ? resolved : undefined;
}

export async function completeSignatures(
  observed: readonly Signature[],
  { objects = [], linkFlags }: CompileRequest,
  { compile, isStandard, unseen }: Compiler,
): Promise<Signature[]> {
  const signatures = new Map(observed.map((signature) => [signature.name, signature]));
  const vague = new Set(observed.filter(isVague).map(({ name }) => name));
  const members = membersOf(objects);
  for (const [index, { origin }] of members.entries()) {
    if (!origin || vague.size === 0) continue;
    const reading = origin.spirv ? undefined : await readProgram(origin, { unseen });
    const outline = reading?.outline;
    if (outline && !kernelNames(outline).some((name) => vague.has(name))) continue;
    const others = members.toSpliced(index, 1).map(({ binary }) => ({ binary }));
    const declared = origin.spirv
      ? readSpirv(origin.spirv).signatures
      : reading && (await declaredIn(reading, isStandard(origin)));
    const described = declared
      ? { signatures: declared }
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
