/** What becomes of the device times of a profiling queue: the summary, and the trace. */
import type { Device } from '../device/index.js';
import type { Command, Profile } from './command.js';
import type { Plan, Run } from './plan.js';
import type { Scheduler } from './scheduler.js';
import { launchCounter } from './summary.js';
import { microseconds, now, type Details, type Track } from '../../base/timeline.js';
import { timeline } from '../../settings/index.js';

const later = (a: bigint, b: bigint): bigint => (a > b ? a : b);
const earlier = (a: bigint, b: bigint): bigint => (a < b ? a : b);

/** What to add to a device's time to get the host's. */
const offsets = new WeakMap<Device, bigint>();

/**
 * Few drivers can read both clocks at once. But a command is queued after it was called and ends
 * before that is seen, and keeping the offset within those bounds follows any drift too.
 */
function offsetOf(device: Device, profile: Profile, called: bigint, seen: bigint): bigint {
  const least = called - profile.queued;
  const offset = earlier(later(offsets.get(device) ?? least, least), seen - profile.ended);
  offsets.set(device, offset);
  return offset;
}

function describePlan({ sizes, accesses, role }: Plan): [category: string, details: Details] {
  if (sizes) return ['launch', { global: sizes.global, local: sizes.local }];
  const [first] = accesses;
  if (role === 'native') return [role, {}];
  if (!first) return ['command', {}];
  return ['transfer', { bytes: first.end - first.start }];
}

let queues = 0;

export class Recorder {
  readonly #count: ReturnType<typeof launchCounter>;
  readonly #track: Track | undefined;
  readonly #calls = new Map<Command, bigint>();
  #lastEnd = 0n;

  constructor(private readonly queue: Scheduler) {
    const { id, name } = queue.device;
    this.#count = launchCounter(queue.owner, id);
    this.#track = timeline?.track(`Queue ${++queues} on ${id} (${name})`);
  }

  called(command: Command): void {
    if (this.#track) this.#calls.set(command, now());
  }

  /** `plan` and `run` are what the command had before it settled. */
  settled(command: Command, plan: Plan, run: Run): void {
    const { profile, failure } = command;
    if (profile && plan.sizes) this.#count(plan.name, Number(profile.ended - profile.started));
    if (!this.#track) return;
    const called = this.#calls.get(command) as bigint;
    this.#calls.delete(command);
    if (!run.route(false)) return;

    const seen = now();
    // A step of the offset must not make the commands of an in-order queue overlap.
    const earliest = this.queue.outOfOrder ? called : later(called, this.#lastEnd);
    const start = later(
      earliest,
      profile ? profile.started + offsetOf(this.queue.device, profile, called, seen) : called,
    );
    const end = profile ? start + later(profile.ended - profile.started, 0n) : later(start, seen);
    this.#lastEnd = end;
    const [category, details] = describePlan(plan);
    this.#track({
      category,
      name: plan.name,
      start,
      end,
      details: {
        ...details,
        clock: profile ? 'device' : 'host',
        waitedUs: microseconds(start - called),
        error: failure && String(failure.error),
      },
    });
  }
}
