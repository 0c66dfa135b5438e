import { createHash } from 'node:crypto';
import { types } from 'node:util';
import { OpenCLError } from '../../ffi/index.js';
import { bufferOf, bytesOf } from '../base/host-array.js';
import { mismatch } from '../base/input.js';
import { twinPrefix, withoutRecord, type Signature } from '../language/signature.js';
import { checkBitcode, isBitcode } from './bitcode.js';
import type { GlobalMemory } from './board-description.js';
import { boardOf } from './board-image.js';
import { summaryOf, type BundleImage, type StoredImage } from './bundle-image.js';
import { bundleFormat, readBundle } from './bundle.js';
import { elf32Magic } from './elf.js';
import { bodyOf, isSealed } from './envelope.js';
import { intelIdentity, intelSignatures, readIntelBinary } from './intel/index.js';
import { readPocl } from './pocl.js';
import { programBinaryFormat, readProgramBinary } from './program-binary.js';
import { isPtx, readPtx } from './ptx.js';
import { isSpirv, readSpirv } from './spirv.js';
import { reading } from './unreadable.js';

/** `'clhost'` is what `program.binaries()` gives. */
export type BinaryFormat =
  'aocx' | 'aocr' | 'spirv' | 'llvm-bitcode' | 'ptx' | 'pocl' | 'clhost' | 'bundle';

export interface BinaryKernel extends Signature {
  /** The names of the parameters that the runtime passes, for `printf` or `assert`. */
  readonly hiddenParameters: readonly string[];
  /** Set if a bundle has it only as source or bitcode: `parameters` is empty and tells nothing. */
  readonly parametersUnknown?: true;
}

/** What a binary says about itself. Whatever its format does not tell is undefined. */
export interface BinaryDescription {
  readonly format: BinaryFormat;
  /** Of the format. */
  readonly version?: string;
  /** The FPGA board that it was compiled for. */
  readonly board?: string;
  /** Its key in a program library. */
  readonly hash?: string;
  /** By which Intel's runtime tells whether a board holds this image. */
  readonly randomHash?: string;
  readonly compilerVersion?: string;
  /** What it was compiled with. */
  readonly options?: string;
  /** What it runs on, in the words of its format: `'fpga'`, `'sm_90'`, a device and its driver. */
  readonly target?: string;
  readonly memories?: readonly GlobalMemory[];
  /** Empty for LLVM bitcode, whose functions are not read. */
  readonly kernels: readonly BinaryKernel[];
  /** The named sections of Intel's files, with their sizes in bytes. */
  readonly sections?: readonly { readonly name: string; readonly size: number }[];
  /** Those of a bundle. */
  readonly images?: readonly BundleImage[];
  /** The functions that SPIR-V needs from another program. */
  readonly imports?: readonly string[];
  /** SPIR-V's specialization constants. */
  readonly constants?: readonly {
    readonly name: string;
    readonly id: number;
    readonly type: string;
  }[];
}

type Found = Omit<BinaryDescription, 'kernels'> & {
  readonly kernels: readonly (Signature & Partial<BinaryKernel>)[];
};

interface Reader {
  /** What messages call the format. */
  readonly name: string;
  readonly recognises: (bytes: Buffer) => boolean;
  readonly read: (bytes: Buffer) => Found;
}

function startsWith(mark: string): Reader['recognises'] {
  return (bytes) => bytes.toString('latin1', 0, mark.length) === mark;
}

function checksumOf(bytes: Uint8Array): string {
  return createHash('sha256').update(bodyOf(bytes)).digest('hex');
}

function signaturesOf({ format, code }: StoredImage): readonly Signature[] {
  if (format === 'spirv') return readSpirv(code).signatures;
  const isOurs = isSealed(programBinaryFormat, code);
  return (
    (isOurs ? readProgramBinary(code, checksumOf(code)).signatures : intelSignatures(code)) ?? []
  );
}

