import { readFileSync } from 'node:fs';
import { describe, expect, test } from 'vitest';
import { realFileOf } from '../../icd/locate.js';
import { systemLoader } from '../../icd/routes.js';
import { useTestIcd } from '../support/test-icd/index.js';
import { needs } from '../support/prerequisites.js';

const { run } = useTestIcd();

async function compute({ workbench }, loader) {
  const { context, increment, a, b } = await workbench({ loader });
  increment(a, b);
  const result = [...(await b.read())];
  await context.close();
  return result;
}

async function callMissing({ discover, errorOf }, [loader, name, args]) {
  const [platform] = (await discover(loader)).platforms;
  const { cl, handle } = platform;
  return {
    address: cl.addressOf(name)?.toString() ?? null,
    here: await errorOf(() => cl[name](handle, ...args)),
    offThread: await errorOf(cl.offThread[name](handle, ...args)),
  };
}

function lacking(call, version) {
  const message = expect.stringContaining(
    `First test platform has no ${call}, which is part of OpenCL ${version}`,
  );
  const error = { code: 'CL_INVALID_OPERATION', call, message };
  return { address: null, here: error, offThread: error };
}

describe.each(['system', 'direct'])('by the %s route', (loader) => {
  test('a null slot is an error that names the function', async () => {
    const lacks = 'clUnloadPlatformCompiler';
    const result = await run(callMissing, { lacks, argument: [loader, lacks, []] });
    expect(result).toEqual(lacking(lacks, '1.2'));
  });

  test('a command that needs a null slot rejects, and the context goes on', async () => {
    const result = await run(
      async ({ createContext, errorOf }, loader) => {
        const context = await createContext({ loader });
        const buffer = await context.upload(Int32Array.of(1, 2));
        const error = await errorOf(buffer.fill(7));
        buffer.write(Int32Array.of(3, 4));
        return { error, data: [...(await buffer.read())] };
      },
      { lacks: 'clEnqueueFillBuffer', argument: loader },
    );
    expect(result.data).toEqual([3, 4]);
    expect(result.error.code).toBe('CL_INVALID_OPERATION');
    expect(result.error.message).toContain('First test platform has no clEnqueueFillBuffer');
  });

  test('nothing looks past the end of an OpenCL 1.2 table', async () => {
    const argument = [loader, 'clCreateCommandQueueWithProperties', [null, null]];
    expect(await run(callMissing, { table: '1.2', argument })).toEqual(lacking(argument[1], '2.0'));
  });

  test('kernels run on an OpenCL 1.2 table', async () => {
    expect(await run(compute, { table: '1.2', argument: loader })).toEqual([1, 1, 1, 1]);
  });

  test('each platform resolves its own extension functions', async () => {
    const result = await run(
      async ({ discover, outcome }, loader) => {
        const result = {};
        for (const { cl, info } of (await discover(loader)).platforms) {
          result[info.name] = await outcome(() => cl.clTerminateContextKHR(null));
        }
        return result;
      },
      { devices: ['cpu', 'cpu second-platform'], argument: loader },
    );
    expect(result).toEqual({
      'First test platform': 'CL_INVALID_VALUE',
      'Second test platform': 'CL_INVALID_CONTEXT',
    });
  });
});

describe('version 2 of cl_khr_icd', () => {
  const lacks = 'clUnloadPlatformCompiler';

  test('kernels run by the direct route, with nothing in the table but tags', async () => {
    expect(await run(compute, { table: 'icd2', argument: 'direct' })).toEqual([1, 1, 1, 1]);
  });

  test('a function that the driver does not hand out is an error', async () => {
    const options = { table: 'icd2', lacks, argument: ['direct', lacks, []] };
    expect(await run(callMissing, options)).toEqual(lacking(lacks, '1.2'));
  });

  test('a null slot is an error under a loader that knows only version 1', async () => {
    const loader = await realFileOf(systemLoader);
    const knowsVersion2 = readFileSync(loader).includes('clIcdGetFunctionAddressForPlatformKHR');
    await needs({ 'a loader that knows only version 1': !knowsVersion2 });
    const result = await run(callMissing, {
      table: 'icd1+2',
      lacks,
      argument: ['system', lacks, []],
    });
    expect(result).toEqual(lacking(lacks, '1.2'));
  });
});
