/** Gives each launch a record, and acts on what comes back in it: printed text, a failed assert, and stray accesses. */
import { entryOf } from '../../base/maps.js';
import { printCapacity } from '../../base/quirks.js';
import { printerOf, type Printer } from '../../language/printf.js';
import { record } from '../../language/record.js';
import type { Device } from '../device/index.js';
import type { MemoryOwner } from '../memory/owner.js';
import type { Route, Scheduler } from '../queue/index.js';
import { DeviceAssertionError } from './assertion-error.js';
import type { CheckedLaunch } from './fault.js';
import type { Attachment, LaunchHook, LaunchPlan } from './hook.js';
import { read, type LaunchRecord } from './record.js';
import { SharedRecord, sharesRecords } from './record-shared.js';
import { takeFromSheet } from './record-sheet.js';
import { strayError } from './stray.js';
import type { Reporter } from './twin.js';

/** A record with room for printing is large, so a queue has at most this many in flight. */
const maxPrinting = 8;

interface Printing {
  count: number;
  readonly waiting: (() => void)[];
}

const sharing = new WeakMap<Device, boolean>();
const printingOn = new WeakMap<Scheduler, Printing>();

/** Holds a launch back until one of the queue's records is free. */
function inTurn(printing: Printing, route: Route): Route {
  let mustWait = false;
  return {
    get waits() {
      mustWait = printing.count >= maxPrinting;
      return mustWait ? 'aside' : route.waits;
    },
    go(queue, event) {
      if (!mustWait || printing.count < maxPrinting) return route.go(queue, event);
      return new Promise<void>((resolve) => printing.waiting.push(resolve)).then(() =>
        route.go(queue, event),
      );
    },
  };
}

function textIn(words: BigUint64Array, printers: ReadonlyMap<number, Printer>): string {
  const numbers = new Uint32Array(words.buffer);
  const parts: string[] = [];
  for (let at = 0, printer; (printer = printers.get(numbers[2 * at] ?? 0)); at += printer.words + 1)
    parts.push(printer.text(words.buffer as ArrayBuffer, 8 * (at + 1)));
  return parts.join('');
}

/** The record follows the kernel's `parameters`. Without `reportsStrays`, those are contained in silence. */
export function recordHook(
  kernel: CheckedLaunch,
  reporter: Reporter,
  reportsStrays: boolean,
): LaunchHook {
  const { name, parameters } = kernel;
  const { formats } = reporter;
  let printers: Map<number, Printer> | undefined;

  function print(owner: MemoryOwner, words: BigUint64Array, lost: number, capacity: number): void {
    printers ??= new Map(
      Object.entries(formats ?? {}).map(([number, format]) => [Number(number), printerOf(format)]),
    );
    const text = textIn(words, printers);
    if (text) owner.print(text, name);
    if (lost === 0) return;
    const room = `${(8 * capacity) / 2 ** 20} MiB`;
    owner.report(
      'CLHOST_PRINTF',
      `${name}: ${lost} calls of printf were lost, since a launch has ${room} for their values. Print less in each launch.`,
    );
  }

  function attach(launch: LaunchPlan, queue: Scheduler): Attachment {
    const owner = queue.owner as MemoryOwner;
    const printing = formats && entryOf(printingOn, queue, () => ({ count: 0, waiting: [] }));
    const capacity = printing ? printCapacity(queue.device.platform.name) : 0;
    const isShared = entryOf(sharing, queue.device, () => sharesRecords(queue.device));
    let own: LaunchRecord | undefined;
    let isBlank = false;
    const attachment: Attachment = {
      before(handle) {
        if (reporter.lacksRecord) return;
        if (!own) {
          own = isShared ? SharedRecord.take(owner, capacity) : takeFromSheet(queue, capacity);
          if (printing) printing.count++;
        }
        own.pass(handle, parameters.length);
      },
      check() {
        if (!own) return;
        const head = read(own);
        const at = (offset: number): number => head.readUInt32LE(offset);
        const hasFailed = at(record.assert.failures) > 0 || at(record.assert.line) > 0;
        const [hasStrayed, used] = [at(record.guard.earliest) > 0, at(record.print.used)];
        isBlank = !hasFailed && !hasStrayed && used === 0;
        if (isBlank) return;
        const { sites } = reporter;
        const error = hasFailed
          ? new DeviceAssertionError(name, head)
          : hasStrayed && reportsStrays && sites && strayError(kernel, launch, sites, head);
        const [words, lost] = [new BigUint64Array(Math.min(used, capacity)), at(record.print.lost)];
        if (printing || !own.fetch) {
          own.drain(words);
          isBlank = true;
        }
        if (used > 0) print(owner, words, lost, capacity);
        if (error) throw error;
      },
      cleanUp() {
        own?.giveBack(isBlank);
        if (!printing) return;
        if (own) printing.count--;
        printing.waiting.shift()?.();
      },
    };
    if (printing) attachment.reroute = (route) => inTurn(printing, route);
    if (!isShared)
      attachment.after = (handle, ran, event) => {
        if (own) own.fetch?.(handle, ran, event);
        else owner.cl.clEnqueueMarkerWithWaitList(handle, ran ? 1 : 0, ran, event);
      };
    return attachment;
  }

  return { attach };
}
