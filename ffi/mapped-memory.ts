/** Memory straight from Linux's kernel, which another process can share. */
import { readlinkSync } from 'node:fs';
import { systemLibrary } from './system-library.js';
import { freeAtWorkerEnd } from './teardown.js';
import type { NativeFunction } from './types.js';

const O_RDWR_CLOEXEC = 0o2000002;
const MFD_CLOEXEC = 1;
const PROT_READ_WRITE = 3;
const [MAP_SHARED, MAP_PRIVATE_ANONYMOUS] = [1, 0x22];
const MAP_FAILED = 2n ** 64n - 1n;
const [MADV_REMOVE, MADV_HUGEPAGE] = [9, 14];
const hugePage = 2n * 1024n * 1024n;

// Deno's `node:fs` does not know the system's descriptors, so these are all native.
const prototypes = {
  memfd_create: 'int memfd_create(str, uint32_t)',
  open: 'int open(str, int)',
  ftruncate: 'int ftruncate(int, int64_t)',
  close: 'int close(int)',
  mmap: 'void *mmap(void *, size_t, int, int, int, int64_t)',
  munmap: 'int munmap(void *, size_t)',
  madvise: 'int madvise(void *, size_t, int)',
};

type Libc = Record<keyof typeof prototypes, NativeFunction>;
let functions: Libc | undefined;

function libc(): Libc {
  const bind = ([name, text]: [string, string]): unknown[] => [
    name,
    systemLibrary(null).func(text),
  ];
  return (functions ??= Object.fromEntries(Object.entries(prototypes).map(bind)) as Libc);
}

export interface Mapping {
  readonly address: bigint;
  readonly unmap: () => void;
}

/** Maps a file, or with none, zeros. A page takes memory only once it is touched. */
export function mapMemory(size: number, descriptor = -1): Mapping | undefined {
  const flags = descriptor < 0 ? MAP_PRIVATE_ANONYMOUS : MAP_SHARED;
  const address = libc().mmap(null, size, PROT_READ_WRITE, flags, descriptor, 0) as bigint;
  if (address === MAP_FAILED) return undefined;
  const munmap = systemLibrary(null).symbol('munmap') as bigint;
  const cancelHook = freeAtWorkerEnd(munmap, address, BigInt(size));
  const unmap = (): void => {
    cancelHook?.();
    libc().munmap(address, size);
  };
  return { address, unmap };
}

/**
 * Zeros that another process of this user can map by `path`, until they are unmapped here. Unlike
 * `/dev/shm` they have no limit but the machine's, and cannot be left behind.
 */
export function createSharedMemory(size: number): (Mapping & { path: string }) | undefined {
  if (process.platform !== 'linux') return undefined;
  const { memfd_create, ftruncate, close } = libc();
  const descriptor = memfd_create('clhost', MFD_CLOEXEC) as number;
  const mapping = ftruncate(descriptor, size) === 0 ? mapMemory(size, descriptor) : undefined;
  const unmap = (): void => {
    mapping?.unmap();
    close(descriptor);
  };
  try {
    // In a container, `/proc` may know this process by another number than its own.
    if (mapping)
      return { ...mapping, unmap, path: `/proc/${readlinkSync('/proc/self')}/fd/${descriptor}` };
  } catch {
    // There is no `/proc`.
  }
  unmap();
  return undefined;
}

export function openSharedMemory(path: string, size: number): Mapping | undefined {
  const descriptor = libc().open(path, O_RDWR_CLOEXEC) as number;
  if (descriptor < 0) return undefined;
  const mapping = mapMemory(size, descriptor);
  libc().close(descriptor);
  return mapping;
}

/** Gives whole pages of shared memory back to the system. They then read as zeros. */
export function discardPages(address: bigint, size: number): void {
  libc().madvise(address, size, MADV_REMOVE);
}

/** For new memory that is about to be filled. A fault for each small page costs more than the copy. */
export function preferHugePages(address: bigint, size: number): void {
  const start = (address + hugePage - 1n) & -hugePage;
  const end = (address + BigInt(size)) & -hugePage;
  if (start < end) libc().madvise(start, Number(end - start), MADV_HUGEPAGE);
}
