/** A service's process: it loads the user's module, and answers the parent and the pages. */
import { subscribe } from 'node:diagnostics_channel';
import { Worker } from 'node:worker_threads';
import { clock, portToMain } from '../../ffi/internal.js';
import { loadChild, type Channel } from '../../icd/internal.js';
import type { Command } from '../runtime/queue/index.js';
import { becomeService, serviceState } from './call-signal.js';
import { Calls, type Functions } from './calls.js';
import { errorClasses } from './error-classes.js';
import { Codec } from './crossing.js';
import { Lanes } from './lanes.js';
import { rpcOver, type ChildRequests, type NewCaller, type ParentRequests } from './protocol.js';

const { channelOf, channelToParent, useBroker } = await loadChild();

/** Kills this process if it has lost its parent and not left, as when its main thread is stuck. */
const watchdog = `
  const parent = require('node:worker_threads').workerData;
  setInterval(() => {
    if (process.ppid !== parent) setTimeout(() => process.kill(process.pid, 'SIGKILL'), 200);
  }, 100);`;

let hasFailed = false;
let hasServed = false;
const callers = new Map<number, Calls>();
const functions = new Map<string, (...args: unknown[]) => unknown>();
const plainCodec = new Codec(errorClasses());

/** After a failure the callers hear only from the parent, so that their next calls find a new process. */
function untilFailure(channel: Channel): Channel {
  return { ...channel, send: (message) => hasFailed || channel.send(message) };
}

/**
 * Node hands over the messages that came together without a pause. A call would then start, and could
 * change what the one before it has returned, before that was sent.
 */
function oneByOne(channel: Channel): Channel {
  return {
    ...channel,
    listen: (hear) => channel.listen((message) => void clock.nextTurn().then(() => hear(message))),
  };
}

function fail(when: Parameters<ChildRequests['fail']>[0], error: unknown): void {
  // Within an error, whatever was thrown can cross.
  void parent.fail.asEvent(when, plainCodec.pack(new Error('', { cause: error }), 'the error'));
  hasFailed = true;
}

function noteSuccess(): void {
  if (!hasServed) void parent.served.asEvent();
  hasServed = true;
}

function addCaller(caller: number, codec: Codec): Calls {
  const calls = new Calls(functions, codec, noteSuccess);
  callers.set(caller, calls);
  return calls;
}

function functionsOf(module: Record<string, unknown>): Functions {
  // Node cannot always tell the names that a CommonJS module exports.
  const commonJs = typeof module.default === 'object' ? module.default : undefined;
  const exported = Object.entries({ ...commonJs, ...module });
  return new Map(exported.filter(([, value]) => typeof value === 'function')) as Functions;
}

/** Has the main process start the children that probe drivers and compile. */
function brokerChildren(): void {
  let lastId = 0;
  useBroker((job, signal) => {
    const id = ++lastId;
    const abort = (): void => void parent.abortJob.asEvent(id);
    signal?.addEventListener('abort', abort);
    return parent.runJob(id, job).finally(() => signal?.removeEventListener('abort', abort));
  });
}

const parentCalls = (): Calls => callers.get(0) as Calls;

const requests: ParentRequests = {
  async load(module, path) {
    const lanes = path === undefined ? undefined : Lanes.open(path);
    addCaller(0, new Codec(errorClasses(), lanes));
    becomeService(module);
    try {
      const loaded = (await import(module)) as Record<string, unknown>;
      for (const [name, serve] of functionsOf(loaded)) functions.set(name, serve);
    } catch (error) {
      fail('loading', error);
    }
    return !!lanes;
  },
  call: (...args) => parentCalls().requests.call(...args),
  step: (...args) => parentCalls().requests.step(...args),
  async stop(caller, id) {
    if (id !== undefined) return callers.get(caller)?.stop(id);
    await callers.get(caller)?.stopAll();
    callers.delete(caller);
  },
  async finish() {
    await Promise.all([...callers.values()].map((calls) => calls.finish()));
  },
  exit: () => process.exit(),
};

const toParent = portToMain ? channelToParent() : oneByOne(channelToParent());
const parent = rpcOver<ChildRequests>(untilFailure(toParent), requests);
toParent.listen((message, [port] = []) => {
  if (!port) return;
  const calls = addCaller((message as NewCaller).caller, plainCodec);
  rpcOver(untilFailure(channelOf(port)), calls.requests);
});

subscribe('clhost:internal:command', (command) => {
  const work = serviceState()?.work.getStore();
  work?.add(command as Command);
});
subscribe('clhost:device-lost', (error) => fail('device lost', error));
// Unless the module handles them, these end the process, as they do in Node. Electron would go on.
process.on('uncaughtException', (error) => {
  if (process.listenerCount('uncaughtException') > 1) return;
  console.error(error);
  fail('running', error);
});
process.on('unhandledRejection', (error) => {
  if (process.listenerCount('unhandledRejection') === 1) throw error;
});
process.on('disconnect', () => process.exit());
new Worker(watchdog, { eval: true, workerData: process.ppid, execArgv: [], env: {} }).unref();
// It would turn an Electron app that the module starts into Node.
delete process.env.ELECTRON_RUN_AS_NODE;
if (portToMain) brokerChildren();
// A message that comes while no listener is there is lost.
toParent.send('listening');
