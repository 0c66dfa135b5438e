/**
 * Objects lose what a driver knew of their kernels' parameters, or part of it. So those kernels are
 * described by what their objects were compiled from.
 */
import type { Signature } from '../../language/signature.js';
import { readSpirv } from '../../format/spirv.js';
import type { CompileRequest, CompileResult, ObjectCode } from '../../language/toolchain.js';

/** With each library replaced by the objects in it. */
export function membersOf(objects: readonly ObjectCode[]): ObjectCode[] {
  return objects.flatMap((object) =>
    object.origin?.output === 'library' ? membersOf(object.origin.objects ?? []) : object,
  );
}

const isVague = ({ parameters }: Signature): boolean =>
  parameters.some(({ resolvedType, size }) => !resolvedType && !size);

export async function completeSignatures(
  observed: readonly Signature[],
  { objects = [], linkFlags }: CompileRequest,
  compile: (request: CompileRequest) => Promise<CompileResult>,
): Promise<Signature[]> {
  const signatures = new Map(observed.map((signature) => [signature.name, signature]));
  const members = membersOf(objects);
  const words = members.map(({ origin }) => new Set(origin?.source.match(/\w+/g)));
  for (const [index, { origin }] of members.entries()) {
    // A kernel that no source names comes from a header, a macro or SPIR-V, and so from any of them.
    const wanted = [...signatures.values()]
      .filter(isVague)
      .map(({ name }) => name)
      .filter(
        (name) => origin?.spirv ?? (words[index]?.has(name) || !words.some((set) => set.has(name))),
      );
    if (!origin || wanted.length === 0) continue;
    const others = members.toSpliced(index, 1).map(({ binary }) => ({ binary }));
    const described = origin.spirv
      ? readSpirv(origin.spirv)
      : await compile({ ...origin, output: undefined, objects: others, linkFlags });
    for (const signature of ('status' in described ? [] : described.signatures) ?? [])
      if (wanted.includes(signature.name)) signatures.set(signature.name, signature);
  }
  return [...signatures.values()];
}
