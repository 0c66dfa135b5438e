import type { EventEmitter } from 'node:events';
import { checkFunction, checkOptions, mismatch } from '../base/input.js';
import type { DeviceException, ExceptionListener } from '../board/index.js';
import type { Device } from '../runtime/device/index.js';

/** `context.onException` */
export function onException(
  context: EventEmitter & { readonly devices: readonly Device[] },
  filter: unknown,
  listener: (event: DeviceException) => void,
): () => void {
  const { device, kinds } = checkOptions(filter, ['device', 'kinds'], 'onException');
  if (device !== undefined && !context.devices.includes(device as Device)) {
    throw mismatch("onException: 'device'", 'one of `context.devices`', device);
  }
  const isList = Array.isArray(kinds) && kinds.every((kind) => typeof kind === 'string');
  if (kinds !== undefined && !(isList && kinds.length > 0)) {
    throw mismatch("onException: 'kinds'", "a list such as ['ecc-uncorrectable']", kinds);
  }
  checkFunction(listener, 'onException');
  const wanted = isList ? new Set(kinds) : undefined;
  const takes = (event: DeviceException): boolean =>
    (device ?? event.device) === event.device && (wanted?.has(event.kind) ?? true);
  const filtered: ExceptionListener = (event) => {
    if (takes(event)) listener(event);
  };
  filtered.takes = takes;
  context.on('deviceException', filtered);
  return () => void context.off('deviceException', filtered);
}
