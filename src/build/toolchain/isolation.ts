/** Keeps what can crash a driver's compiler in a child process. */
import { CL } from '../../../ffi/index.js';
import { loadChild, type Outcome } from '../../../icd/internal.js';
import { withTemporaryFolder } from '../../base/files.js';
import { longestSafeKernelName } from '../../base/quirks.js';
import { warnOnce } from '../../base/warning.js';
import { linksCleanly } from '../../language/analysis/linkage.js';
import type { Reading } from '../../language/reader/index.js';
import { membersOf, type CompileRequest, type CompileResult } from '../../language/toolchain.js';
import { addressOf, type Address } from '../../runtime/device/address.js';
import type { Device } from '../../runtime/device/index.js';
import type { Owner } from '../../runtime/lifetime/index.js';
import { rootOf } from './corrections.js';
import type { Compilation } from './toolchain.js';

/** What isolation-process.ts serves. */
export type IsolatedTasks = {
  compile(input: {
    address: Address;
    request: CompileRequest;
    salt?: string;
    /** Where the compiler's answers are kept. */
    libraryRoot: string | false;
  }): Promise<CompileResult>;
  load(input: { address: Address; binary: Uint8Array }): Promise<void>;
};

/** Undefined where the work is for this process: it is the child, or the device is not a local driver's. */
async function inChild<Name extends keyof IsolatedTasks>(
  device: Device,
  task: Name,
  input: Omit<Parameters<IsolatedTasks[Name]>[0], 'address'>,
  signal?: AbortSignal,
): Promise<Outcome<Awaited<ReturnType<IsolatedTasks[Name]>>> | undefined> {
  const { callInChild, isChild } = await loadChild();
  const address = addressOf(device);
  if (isChild() || !address) return undefined;
  // A child that is killed cannot tidy up.
  const all = { ...input, address } as Parameters<IsolatedTasks[Name]>[0];
  const script = 'src/context/isolation-process.js';
  return withTemporaryFolder((TMPDIR) =>
    callInChild<IsolatedTasks, Name>(script, task, all, { signal, env: { TMPDIR } }),
  );
}

function compileInChild(
  settings: Owner['settings'],
  device: Device,
  request: CompileRequest,
  { salt, signal }: Compilation,
): Promise<Outcome<CompileResult> | undefined> {
  return inChild(device, 'compile', { request, salt, libraryRoot: rootOf(settings) }, signal);
}

/** For a child that was only a precaution. Whatever went wrong is left for the attempt in this process. */
async function goWithout(error: unknown, signal?: AbortSignal): Promise<undefined> {
  signal?.throwIfAborted();
  if (error instanceof (await loadChild()).NoChildError) {
    const message = `Input that crashes some drivers goes to the driver untried, as ${error.message}`;
    warnOnce('CLHOST_NO_CHILD', '', message);
  }
  return undefined;
}

/** For a request of a kind that is known to end the process on some driver, what may be wrong with it. */
function hazardOf(
  { spirv, objects, libraries = [] }: CompileRequest,
  reading: Reading,
): string | undefined {
  if (spirv) return 'Check the module with spirv-val';
  const { outline } = reading;
  if (!outline) return 'Look for recursion, which OpenCL C does not have';
  // Some drivers allow recursion, some refuse it, and PoCL 3 crashes.
  if (reading.isRecursive()) return 'OpenCL C has no recursion: write a loop';
  if (outline.functions.some(({ name }) => name.length > longestSafeKernelName))
    return 'Shorten the names of its kernels';
  if (!objects) return undefined;
  // The objects of device libraries have no origin, but their sources are read with the request.
  const unread = membersOf(objects).filter(({ origin }) => !origin?.source);
  const isRead = !reading.isOpen && unread.length <= libraries.length;
  const isClean = isRead && reading.versions.length > 0 && reading.versions.every(linksCleanly);
  return isClean ? undefined : 'Is a function defined twice?';
}

function resultOf(
  outcome: Outcome<CompileResult> | undefined,
  advice: string,
): CompileResult | undefined {
  if (!outcome || 'result' in outcome) return outcome?.result;
  const reason = `its compiler crashes (${outcome.cause}). ${advice}`;
  return { status: CL.BUILD_PROGRAM_FAILURE, log: outcome.log, reason };
}

/** Compiles in a child if the context asks for that, or if reading the source would hold the event loop. */
export async function compileApart(
  { settings }: Owner,
  device: Device,
  request: CompileRequest,
  { salt, signal, isLarge }: Compilation,
): Promise<CompileResult | undefined> {
  const { isolateCompiler } = settings;
  if (!isolateCompiler && !isLarge) return undefined;
  const attempt = compileInChild(settings, device, request, { salt, signal });
  const outcome = await (isolateCompiler
    ? attempt
    : attempt.catch(() => signal?.throwIfAborted() as undefined));
  return resultOf(outcome, 'Look for recursion, simplify the source, or update the driver');
}

/** Compiles in a child if the request is a hazard. Undefined if it is left to this process. */
export async function compileSafely(
  { settings }: Owner,
  device: Device,
  request: CompileRequest,
  reading: Reading,
  { salt, signal }: Compilation,
): Promise<CompileResult | undefined> {
  const hazard = hazardOf(request, reading);
  if (!hazard) return undefined;
  const attempt = compileInChild(settings, device, request, { salt, signal });
  return resultOf(await attempt.catch((error: unknown) => goWithout(error, signal)), hazard);
}

/** Whether loading the binary ends a child process. */
export async function crashOn(device: Device, binary: Uint8Array): Promise<boolean> {
  const outcome = await inChild(device, 'load', { binary }).catch(goWithout);
  return !!outcome && 'cause' in outcome;
}
