import { setTimeout } from 'node:timers/promises';
import { createContext } from 'clhost';
import fc from 'fast-check';
import { afterAll, describe, expect, test } from 'vitest';
import { runScript } from '../../support/child.js';
import { basics, collectGarbage, detach } from '../../support/contexts.js';

const context = await createContext();
const { kernels } = await context.build(basics);
afterAll(() => context.close());

const stillOpen = { code: 'CL_EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST' };
const one = (owner = context) => owner.allocate(Int32Array, 1);

describe('a user event', () => {
  test('holds back its command and those behind it, but no earlier one and no other queue', async () => {
    const [y, other] = [one(), one()];
    const event = context.createUserEvent();
    const before = kernels.shift({ global: 1 }, 1, y);
    const gated = kernels.shift({ global: 1, after: event }, 2, y);
    const behind = y.read();
    await before;
    await other.fill(5, { queue: context.createQueue() });
    await setTimeout(20);
    expect([event, gated, behind].map(({ status }) => status)).toEqual(Array(3).fill('pending'));
    event.complete();
    expect(event.status).toBe('complete');
    expect([...(await behind)]).toEqual([4]);
  });

  test('can be awaited, and holds nothing back once complete', async () => {
    const event = context.createUserEvent();
    setTimeout(5).then(() => event.complete());
    await event.completion;
    event.fail(new Error('too late'));
    expect([...(await one().read({ after: event }))]).toEqual([0]);
  });

  test('that fails gives its error to what waits, which never runs', async () => {
    const y = one();
    const event = context.createUserEvent();
    const gated = kernels.shift({ global: 1, after: event }, 2, y);
    const error = new Error('no input');
    event.fail(error);
    await expect(gated).rejects.toBe(error);
    await expect(y.read()).rejects.toMatchObject({ cause: error });
  });

  test('that fails is reported by finish only if work was lost', async () => {
    const [idle, used] = [context.createUserEvent(), context.createUserEvent()];
    idle.fail();
    await context.finish();
    one().fill(1, { after: used });
    used.fail(new Error('lost'));
    await expect(context.finish()).rejects.toThrow('lost');
  });

  test('that failed unawaited is reported for work that is given it later', async () => {
    const event = context.createUserEvent();
    event.fail(new Error('lost'));
    one().fill(1, { after: event });
    await expect(context.finish()).rejects.toThrow('lost');
  });

  test('that is forgotten fails what waits for it', async () => {
    const gated = one().fill(1, { after: context.createUserEvent() });
    await collectGarbage();
    await expect(gated).rejects.toThrow(/last reference/);
  });

  test('takes only an error as its reason', () => {
    const event = context.createUserEvent();
    expect(() => event.fail(-5)).toThrow('fail needs an error, but got -5.');
    expect(event.status).toBe('pending');
  });
});

test('the queue or context that lost work reports it, wherever the failure began', async () => {
  const [queue, idle, own] = [context.createQueue(), context.createQueue(), await createContext()];
  for (const [lose, report] of [
    [(after) => one().fill(1, { queue, after }), () => queue.finish()],
    [(after) => one(own).fill(1, { after }), () => own.close()],
  ]) {
    const [into, after] = [new Int32Array(1), context.createUserEvent()];
    lose(one().read(into, { after }));
    detach(into);
    after.complete();
    await idle.finish();
    await expect(report()).rejects.toThrow(/detached/);
    await context.finish();
  }
});

test('a read that overtakes earlier readers does not hide a failure from them', async () => {
  const [y, copy, queue] = [one(), one(), context.createQueue()];
  const [lost, slow] = [context.createUserEvent(), context.createUserEvent()];
  y.fill(1, { after: lost });
  y.copyTo(copy, { queue, after: slow });
  const [earlier, later] = [y.read({ queue }), y.read()];
  lost.fail(new Error('lost'));
  await expect.poll(() => later.status).toBe('failed');
  slow.complete();
  await expect.poll(() => earlier.status).toBe('failed');
  await expect(copy.read()).rejects.toThrow('lost');
});

describe('close', () => {
  test('fails open events, and rejects for the work that was lost', async () => {
    const own = await createContext();
    const event = own.createUserEvent();
    one(own).fill(1, { after: event });
    await expect(own.close()).rejects.toMatchObject(stillOpen);
    expect([event.status, own.liveBytes]).toEqual(['failed', 0]);
    event.complete();
    expect(() => own.createUserEvent()).toThrow(/closed/);
  });

  test('resolves if nothing waited for the open event', async () => {
    const own = await createContext();
    const event = own.createUserEvent();
    await own.close();
    await expect(event.completion).rejects.toMatchObject(stillOpen);
  });

  test("fails another context's event only if that holds up its own commands", async () => {
    const own = await createContext();
    const [blocking, later] = [context.createUserEvent(), context.createUserEvent()];
    const first = one().fill(1, { after: blocking });
    const second = one().fill(2);
    const third = one().fill(3, { after: later });
    const ours = one(own).fill(4, { after: second });
    await expect(own.close()).rejects.toMatchObject(stillOpen);
    const statuses = [blocking, first, ours, later].map(({ status }) => status);
    expect(statuses).toEqual(['failed', 'failed', 'complete', 'pending']);
    later.complete();
    await third;
  });
});

