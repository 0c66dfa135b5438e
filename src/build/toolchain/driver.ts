/** The toolchain that is the driver's own compiler. */
import pLimit from 'p-limit';
import { CL } from '../../../ffi/index.js';
import { maxThreads } from '../../../ffi/internal.js';
import {
  argumentInfo,
  compilerVariables,
  isAssemblerRefusal,
  originalName,
  repairEmptyArgumentLists,
  repairTarget,
  withoutAssemblerLines,
} from '../../base/quirks.js';
import { readSpirv } from '../../format/spirv.js';
import { describeKernels } from '../../language/analysis/description.js';
import { guardRefusal } from '../../language/build-error.js';
import { misreadParameter } from '../../language/misread-parameters.js';
import { withoutPreamble, withPreamble } from '../../language/preamble.js';
import { kernelNames, readProgram, type Reading } from '../../language/reader/index.js';
import { Mistake } from '../../language/reader/tokens.js';
import { recordParameter, twinPrefix, type Signature } from '../../language/signature.js';
import {
  sourceName,
  withDefine,
  type CompileRequest,
  type CompileResult,
} from '../../language/toolchain.js';
import { addressOf } from '../../runtime/device/address.js';
import type { Device } from '../../runtime/device/index.js';
import type { MemoryOwner } from '../../runtime/memory/index.js';
import { variable } from '../../settings/index.js';
import { withHeaders } from './driver-source.js';
import { compileApart, compileSafely } from './isolation.js';
import { asOneSource, withGuardsToOrder } from './linked-guards.js';
import { completeSignatures } from './linked-signatures.js';
import { NativeProgram } from './native.js';
import { prepare, type Prepared } from './prepare.js';
import { Questions } from './questions.js';
import { kernelParameters } from './reflection.js';
import { withProgram } from './steps.js';
import type { Compilation } from './toolchain.js';
import { resolveTypes, type Measure } from './type-probe.js';

/** Leaves threads for transfers, however many builds are asked for. */
const limit = pLimit(Math.ceil(maxThreads / 2));
/** Each round mends all wrong answers so far, but may lead to new questions. */
const maxRounds = 8;

/** One request on its way through a driver. */
interface Job extends Compilation {
  readonly owner: MemoryOwner;
  readonly device: Device;
  readonly request: CompileRequest;
  /** Takes the driver's program, in place of its binary and its signatures. */
  readonly keep?: (program: NativeProgram) => void;
}

type Described = { readonly binary: Uint8Array; readonly signatures: readonly Signature[] };
const nothing: Described = { binary: new Uint8Array(), signatures: [] };
const blank = { options: '', words: [], defines: [], includePaths: [] };

/** The options that the driver takes from the environment. */
const unseen = (): string => compilerVariables.map((name) => variable(name) ?? '').join(' ');

const isStandard = ({ device }: Job, { flags }: CompileRequest): boolean =>
  device.info.addressBits === 64 && !/(^|\s)-[fmX]/.test([...flags, unseen()].join(' '));

/** For a program of clhost's own questions, whose warnings must not fail it. */
const probeFlags = ({ flags }: CompileRequest): string[] =>
  flags.filter((flag) => flag !== '-Werror');

function measurer(job: Job, request: CompileRequest): Measure {
  const flags = probeFlags(request);
  return async (suffix) => {
    let sizes;
    await build(job, { ...request, source: request.source + suffix, flags }, async (program) => {
      const kernels = [...(await program.kernels())];
      sizes = new Map(
        kernels.map(([name, kernel]) => [name, program.requiredWorkGroupSize(kernel)]),
      );
      return nothing;
    });
    return sizes;
  };
}

/** `bare` has the text that was compiled, but for its twins. */
async function signaturesOf(
  job: Job,
  program: NativeProgram,
  bare: CompileRequest,
  reading: Reading,
): Promise<readonly Signature[]> {
  if (bare.output) return [];
  if (bare.spirv) return readSpirv(bare.spirv).signatures;
  const written = new Set(reading.outline && kernelNames(reading.outline));
  const declared = [...(await program.kernels())]
    .filter(([name]) => !name.startsWith(twinPrefix))
    .map(([name, kernel]) => ({
      name: originalName(name, written),
      parameters: kernelParameters(job.owner.cl, kernel),
    }));
  const resolved = bare.source
    ? await resolveTypes(declared, reading, measurer(job, bare), isStandard(job, bare))
    : await completeSignatures(declared, bare, {
        compile: (request) => compile({ ...job, request }, false),
        isStandard: (request) => isStandard(job, request),
        unseen: unseen(),
      });
  return describeKernels(resolved, reading);
}

