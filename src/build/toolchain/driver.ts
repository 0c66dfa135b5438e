/** The toolchain that is the driver's own compiler. */
import pLimit from 'p-limit';
import { CL } from '../../../ffi/index.js';
import { maxThreads } from '../../../ffi/internal.js';
import {
  argumentInfo,
  compilerVariables,
  isAssemblerRefusal,
  largeOffsetMacro,
  originalName,
  repairEmptyArgumentLists,
  withoutAssemblerLines,
} from '../../base/quirks.js';
import { readSpirv } from '../../format/spirv.js';
import { misreadParameter } from '../../language/misread-parameters.js';
import { kernelNames, readProgram, type Reading } from '../../language/reader/index.js';
import type { Signature } from '../../language/signature.js';
import type { CompileRequest, CompileResult } from '../../language/toolchain.js';
import { withWholeSize } from '../../language/whole-size.js';
import { addressOf } from '../../runtime/device/address.js';
import type { Device } from '../../runtime/device/index.js';
import type { MemoryOwner } from '../../runtime/memory/index.js';
import { variable } from '../../settings/index.js';
import { withDriverSource } from './driver-source.js';
import { compileSafely } from './isolation.js';
import { completeSignatures } from './linked-signatures.js';
import { NativeProgram } from './native.js';
import { kernelParameters } from './reflection.js';
import { withProgram } from './steps.js';
import type { Compilation } from './toolchain.js';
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
  reading: Reading,
): Promise<readonly Signature[]> {
  const { owner, device } = program;
  if (request.output) return [];
  if (request.spirv) return readSpirv(request.spirv).signatures;
  const written = new Set(reading.outline && kernelNames(reading.outline));
  const declared = [...(await program.kernels())].map(([name, kernel]) => ({
    name: originalName(name, written),
    parameters: kernelParameters(owner.cl, kernel),
  }));
  if (request.source) return resolveTypes(declared, reading, measurer(program, request));
  return completeSignatures(declared, request, async (origin) =>
    compile(owner, device, origin, await read(origin)),
  );
}

/** With the options that the driver takes from the environment. */
function read(request: CompileRequest): Promise<Reading> {
  return readProgram(request, {
    unseen: compilerVariables.map((name) => variable(name) ?? '').join(' '),
  });
}

function build(
  owner: MemoryOwner,
  device: Device,
  request: CompileRequest,
  finish: Finish,
): Promise<CompileResult> {
  const withArgumentInfo = { ...request, flags: [...request.flags, argumentInfo] };
  return withProgram(owner, device, withArgumentInfo, async ({ program, refusal, log }) => {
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

/** Adds the macro that some drivers need around `get_global_offset`, unless the program has its own of that name. */
function withLargeOffsets(
  request: CompileRequest,
  reading: Reading,
  platform: string,
): CompileRequest {
  const name = 'get_global_offset';
  const macro = largeOffsetMacro(platform);
  const isNeeded =
    macro &&
    reading.tokens?.some(({ text }) => text === name) &&
    !reading.defines(name) &&
    !reading.outline?.functions.some((declared) => declared.name === name);
  return isNeeded ? { ...request, defines: [...request.defines, macro] } : request;
}

async function compile(
  owner: MemoryOwner,
  device: Device,
  request: CompileRequest,
  reading: Reading,
  salt?: string,
  finish: Finish = async (program, built) => ({
    binary: await program.binary(),
    signatures: await signaturesOf(program, built, reading),
  }),
): Promise<CompileResult> {
  if (request.spirv || (request.objects && !request.source))
    return build(owner, device, request, finish);
  const salted = salt ? [`-DCLHOST_HEADERS=_${salt.replaceAll('-', '')}`] : [];
  const { name: platform } = device.platform;
  const mended = withLargeOffsets(request, reading, platform);
  const result = await withWholeSize(mended, reading, platform, (sized) =>
    withDriverSource(sized, reading, !addressOf(device), (whole) =>
      build(owner, device, { ...whole, flags: [...whole.flags, ...salted] }, finish),
    ),
  );
  if ('status' in result) return result;
  const reason = misreadParameter(result.signatures ?? [], platform);
  return reason ? { status: CL.BUILD_PROGRAM_FAILURE, log: result.log, reason } : result;
}

export async function compileWithDriver(
  owner: MemoryOwner,
  device: Device,
  request: CompileRequest,
  compilation: Compilation,
): Promise<CompileResult> {
  const reading = await read(request);
  const here = (): Promise<CompileResult> =>
    compile(owner, device, request, reading, compilation.salt);
  return limit(compileSafely, owner, device, request, reading, compilation, here);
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
  const reading = await read(request);
  await limit(() => compile(owner, device, request, reading, salt, keep));
  return kept;
}
