/** Kernels that wait for ever. No driver can stop one, so each has a process of its own. */
import { describe, expect, test } from 'vitest';
import { evaluate, runScript } from '../../support/child.js';
import { needs, onDriver } from '../../support/prerequisites.js';
import { fromHost } from './sources.js';

describe('a kernel that waits on a pipe', () => {
  needs('Intel FPGA emulator');
  const source = `#pragma OPENCL EXTENSION cl_intel_fpga_host_pipe : enable
    kernel void store(${fromHost} int samples, global int *a) { int x; read_pipe(samples, &x); *a = x; }`;
  const run = (rest, options = '{}', beforeImport = '') =>
    runScript(
      `${beforeImport}
      const { createContext, simulatedBoard } = await import('clhost');
      const context = await createContext(${options});
      const { kernels } = await context.build(${JSON.stringify(source)});
      const [pipe, a] = [context.createPipe('int', { host: 'write', capacity: 4 }), context.allocate('int', 1)];
      const launch = () => kernels.store({ global: 1 }, pipe, a);
      const show = (task) => task.then(() => console.log('done'), (error) => console.log(error.message));
      ${rest}`,
      { env: onDriver('Intel FPGA emulator') },
    );
  const naming = (reason) =>
    expect.stringMatching(new RegExp(`waiting on the pipe 'samples' of store.*${reason}`));

  test('is given up when its context is closed', async () => {
    const result = await run('launch(); launch(); await show(context.close());');
    expect(result).toMatchObject({ code: 0, stdout: naming('context was closed') });
  });

  test('is given up when the pipe is disposed of, and its queue goes on', async () => {
    const result = await run(`const waiting = launch(); pipe.dispose(); await show(waiting);
      await show(a.read());
      console.log(...await (await context.upload(Int32Array.of(7))).read());
      await context.close();`);
    expect(result).toMatchObject({ code: 0, stdout: naming('disposed of[^]*spoiled.*\\n7\\n$') });
  });

  test('fails a script that has nothing left to do', async () => {
    expect(await run('launch();')).toMatchObject({ code: 1, stderr: naming('nothing left to do') });
  });

  test('fails such a script also while its board is wanted for another program', async () => {
    const result = await run(
      `const other = await context.build('kernel void mark(global int *a) { a[0]++; }');
      pipe.write(Int32Array.of(1));
      await launch();
      const [queue, marks] = [context.createQueue(), context.allocate('int', 1)];
      await context.finish();
      launch();
      other.kernels.mark({ global: 1, queue }, marks);`,
      '{ devices: [await simulatedBoard()] }',
    );
    expect(result).toMatchObject({ code: 1, stderr: naming('nothing left to do') });
  });

  test('is waited for while `queue.ready` is', async () => {
    const result = await run(`const waiting = launch();
      setTimeout(() => pipe.write(Int32Array.of(1)), 4000).unref();
      for (let count = 0; count < 300; count++) { a.fill(count); await context.queue.ready; }
      await show(waiting);`);
    expect(result).toMatchObject({ code: 0, stdout: 'done\n' });
  });

  test('once given up, shares its pipe with no new launch, and its buffer stays spoiled', async () => {
    const result = await run(`const { kernels: { put, get } } = await context.build(\`
        kernel void put(__attribute__((blocking)) write_only pipe int p) { int x = 7; write_pipe(p, &x); }
        kernel void get(__attribute__((blocking)) read_only pipe int p, global int *a) { int x; read_pipe(p, &x); *a = x; }\`);
      const [p, after, queue] = [context.createPipe('int'), context.createUserEvent(), context.createQueue()];
      await context.finish();
      get({ global: 1, queue }, p, a);
      await new Promise((resolve) => setTimeout(resolve, 0));
      put({ global: 1, after }, p);
      after.fail();
      await context.finish().catch(() => 0);
      p.clearFailure();
      await show(get({ global: 1 }, p, context.allocate('int', 1)));
      a.fill(0);
      await show(a.read());
      a.clearFailure();
      await show(a.read());`);
    expect(result.stdout).toMatch(/^get: .* given up is still running.*\n.*\n.*spoiled.*\ndone\n$/);
  });

  test('is named at process.exit', async () => {
    const result = await run('launch(); setTimeout(() => process.exit(3), 200);');
    expect(result).toMatchObject({ code: 3, stderr: naming('at exit') });
  });

  test('is waited for while it is awaited, and named in the stall report', async () => {
    const result = await run(
      `context.on('notify', console.log);
      setTimeout(() => pipe.write(Int32Array.of(1)), 4000).unref();
      await show(launch());`,
      '{ stallTimeout: 500 }',
    );
    expect(result).toMatchObject({ code: 0, stdout: naming('\\ndone') });
  });

  test('is no stall while packets keep coming', async () => {
    const result = await run(
      `context.on('notify', console.log);
      const other = context.createPipe('int', { host: 'write', capacity: 1000 });
      const timer = setInterval(() => other.write(Int32Array.of(1)), 10);
      setTimeout(() => pipe.write(Int32Array.of(1)), 2500);
      await show(launch());
      clearInterval(timer);`,
      '{ stallTimeout: 1000 }',
      // A millisecond passes each time that clhost looks at its clock, and none while the process is paused.
      'let seconds = 0; process.uptime = () => (seconds += 0.001);',
    );
    expect(result).toMatchObject({ code: 0, stdout: 'done\n' });
  });

  test('a write that no kernel takes does not keep the script alive', async () => {
    const result = await run('await show(pipe.write(new Int32Array(5000)));');
    expect(result).toMatchObject({
      code: 0,
      stdout: expect.stringMatching(/pipe of int.*nothing left/),
    });
  });
});

describe.each(['Intel CPU', 'Intel FPGA emulator'] as const)('on %s', (driver) => {
  needs(driver);

  test('an OpenCL 2.0 pipe carries packets between kernels, and a failure too', async () => {
    const source = `
      kernel void put(write_only pipe int p, global const int *a) { for (int i = 0; i < 4; i++) { int x = a[i]; write_pipe(p, &x); } }
      kernel void get(read_only pipe int p, global int *a) { for (int i = 0; i < 4; i++) { int x = -1; read_pipe(p, &x); a[i] = 2 * x; } }`;
    const script = `import { createContext } from 'clhost';
      const context = await createContext();
      const { kernels } = await context.build(${JSON.stringify(source)}, { flags: '-cl-std=CL2.0' });
      const [pipe, a] = [context.createPipe('int'), await context.upload(Int32Array.of(1, 2, 3, 4))];
      kernels.put({ global: 1 }, pipe, a);
      kernels.get({ global: 1 }, pipe, a);
      const [values, after, b] = [[...await a.read()], context.createUserEvent(), context.allocate('int', 4)];
      kernels.put({ global: 1, after }, pipe, a);
      kernels.get({ global: 1 }, pipe, b);
      after.fail(new Error('no power'));
      console.log(JSON.stringify([values, await b.read().catch(({ message }) => message)]));`;
    const result = await evaluate(script, { env: onDriver(driver) });
    expect(result).toEqual([[2, 4, 6, 8], expect.stringMatching(/no power/)]);
  });
});

describe('PoCL', () => {
  needs('PoCL 3.1');

  test('has no pipes, and says so', async () => {
    const script = `import { createContext } from 'clhost'; (await createContext()).createPipe('int');`;
    expect((await runScript(script, { env: onDriver('PoCL 3.1') })).stderr).toMatch(/has no pipes/);
  });
});
