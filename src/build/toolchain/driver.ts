/** The toolchain that is the driver's own compiler. */
import pLimit from 'p-limit';
import { maxThreads } from '../../../ffi/internal.js';
import {
  argumentInfo,
  isAssemblerRefusal,
  repairEmptyArgumentLists,
  withoutAssemblerLines,
} from '../../base/quirks.js';
import { readSpirv } from '../../format/spirv.js';
import { withHeadersOnDisk } from '../../language/embedded.js';
import { withIncludePaths } from '../../language/include-paths.js';
import { withoutPreamble, withPreamble } from '../../language/preamble.js';
import type { Signature } from '../../language/signature.js';
import type { CompileRequest, CompileResult } from '../../language/toolchain.js';
import type { Device } from '../../runtime/device/index.js';
import type { MemoryOwner } from '../../runtime/memory/owner.js';
import { NativeProgram, type Compilation } from './index.js';
import { compileSafely } from './isolation.js';
import { completeSignatures } from './linked-signatures.js';
import { kernelParameters } from './reflection.js';
import { withProgram } from './steps.js';
import { resolveTypes, type Measure } from './type-probe.js';

/** Leaves threads for transfers, however many builds are asked for. */
const limit = pLimit(Math.ceil(maxThreads / 2));

/** Turns a program that has built into a result. The program is released afterwards. */
type Finish = (program: NativeProgram, request: CompileRequest) => Promise<Described>;
type Described = { readonly binary: Uint8Array; readonly signatures: readonly Signature[] };

function measurer({ owner, device }: NativeProgram, request: CompileRequest): Measure {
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
  const { owner, device } = program;
  if (request.output) return [];
  if (request.spirv) return readSpirv(request.spirv).signatures;
  const declared = [...(await program.kernels())].map(([name, kernel]) => ({
    name,
    parameters: kernelParameters(owner.cl, kernel),
  }));
  if (request.source) return resolveTypes(declared, measurer(program, request));
  return completeSignatures(declared, request, (origin) =>
    withHeadersOnDisk(origin, (plain) => compile(owner, device, plain)),
  );
}

const describe: Finish = async (program, request) => ({
  binary: await program.binary(),
  signatures: await signaturesOf(program, request),
});

function build(
  owner: MemoryOwner,
  device: Device,
  request: CompileRequest,
  finish: Finish,
): Promise<CompileResult> {
  const telling = { ...request, flags: [...request.flags, argumentInfo] };
  return withProgram(owner, device, telling, async ({ program, refusal, log }) => {
    if (!refusal) return { ...(await finish(program, request)), log };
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
      return { ...(await finish(second, request)), binary: repaired, log: both };
    } finally {
      second.dispose();
    }
  });
}

function compile(
  owner: MemoryOwner,
  device: Device,
  request: CompileRequest,
  salt?: string,
  finish = describe,
): Promise<CompileResult> {
  if (request.spirv || (request.objects && !request.source))
    return build(owner, device, request, finish);
  return withIncludePaths(request, async ({ source, flags, restore }) => {
    const salted = salt ? [`-DCLHOST_HEADERS=_${salt.replaceAll('-', '')}`] : [];
    const whole = {
      ...request,
      source: withPreamble({ ...request, source }),
      flags: [...request.flags, ...flags, ...salted],
    };
    const result = await build(owner, device, whole, finish);
    return { ...result, log: withoutPreamble(restore(result.log), request) };
  });
}

export function compileWithDriver(
  owner: MemoryOwner,
  device: Device,
  request: CompileRequest,
  compilation: Compilation,
): Promise<CompileResult> {
  const here = (): Promise<CompileResult> => compile(owner, device, request, compilation.salt);
  return limit(compileSafely, owner, device, request, compilation, here);
}

/** For a request that has compiled once, and so does not crash the compiler. */
export async function buildNative(
  owner: MemoryOwner,
  device: Device,
  request: CompileRequest,
  salt?: string,
): Promise<NativeProgram | undefined> {
  let kept: NativeProgram | undefined;
  const keep: Finish = (program) => {
    kept = program.retain();
    return Promise.resolve({ binary: new Uint8Array(), signatures: [] });
  };
  await withHeadersOnDisk(request, (plain) =>
    limit(() => compile(owner, device, plain, salt, keep)),
  );
  return kept;
}
