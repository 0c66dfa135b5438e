/** `CLHOST_TRACE`: what the host does, as spans on a timeline. */
import { variable } from './settings.js';
import { now, Timeline, type Details, type Track } from '../base/timeline.js';

const path = variable('CLHOST_TRACE');

/** Undefined while tracing is off. */
export const timeline = path === undefined ? undefined : new Timeline(path);

const titles = { build: 'Builds', library: 'Library', programming: 'Programming' } as const;
type Category = keyof typeof titles;

const tracks: Partial<Record<Category, Track>> = {};
const unfinished = new Set<(details: Details) => void>();

if (timeline) {
  process.on('exit', () => {
    for (const end of unfinished) end({ unfinished: true });
  });
}

/**
 * Runs `task`, and records how long it took. `describe` says what to show beside the span, and a
 * `name` in that replaces the first one. While tracing is off, this only calls `task`.
 */
export function traced<Result>(
  category: Category,
  name: string,
  task: () => Promise<Result>,
  describe?: (result: Result) => Details,
): Promise<Result> {
  if (!timeline) return task();
  const track = (tracks[category] ??= timeline.track(titles[category]));
  const start = now();
  const end = ({ name: outcome = name, ...details }: Details = {}): void => {
    unfinished.delete(end);
    track({ category, name: String(outcome), start, end: now(), details });
  };
  const running = task();
  unfinished.add(end);
  return running.then(
    (result) => (end(describe?.(result)), result),
    (error: unknown) => {
      end({ error: String(error) });
      throw error;
    },
  );
}
