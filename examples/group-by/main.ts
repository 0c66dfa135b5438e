/** `npx tsx examples/group-by/main.ts`: the five customers who have spent most, among a million orders. */
import { createContext } from 'clhost';
import { gather, random, reduceByKey, sort, topK } from 'clhost/algorithms';

const orders = 1_000_000;

await using context = await createContext();
const customers = random(context, Uint32Array, orders, { seed: 1, max: 50_000 });
const cents = random(context, Uint32Array, orders, { seed: 2, min: 100, max: 20_000 });

// Sorting brings each customer's orders together, and reduceByKey adds up each such run.
sort(customers, { values: cents });
const spent = await reduceByKey(customers, cents);
const top = topK(spent.values, 5);

const totals = await top.values.read();
const winners = await gather(spent.keys, top.indices).read();
winners.forEach((customer, rank) => {
  console.log(`Customer ${customer} spent ${(Number(totals[rank]) / 100).toFixed(2)}.`);
});
