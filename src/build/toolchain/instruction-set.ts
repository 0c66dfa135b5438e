/**
 * Intel's CPU runtime and FPGA emulator before 2025 mishandle a binary for another instruction set than
 * the one that they compile for. They may refuse it, and 2023.2 then compiles `sin` wrongly in that process.
 * Beside its machine code, such a binary has the bitcode that gave it, which they build correctly.
 */
import { isOldIntelRuntime } from '../../../icd/internal.js';
import { bufferOf } from '../../base/host-array.js';
import { bitcodeMagic } from '../../format/bitcode.js';
import { elf64Magic, elfSections } from '../../format/elf.js';
import { Unreadable } from '../../format/unreadable.js';
import { invalidBinary } from '../../language/build-error.js';
import type { Device } from '../../runtime/device/index.js';

const executableType = 0xff04;

/** The ELF header's `e_flags`, whose values differ between versions of the driver. Only an executable has one. */
function instructionSetOf(binary: Uint8Array): number | undefined {
  const header = bufferOf(binary.subarray(0, 64));
  const isElf = header.length === 64 && header.toString('latin1', 0, 6) === elf64Magic;
  return isElf && header.readUInt16LE(16) === executableType ? header.readUInt32LE(48) : undefined;
}

function bitcodeOf(binary: Uint8Array): Uint8Array {
  try {
    const code = elfSections(binary, 64).get('.ocl.ir');
    if (code?.toString('latin1', 0, 4) === bitcodeMagic) return code;
    throw new Unreadable('is for another instruction set, and has no bitcode');
  } catch (error) {
    if (!(error instanceof Unreadable)) throw error;
    throw invalidBinary(`The binary ${error.message}. Build it again from source`);
  }
}

const ownSets = new WeakMap<Device, number | undefined>();

/** What the driver may be given for `binary`. It tells its own instruction set only by compiling a sample. */
export async function fitBinary(
  device: Device,
  binary: Uint8Array,
  compileSample: () => Promise<Uint8Array>,
): Promise<Uint8Array> {
  if (!isOldIntelRuntime(device.platform.name, device.info.driverVersion)) return binary;
  const set = instructionSetOf(binary);
  if (set === undefined) return binary;
  if (!ownSets.has(device)) ownSets.set(device, instructionSetOf(await compileSample()));
  return set === ownSets.get(device) ? binary : bitcodeOf(binary);
}