/** `finish` gets the program once it has built. It is released afterwards. */
function build(
  { owner, device }: Job,
  request: CompileRequest,
  finish: (program: NativeProgram) => Promise<Described>,
): Promise<CompileResult> {
  const withArgumentInfo = { ...request, flags: [...request.flags, argumentInfo] };
  return withProgram(owner, device, withArgumentInfo, async ({ program, refusal, log }) => {
    if (!refusal) return { ...(await finish(program)), log };
    const repaired =
      program &&
      !request.output &&
      isAssemblerRefusal(log) &&
      (await program
        .binary()
        .then((binary) => repairEmptyArgumentLists(binary) ?? repairTarget(binary)));
    if (!repaired) return { status: refusal.status, log };
    const second = await NativeProgram.fromBinary(owner, device, repaired);
    try {
      const again = await second.build(request.flags);
      const both = `${withoutAssemblerLines(log).trim()}\n${second.log}`.trim();
      if (again) return { status: again.status, log: both };
      return { ...(await finish(second)), binary: repaired, log: both };
    } finally {
      second.dispose();
    }
  });
}

async function describe(
  job: Job,
  program: NativeProgram,
  bare: CompileRequest,
  reading: Reading,
): Promise<Described> {
  job.keep?.(program);
  if (job.keep) return nothing;
  return {
    binary: await program.binary(),
    signatures: await signaturesOf(job, program, bare, reading),
  };
}

/** Undefined if the compiler has corrected some of `questions`. */
async function buildSource(
  job: Job,
  reading: Reading,
  prepared: Prepared,
  questions?: Questions,
): Promise<CompileResult | undefined> {
  const { device, request, salt } = job;
  const salted = salt ? [`-DCLHOST_HEADERS=_${salt.replaceAll('-', '')}`] : [];
  const outcome = { isMistaken: false };
  const result = await withHeaders(
    request,
    prepared.source,
    reading,
    !addressOf(device),
    async (whole) => {
      const own = withPreamble(whole);
      const bare = {
        ...whole,
        source: prepared.preamble + own,
        flags: [...whole.flags, ...salted],
      };
      const all = prepared.reshaped
        ? withPreamble({ ...whole, source: prepared.reshaped })
        : own + prepared.twins;
      const source = prepared.preamble + (questions?.around(all) ?? all);
      const built = await build(job, { ...bare, source }, async (program) => {
        outcome.isMistaken =
          !!questions?.isAsked && (await questions.learn((await program.kernels()).keys()));
        return outcome.isMistaken ? nothing : describe(job, program, bare, reading);
      });
      return { ...built, log: withoutPreamble(built.log, source) };
    },
  );
  if (outcome.isMistaken) return undefined;
  if ('status' in result) return result;
  const reason = misreadParameter(result.signatures ?? [], device.platform.name);
  if (reason) return { status: CL.BUILD_PROGRAM_FAILURE, log: result.log, reason };
  return { ...result, signatures: result.signatures && prepared.complete(result.signatures) };
}

/** Without twins, so that any errors are the user's own. `failure` is why those cannot be had. */
async function buildPlainly(job: Job, failure: string, reading?: Reading): Promise<CompileResult> {
  const request = { ...job.request, twins: undefined };
  const read = reading ?? (await readProgram(request, { unseen: unseen() }));
  const prepared = prepare(request, read, job.device);
  const attempt = (reshaped?: string): Promise<CompileResult> =>
    buildSource({ ...job, request }, read, { ...prepared, reshaped }) as Promise<CompileResult>;
  let result = await attempt(prepared.reshaped);
  if ('status' in result && prepared.reshaped) {
    const cause = /error:? (.*)/i.exec(result.log)?.[1] ?? 'no reason';
    const warning = `${sourceName}:1:1: warning: this driver may miscompile the barriers, and refuses clhost's form of them (${cause})`;
    result = await attempt();
    if (!('status' in result)) result = { ...result, log: `${warning}\n${result.log}` };
  }
  if ('status' in result || (job.request.twins ?? 'print') === 'print') return result;
  const guarded = guardRefusal(failure);
  return { ...result, signatures: result.signatures?.map((one) => ({ ...one, guarded })) };
}

/** For the checked mode. `plain` has built already, so that errors and warnings are those of the user's own text. */
async function buildWatched(
  job: Job,
  reading: Reading,
  plain: Prepared,
  log: string,
): Promise<CompileResult | undefined> {
  const { request, device, keep } = job;
  // A store through a generic pointer would go unseen.
  const isGeneric = request.flags.some((flag) => /^-cl-std=CL[23]/i.test(flag));
  if (request.twins !== 'watch' || isGeneric || keep) return undefined;
  try {
    const prepared = prepare(request, reading, device, true);
    const built = prepared.source !== plain.source && (await buildSource(job, reading, prepared));
    return built && !('status' in built) ? { ...built, log } : undefined;
  } catch (error) {
    // The checks may nest more deeply than the parser follows.
    if (!(error instanceof Mistake)) throw error;
    return undefined;
  }
}

