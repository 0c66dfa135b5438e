/** The seam between the runtime and a compiler. Each compiler's code loads when it first has work. */
import { isWholeSource } from '../../language/toolchain.js';
import type { CompileRequest, CompileResult } from '../../language/toolchain.js';
import { addressOf } from '../../runtime/device/address.js';
import { backingOf, type Device } from '../../runtime/device/index.js';
import type { MemoryOwner } from '../../runtime/memory/index.js';
import { modeOf } from '../../settings/index.js';
import type { NativeProgram } from './native.js';

/** The circumstances of one compilation. */
export interface Compilation {
  /** A folder that has the source and the scripts, for a toolchain that works in one. */
  readonly folder?: string;
  /** Differs whenever the headers do, to get past a cache of the driver's own. */
  readonly salt?: string;
  /** Whether the source and its headers take more than some tens of milliseconds to read. */
  readonly isLarge?: boolean;
  readonly signal?: AbortSignal;
  readonly onLog?: (text: string) => void;
}

export interface Toolchain {
  /** For the manifest: the external compiler that gives the final binary, or null for the driver's. */
  readonly command: string | null;
  /** Whether it reads its source from a folder, and leaves its binary there. */
  readonly worksInFolder: boolean;
  readonly links: boolean;
  /** Whether its signatures are the binary's own. Otherwise they are checked when that is loaded. */
  readonly reportsSignatures: boolean;
  /** Whether it gives a binary. Otherwise it stops after a first stage, and a script does the rest. */
  readonly finishes: boolean;
  /** Whether it runs in a child process, which can be ended. */
  readonly isolated: boolean;
  /** The shell scripts that repeat the build, by file name. `headerPaths` lead to the headers' copies. */
  scripts(request: CompileRequest, headerPaths: readonly string[]): Promise<Record<string, string>>;
  compile(request: CompileRequest, compilation: Compilation): Promise<CompileResult>;
  /** Gives the driver's program itself, for a driver whose binaries are of no use. */
  buildNative?(request: CompileRequest, salt?: string): Promise<NativeProgram | undefined>;
}

function driverToolchain(owner: MemoryOwner, device: Device): Toolchain {
  return {
    command: null,
    worksInFolder: false,
    links: device.info.linkerAvailable === true,
    reportsSignatures: true,
    finishes: true,
    isolated: owner.settings.isolateCompiler && addressOf(device) !== undefined,
    scripts: async (...args) => (await import('./script.js')).driverScripts(...args),
    async compile(request, compilation) {
      const { compileWithDriver } = await import('./driver.js');
      const result = await compileWithDriver(owner, device, request, compilation);
      if (result.log) compilation.onLog?.(`${result.log}\n`);
      return result;
    },
    buildNative: async (...args) =>
      (await import('./driver.js')).buildNative(owner, device, ...args),
  };
}

/** None if the compile mode allows no compiling, or the device has no compiler and no command is set. */
export async function toolchainFor(
  owner: MemoryOwner,
  device: Device,
  request: CompileRequest,
  { board, key }: { readonly board: string; readonly key: string },
): Promise<Toolchain | undefined> {
  const { compileCommand, finishCommand } = owner.settings;
  const { compiles, records } = modeOf(owner.settings);
  if (!compiles) return undefined;
  const driver = device.info.compilerAvailable ? driverToolchain(owner, device) : undefined;
  if (!compileCommand || !isWholeSource(request)) return driver;
  const { binaryName, binariesListKernels } = backingOf(device).traits;
  return (await import('./external.js')).externalToolchain({
    command: records ? finishCommand : compileCommand,
    firstStage: records ? compileCommand : undefined,
    board,
    hash: key,
    binaryName,
    describer: binariesListKernels ? undefined : driver,
  });
}
