/** Where on a board a buffer lies. Any other device has one memory, and ignores the wish. */
import { CL, OpenCLError } from '../../../ffi/index.js';
import { checkCount, checkText } from '../../base/input.js';
import type { GlobalMemory } from '../../format/board-description.js';
import { isBoard, isIntelBoard, type Device } from '../device/index.js';
import { retryingNow } from '../lifetime/index.js';
import type { DeviceBlock } from './allocator.js';
import { makeRoom, Memory } from './memory.js';
import type { MemoryOwner } from './owner.js';

export interface BankOptions {
  /** On a board: the name of one of `device.board.memories`, such as `'HBM'`. */
  readonly memory?: string;
  /** On a board: the index of one of that memory's `banks`. It counts only if those are not interleaved. */
  readonly bank?: number;
}

/** The most banks that Intel's runtime can tell apart. */
const intelBanks = 7;
/** Intel's runtime puts nothing at the address zero. */
const reservedBytes = 1024;

const refusal = (message: string): Error => new OpenCLError('CL_INVALID_VALUE', message);

/** By default, the first that buffers can be in. */
function memoryOn(device: Device, name: string | undefined, caller: string): GlobalMemory {
  if (!device.board)
    throw refusal(`${caller}: only an image tells the memories of ${device.name}. Load one first`);
  const usable = device.board.memories.filter(
    ({ allocations }) => !allocations?.length || allocations.includes('device'),
  );
  const memory = usable.find((one) => one.name === (name ?? one.name));
  if (memory) return memory;
  const names = usable.map((one) => one.name).join(', ');
  throw refusal(`${caller}: ${device.name} has no memory '${name ?? ''}'. It has: ${names}`);
}

/** Checks the wish against a board, and gives the properties that tell it to Intel's runtime. */
function propertiesOn(
  device: Device,
  size: number,
  { memory: name, bank }: BankOptions,
  caller: string,
): number[] {
  const memory = device.board || name !== undefined ? memoryOn(device, name, caller) : undefined;
  const banks = Math.min(
    memory?.banks.length ?? Infinity,
    isIntelBoard(device) ? intelBanks : Infinity,
  );
  if (bank !== undefined && bank >= banks)
    throw new RangeError(
      `${caller}: 'bank' must be below ${banks} on ${device.name}, but is ${bank}.`,
    );
  const channel = bank === undefined ? [] : [CL.MEM_CHANNEL_INTEL, bank + 1];
  if (!memory || name === undefined) return channel;
  const room = memory.end - Math.max(memory.start, reservedBytes);
  if (size > room) {
    const message = `${caller}: the memory '${name}' of ${device.name} has room for ${room} bytes, but this needs ${size}.`;
    throw Object.assign(new RangeError(message), { code: 'CL_INVALID_BUFFER_SIZE' });
  }
  const location = memory.location ?? device.board?.memories.indexOf(memory) ?? 0;
  return [...channel, CL.MEM_ALLOC_BUFFER_LOCATION_INTEL, location];
}

/** The driver gets it at its first use, since asking while the board is programmed would block. */
class BankedMemory extends Memory {
  constructor(
    owner: MemoryOwner,
    size: number,
    private readonly properties: BigUint64Array,
  ) {
    super(owner, undefined, 0, size);
  }

  protected override takeBlock(): DeviceBlock {
    const { owner, properties, size } = this;
    const create = owner.cl.clCreateBufferWithPropertiesINTEL;
    const handle = retryingNow(owner, () =>
      create(owner.handle, properties, CL.MEM_READ_WRITE, size, null),
    );
    return { handle, size, release: owner.releaser.adoptMemory(handle, size) };
  }
}

/** Undefined if any memory will do. The pool never gets what this gives, as it knows only sizes. */
export function allocateInBank(
  owner: MemoryOwner,
  size: number,
  given: Partial<Record<keyof BankOptions, unknown>>,
  caller: string,
): Memory | undefined {
  if (given.memory === undefined && given.bank === undefined) return undefined;
  const wish = {
    memory: given.memory === undefined ? undefined : checkText(given.memory, `${caller}: 'memory'`),
    bank: given.bank === undefined ? undefined : checkCount(given.bank, `${caller}: 'bank'`),
  };
  const [properties] = owner.devices
    .filter(isBoard)
    .map((one) => propertiesOn(one, size, wish, caller));
  if (!properties || !isIntelBoard(owner.devices[0]) || size === 0) return undefined;
  makeRoom(owner, size);
  return new BankedMemory(owner, size, BigUint64Array.from([...properties, 0], BigInt));
}
