/** What boards tell their contexts. */
import type { EventEmitter } from 'node:events';
import type { Owner } from '../runtime/lifetime/owner.js';
import type { Device } from '../runtime/device/device.js';
import { checkOptions, mismatch } from '../base/input.js';
import type { Program } from '../build/program/program.js';
import type { Profile } from '../runtime/queue/command.js';

/** A device has loaded a program. */
export interface Programmed {
  readonly device: Device;
  readonly program: Program;
  /** False if the buffers had to be saved and restored. */
  readonly preservedMemory: boolean;
  /** By `process.hrtime`: asked for, taken up, the device idle, and done. */
  readonly profile: Profile;
}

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

type Events = BoardEvents & { notify: [message: string] };
type Listener = (event: DeviceException) => void;

const emitters = new WeakMap<Owner, WeakRef<EventEmitter>>();
const filters = new WeakMap<object, (event: DeviceException) => boolean>();

export function announceThrough(owner: Owner, context: EventEmitter): void {
  emitters.set(owner, new WeakRef(context));
}

export function listenersOf(owner: Owner, name: keyof Events): readonly object[] {
  return emitters.get(owner)?.deref()?.listeners(name) ?? [];
}

/** A listener that throws is an uncaught exception, and leaves the board's work alone. */
export function announce<Name extends keyof Events>(
  owner: Owner,
  name: Name,
  ...args: Events[Name]
): void {
  const context = emitters.get(owner)?.deref();
  queueMicrotask(() => context?.emit(name, ...args));
}

export function announceException(owner: Owner, event: DeviceException): void {
  const takes = (listener: object): boolean => filters.get(listener)?.(event) ?? true;
  if (listenersOf(owner, 'deviceException').some(takes)) {
    announce(owner, 'deviceException', event);
    return;
  }
  const { device, kind, detail } = event;
  announce(
    owner,
    'notify',
    `${device.name} raised the exception ${kind}${detail && `: ${detail}`}`,
  );
}

export function onException(
  context: EventEmitter & { readonly devices: readonly Device[] },
  filter: unknown,
  listener: unknown,
): () => void {
  const { device, kinds } = checkOptions(filter, ['device', 'kinds'], 'onException');
  if (device !== undefined && !context.devices.includes(device as Device)) {
    throw mismatch("onException: 'device'", 'one of `context.devices`', device);
  }
  const isList = Array.isArray(kinds) && kinds.every((kind) => typeof kind === 'string');
  if (kinds !== undefined && !(isList && kinds.length > 0)) {
    throw mismatch("onException: 'kinds'", "a list such as ['ecc-uncorrectable']", kinds);
  }
  if (typeof listener !== 'function') throw mismatch('onException', 'a listener', listener);
  const wanted = isList ? new Set(kinds) : undefined;
  const takes = (event: DeviceException): boolean =>
    (device ?? event.device) === event.device && (wanted?.has(event.kind) ?? true);
  const filtered: Listener = (event) => {
    if (takes(event)) (listener as Listener)(event);
  };
  filters.set(filtered, takes);
  context.on('deviceException', filtered);
  return () => void context.off('deviceException', filtered);
}
