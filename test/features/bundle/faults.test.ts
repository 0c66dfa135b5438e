import { expect, test } from 'vitest';
import { useTestIcd } from '../../support/test-icd/index.js';

const { run } = useTestIcd();

test('a failure that is no fault of the program is shared by those who wait, and then tried again', async () => {
  const outcomes = await run(
    async ({ createBundle, createContext, registerBundle, driver, outcome }) => {
      const context = await createContext();
      const code = 'kernel void f(int n) {}';
      const bundle = await registerBundle(await createBundle([{ code }, { code }]));
      driver.refuse('clCreateProgramWithSource', 'CL_OUT_OF_HOST_MEMORY');
      const ask = () => outcome(bundle.kernel(context, 'f'));
      const asked = [...(await Promise.all([ask(), ask()])), await ask()];
      await context.close();
      return [asked, bundle.explain(context, 'f')[0].chosen.name, driver.ledger().live];
    },
  );
  expect(outcomes).toEqual([
    ['CL_OUT_OF_HOST_MEMORY', 'CL_OUT_OF_HOST_MEMORY', 'ok'],
    'image 1',
    {},
  ]);
});