function describeBundle(bytes: Buffer): Found {
  const images = readBundle(bytes, checksumOf(bytes), 'The bundle');
  const listed = images.flatMap(({ kernels }) => kernels);
  const kernels = [
    ...listed.map((name) => ({ name, parameters: [], parametersUnknown: true }) as const),
    // The last of a name counts, and a native image tells more than SPIR-V.
    ...images.filter(({ format }) => format === 'spirv').flatMap(signaturesOf),
    ...images.filter(({ format }) => format === 'native').flatMap(signaturesOf),
  ];
  return {
    format: 'bundle',
    version: String(bundleFormat.version),
    images: images.map(summaryOf),
    kernels: [...new Map(kernels.map((kernel) => [kernel.name, kernel])).values()],
  };
}

const readers: readonly Reader[] = [
  { name: 'Intel FPGA binary', recognises: startsWith(elf32Magic), read: readIntelBinary },
  {
    name: 'SPIR-V module',
    recognises: isSpirv,
    read(bytes) {
      const { version, signatures, imports, constants } = readSpirv(bytes);
      return { format: 'spirv', version, kernels: signatures, imports, constants };
    },
  },
  {
    name: 'LLVM bitcode',
    recognises: isBitcode,
    read(bytes) {
      checkBitcode(bytes);
      return { format: 'llvm-bitcode', kernels: [] };
    },
  },
  {
    name: 'PoCL binary',
    recognises: startsWith('poclbin'),
    read: (bytes) => ({ format: 'pocl', ...readPocl(bytes) }),
  },
  {
    name: 'clhost binary',
    recognises: (bytes) => isSealed(programBinaryFormat, bytes),
    read(bytes) {
      const binary = readProgramBinary(bytes, checksumOf(bytes));
      const { flags, signatures = [], target } = binary;
      return {
        ...intelIdentity(binary.bytes),
        format: 'clhost',
        board: boardOf(binary),
        version: String(programBinaryFormat.version),
        options: flags.join(' '),
        target,
        kernels: signatures,
      };
    },
  },
  { name: 'bundle', recognises: (bytes) => isSealed(bundleFormat, bytes), read: describeBundle },
  { name: 'PTX text', recognises: isPtx, read: (bytes) => ({ format: 'ptx', ...readPtx(bytes) }) },
];

function kernelOf(kernel: Found['kernels'][number]): BinaryKernel {
  const parameters = withoutRecord(kernel.parameters);
  const records = kernel.parameters.slice(parameters.length).map(({ name }) => name);
  return {
    ...kernel,
    parameters,
    hiddenParameters: [...(kernel.hiddenParameters ?? []), ...records],
  };
}

/**
 * Describes a compiled program, with no driver. Throws `CL_INVALID_BINARY`, with the cause, for one
 * that is damaged or of an unknown format.
 */
export function inspectBinary(binary: ArrayBufferView | ArrayBuffer): BinaryDescription {
  const view = types.isArrayBuffer(binary) ? new Uint8Array(binary) : binary;
  if (!ArrayBuffer.isView(view)) throw mismatch('inspectBinary', "a file's bytes", binary);
  const bytes = bufferOf(bytesOf(view, 'inspectBinary'));
  const reader = readers.find(({ recognises }) => recognises(bytes));
  if (!reader) {
    const start = bytes.length ? `starts with ${bytes.toString('hex', 0, 8)}` : 'is empty';
    const known = readers.map(({ name }) => name).join(', ');
    const message = `The binary ${start}, and is of no format that clhost reads. Give one of these: ${known}`;
    throw new OpenCLError('CL_INVALID_BINARY', message);
  }
  const found = reading(`The ${reader.name}`, 'CL_INVALID_BINARY', 'Copy or build it again', () =>
    reader.read(bytes),
  );
  const kernels = found.kernels.filter(({ name }) => !name.startsWith(twinPrefix));
  return { ...found, kernels: kernels.map(kernelOf) };
}
