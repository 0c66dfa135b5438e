/** Keeps the tables of the latest convolutions, which take as long to fill as a transform does. */
import { internal } from '../../../base/internal.js';
import { entryOf } from '../../../base/maps.js';
import type { DeviceBuffer, Queue } from '../../../index.js';
import { Call } from '../../core/call.js';
import type { Scalar } from '../../core/scalars.js';
import { run } from '../plan.js';
import type { Tables } from './plan.js';

type Filled = Readonly<Record<'chirp' | 'spectrum', DeviceBuffer>>;

/** Beyond either, a queue keeps only as many as one call may need. */
const [mostTables, mostBytes, neededTogether] = [32, 64 * 1024 * 1024, 3];

/** Each queue has its own, so that none waits for another. The latest comes last. */
const kept = new WeakMap<Queue, Map<string, Filled>>();

function fill(call: Call, type: Scalar, tables: Tables, kind: 'result' | 'temporary'): Filled {
  const made = {
    chirp: call[kind](type, tables.chirp),
    spectrum: call[kind](type, tables.spectrum),
  };
  run(call, tables.fill(), made);
  return made;
}

export function tablesFor(call: Call, type: Scalar, tables: Tables): Filled {
  const { name, context, queue = context.queue } = call;
  // A deferred function may use only the buffers that it has declared, or that it makes.
  if (context[internal].reservation) return fill(call, type, tables, 'temporary');
  const own = entryOf(kept, queue, () => new Map<string, Filled>());
  // A call of their own keeps them from failing with what the user's call waits for.
  const filled =
    own.get(tables.key) ??
    context.keep(
      Call.run(name, context, { queue }, (apart) => fill(apart, type, tables, 'result')),
    );
  own.delete(tables.key);
  own.set(tables.key, filled);
  return filled;
}

/** Frees the oldest tables. Commands keep their buffers, so it can follow any call. */
export function trimTables(queue: Queue): void {
  const own = kept.get(queue);
  if (!own || own.size <= neededTogether) return;
  const bytesOf = ({ chirp, spectrum }: Filled): number => chirp.byteLength + spectrum.byteLength;
  let bytes = [...own.values()].reduce((sum, filled) => sum + bytesOf(filled), 0);
  for (const [key, filled] of own) {
    if (own.size <= neededTogether || (own.size <= mostTables && bytes <= mostBytes)) return;
    bytes -= bytesOf(filled);
    own.delete(key);
    for (const buffer of Object.values(filled)) buffer.dispose();
  }
}
