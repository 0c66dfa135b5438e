/** Several devices, of any platforms, that share work by their measured speed. */
import { OpenCLError } from '../../../ffi/index.js';
import {
  checkCount,
  checkFunction,
  checkOptions,
  checkSignal,
  description,
  mismatch,
} from '../../base/input.js';
import { showAs } from '../../base/internal.js';
import { warnOnce } from '../../base/warning.js';
import type { Context } from '../../context/context.js';
import { createContext } from '../../context/create.js';
import { isDevice, type Device } from '../../runtime/device/index.js';
import { settingNames, type SettingOptions } from '../../settings/index.js';
import { share, type Piece, type Range } from './share.js';

/** The settings are those of each device's context. */
export interface DeviceGroupOptions extends SettingOptions {
  /** Told of each device that fails, whose work the others take over. By default, a warning. */
  readonly onFailure?: (error: OpenCLError, device: Device) => void;
}

export interface MapOptions {
  /** Starts no more work, and rejects once what is running has ended. */
  readonly signal?: AbortSignal;
}

export interface SplitOptions extends MapOptions {
  /** Each piece starts at a multiple of this, such as the size of a work-group. */
  readonly multipleOf?: number;
  /** The most that one piece may hold, such as what fits in memory. */
  readonly maxLength?: number;
}

/** Does some work on one device. What it makes in `context` and does not return is disposed. */
export type GroupTask<Input, Prepared, Result> = (
  input: Input,
  prepared: Prepared,
  context: Context,
) => Result | PromiseLike<Result>;

interface Member<Prepared> {
  readonly device: Device;
  readonly context: Context;
  readonly prepared: Prepared;
}

type Listener = NonNullable<DeviceGroupOptions['onFailure']>;

const describeFailure = (error: Error, { id, name }: Device): string =>
  `${id} (${name}): ${error.message}`;

const warn: Listener = (error, device) => {
  const message = `The other devices take over from ${describeFailure(error, device)}`;
  warnOnce('CLHOST_DEVICE_FAILED', device.id, message);
};

/** Any other error than an `OpenCLError` is the caller's own, and would recur on every device. */
function tolerate(count: number, listener: Listener): (error: unknown, device: Device) => void {
  const failures: [OpenCLError, Device][] = [];
  return (error, device) => {
    if (!(error instanceof OpenCLError)) throw error;
    if (failures.push([error, device]) === count) {
      const lines = failures.map((failure) => `\n  ${describeFailure(...failure)}`);
      const errors = failures.map(([each]) => each);
      throw new AggregateError(errors, `Every device of the group failed.${lines.join('')}`);
    }
    listener(error, device);
  };
}

/** A context on each of several devices, and the means to keep them all busy. */
export class DeviceGroup<Prepared> implements AsyncDisposable {
  /** The devices that were prepared without failure. */
  readonly devices: readonly Device[];
  readonly #members: readonly Member<Prepared>[];
  readonly #onFailure: Listener;
  readonly #batches = new Set<Promise<unknown>>();
  #closing: Promise<void> | undefined;

  constructor(members: readonly Member<Prepared>[], onFailure: Listener) {
    this.devices = Object.freeze(members.map(({ device }) => device));
    this.#members = members;
    this.#onFailure = onFailure;
  }

  /** Runs `task` for each job on whichever device is free, and gives the results in order. */
  async map<Job, Result>(
    jobs: Iterable<Job>,
    task: GroupTask<Job, Prepared, Result>,
    options?: MapOptions,
  ): Promise<Result[]> {
    if (!(Symbol.iterator in Object(jobs))) throw mismatch('map', 'an array of jobs', jobs);
    checkFunction(task, "map: 'task'");
    const signal = checkSignal(checkOptions(options, ['signal'], 'map').signal, 'map');
    const list = [...jobs];
    const range = { length: list.length, multipleOf: 1, maxLength: 1, signal };
    return this.#share(range, ({ offset }, ...rest) => task(list[offset] as Job, ...rest));
  }

