/** A driver that is PoCL, but behaves as the vendors' drivers that no test machine has. */
import { execFileSync } from 'node:child_process';
import { createHash, randomUUID } from 'node:crypto';
import { existsSync, mkdirSync, readFileSync, renameSync } from 'node:fs';
import { dirname } from 'node:path';
import { fileURLToPath } from 'node:url';
import { findVendors } from '../../../icd/vendors.js';
import { inCheckout } from '../../../scripts/setup/checkout.js';

export type Behaviour =
  /** No fp64, no images, work-groups of 128 and 16 KiB of local memory. */
  | 'small'
  | 'gpu'
  /** As Mesa's Clover, if it is a `gpu` too. */
  | 'opencl-1.1'
  /** An Apple M1 on the platform Apple. A fill without an event does nothing; counters tick at 24 MHz. */
  | 'apple'
  /** Listing a program's kernels first on the main thread prints "code loaded on the main thread". It has AMD's queries. */
  | 'amd'
  /** It has `cl_khr_pci_bus_info`, as NVIDIA's and Intel's GPUs do. */
  | 'pci'
  /** From a binary, a kernel `(4-byte value, buffers...)` has the types `__opaque` and `__opaque_ptr`. */
  | 'intel-gpu'
  /** An llvmpipe on the platform rusticl. Links fail; an image copied to a buffer's offset is lost. */
  | 'rusticl'
  | 'no-binary'
  | 'refuses-own-binary'
  /** `clCompileProgram` gives `CL_COMPILER_NOT_AVAILABLE`, and the query for its log fails. */
  | 'refuses-to-compile';

const source = fileURLToPath(new URL('driver.c', import.meta.url));
const pocl = (await findVendors()).find(({ library = '' }) => /pocl/.test(library))?.library;

/** Compiles it once for each version of its source. */
function compiled(): string {
  const version = createHash('sha256').update(`${pocl}${readFileSync(source, 'utf8')}`);
  const library = inCheckout(
    `.cache/stand-in/${version.digest('hex').slice(0, 16)}/libstand-in.so`,
  );
  if (existsSync(library)) return library;
  mkdirSync(dirname(library), { recursive: true });
  // Another test process may be doing the same.
  const draft = `${library}.${randomUUID()}`;
  const flags = ['-shared', '-fPIC', '-std=gnu2x', '-Wall', '-DCL_TARGET_OPENCL_VERSION=300'];
  const args = [...flags, `-DPOCL="${pocl}"`, source, '-o', draft, '-ldl'];
  execFileSync(process.env.CC || 'cc', args);
  renameSync(draft, library);
  return library;
}

/** For `needs`. */
export const standInNeeds = ['Linux', 'PoCL', 'a C compiler', 'the OpenCL headers'] as const;

/** What to add to a process's environment so that the stand-in is its only driver, by either loader. */
export function standIn(...behaviours: Behaviour[]): NodeJS.ProcessEnv {
  return {
    OCL_ICD_VENDORS: compiled(),
    OCL_ICD_FILENAMES: undefined,
    CLHOST_DEVICE: undefined,
    CLHOST_DRIVERS: undefined,
    STAND_IN: behaviours.join(),
  };
}
