/** What boards tell their contexts. */
import type { Programmed, ProgramOwner } from '../build/program/index.js';
import type { Device } from '../runtime/device/index.js';
import { spoilMemory } from '../runtime/queue/index.js';

/** A context's buffers have gone from a board to the host, or back. */
export interface MemoryMoved {
  readonly device: Device;
  readonly buffers: number;
  readonly bytes: number;
  readonly milliseconds: number;
}

export interface DeviceException {
  readonly device: Device;
  /** `'ecc-correctable'`, `'ecc-uncorrectable'`, or a kind of the board's own. */
  readonly kind: string;
  readonly detail: string;
}

export interface BoardEvents {
  /** A device has loaded one of this context's programs. */
  programmed: [event: Programmed];
  /** This context's buffers were copied to the host, since a board is about to lose them. */
  saved: [event: MemoryMoved];
  restored: [event: MemoryMoved];
  /** Of every kind and device; `onException` chooses. One that nobody takes goes to `'notify'`. */
  deviceException: [event: DeviceException];
}

/** Which exceptions a listener takes. By default, all. */
export interface ExceptionFilter {
  readonly device?: Device;
  readonly kinds?: readonly string[];
}

/** One that `onException` made says which exceptions it takes. */
export interface ExceptionListener {
  (event: DeviceException): void;
  takes?: (event: DeviceException) => boolean;
}

export function announceException(owner: ProgramOwner, event: DeviceException): void {
  const { device, kind, detail } = event;
  const listeners = owner.listeners('deviceException') as ExceptionListener[];
  const message = `${device.name} raised the exception ${kind}${detail && `: ${detail}`}`;
  const heard = listeners.some(({ takes }) => takes?.(event) ?? true);
  if (kind === 'ecc-uncorrectable') spoilMemory(owner, device, detail, heard);
  if (heard) owner.emit('deviceException', event);
  else owner.report('CLHOST_EXCEPTION', message);
}