  /** Cuts the range from 0 to `length` into pieces that suit each device, and gives their results in order. */
  async split<Result>(
    length: number,
    task: GroupTask<Piece, Prepared, Result>,
    options?: SplitOptions,
  ): Promise<Result[]> {
    checkFunction(task, "split: 'task'");
    const given = checkOptions(options, ['multipleOf', 'maxLength', 'signal'], 'split');
    const range = {
      length: checkCount(length, "split: 'length'"),
      multipleOf: checkCount(given.multipleOf ?? 1, "split: 'multipleOf'"),
      maxLength: checkCount(given.maxLength ?? Number.MAX_SAFE_INTEGER, "split: 'maxLength'"),
      signal: checkSignal(given.signal, 'split'),
    };
    if (range.multipleOf < 1 || range.multipleOf > range.maxLength) {
      throw new RangeError(
        `split: 'multipleOf' must be from 1 to 'maxLength', but got ${range.multipleOf}.`,
      );
    }
    return this.#share(range, task);
  }

  /** Refuses new work, waits for what was begun, then closes the contexts. */
  close(): Promise<void> {
    return (this.#closing ??= Promise.allSettled(this.#batches).then(async () => {
      await Promise.all(this.#members.map(({ context }) => context.close()));
    }));
  }

  [Symbol.asyncDispose](): Promise<void> {
    return this.close();
  }

  get [description](): string {
    return 'a group of devices';
  }

  #share<Result>(range: Range, task: GroupTask<Piece, Prepared, Result>): Promise<Result[]> {
    if (this.#closing) throw new Error('The group is closed. Make another with createDeviceGroup.');
    const onError = tolerate(this.#members.length, this.#onFailure);
    const batch = share(this.#members, range, {
      run: (piece, { context, prepared }) =>
        context.scope(() => toTheEnd(context, () => task(piece, prepared, context))),
      onError: (error, { device }) => onError(error, device),
    });
    this.#batches.add(batch);
    return batch.finally(() => this.#batches.delete(batch));
  }
}

showAs(DeviceGroup.prototype, 'DeviceGroup', ['devices']);

/** Commands that `body` did not await count towards its time, and their failure is its own. */
async function toTheEnd<Result>(
  context: Context,
  body: () => Result | PromiseLike<Result>,
): Promise<Result> {
  try {
    const result = await body();
    await context.finish();
    return result;
  } catch (error) {
    await context.finish().catch(() => undefined);
    throw error;
  }
}

/**
 * Makes a context on each device and calls `prepare` with it, to build programs and upload what all
 * jobs need. A device on which that fails with an `OpenCLError` is left out.
 */
export async function createDeviceGroup<Prepared>(
  devices: readonly Device[],
  prepare: (context: Context) => Prepared | PromiseLike<Prepared>,
  options?: DeviceGroupOptions,
): Promise<DeviceGroup<Prepared>> {
  const list: unknown = devices;
  if (!Array.isArray(list) || list.length === 0 || !Array.from(list).every(isDevice)) {
    throw mismatch('createDeviceGroup', 'an array of at least one device from getDevices()', list);
  }
  checkFunction(prepare, "createDeviceGroup: 'prepare'");
  checkOptions(options, ['onFailure', ...settingNames], 'createDeviceGroup');
  const { onFailure = warn, ...settings } = options ?? {};
  checkFunction(onFailure, "createDeviceGroup: 'onFailure'");

  const onError = tolerate(devices.length, onFailure);
  const join = async (device: Device): Promise<Member<Prepared>[]> => {
    let context: Context | undefined;
    try {
      const made = (context = await createContext({ ...settings, devices: [device] }));
      return [{ device, context, prepared: await toTheEnd(made, () => prepare(made)) }];
    } catch (error) {
      await context?.close();
      onError(error, device);
      return [];
    }
  };
  const outcomes = await Promise.allSettled(devices.map(join));
  const members = outcomes.flatMap((outcome) => ('value' in outcome ? outcome.value : []));
  const group = new DeviceGroup(members, onFailure);
  const refusal = outcomes.find((outcome) => 'reason' in outcome);
  if (!refusal) return group;
  await group.close();
  throw refusal.reason;
}
