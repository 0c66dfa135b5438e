/** What a SPIR-V module says of itself. Drivers check little, and PoCL tells nothing of its kernels. */
import { OpenCLError } from '../../ffi/index.js';
import type { DeviceInfo } from '../../icd/index.js';
import { entryOf } from '../base/maps.js';
import { invalidBinary } from '../language/build-error.js';
import type { ScalarName } from '../language/element.js';
import type { Signature } from '../language/signature.js';
import { signatureOf } from './spirv-signature.js';
import { decoration, op, Tables, textOf } from './spirv-tables.js';

export interface SpirvConstant {
  /** Its `OpName`, or else its id as text. */
  readonly name: string;
  readonly id: number;
  /** SPIR-V's integers have no sign, and go by the signed names here. */
  readonly type: ScalarName | 'bool';
}

export interface SpirvModule {
  /** Such as `'1.2'`. */
  readonly version: string;
  readonly addressBits: 32 | 64;
  /** One for each entry point. */
  readonly signatures: readonly Signature[];
  readonly constants: readonly SpirvConstant[];
  /** The functions that it needs from another program. */
  readonly imports: readonly string[];
  /** The extensions that its types need. */
  readonly extensions: readonly string[];
}

const magic = 0x07230203;
export const headerWords = 5;
/** The specification's own limit. */
const maxBound = 0x3f_ffff;
const maxSize = 256 * 1024 * 1024;
const kernelModel = 6;
const importLinkage = 1;
const extensionsByCapability = new Map([
  [9, 'cl_khr_fp16'],
  [10, 'cl_khr_fp64'],
]);

export function isSpirv(bytes: Uint8Array): boolean {
  return ['03022307', '07230203'].includes(Buffer.from(bytes.subarray(0, 4)).toString('hex'));
}

/** A copy, in the byte order of this machine. */
export function wordsOf(bytes: Uint8Array): Uint32Array {
  if (!isSpirv(bytes)) throw new RangeError('it does not start with the magic number');
  if (bytes.length > maxSize) throw new RangeError('it is over the limit of 256 MiB');
  if (bytes.length % 4 || bytes.length < headerWords * 4)
    throw new RangeError(`it was cut short, at ${bytes.length} bytes`);
  const words = new Uint32Array(new Uint8Array(bytes).buffer);
  if (words[0] !== magic) Buffer.from(words.buffer).swap32();
  return words;
}

function constantsOf(tables: Tables): SpirvConstant[] {
  return tables.decorated(decoration.specId).map(([target, [id = 0]]) => {
    const { opcode, operands } = tables.definition(target);
    const name = tables.name(target) || String(id);
    if (opcode === op.specTrue || opcode === op.specFalse) return { name, id, type: 'bool' };
    const type = opcode === op.specConstant && tables.scalar(operands[0]);
    if (!type) throw new RangeError(`specialization constant ${id} is no scalar`);
    return { name, id, type };
  });
}

function read(bytes: Uint8Array): SpirvModule {
  const words = wordsOf(bytes);
  const [, version = 0, , bound = 0, schema] = words;
  if ((version & 0xffff_00ff) !== 0x1_0000 || bound > maxBound || schema)
    throw new RangeError('its header is damaged');
  const tables = new Tables(words, headerWords, bound);
  const [addressing] = tables.all(op.memoryModel)[0] ?? [];
  if (addressing === undefined) throw new RangeError('it was cut short: it has no memory model');
  const entryPoints = tables.all(op.entryPoint);
  if ((addressing !== 1 && addressing !== 2) || entryPoints.some(([use]) => use !== kernelModel))
    throw new RangeError('it is a shader, as for Vulkan, and has no OpenCL kernels');
  const addressBits = addressing === 1 ? 32 : 64;
  const signatures = entryPoints.map((operands) =>
    signatureOf(tables, textOf(operands.subarray(2)), operands[1], addressBits / 8),
  );
  const linked = tables.decorated(decoration.linkage);
  if (signatures.length + linked.length === 0)
    throw new RangeError('it was cut short, or has neither kernels nor functions to link');
  const imports = linked
    .filter(([target, operands]) => {
      return tables.definition(target).opcode === op.function && operands.at(-1) === importLinkage;
    })
    .map(([, operands]) => textOf(operands));
  return {
    version: `1.${(version >> 8) & 0xff}`,
    addressBits,
    signatures,
    constants: constantsOf(tables),
    imports,
    extensions: tables
      .all(op.capability)
      .flatMap(([id = 0]) => extensionsByCapability.get(id) ?? []),
  };
}

const modules = new WeakMap<Uint8Array, SpirvModule>();

/**
 * Checks the module's structure, but not what its instructions mean: that is `spirv-val`'s work.
 * Each array is read once, so it must not change afterwards.
 */
export function readSpirv(bytes: Uint8Array, subject = 'The module'): SpirvModule {
  try {
    return entryOf(modules, bytes, () => read(bytes));
  } catch (error) {
    if (!(error instanceof RangeError)) throw error;
    const headline = `${subject} is not valid SPIR-V for OpenCL: ${error.message}. Build it again`;
    throw invalidBinary(headline);
  }
}

/** Why a device cannot take the module, if it cannot. It completes "The device ...". */
export function spirvObstacle(
  { version, addressBits, extensions }: SpirvModule,
  info: DeviceInfo,
): string | undefined {
  const versions = info.ilVersion?.flatMap((name) => /^SPIR-V_(.*)/.exec(name)?.[1] ?? []) ?? [];
  if (versions.length === 0) return 'takes no SPIR-V';
  if (!versions.includes(version))
    return `takes SPIR-V ${versions.sort().join(', ')}, not ${version}`;
  if (info.addressBits !== addressBits)
    return `has ${info.addressBits}-bit addresses, not ${addressBits}`;
  const missing = extensions.find((name) => !info.extensions.includes(name));
  return missing && `lacks ${missing}`;
}

export function assertTakesSpirv(module: SpirvModule, info: DeviceInfo): void {
  const obstacle = spirvObstacle(module, info);
  if (!obstacle) return;
  const message = `This device ${obstacle}. Build from source, or load a native binary`;
  throw new OpenCLError('CL_INVALID_BINARY', message);
}

export function constantIds({ constants }: Pick<SpirvModule, 'constants'>): Record<string, number> {
  return Object.fromEntries(constants.map(({ name, id }) => [name, id]));
}
