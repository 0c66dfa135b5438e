/** The toolchain that is the driver's own compiler. */
import pLimit from 'p-limit';
import { maxThreads } from '../../../ffi/internal.js';
import type { MemoryOwner } from '../../runtime/memory/owner.js';
import type { Device } from '../../runtime/device/device.js';
import { kernelParameters } from './reflection.js';
import type { Signature } from '../../language/signature.js';
import { names } from '../library/files.js';
import { isolating } from './isolation.js';
import { NativeProgram } from './native.js';
import { normalOptions } from '../program/options.js';
import { readSpirv } from '../../format/spirv.js';
import { inTurn } from './turns.js';
import {
  argumentInfo,
  isAssemblerRefusal,
  repairEmptyArgumentLists,
  withoutAssemblerLines,
} from '../../base/quirks.js';
import { withHeadersOnDisk } from '../../language/embedded.js';
import { withIncludePaths } from '../../language/include-paths.js';
import { completeSignatures } from './linked-signatures.js';
import { withoutPreamble, withPreamble } from '../../language/preamble.js';
import { driverScript } from './script.js';
import { withProgram } from './steps.js';
import {
  isWholeSource,
  type CompileRequest,
  type CompileResult,
  type Toolchain,
} from '../../language/toolchain.js';
import { resolveTypes, type Measure } from './type-probe.js';

/** Leaves threads for transfers, however many builds are asked for. */
const limit = pLimit(Math.ceil(maxThreads / 2));

export function driverToolchain(owner: MemoryOwner, device: Device): Toolchain {
  function measurer(request: CompileRequest): Measure {
    const flags = request.flags.filter((flag) => flag !== '-Werror');
    return (suffix) => {
      const probe = { ...request, source: request.source + suffix, flags };
      return withProgram(owner, device, probe, async ({ program, refusal }) => {
        if (refusal) return undefined;
        const kernels = [...(await program.kernels())];
        return new Map(
          kernels.map(([name, kernel]) => [name, program.requiredWorkGroupSize(kernel)]),
        );
      });
    };
  }

  async function signaturesOf(
    program: NativeProgram,
    request: CompileRequest,
  ): Promise<readonly Signature[]> {
    if (request.output) return [];
    if (request.spirv) return readSpirv(request.spirv).signatures;
    const declared = [...(await program.kernels())].map(([name, kernel]) => ({
      name,
      parameters: kernelParameters(owner.cl, kernel),
    }));
    return request.source
      ? resolveTypes(declared, measurer(request))
      : completeSignatures(declared, request, (origin) => withHeadersOnDisk(origin, compile));
  }

  function build(request: CompileRequest): Promise<CompileResult> {
    const telling = { ...request, flags: [...request.flags, argumentInfo] };
    return withProgram(owner, device, telling, async ({ program, refusal, log }) => {
      if (!refusal) {
        const binary = await program.binary();
        return { binary, log, signatures: await signaturesOf(program, request) };
      }
      const repaired =
        program &&
        !request.output &&
        isAssemblerRefusal(log) &&
        repairEmptyArgumentLists(await program.binary());
      if (!repaired) return { status: refusal.status, log };
      const second = await NativeProgram.fromBinary(owner, device, repaired);
      try {
        const again = await second.build(request.flags);
        const both = `${withoutAssemblerLines(log).trim()}\n${second.log}`.trim();
        if (again) return { status: again.status, log: both };
        return { binary: repaired, log: both, signatures: await signaturesOf(second, request) };
      } finally {
        second.dispose();
      }
    });
  }

  function compile(request: CompileRequest, salt?: string): Promise<CompileResult> {
    if (request.spirv || (request.objects && !request.source)) return build(request);
    return withIncludePaths(request, async ({ source, flags, restore }) => {
      const salted = salt ? [`-DCLHOST_HEADERS=_${salt.replaceAll('-', '')}`] : [];
      const result = await build({
        ...request,
        source: withPreamble({ ...request, source }),
        flags: [...request.flags, ...flags, ...salted],
      });
      return { ...result, log: withoutPreamble(restore(result.log), request) };
    });
  }

  const compileSafely = isolating(owner, device, (request, { salt }) =>
    inTurn(device, () => compile(request, salt)),
  );

  return {
    command: null,
    scripts: (request, headerPaths): Record<string, string> =>
      isWholeSource(request)
        ? { [names.script]: driverScript(normalOptions(request), headerPaths) }
        : {},
    compile: (request, control) => limit(compileSafely, request, control),
  };
}
