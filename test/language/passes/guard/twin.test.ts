import { afterEach, expect, test, vi } from 'vitest';
import { CL, failure } from '../../../../ffi/internal.js';
import { TwinKernel } from '../../../../src/runtime/kernel/twin.js';

afterEach(() => vi.restoreAllMocks());

/** Only a GPU runs out of registers, so the driver's refusal is made up. The twin has room for 256 work-items. */
function launch(status, size) {
  const plain = {
    signature: { name: 'k', parameters: [], twin: { sites: {} } },
    mayPrint: false,
    enqueue: vi.fn(),
  };
  const refuse = () => {
    throw failure('clEnqueueNDRangeKernel', status);
  };
  const twin = new TwinKernel(
    {} as never,
    plain as never,
    { largestGroup: 256 } as never,
    [],
    refuse,
  );
  twin.enqueue(null as never, { global: [size], local: [size], offset: undefined }, [], null);
  return plain.enqueue;
}

test('a group that is too large for the twin runs unguarded, with one warning', () => {
  const warn = vi.spyOn(process, 'emitWarning').mockImplementation(() => undefined);
  expect(launch(CL.OUT_OF_RESOURCES, 1024)).toHaveBeenCalledOnce();
  expect(launch(CL.INVALID_WORK_GROUP_SIZE, 1024)).toHaveBeenCalledOnce();
  expect(warn.mock.calls.map(([text]) => String(text))).toEqual([
    expect.stringContaining('k runs without its guard, since a group of 1024'),
  ]);
});

test('any other refusal of the twin fails the launch', () => {
  expect(() => launch(CL.OUT_OF_RESOURCES, 256)).toThrow('CL_OUT_OF_RESOURCES');
  expect(() => launch(CL.INVALID_KERNEL_ARGS, 1024)).toThrow('CL_INVALID_KERNEL_ARGS');
});
