/** Guards for a program that is linked from objects. Its twins are compiled from the objects' sources, joined into one. */
import { usesRecord } from '../../language/analysis/description.js';
import { joined } from '../../language/passes/join.js';
import { readProgram, type Reading } from '../../language/reader/index.js';
import type { Signature } from '../../language/signature.js';
import { membersOf, type CompileRequest } from '../../language/toolchain.js';
import type { Tree } from '../../language/tree.js';
import type { Device } from '../../runtime/device/index.js';
import { prepare } from './prepare.js';

/** A request for the same program from source alone, or why there is none. */
export async function asOneSource(
  request: CompileRequest,
  read: (origin: CompileRequest) => Promise<Reading>,
): Promise<CompileRequest | string> {
  const origins = membersOf(request.objects ?? []).map(({ origin }) => origin);
  const flags = origins[0]?.flags ?? [];
  const trees: Tree[] = [];
  for (const origin of origins) {
    if (!origin?.source) return 'one of its objects has no source';
    if (origin.libraries) return 'one of its objects uses a device library';
    if (origin.flags.join() !== flags.join())
      return 'its objects were compiled with different flags';
    const { tree } = await read(origin);
    if (typeof tree === 'string') return `clhost cannot read one of its objects: ${tree}`;
    if (usesRecord(tree)) return 'one of its objects asserts';
    trees.push(tree);
  }
  const source = joined(trees);
  return { ...request, source, flags, objects: undefined, linkFlags: undefined };
}

/** Tells the kernels of a plain link which launches need a twin, or else why they can have none. */
export async function withGuardsToOrder(
  signatures: readonly Signature[],
  whole: CompileRequest | string,
  device: Device,
): Promise<Signature[]> {
  if (typeof whole === 'string') return signatures.map((one) => ({ ...one, guarded: whole }));
  const completed = prepare(whole, await readProgram(whole), device).complete(signatures);
  return signatures.map((one, at) => {
    const { guarded, twin, proof } = completed[at] as Signature;
    if (!twin?.sites && !twin?.formats) return { ...one, guarded, twin, proof };
    return { ...one, guarded: 'it is linked, and prints or keeps state between launches' };
  });
}
