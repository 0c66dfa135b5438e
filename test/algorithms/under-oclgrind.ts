/** Runs the properties in the shapes of a GPU, and prints how many it ran. Oclgrind reports to stderr. */
import { createContext } from 'clhost';
import { alongAxes, checkAxes } from './axes.js';
import { pairs } from './choose.js';
import { checkExpressions } from './exact.js';
import { check, useSmallShapes } from './properties.js';

const context = await createContext();
const [device] = context.devices;
const usual = [
  ['scan', 'float'],
  ['sort', 'ushort'],
];
for (const [name, type] of usual) await check(context, name, type, { lengths: [4201], runs: 0 });

useSmallShapes(device, 64);
const chosen = pairs(2, 1);
for (const [name, type] of chosen)
  await check(context, name, type, { lengths: [0, 1, 601], runs: 0 });
// Shorter lines are merged, and these go by digits.
await check(context, 'sort with values', 'short', { lengths: [1601], runs: 0 });
const along = pairs(1, 2, alongAxes);
for (const [turn, [name, type]] of along.entries()) {
  await checkAxes(context, name, type, { shapes: [[5, 201]], runs: 0, isView: turn % 2 === 1 });
}
await checkAxes(context, 'quantile', 'half', { shapes: [[16_411]], runs: 0, isView: false });
await checkExpressions(context, 1, 16, 160);
await context.close();
console.log(`${device.name}: ${chosen.length + along.length} properties hold`);
