/** The binary for a host that knows only the parameters that the user wrote, and so cannot take an assert's report. */
import { OpenCLError } from '../../../ffi/index.js';
import type { ProgramBinary } from '../../format/program-binary.js';
import { withoutRecord } from '../../language/signature.js';
import { outsideScopes } from '../../runtime/lifetime/index.js';
import type { Loaded } from './load.js';
import type { ProgramOwner } from './owner.js';

export async function bareBinaryOf(
  owner: ProgramOwner,
  { binary, withoutAsserts }: Loaded,
): Promise<ProgramBinary> {
  const asserting = binary.signatures?.find(
    ({ parameters }) => withoutRecord(parameters) !== parameters,
  );
  if (!asserting) return binary;
  if (!withoutAsserts) {
    const message = `${asserting.name} takes a hidden parameter for its asserts, and cannot be compiled again without it here. For a bare binary, build it with NDEBUG defined`;
    throw new OpenCLError('CL_INVALID_OPERATION', message);
  }
  return owner.run('binaries', async () => {
    const loaded = await outsideScopes(withoutAsserts);
    loaded.native?.dispose();
    return loaded.binary;
  });
}
