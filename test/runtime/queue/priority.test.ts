/** `npm run test:platforms` runs this on Intel's GPU runtime too, which has the hint. */
import { createContext } from 'clhost';
import { CL } from 'clhost/ffi';
import { discover } from 'clhost/icd';
import { nativeHandle } from 'clhost/interop';
import { afterAll, expect, test } from 'vitest';

const context = await createContext();
const [{ info, platform }] = context.devices;
afterAll(() => context.close());

test('a queue of low priority gives the hint to a device that has it, and works on any', async () => {
  const [low, normal] = (['low', 'normal'] as const).map((priority) =>
    context.createQueue({ priority, profiling: true }),
  );
  const marker = low.marker();
  await marker;
  expect(marker.profile).toBeDefined();
  if (!info.extensions.includes('cl_khr_priority_hints')) return;
  const { cl } = (await discover()).platforms.find(({ info }) => info.name === platform.name);
  const propertiesOf = (queue) => {
    const list = new BigUint64Array(5);
    cl.clGetCommandQueueInfo(nativeHandle(queue), CL.QUEUE_PROPERTIES_ARRAY, 40, list, null);
    return Array.from(list, Number);
  };
  const hint = [CL.QUEUE_PRIORITY_KHR, CL.QUEUE_PRIORITY_LOW_KHR];
  expect(propertiesOf(low)).toEqual([CL.QUEUE_PROPERTIES, CL.QUEUE_PROFILING_ENABLE, ...hint, 0]);
  expect(propertiesOf(normal)).not.toContain(CL.QUEUE_PRIORITY_KHR);
});

test('refuses another priority', () => {
  expect(() => context.createQueue({ priority: 'lo' as never })).toThrow("one of 'low', 'normal'");
});
