/** Runs the properties in the shapes of a GPU, and prints how many it ran. Oclgrind reports to stderr. */
import { createContext } from 'clhost';
import { pairs } from './choose.js';
import { check, useSmallShapes } from './properties.js';

const context = await createContext();
const [device] = context.devices;
const usual = [
  ['scan', 'float'],
  ['sort', 'ushort'],
];
for (const [name, type] of usual) await check(context, name, type, { lengths: [4201], runs: 0 });

useSmallShapes(device, 64);
const chosen = pairs(3, 1);
for (const [name, type] of chosen)
  await check(context, name, type, { lengths: [0, 1, 601], runs: 0 });
await context.close();
console.log(`${device.name}: ${chosen.length} properties hold`);