/** An object has no kernels by which the compiler could answer, so a program of the questions alone is built. */
async function readObject(job: Job, request: CompileRequest): Promise<Reading> {
  const { owner, device } = job;
  const { flags } = request;
  for (let round = 0; round < maxRounds; round++) {
    const questions = await Questions.open(owner.settings, device, [...flags, unseen()]);
    const reading = await readProgram(request, { unseen: unseen(), oracle: questions.oracle });
    if (questions.isSettled()) return reading;
    const source = questions.around('__kernel void clhost_agreed(int clhost_unused) {}');
    const asking = { ...blank, source, flags: probeFlags(request) };
    const result = await build(job, asking, async (program) => {
      await questions.learn((await program.kernels()).keys());
      return nothing;
    });
    if ('status' in result) break;
    if (questions.isSettled()) return reading;
  }
  return readProgram(request, { unseen: unseen() });
}

/** A link of objects alone, whose kernels are to be guarded. */
async function linkGuarded(job: Job, isWary: boolean): Promise<CompileResult> {
  const { request, device } = job;
  const plain = { ...job, request: { ...request, twins: undefined } };
  let whole = await asOneSource(request, (origin) => readObject(job, origin));
  if (request.twins === 'guard' && typeof whole !== 'string') {
    const built = await compile({ ...job, request: whole }, isWary);
    if (request.twinOrder) return built;
    if (!('status' in built)) {
      // Only the linker finds a function that two objects define.
      const linked = await compile({ ...plain, keep: undefined }, isWary);
      if ('status' in linked) return linked;
      // The join may have renamed a parameter or its type.
      const written = new Map(linked.signatures?.map(({ name, parameters }) => [name, parameters]));
      const signatures = built.signatures?.map((one) => ({
        ...one,
        parameters: written.get(one.name) ?? one.parameters,
      }));
      return { ...built, signatures };
    }
    whole = guardRefusal(built.log);
  }
  const linked = await compile(plain, isWary);
  if ('status' in linked) return linked;
  return { ...linked, signatures: await withGuardsToOrder(linked.signatures ?? [], whole, device) };
}

/** `isWary`: a request that may crash the compiler goes to a child process. */
async function compile(job: Job, isWary: boolean): Promise<CompileResult> {
  const { device, request } = job;
  const isSource = !request.spirv && !(request.objects && !request.source);
  if (!isSource && request.twins) return linkGuarded(job, isWary);
  for (let round = 0; round < maxRounds; round++) {
    const questions =
      isSource && !request.output
        ? await Questions.open(job.owner.settings, device, [...request.flags, unseen()])
        : undefined;
    const reading = await (isSource && !questions
      ? readObject(job, request)
      : readProgram(request, { unseen: unseen(), oracle: questions?.oracle }));
    const apart = isWary && (await compileSafely(job.owner, device, request, reading, job));
    if (apart) return apart;
    if (!isSource)
      return build(job, request, (program) => describe(job, program, request, reading));
    const prepared = prepare(request, reading, device);
    const result = await buildSource(job, reading, prepared, questions);
    if (!result) continue;
    if (!('status' in result))
      return (await buildWatched(job, reading, prepared, result.log)) ?? result;
    if (result.reason || request.twinOrder) return result;
    if (prepared.twins || prepared.reshaped) return buildPlainly(job, result.log, reading);
    if (!result.log.includes(recordParameter)) return result;
    // A mistake that keeps asserts from being rewritten is all that the user needs to hear of.
    const quiet = { ...withDefine(request, 'NDEBUG'), twins: undefined };
    const plain = await buildPlainly({ ...job, request: quiet, keep: undefined }, '');
    return 'status' in plain ? plain : result;
  }
  return buildPlainly(job, 'its conditions nest too deeply');
}

export function compileWithDriver(
  owner: MemoryOwner,
  device: Device,
  request: CompileRequest,
  compilation: Compilation,
): Promise<CompileResult> {
  return limit(
    async () =>
      (await compileApart(owner, device, request, compilation)) ??
      compile({ ...compilation, owner, device, request }, true),
  );
}

/** For a request that has compiled once, and so does not crash the compiler. */
export async function buildNative(
  owner: MemoryOwner,
  device: Device,
  request: CompileRequest,
  salt?: string,
): Promise<NativeProgram | undefined> {
  let kept: NativeProgram | undefined;
  const keep = (program: NativeProgram): void => void (kept = program.retain());
  await limit(() => compile({ owner, device, request, salt, keep }, false));
  return kept;
}