describe('a script with an open event', () => {
  const start = `
    import { createContext } from 'clhost';
    const context = await createContext();
    const event = context.createUserEvent();
    const y = context.allocate(Int32Array, 1);`;

  test.each([
    ['ends quietly if nothing waits', '', { code: 0, stderr: '' }],
    [
      'warns of a command that never ran',
      'y.fill(1, { after: event });',
      { code: 1, stderr: expect.stringMatching(/user event was still open/) },
    ],
    [
      'rejects an await that could never end',
      'await y.read({ after: event });',
      { code: 1, stderr: expect.stringMatching(/nothing left to do/) },
    ],
    [
      'goes on when a timer completes it',
      'setTimeout(() => event.complete(), 300); console.log((await y.read({ after: event }))[0]);',
      { code: 0, stdout: '0\n', stderr: '' },
    ],
    ['exits when told to', 'y.fill(1, { after: event }); process.exit(3);', { code: 3 }],
  ])('%s', async (_name, rest, expected) => {
    const keep = 'globalThis.keep = event;';
    expect(await runScript(start + keep + rest, { timeout: 60_000 })).toMatchObject(expected);
  });
});

describe.each([false, true])('markers and barriers (outOfOrder: %s)', (outOfOrder) => {
  const queue = context.createQueue({ outOfOrder });

  test('complete at once on an idle queue', async () => {
    const both = [queue.marker(), queue.barrier()];
    await Promise.all(both);
    expect(both.map(({ status }) => status)).toEqual(['complete', 'complete']);
  });

  test('complete however many are made in one turn', async () => {
    await queue.finish();
    const markers = Array.from({ length: 3000 }, () => queue.marker());
    await Promise.allSettled(markers);
    expect(new Set(markers.map(({ status }) => status))).toEqual(new Set(['complete']));
  });

  test('a marker waits for all earlier commands, even after a call of finish', async () => {
    const event = context.createUserEvent();
    const gated = one().fill(1, { queue, after: event });
    const finished = queue.finish();
    const marker = queue.marker();
    await setTimeout(20);
    expect(marker.status).toBe('pending');
    event.complete();
    await marker;
    expect(gated.status).toBe('complete');
    await finished;
  });

  test('a barrier holds back commands that share no memory', async () => {
    const event = context.createUserEvent();
    queue.barrier({ after: event });
    const later = one().fill(1, { queue });
    await setTimeout(20);
    expect(later.status).toBe('pending');
    event.complete();
    await later;
  });

  test('a marker reports an earlier failure that nothing heard of, once', async () => {
    const into = new Int32Array(1);
    one().read(into, { queue });
    detach(into);
    await expect(queue.marker()).rejects.toThrow(/detached/);
    await queue.marker();
    await context.finish();
  });

  test('a marker reports a second failure when the first was heard of', async () => {
    const arrays = [new Int32Array(1), new Int32Array(1)];
    const after = context.createUserEvent();
    const reads = arrays.map((into) => one().read(into, { queue, after }));
    arrays.forEach(detach);
    after.complete();
    await expect.poll(() => reads.map(({ status }) => status)).toEqual(['failed', 'failed']);
    await expect(reads[0]).rejects.toThrow(/detached/);
    await expect(queue.marker()).rejects.toThrow(/detached/);
    await context.finish();
  });

  test('keep their order in any sequence of gated commands', async () => {
    const step = fc.record({ kind: fc.constantFrom('fill', 'marker', 'barrier'), rank: fc.nat(9) });
    const property = fc.asyncProperty(fc.array(step, { maxLength: 10 }), async (steps) => {
      const made = steps.map(({ kind, rank }) => {
        const event = kind === 'fill' ? context.createUserEvent() : undefined;
        const command = event ? one().fill(1, { queue, after: event }) : queue[kind]();
        return { kind, rank, event, command };
      });
      for (const { event } of made.toSorted((a, b) => a.rank - b.rank)) {
        event?.complete();
        await setTimeout(1);
        made.forEach(({ kind, command }, index) => {
          if (command.status === 'pending') return;
          const ahead = made.slice(0, index).filter((e) => kind !== 'fill' || e.kind === 'barrier');
          expect(ahead.filter(({ command }) => command.status === 'pending')).toEqual([]);
        });
      }
      await queue.finish();
      expect(made.filter(({ command }) => command.status !== 'complete')).toEqual([]);
    });
    await fc.assert(property, { seed: 8, numRuns: 40 });
  });
});

test('out of order, a marker holds nothing back and can wait for some commands only', async () => {
  const queue = context.createQueue({ outOfOrder: true });
  const event = context.createUserEvent();
  one().fill(1, { queue, after: event });
  const all = queue.marker();
  await queue.marker({ after: one().fill(2, { queue }) });
  expect(all.status).toBe('pending');
  event.complete();
  await all;
});

test('a marker refuses wrong options and a disposed queue', () => {
  const queue = context.createQueue();
  expect(() => queue.marker({ after: 1 })).toThrow(/marker: 'after' takes completions/);
  expect(() => queue.barrier({ queue })).toThrow(/no option 'queue'/);
  queue.dispose();
  expect(() => queue.marker()).toThrow(/disposed/);
});
