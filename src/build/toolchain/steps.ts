/** The calls by which a driver turns a request into a program: one build, or compile and then link. */
import { CL, OpenCLError } from '../../../ffi/index.js';
import {
  callsUnknownIntrinsic,
  deletesSharedFiles,
  linkFlagVariants,
  needsUnoptimizedCode,
} from '../../base/quirks.js';
import type { CompileRequest } from '../../language/toolchain.js';
import type { Device } from '../../runtime/device/index.js';
import type { MemoryOwner } from '../../runtime/memory/index.js';
import { NativeProgram, type Attempt } from './native.js';

type Outcome = Attempt & { readonly log: string };

/** The programs last as long as `use` runs. The request's source and flags go to the driver as they are. */
export async function withProgram<Result>(
  owner: MemoryOwner,
  device: Device,
  { source, spirv, constants = [], flags, linkFlags = [], objects, output }: CompileRequest,
  use: (outcome: Outcome) => Promise<Result>,
): Promise<Result> {
  const made: NativeProgram[] = [];
  const keep = (program: NativeProgram): NativeProgram => (made.push(program), program);

  async function link(inputs: NativeProgram[], earlierLog = ''): Promise<Outcome> {
    for (const { binary } of objects ?? [])
      inputs.push(keep(await NativeProgram.fromBinary(owner, device, binary)));
    const variants = output ? [[...linkFlags, '-create-library']] : linkFlagVariants(linkFlags);
    for (;;) {
      const linked = await NativeProgram.link(owner, device, inputs, variants.shift() ?? []);
      const log = `${earlierLog}\n${linked.program ? keep(linked.program).log : ''}`.trim();
      if (linked.refusal?.status !== CL.INVALID_LINKER_OPTIONS || variants.length === 0)
        return { ...linked, log };
    }
  }

  async function run(): Promise<Outcome> {
    if (objects && !source && !spirv) return link([]);
    const program = keep(
      await (spirv
        ? NativeProgram.fromSpirv(owner, device, spirv)
        : NativeProgram.fromSource(owner, device, source)),
    );
    for (const { id, value } of constants) await program.specialize(id, value);
    const make = (...more: string[]): Promise<OpenCLError | undefined> =>
      objects || output
        ? program.compile([...flags, ...more])
        : program.build([...flags, ...linkFlags, ...more]);
    let refusal = await make();
    const isAtRisk = !refusal && needsUnoptimizedCode(device.platform.name);
    if (isAtRisk && callsUnknownIntrinsic(await program.binary()))
      refusal = await make('-cl-opt-disable');
    const { log } = program;
    if (refusal) return { program, refusal, log };
    return objects ? link([program], log) : { program, log };
  }

  try {
    const outcome = await run().catch((error: unknown) => {
      // A driver may look into SPIR-V or an object as soon as it is given one.
      const unsound: number[] = [CL.INVALID_VALUE, CL.INVALID_BINARY];
      if (!(error instanceof OpenCLError && error.call && unsound.includes(error.status)))
        throw error;
      return { refusal: new OpenCLError(CL.INVALID_BINARY, ''), log: error.message };
    });
    return await use(outcome);
  } finally {
    for (const program of made.reverse()) program.dispose();
    if (deletesSharedFiles(device.platform.name)) await owner.releaser.drained();
  }
}
