/** `context.defer`: checks what it is given, for queue/deferred.ts. */
import { checkFunction, checkList, checkOptions, checkText, mismatch } from '../base/input.js';
import { internal } from '../base/internal.js';
import { DeviceBuffer } from '../runtime/memory/buffer.js';
import type { Memory } from '../runtime/memory/memory.js';
import type { MemoryOwner } from '../runtime/memory/owner.js';
import { addressedBuffers, withAddressed } from '../runtime/memory/shared.js';
import type { Completion } from '../runtime/queue/completion.js';
import { defer } from '../runtime/queue/deferred.js';
import { place, type CommandOptions } from '../runtime/queue/queue.js';

export interface DeferOptions extends CommandOptions {
  /** What errors and profiles call it. */
  readonly name?: string;
  /** The buffers that the commands will only read. They may be disposed of in the meantime. */
  readonly reads?: readonly DeviceBuffer[];
  /** The buffers that they may write. If they are never made, later reads of them fail. */
  readonly writes?: readonly DeviceBuffer[];
}

function memoryOf(buffers: unknown, subject: string): Memory[] {
  return checkList(buffers ?? [], subject).map((buffer) => {
    if (buffer instanceof DeviceBuffer) return buffer[internal];
    throw mismatch(subject, 'buffers', buffer);
  });
}

export function deferCommand<Value>(
  owner: MemoryOwner,
  ready: PromiseLike<Value>,
  options: unknown,
  make: (value: Value) => unknown,
): Completion {
  if (typeof (ready as Partial<typeof ready> | undefined)?.then !== 'function') {
    throw mismatch('defer: the first argument', 'a promise', ready);
  }
  checkFunction(make, 'defer: the third argument');
  const checked = checkOptions(options, ['name', 'reads', 'writes', 'queue', 'after'], 'defer');
  const name = checkText(checked.name ?? 'defer', "defer: 'name'");
  // Any launch may reach these through stored pointers.
  const addressed = new Set(addressedBuffers(owner));
  const accesses = [
    ...memoryOf(checked.reads, "defer: 'reads'").map(({ reading }) => reading),
    ...[...memoryOf(checked.writes, "defer: 'writes'"), ...addressed].map(
      ({ updating }) => updating,
    ),
  ];
  return defer(owner, place(owner, checked, name), { name, accesses }, ready, (value) =>
    withAddressed(owner, addressed, () => make(value)),
  );
}
