/** Runs the kernels of GPUs, and prints how many cases held. Oclgrind reports to stderr. */
import { createContext } from 'clhost';
import { useStrategy } from './arrays.js';
import { transforms } from './cases.js';
import { checkProduct } from './products.js';
import { checkTransform } from './transforms.js';

const floats = ['float', 'float'];
const products = [
  {
    shapes: [
      [36, 20],
      [20, 40],
    ],
    types: floats,
  },
  {
    shapes: [
      [9, 2001],
      [2001, 10],
    ],
    types: floats,
    placements: ['transposed'],
  },
  { shapes: [[9, 1100], [1100]], types: floats },
  { shapes: [[300], [300, 44]], types: floats, placements: ['packed', 'shifted'] },
];
// The second axis is transformed in place, and the long one takes two passes.
const all = [...transforms, { kind: 'fft', shape: [4800], type: 'complex64' }];

const context = await createContext();
useStrategy(context.devices[0], 'groups');
for (const given of products) await checkProduct(context, given);
for (const given of all) await checkTransform(context, given);
await context.close();
console.log(`${context.devices[0].name}: ${products.length + all.length} cases hold`);
