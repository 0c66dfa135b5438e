/** Builds the twins that a program was built without, and keeps them for as long as it lives. */
import type { ProgramBinary } from '../../format/program-binary.js';
import { BuildError, guardRefusal } from '../../language/build-error.js';
import { twinPrefix, type TwinOrder } from '../../language/signature.js';
import type { TwinCode } from '../../runtime/kernel/index.js';
import { outsideScopes } from '../../runtime/lifetime/index.js';
import type { Built } from '../library/index.js';
import type { NativeProgram } from '../toolchain/index.js';
import type { Loaded } from './load.js';
import type { ProgramOwner } from './owner.js';

/** Without an order, it gives the whole program with all its twins. */
type BuildAgain = (
  order?: TwinOrder,
) => Promise<{ readonly loaded: Loaded; readonly built: Built }>;

export class TwinShop {
  readonly #programs: NativeProgram[] = [];
  #whole: ProgramBinary | undefined;

  constructor(
    private readonly owner: ProgramOwner,
    private readonly build: BuildAgain,
  ) {}

  /** It is called by a launch, which keeps the program and the context until it has settled. */
  async order(order: TwinOrder): Promise<TwinCode | string> {
    try {
      const { loaded, built } = await outsideScopes(() => this.build(order));
      const native = loaded.native as NativeProgram;
      this.#programs.push(native);
      const [{ twin, guarded } = {}] = built.signatures ?? [];
      const kernel = (await native.kernels()).get(twinPrefix + order.kernel);
      return kernel ? { kernel, sites: twin?.sites } : String(guarded);
    } catch (error) {
      // A compiler that fails for lack of memory or disk names no line.
      if (
        error instanceof BuildError &&
        error.diagnostics.some(({ severity }) => severity === 'error')
      )
        return guardRefusal(error.log);
      throw error;
    }
  }

  /** A binary may go where nothing can be compiled. */
  async withAllTwins(binary: ProgramBinary): Promise<ProgramBinary> {
    if (!binary.signatures?.some(({ twin }) => twin?.isSeparable && !twin.sites)) return binary;
    return (this.#whole ??= await this.owner.run('binaries', async () => {
      const { loaded } = await outsideScopes(() => this.build());
      loaded.native?.dispose();
      return loaded.binary;
    }));
  }

  dispose(): void {
    for (const program of this.#programs) program.dispose();
  }
}
