/** Workarounds for faults of particular drivers. Each is chosen by its symptom, unless that is a crash. */

/**
 * With `-cl-kernel-arg-info`, NVIDIA's compiler (580) describes a kernel that has no parameters with
 * empty lists, which its own assembler refuses. The failed build still gives out that PTX. Returns it
 * without those descriptions, or undefined if `binary` has no such fault.
 */
export function repairEmptyArgumentLists(binary: Uint8Array): Uint8Array | undefined {
  const text = Buffer.from(binary).toString('latin1');
  const empty = /\.metadata \d+ \{\s*"cl_kernel_arg_\w+"(,\s*"[^"]*",\s*\.b32 0,[^}]*|\s*)\}\n/g;
  const repaired = text.replace(empty, '');
  return repaired === text ? undefined : Buffer.from(repaired, 'latin1');
}

/**
 * On Hopper it writes PTX for `sm_90`, and its assembler takes the chip's `wgmma` instructions only for
 * `sm_90a`. Returns the PTX with that target, or undefined if `binary` has no need of it.
 */
export function repairTarget(binary: Uint8Array): Uint8Array | undefined {
  const text = Buffer.from(binary).toString('latin1');
  const repaired = text.includes('wgmma.') ? text.replace(/^\.target sm_90\b/m, '$&a') : text;
  return repaired === text ? undefined : Buffer.from(repaired, 'latin1');
}

/** Whether a failed build's log shows the symptom of one of those faults. */
export function isAssemblerRefusal(log: string): boolean {
  return /^ptxas.*(Parsing error|not supported on \.target 'sm_90')/m.test(log);
}

/** Once the PTX is repaired, the assembler's complaints no longer hold. */
export function withoutAssemblerLines(log: string): string {
  return log.replace(/^ptxas.*$/gm, '');
}

/**
 * What compilers call the source that they were given. NVIDIA's goes by this name and by physical
 * lines whatever `#line` says; the others do so until the first `#line`.
 */
export const driverSourceName =
  /^(<(kernel|source|stdin|program source)>|input\.cl|\d+|.*[\\/](tempfile[-_][\w-]+\.cl|OCL\w+\.cl|CompileSource))$/;

/** PoCL splits its options at every space, quoted or not, and no two drivers unescape alike. */
export function isSafeInOptions(text: string): boolean {
  return /^[\w./:\\+@~-]+$/.test(text) && (process.platform === 'win32' || !text.includes('\\'));
}

/**
 * PoCL renames whatever shares its name with a built-in function: `dot` becomes `_cl_dot`. `written` has
 * the names that the source itself uses, where those are known.
 */
export function originalName(name: string, written?: { has(name: string): boolean }): string {
  return written?.has(name) ? name : name.replace(/^_cl_/, '');
}

/** PoCL makes a file's name of a kernel's, and crashes if the system finds that too long. */
export const longestSafeKernelName = 200;

/**
 * For a binary without argument information, Intel's GPU driver makes types up: `__opaque_ptr;8` for a
 * pointer, with the access qualifier of an image, and `__opaque;4` or `__opaque_var;16` for a value.
 */
export function isPlaceholderType(typeName: string): boolean {
  return /^__opaque(_ptr|_var)?(;|$)/.test(typeName);
}

/**
 * PoCL (3.1 and 7.1) tells an image or a sampler by the name of a parameter's type. Behind a typedef,
 * an image reads as zeros and a sampler crashes the process.
 */
export function knowsHandlesByName(platformName: string): boolean {
  return platformName === 'Portable Computing Language';
}

/** NVIDIA's compiler (580) reads a wrong value from a `long` that a packed struct leaves unaligned. */
export function misreadsPackedLongs(platformName: string): boolean {
  return platformName === 'NVIDIA CUDA';
}

/**
 * The local memory that a kernel's own variables can take. On Hopper, NVIDIA's driver (580) reports 48 KiB,
 * and holds `local` parameters to that. But it runs a kernel whose variables take all that the chip has.
 */
export function ownLocalMemory(info: {
  readonly localMemSize: number;
  readonly driverVersion: string;
  readonly computeCapabilityMajorNv: number | undefined;
}): number {
  const understates = info.computeCapabilityMajorNv === 9 && parseInt(info.driverVersion) >= 580;
  return understates ? 227 * 1024 : info.localMemSize;
}

/** rusticl 22 reports twice the local memory that a kernel's own variables take, and launches are held to that. */
export function overstatesLocalUse(platformName: string): boolean {
  return platformName === 'rusticl';
}

/** NVIDIA's compiler says this of every kernel, and it means nothing. */
export function withoutNoise(log: string): string {
  return log.replace(/^\(\): Warning: Function \w+ is a kernel, so overriding noinline.*\n?/gm, '');
}

/** Drivers add these to a build's options, so they decide what a binary is. */
export const compilerVariables: readonly string[] = [
  'POCL_EXTRA_BUILD_FLAGS',
  'OCLGRIND_BUILD_OPTIONS',
  'AMD_OCL_BUILD_OPTIONS',
  'AMD_OCL_BUILD_OPTIONS_APPEND',
];

/** PoCL and rusticl trust a binary in their own format, and crash if that was cut short or altered. */
export function isTrustedBlindly(binary: Uint8Array, platformName: string): boolean {
  return platformName === 'rusticl' || Buffer.from(binary.subarray(0, 7)).toString() === 'poclbin';
}

/** The specification has built-in kernels ready without a build. PoCL needs one, which others refuse. */
export const refusesToBuildBuiltIns = (code: string): boolean => code === 'CL_INVALID_OPERATION';

/** Intel's CPU runtime lists no kernels unless the program is built for every device of the context. */
export const listsNoKernels = (code: string): boolean => code === 'CL_INVALID_PROGRAM_EXECUTABLE';

/** The folder through which PoCL compiles. */
export function compilerCacheOf(platformName: string): string | undefined {
  if (platformName !== 'Portable Computing Language') return undefined;
  const { POCL_CACHE_DIR, XDG_CACHE_HOME, HOME } = process.env;
  return POCL_CACHE_DIR ?? `${XDG_CACHE_HOME || (HOME ? `${HOME}/.cache` : '/tmp')}/pocl`;
}

/** PoCL counts the work-groups of a launch in 32 bits, and crashes beyond. */
export const maxGroupsOnCpu = 0xffff_ffff;

/** Without its cache, PoCL deletes a program's files at its release, even if one from its binary uses them. */
export function deletesSharedFiles(platformName: string): boolean {
  const { POCL_KERNEL_CACHE = '1' } = process.env;
  return platformName === 'Portable Computing Language' && !POCL_KERNEL_CACHE.startsWith('1');
}

/** PoCL compiles a kernel again, for some 50 ms, for each work-group size that it is launched with. */
export function compilesEachShape(platformName: string, deviceType: string): boolean {
  return platformName === 'Portable Computing Language' && deviceType === 'cpu';
}

/**
 * Before version 6, each of PoCL's threads writes all that it has printed in one call, at the end of a
 * launch. A pipe or a socket takes a large write in pieces, so two threads meet in the middle of a line.
 */
export function tearsPrintedLines(
  platformName: string,
  info: { readonly type: string; readonly driverVersion: string },
): boolean {
  const isPocl = platformName === 'Portable Computing Language' && info.type === 'cpu';
  return isPocl && parseInt(info.driverVersion) < 6;
}

/** Oclgrind reports an access past the end of a driver's buffer, so that must have its true size. */
export function checksBufferBounds(platformName: string): boolean {
  return platformName === 'Oclgrind';
}

/** After a fault in a kernel, NVIDIA's driver gives this status, in every context of the process. */
export const meansLostDevice = (status: number): boolean => status === -9999;

/**
 * CPU drivers keep the private memory of a whole work-group on one thread's stack, and crash if that is
 * full. PoCL reports 1 KiB for every kernel, and chooses groups of up to 4,096.
 */
export const privateBytesPerGroup = 2 * 1024 * 1024;

/** The private memory of a group beyond which a driver is sure to crash: the stack that icd/start.ts gives PoCL. */
export function groupStackBytes(platformName: string, deviceType: string): number {
  const isPocl = platformName === 'Portable Computing Language' && deviceType === 'cpu';
  return isPocl ? 64 * 1024 * 1024 : Infinity;
}

/**
 * The largest global offset that clhost adds to a launch. GPU drivers pass it to the kernel in 32 bits. And
 * for a range of under 65,535 work-items a side, PoCL tells its optimizer that the offset is no larger.
 */
export function largestOffset(platformName: string): number {
  return platformName === 'Portable Computing Language' ? 65_535 : 2 ** 31 - 1;
}

/**
 * A user's offset may be larger than that, and PoCL then folds arithmetic on `get_global_offset` wrongly.
 * It says nothing of a group's id, which keeps `get_global_id` right. So this macro gives the offset a
 * term that is made of that id: it is zero for each of PoCL's 2^32 groups, but the optimizer cannot bound it.
 */
export function largeOffsetMacro(platformName: string): [head: string, body: string] | undefined {
  const body = '(get_global_offset(d) + (size_t)(((ulong)get_group_id(0) >> 32) * 0x100000001UL))';
  return largestOffset(platformName) < 2 ** 16 ? ['get_global_offset(d)', body] : undefined;
}

export const argumentInfo = '-cl-kernel-arg-info';

/** The standard's options for linking an executable. They allow liberties, and demand none. */
const liberty =
  /^-cl-(denorms-are-zero|no-signed-zeros|unsafe-math-optimizations|finite-math-only|fast-relaxed-math|no-subgroup-ifp)$/;

/**
 * PoCL keeps argument information only if the linker is told to, which Intel's linker refuses. And PoCL
 * refuses all of the standard's options, and Intel one of them. So these are tried in turn.
 */
export function linkFlagVariants(flags: readonly string[]): (readonly string[])[] {
  const strict = flags.filter((flag) => !liberty.test(flag));
  const choices = strict.length < flags.length ? [flags, strict] : [flags];
  return choices.flatMap((choice) => [[...choice, argumentInfo], choice]);
}

/**
 * Oclgrind has no locks, and all its contexts share their lists of commands and their count of work-groups.
 * Two threads that run commands leave work-groups out, and two in one context crash, even for a release.
 */
export function lacksLocks(platformName: string): boolean {
  return platformName === 'Oclgrind';
}

/** No query tells a board from another accelerator, so Intel's FPGA platforms are known by their suffix. */
export function isIntelFpgaPlatform(icdSuffix: string | undefined): boolean {
  return icdSuffix === 'IntelFPGA';
}

/**
 * On Intel's runtime for boards, `clFlush` waits until the queue's last command has started, which is
 * when all others have ended. Commands need no flush there, since asking for an event's status starts them.
 */
export function flushingBlocks(platformName: string): boolean {
  return platformName.startsWith('Intel(R) FPGA SDK');
}

/** Intel's runtime for boards calls the context's callback for answers that clhost expects, and handles. */
export function isRoutineNotice(message: string): boolean {
  return /^(No buffer space for the|This host pipe has not been bound|Kernel arg info not available|Invalid kernel arg info query|Argument value is NULL|Pointer-to-local argument specified with)/.test(
    message,
  );
}

/**
 * On Intel's FPGA emulator, mapping a host pipe does not return until all that was asked for has passed
 * through it, and nothing can interrupt that. Intel's runtime for boards maps what is ready.
 */
export function mappingPipesBlocks(platformName: string): boolean {
  return platformName.includes('FPGA Emulation');
}

/**
 * Oclgrind reports a GPU with a memory of its own, and crashes if two threads copy to that. What can run
 * the host's functions is the host.
 */
export function isEmulated(info: { readonly executionCapabilities: readonly string[] }): boolean {
  return info.executionCapabilities.includes('native-kernel');
}

/**
 * For Apple's own GPUs, its driver gives profiling times in ticks of a 24 MHz timer, not in nanoseconds.
 * tinygrad's OpenCL runtime applies the same 125/3.
 */
export function profiledNanoseconds(
  count: bigint,
  platformName: string,
  deviceName: string,
): bigint {
  return platformName === 'Apple' && deviceName.startsWith('Apple') ? (count * 125n) / 3n : count;
}

/**
 * Apple's driver breaks on a fill that returns no event (GROMACS works around the same fault). An
 * event costs little beside a fill, so every driver is asked for one.
 */
export const fillsNeedEvents = true;

/**
 * When rusticl copies an image to a buffer, it multiplies the offset by the size of a pixel, and
 * reports success. Only an offset of zero is safe there.
 */
export function misplacesImageCopies(platformName: string): boolean {
  return platformName === 'rusticl';
}

/**
 * Oclgrind 21.10 lacks many of the intrinsics that its own optimizer writes: for a rotation, for
 * `x < 0 ? -x : x`, and where it inlines a function that returns a struct, as guards and algorithms have.
 */
export function needsUnoptimizedCode(platformName: string): boolean {
  return platformName === 'Oclgrind';
}

/** Whether Oclgrind's bitcode calls such an intrinsic. It has the names as plain text, among those of metadata. */
export function callsUnknownIntrinsic(bitcode: Uint8Array): boolean {
  const other =
    /llvm\.(?!bswap|dbg|fabs\.f|fmuladd|lifetime|mem(cpy|move|set)|[su]m(ax|in)|trap|loop|metadata)/;
  return other.test(Buffer.from(bitcode).toString('latin1'));
}

/** Oclgrind lists a kernel that calls a function without a body, and crashes when that handle is used. */
export function listsBrokenKernels(platformName: string): boolean {
  return platformName === 'Oclgrind';
}

/**
 * How many words of 8 bytes a launch has for `printf`. For each byte of a buffer, Oclgrind's search for races
 * keeps about 50 of its own, and clears them at every launch. Stored binaries depend on these numbers.
 */
export function printCapacity(platformName: string): number {
  return platformName === 'Oclgrind' ? 2 ** 17 : 2 ** 21;
}

const isLlvmpipe = (deviceName: string): boolean => deviceName.startsWith('llvmpipe');

/** llvmpipe, Mesa's CPU device, silently leaves a work-item's loops after 65,535 turns in all. */
export function cutsLoopsShort(deviceName: string): boolean {
  return isLlvmpipe(deviceName);
}

/**
 * llvmpipe on LLVM 15 crashes where a choice between bytes is widened, as clang makes of `c == 0 ? 1 : c` for a
 * char. And it takes a float divided by a constant 0 for undefined.
 */
export function misusesKnownValues(deviceName: string): boolean {
  return isLlvmpipe(deviceName);
}

/** Oclgrind's linear filter gives zeros with `CL_ADDRESS_NONE`. Inside the image, clamping does the same as that mode. */
export function filtersOnlyWithAddressing(platformName: string): boolean {
  return platformName === 'Oclgrind';
}

/**
 * PoCL (3.1) lets its optimizer merge two calls of `barrier` into one. In the textbook reduction, that makes
 * a loop with two ways back, of which each work-item takes its own, while PoCL has the whole group follow
 * the first. These lines, ahead of a program, forbid the merging. Version 7.1 is right without them.
 */
export function separateBarriers(
  platformName: string,
  info: { readonly type: string; readonly driverVersion: string },
): string {
  const isPocl = platformName === 'Portable Computing Language' && info.type === 'cpu';
  if (!isPocl || parseInt(info.driverVersion) >= 7) return '';
  const declare = (list: string): string =>
    `void __attribute__((overloadable, nomerge)) ${list};\n`;
  const modern = ['', ', memory_scope'].map((scope) =>
    declare(`work_group_barrier(cl_mem_fence_flags${scope})`),
  );
  return `#if __clang_major__ >= 12 && !defined __cplusplus\n${declare('barrier(cl_mem_fence_flags)')}#if __OPENCL_C_VERSION__ >= 200\n${modern.join('')}#endif\n#endif\n`;
}

/** Intel's CPU runtime ends the process when an integer is divided by zero, or an access leaves its image. */
export function letsKernelsTrap(platformName: string, deviceType: string): boolean {
  return deviceType === 'cpu' && platformName.startsWith('Intel');
}

/**
 * PoCL (3.1 and 7.1) makes a loop over the work-items of each stretch between two barriers, after optimizing.
 * It adds barriers to branches and loops that it wrongly takes for the whole group's, copies the code behind
 * a barrier that may be skipped, and keeps one value of a loop's counter for all. So kernels skip code, hang or
 * abort its compiler. language/passes/lockstep gives them a shape in which none of that applies.
 */
export function needsLockstep(platformName: string, deviceType: string): boolean {
  return platformName === 'Portable Computing Language' && deviceType === 'cpu';
}

/**
 * PoCL (3.1 and 7.1) gives a kernel's local array its memory only in the kernel's own body. If the optimizer
 * has moved its address into a static function, that function reads other memory.
 */
export function losesLocalArrays(platformName: string): boolean {
  return platformName === 'Portable Computing Language';
}

/** rusticl 22.3's compiler crashes on a copy of a struct through a pointer that was cast from one to `char`. */
export function crashesOnRecastStructs(platformName: string): boolean {
  return platformName === 'rusticl';
}

/**
 * Intel's CPU runtime (2023.2) vectorizes some kernels wrongly whose branches depend both on the work-item and
 * on an argument. Guards make many such branches, so these lines keep the kernels behind them scalar.
 */
export function scalarKernels(
  platformName: string,
  info: { readonly extensions: readonly string[] },
): string {
  if (!platformName.startsWith('Intel') || !info.extensions.includes('cl_intel_vec_len_hint'))
    return '';
  const define = (word: string): string =>
    `#define ${word} ${word} __attribute__((intel_vec_len_hint(1)))\n`;
  return define('kernel') + define('__kernel');
}
