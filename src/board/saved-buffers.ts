/** The buffers that one context has on a board while that is programmed. */
import { clock, OpenCLError } from '../../ffi/internal.js';
import type { Device } from '../runtime/device/index.js';
import { Memory, type MemoryAccess } from '../runtime/memory/index.js';
import { fillPlan, readPlan, writePlan } from '../runtime/memory/transfer.js';
import type { Plan } from '../runtime/queue/index.js';
import type { BoardGate } from './gate.js';

/** A buffer may be longer than a typed array can be. */
const longestCopy = 2 ** 30;

/** The allocations that hold bytes. */
export function buffersOf({ resources }: BoardGate['owner']): Memory[] {
  return [...resources].filter(
    (item): item is Memory => item instanceof Memory && item.root === item && item.size > 0,
  );
}

function piecesOf(memory: Memory): MemoryAccess[] {
  return Array.from({ length: Math.ceil(memory.size / longestCopy) }, (_, index) => {
    const offset = index * longestCopy;
    return memory.access('update', offset, Math.min(longestCopy, memory.size - offset));
  });
}

/**
 * Buffers that are made later hold nothing yet, since the gate is closed. Those that are freed
 * meanwhile drop out, so that their room can be used again at once.
 */
export class SavedBuffers {
  readonly #buffers: readonly Memory[];
  #copies: (readonly [MemoryAccess, Uint8Array])[] = [];

  constructor(
    private readonly gate: BoardGate,
    private readonly device: Device,
  ) {
    this.#buffers = buffersOf(gate.owner);
  }

  async save(): Promise<void> {
    const pieces = this.#live.flatMap(piecesOf);
    const copies = pieces.map((piece) => [piece, new Uint8Array(piece.end - piece.start)] as const);
    await this.#move(
      'saved',
      copies.map(([piece, copy]) => readPlan(piece, copy, undefined)),
    );
    this.#copies = copies;
  }

  /** Does nothing unless they were saved. If it fails, so does all that the context does afterwards. */
  async restore(): Promise<void> {
    const plans = this.#copies
      .splice(0)
      .filter(([{ memory }]) => this.gate.owner.resources.has(memory))
      .map(([piece, copy]) => writePlan('restore', piece, copy));
    await this.#move('restored', plans).catch((cause: unknown) => {
      const message = `This context's buffers were lost when ${this.device.name} was programmed. Close it, and create another\n${(cause as Error).message}`;
      this.gate.loss = new OpenCLError('CL_DEVICE_NOT_AVAILABLE', message, { cause });
    });
  }

  overwrite(byte: number): Promise<void> {
    const pattern = Uint8Array.of(byte);
    return this.gate.service(
      this.#live.map(({ updating }) => fillPlan('overwrite', updating, pattern)),
    );
  }

  get #live(): Memory[] {
    return this.#buffers.filter((memory) => this.gate.owner.resources.has(memory));
  }

  async #move(event: 'saved' | 'restored', plans: readonly Plan[]): Promise<void> {
    if (plans.length === 0) return;
    const [start, moved] = [clock.now(), this.#live];
    await this.gate.service(plans);
    this.gate.owner.emit(event, {
      device: this.device,
      buffers: moved.length,
      bytes: moved.reduce((sum, { size }) => sum + size, 0),
      milliseconds: clock.now() - start,
    });
  }
}
