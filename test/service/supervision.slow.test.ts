import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { existsSync, readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { Worker } from 'node:worker_threads';
import { ServiceError } from 'clhost/service';
import { describe, expect, test } from 'vitest';
import { evaluate, root, runNode } from '../support/child.js';
import { folderWith } from '../support/folders.js';
import { needs } from '../support/prerequisites.js';
import { projectWith } from '../support/project.js';
import { failureOf, isRunning, moduleUrl, serviceWith } from './support.js';

const starting = `import { startService } from 'clhost/service';
  const service = startService(${JSON.stringify(moduleUrl)});`;

describe('a process that dies', () => {
  test('rejects the calls and streams under way with its signal, and the next call gets another', async () => {
    const reasons = [];
    const service = serviceWith({ onEnd: (reason) => reasons.push(reason) });
    const stream = service.api.count(5);
    await stream.next();
    const pid = service.pid;
    const calls = [service.api.wait(1e6), service.api.crash()];
    const errors = [...(await Promise.all(calls.map(failureOf))), await failureOf(stream.next())];
    for (const error of errors) {
      expect(error).toBeInstanceOf(ServiceError);
      expect(error).toMatchObject({ code: 'CLHOST_SERVICE_DIED', signal: 'SIGSEGV' });
      expect(error.message).toContain('ended with SIGSEGV');
    }
    expect(await service.api.pid()).not.toBe(pid);
    expect(reasons).toEqual([errors[0]]);
  });

  test('tells its status, or the error that nobody caught', async () => {
    const { api } = serviceWith();
    await expect(api.exit(3)).rejects.toThrow('ended with exit status 3');
    const error = await failureOf(api.failLater());
    expect(error.message).toContain('RangeError: nobody caught this');
    expect(error.cause).toBeInstanceOf(RangeError);
  });

  test('has its call made once only', async () => {
    const file = join(folderWith(), 'runs');
    const { api } = serviceWith();
    await failureOf(api.noteAndDie(file));
    await api.wait(100);
    expect(readFileSync(file, 'utf8')).toBe('ran\n');
  });

  test('again and again is started after ever longer pauses', async () => {
    const { api } = serviceWith();
    for (let deaths = 0; deaths < 5; deaths++) await failureOf(api.die('SIGKILL'));
    const start = performance.now();
    await api.echo();
    expect(performance.now() - start).toBeGreaterThan(750);
  });

  test("as it loads gives each call the module's error, until the module is mended", async () => {
    const file = join(folderWith({ 'été 1.mjs': 'throw new URIError("not yet");' }), 'été 1.mjs');
    const { api } = serviceWith({}, file);
    await expect(api.answer()).rejects.toEqual(new URIError('not yet'));
    writeFileSync(file, 'export const answer = () => 42;');
    expect(await api.answer()).toBe(42);
  });
});

describe('an aborted call', () => {
  test.each(['spin', 'spinBehind', 'block'])(
    'that does not stop takes the process with it: %s',
    async (name) => {
      const service = serviceWith({ grace: 50 });
      await service.api.twice(Int32Array.of(1));
      const pid = service.pid;
      const bystander = failureOf(service.api.wait(1e6));
      const signal = AbortSignal.timeout(300);
      expect(await failureOf(service.with({ signal })[name]())).toBe(signal.reason);
      // This comes while the old process is still there, and is no bystander.
      const numbers = Int32Array.of(4);
      const next = service.api.twice(numbers);
      numbers[0] = 0;
      expect(await next).toEqual(Int32Array.of(8));
      expect(isRunning(pid)).toBe(false);
      expect((await bystander).code).toBe('CLHOST_SERVICE_KILLED');
      expect((await bystander).message).toContain('Any other call was not at fault');
    },
  );

  test('that stops in time spares the process and the other calls', async () => {
    const service = serviceWith({ grace: 60_000 });
    const pid = await service.api.pid();
    const controller = new AbortController();
    const api = service.with({ signal: controller.signal });
    const bystander = service.api.wait(200, 'unharmed');
    const calls = [api.wait(50), ...Array.from({ length: 20 }, () => api.waitPolitely())];
    controller.abort('enough');
    expect(new Set(await Promise.all(calls.map(failureOf)))).toEqual(new Set(['enough']));
    expect([await bystander, await service.api.pid()]).toEqual(['unharmed', pid]);
  });

  test("does not wait for another call's kernel", async () => {
    const service = serviceWith({ grace: 5000 });
    const controller = new AbortController();
    const aborted = service.with({ signal: controller.signal }).workThenWait();
    await aborted.next();
    const bystander = service.api.spinning();
    await bystander.next();
    const pid = service.pid;
    controller.abort('enough');
    await expect(aborted.next()).rejects.toBe('enough');
    expect(await service.api.pid()).toBe(pid);
    expect(await bystander.return()).toEqual({ done: true, value: undefined });
  });

  test('that had not been sent never runs, and the others keep their order', async () => {
    const service = serviceWith();
    const controller = new AbortController();
    const api = service.with({ signal: controller.signal });
    const calls = [service.api.note(1), api.note(2), service.api.note(3)];
    controller.abort('no');
    await Promise.allSettled([...calls, api.note(4)]);
    expect(await service.api.takeLog()).toEqual([1, 3]);
  });
});

describe('closing', () => {
  test('lets a short call end, refuses new ones, and leaves no process', async () => {
    const service = serviceWith();
    const pid = await service.api.pid();
    const [short, closed] = [service.api.wait(50, 'done'), service.close()];
    await expect(service.api.echo()).rejects.toMatchObject({ code: 'CLHOST_SERVICE_CLOSED' });
    await closed;
    expect([await short, isRunning(pid), service.pid]).toEqual(['done', false, undefined]);
  });

  test('ends an endless kernel', async () => {
    const service = serviceWith();
    const stream = service.api.spinning();
    await stream.next();
    const [pid, endless] = [service.pid, failureOf(stream.next())];
    await service.close();
    expect([(await endless).code, isRunning(pid)]).toEqual(['CLHOST_SERVICE_CLOSED', false]);
  });

  test("runs the module's handlers of 'exit'", async () => {
    const folder = folderWith({
      'module.cjs': `process.on('exit', () => require('fs').writeFileSync(__dirname + '/left', ''));
        Object.assign(module.exports, { ['ans' + 'wer']: () => 42 });`,
    });
    const service = serviceWith({}, join(folder, 'module.cjs'));
    expect(await service.api.answer()).toBe(42);
    await service.close();
    expect(existsSync(join(folder, 'left'))).toBe(true);
  });
});

describe('the parent', () => {
  test('ends by itself, with or without a call, and its process follows', async () => {
    const pid = await evaluate(`${starting} console.log(await service.api.pid());`);
    await expect.poll(() => isRunning(pid)).toBe(false);
    expect(await evaluate(`${starting} console.log(1);`)).toBe(1);
    expect(await evaluate(`${starting} await service.close(); console.log(2);`)).toBe(2);
  });

  test('that is killed takes along a process whose main thread is stuck', async () => {
    const file = join(folderWith(), 'blocked');
    const script = `${starting} console.log(String(await service.api.pid()));
      await service.api.block(${JSON.stringify(file)});`;
    const parent = spawn(process.execPath, ['--input-type=module', '-e', script], { cwd: root });
    const pid = Number(await once(parent.stdout, 'data'));
    await expect.poll(() => existsSync(file)).toBe(true);
    parent.kill('SIGKILL');
    await expect.poll(() => isRunning(pid)).toBe(false);
  });

  test('passes on its loader of TypeScript', async () => {
    const cwd = projectWith({
      'gpu.mts': 'enum Size { large = 9 }\nexport const size = (): number => Size.large;',
      'main.mjs': `import { startService } from 'clhost/service';
        console.log(String(await startService(new URL('gpu.mts', import.meta.url)).api.size()));`,
    });
    const { stdout } = await runNode(
      ['--import', join(root, 'node_modules/tsx/dist/loader.mjs'), 'main.mjs'],
      { cwd },
    );
    expect(stdout).toBe('9\n');
  });

  test('may be a worker, whose end takes along a process that is stuck', async () => {
    const cwd = projectWith({
      'worker.mjs': `import { parentPort } from 'node:worker_threads'; ${starting}
        parentPort.postMessage(await service.api.pid());
        await service.api.block(new URL('blocked', import.meta.url).pathname);`,
    });
    const worker = new Worker(join(cwd, 'worker.mjs'), { execArgv: [] });
    const [pid] = await once(worker, 'message');
    await expect.poll(() => existsSync(join(cwd, 'blocked'))).toBe(true);
    await worker.terminate();
    await expect.poll(() => isRunning(pid)).toBe(false);
  });

  test('cannot be its own module', async () => {
    const cwd = projectWith({
      'self.mjs': `import { startService } from 'clhost/service';
        await startService(import.meta.url).api.anything();`,
    });
    expect((await runNode(['self.mjs'], { cwd })).stderr).toContain('cannot start itself');
  });
});

describe('shared memory', () => {
  needs('Linux');
  const figure = (pid, file, name) =>
    Number(new RegExp(`${name}:\\s*(\\d+)`).exec(readFileSync(`/proc/${pid}/${file}`, 'utf8'))[1]);

  test('carries large arrays past the pipe, and gives most of it back', async () => {
    const service = serviceWith();
    const pid = await service.api.pid();
    const before = figure(pid, 'io', 'rchar') + figure(pid, 'io', 'wchar');
    const array = new Uint8Array(300 << 20).fill(5).fill(9, -3);
    expect(Buffer.compare(await service.api.echo(array), array)).toBe(0);
    expect(figure(pid, 'io', 'rchar') + figure(pid, 'io', 'wchar') - before).toBeLessThan(1 << 20);
    expect(figure(pid, 'status', 'RssShmem')).toBeLessThan(260 << 10);
  });

  test('and descriptors are not left behind by restarts', async () => {
    const held = () => [
      readdirSync('/proc/self/fd').length,
      readFileSync('/proc/self/maps', 'utf8').split('memfd:clhost').length,
    ];
    const { api } = serviceWith();
    await api.echo();
    const before = held();
    for (let round = 0; round < 3; round++) {
      await failureOf(api.die('SIGKILL'));
      await api.echo();
    }
    expect(held()).toEqual(before);
  });
});
