/** The toolchain that is the driver's own compiler. */
import pLimit from 'p-limit';
import { CL, maxThreads } from '../../ffi/internal.js';
import type { ContextState } from '../context/state.js';
import type { Device } from '../device/device.js';
import { kernelParameters } from '../kernel/reflection.js';
import { names } from '../library/files.js';
import { NativeProgram } from '../program/native.js';
import { normalOptions } from '../program/options.js';
import { looksRecursive } from '../program/recursion.js';
import { crashOn } from '../program/trial.js';
import { repairEmptyArgumentLists } from '../quirks.js';
import { withIncludePaths } from './include-paths.js';
import { withoutPreamble, withPreamble } from './preamble.js';
import { driverScript } from './script.js';
import type { CompileResult, Toolchain } from './toolchain.js';
import { resolveTypes, type Measure } from './type-probe.js';

/** Leaves threads for transfers, however many builds are asked for. */
const limit = pLimit(Math.ceil(maxThreads / 2));

export function driverToolchain(owner: ContextState, device: Device): Toolchain {
  async function using<Result>(
    created: Promise<NativeProgram>,
    use: (program: NativeProgram) => Promise<Result>,
  ): Promise<Result> {
    const program = await created;
    return use(program).finally(() => program.dispose());
  }

  function measurer(text: string, flags: readonly string[]): Measure {
    return (suffix) =>
      using(NativeProgram.fromSource(owner, device, text + suffix), async (program) => {
        if (await program.build(flags.filter((flag) => flag !== '-Werror'))) return undefined;
        const kernels = [...(await program.kernels())];
        return new Map(
          kernels.map(([name, kernel]) => [name, program.requiredWorkGroupSize(kernel)]),
        );
      });
  }

  function build(text: string, flags: readonly string[]): Promise<CompileResult> {
    const describe = async (
      program: NativeProgram,
      binary: Uint8Array,
      log: string,
    ): Promise<CompileResult> => {
      const declared = [...(await program.kernels())].map(([name, kernel]) => ({
        name,
        parameters: kernelParameters(owner.cl, kernel),
      }));
      return { binary, log, signatures: await resolveTypes(declared, measurer(text, flags)) };
    };
    return using(NativeProgram.fromSource(owner, device, text), async (program) => {
      const refusal = await program.build([...flags, '-cl-kernel-arg-info']);
      const { log } = program;
      if (!refusal) return describe(program, await program.binary(), log);
      const repaired =
        /^ptxas.*Parsing error/m.test(log) && repairEmptyArgumentLists(await program.binary());
      if (!repaired) return { status: refusal.status, log };
      return using(NativeProgram.fromBinary(owner, device, repaired), async (second) => {
        const again = await second.build(flags);
        const both = `${log.replace(/^ptxas.*$/gm, '').trim()}\n${second.log}`.trim();
        return again ? { status: again.status, log: both } : describe(second, repaired, both);
      });
    });
  }

  return {
    command: null,
    scripts: (request, headerPaths) => ({
      [names.script]: driverScript(normalOptions(request), headerPaths),
    }),
    compile: (request, { salt }) =>
      limit(() =>
        withIncludePaths(request, async ({ source, flags, restore }): Promise<CompileResult> => {
          // OpenCL C has no recursion. Some drivers allow it, some refuse it, and PoCL 3 crashes.
          const crash = looksRecursive(source) && (await crashOn(device, request));
          if (crash) {
            const reason = `its compiler crashes (${crash}). OpenCL C has no recursion: write a loop`;
            return { status: CL.BUILD_PROGRAM_FAILURE, log: '', reason };
          }
          const salted = salt ? [`-DCLHOST_HEADERS=_${salt.replaceAll('-', '')}`] : [];
          const result = await build(withPreamble({ ...request, source }), [
            ...request.flags,
            ...flags,
            ...salted,
          ]);
          return { ...result, log: withoutPreamble(restore(result.log), request) };
        }),
      ),
  };
}
