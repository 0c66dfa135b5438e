/** The calls by which a driver turns a request into a program: one build, or compile and then link. */
import { CL, OpenCLError } from '../../../ffi/index.js';
import type { MemoryOwner } from '../../runtime/memory/owner.js';
import type { Device } from '../../runtime/device/device.js';
import { NativeProgram } from './native.js';
import { linkFlagVariants } from '../../base/quirks.js';
import type { CompileRequest } from '../../language/toolchain.js';

/** The last program of the steps, unless the driver refused before it made one. */
export type Outcome = { readonly log: string } & (
  | { readonly program: NativeProgram; readonly refusal?: undefined }
  | { readonly program?: NativeProgram; readonly refusal: OpenCLError }
);

class Steps {
  readonly made: NativeProgram[] = [];

  constructor(
    private readonly owner: MemoryOwner,
    private readonly device: Device,
    private readonly request: CompileRequest,
  ) {}

  async run(): Promise<Outcome> {
    const { source, spirv, flags, linkFlags = [], objects, output } = this.request;
    if (objects && !source && !spirv) return this.#link([]);
    const program = await this.#create();
    const refusal =
      objects || output
        ? await program.compile(flags)
        : await program.build([...flags, ...linkFlags]);
    const { log } = program;
    if (refusal) return { program, refusal, log };
    if (!objects) return { program, log };
    const linked = await this.#link([program]);
    return { ...linked, log: `${log}\n${linked.log}`.trim() };
  }

  #keep(program: NativeProgram): NativeProgram {
    this.made.push(program);
    return program;
  }

  async #create(): Promise<NativeProgram> {
    const { owner, device } = this;
    const { source, spirv, constants = [] } = this.request;
    if (!spirv) return this.#keep(await NativeProgram.fromSource(owner, device, source));
    const program = this.#keep(await NativeProgram.fromSpirv(owner, device, spirv));
    for (const { id, value } of constants) await program.specialize(id, value);
    return program;
  }

  async #link(inputs: NativeProgram[]): Promise<Outcome> {
    const { owner, device } = this;
    const { objects = [], linkFlags = [], output } = this.request;
    for (const { binary } of objects)
      inputs.push(this.#keep(await NativeProgram.fromBinary(owner, device, binary)));
    const variants = output ? [[...linkFlags, '-create-library']] : linkFlagVariants(linkFlags);
    for (let tried = 1; ; tried++) {
      const linked = await NativeProgram.link(owner, device, inputs, variants[tried - 1] ?? []);
      const log = linked.program ? this.#keep(linked.program).log : '';
      const again = linked.refusal?.status === CL.INVALID_LINKER_OPTIONS && tried < variants.length;
      if (!again) return { ...linked, log };
    }
  }
}

/** The programs last as long as `use` runs. The request's source and flags go to the driver as they are. */
export async function withProgram<Result>(
  owner: MemoryOwner,
  device: Device,
  request: CompileRequest,
  use: (outcome: Outcome) => Promise<Result>,
): Promise<Result> {
  const steps = new Steps(owner, device, request);
  try {
    const outcome = await steps.run().catch((error: unknown) => {
      // A driver may look into SPIR-V or an object as soon as it is given one.
      const unsound: number[] = [CL.INVALID_VALUE, CL.INVALID_BINARY];
      if (!(error instanceof OpenCLError && error.call && unsound.includes(error.status)))
        throw error;
      return { refusal: new OpenCLError(CL.INVALID_BINARY, ''), log: error.message };
    });
    return await use(outcome);
  } finally {
    for (const program of steps.made.reverse()) program.dispose();
  }
}
