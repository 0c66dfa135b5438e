// A whole program that calls ten algorithms once each, and awaits each result in turn.
import { createContext } from 'clhost';
import { dot, filter, gather, map, max, min, range, scan, sort, sum } from 'clhost/algorithms';

const context = await createContext();
const x = range(context, 'int', 1000);
const y = map('x * 7 % 1000', { x });
const results = [
  await sum(y),
  await dot(x, x),
  await max(y),
  await min(y),
  (await scan(x).read())[999],
  (await filter('y < 10', { y })).length,
  (await gather(y, y).read())[1],
  (await sort(y).read())[5],
];
console.log(results.join(' '));
