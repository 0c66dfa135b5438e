/** Random expressions, beside exact arithmetic in bigints. It needs no test runner. */
import assert from 'node:assert/strict';
import * as cl from 'clhost/algorithms';
import { bitsOf, generator, place, sample, valuesOf } from './samples.js';

const columns = { a: 'char', b: 'uchar', c: 'short', d: 'int', e: 'uint', f: 'long', g: 'ulong' };
const widths = ['int', 'uint', 'long', 'ulong'];
const wrap = (type, value) =>
  (type[0] === 'u' ? BigInt.asUintN : BigInt.asIntN)(bitsOf(type), value);
const wider = (...types) => widths[Math.max(0, ...types.map((type) => widths.indexOf(type)))];

/** A row on which the command would rightly fail. */
class Undefined extends Error {}

function bounded(value) {
  if (value < 2n ** 120n && value > -(2n ** 120n)) return value;
  throw new Undefined();
}

function divisor(value) {
  if (value !== 0n) return value;
  throw new Undefined();
}

const exact = {
  '+': (x, y) => bounded(x + y),
  '-': (x, y) => bounded(x - y),
  '*': (x, y) => bounded(x * y),
  '/': (x, y) => x / divisor(y),
  '%': (x, y) => x % divisor(y),
};
const comparisons = {
  '<': (x, y) => x < y,
  '>=': (x, y) => x >= y,
  '===': (x, y) => x == y,
  '!=': (x, y) => x != y,
};
const bitwise = { '&': (x, y) => x & y, '|': (x, y) => x | y, '^': (x, y) => x ^ y };

/** Each part has its `text`, the `width` that C gives it, and its `value` on a row. */
function randomPart(next, depth) {
  const pick = (list) => list[next() % list.length];
  const part = () => randomPart(next, depth - 1 - (next() % 2));
  if (depth <= 0) {
    const [name, number] = [
      pick([...Object.keys(columns), 'k', '']),
      pick([1n, 2n, 3n, 255n, 1000003n]),
    ];
    if (!name) return { text: `${number}`, width: 'int', value: () => number };
    return { text: name, width: columns[name] ?? 'int', value: (row) => BigInt(row[name]) };
  }
  const [x, y] = [part(), part()];
  const width = wider(x.width, y.width);
  const infix = (table, own, apply) => {
    const [operator, operate] = pick(Object.entries(table));
    return {
      text: `(${x.text} ${operator} ${y.text})`,
      width: own,
      value: (row) => apply(operate, x.value(row), y.value(row)),
    };
  };
  const arithmetic = () => infix(exact, width, (operate, p, q) => operate(p, q));
  return pick([
    arithmetic,
    arithmetic,
    arithmetic,
    arithmetic,
    () => infix(comparisons, 'int', (operate, p, q) => BigInt(operate(p, q))),
    () =>
      infix(bitwise, width, (operate, p, q) =>
        wrap(width, operate(wrap(width, p), wrap(width, q))),
      ),
    () => {
      const own = wider(x.width);
      const shifts = { '<<': (p, q) => p << q, '>>': (p, q) => p >> q };
      return infix(shifts, own, (operate, p, q) =>
        wrap(own, operate(wrap(own, p), q & BigInt(bitsOf(own) - 1))),
      );
    },
    () => {
      const type = pick(['char', 'ushort', 'int', 'long']);
      return {
        text: `((${type})${x.text})`,
        width: type,
        value: (row) => wrap(type, x.value(row)),
      };
    },
    () => {
      const [name, sign] = pick([
        ['min', 1n],
        ['Math.max', -1n],
      ]);
      const value = (row) =>
        [x.value(row), y.value(row)].reduce((p, q) => (sign * p < sign * q ? p : q));
      return { text: `${name}(${x.text}, ${y.text})`, width, value };
    },
    () => ({
      text: `abs(${x.text})`,
      width: wider(x.width),
      value: (row) => [x.value(row)].map((p) => (p < 0 ? -p : p))[0],
    }),
    () => ({
      text: `(-${x.text} ** 2)`,
      width: wider(x.width),
      value: (row) => bounded(-(x.value(row) ** 2n)),
    }),
    () => {
      const condition = part();
      const value = (row) => (condition.value(row) ? x : y).value(row);
      return { text: `(${condition.text} ? ${x.text} : ${y.text})`, width, value };
    },
    () => {
      // Among floats a quotient would be a true one, so this compares a sum. JavaScript's comparison is exact.
      const [p, q] = [randomPart(next, 0), randomPart(next, 0)];
      const [operator, operate] = pick(Object.entries(comparisons));
      const value = (row) => BigInt(operate(p.value(row) + q.value(row), row.x));
      return { text: `(${p.text} + ${q.text} ${operator} x)`, width: 'int', value };
    },
  ])();
}

function valueOn(part, row) {
  try {
    return part.value(row);
  } catch (error) {
    if (error instanceof Undefined) return undefined;
    throw error;
  }
}

/**
 * Joins `count` random expressions into one, since each build takes a second: a column says which of
 * them counts on each row. A large prime mixes all of a value's bits into the 32 that are stored.
 * Returns how many rows had a value.
 */
export async function checkExpressions(context, seed, count, length) {
  const next = generator(seed * 7919);
  const parts = Array.from({ length: count }, () => randomPart(next, 3));
  const styles = ['bits', 'edges', 'small'];
  const data = Object.entries(columns).map(([name, type]) => {
    const drawn = styles.map((style) => sample(type, length, next(), style));
    return [name, type, drawn[0].map((_, i) => drawn[next() % 3][i])];
  });
  // Floats next to the integers are those that a rounded comparison gets wrong.
  const near = (i) => Math.fround(Number(data[next() % data.length][2][i]));
  data.push(['x', 'float', Array.from({ length }, (_, i) => (next() % 20 ? near(i) : NaN))]);
  const k = [-7, 20_000_001][seed % 2];
  const rows = Array.from({ length }, (_, i) => ({
    k,
    ...Object.fromEntries(data.map(([name, , values]) => [name, values[i]])),
  }));
  const values = rows.map((row, i) => valueOn(parts[i % count], row));
  const which = values.map((value, i) => (value === undefined ? -1 : i % count));

  const operands = Object.fromEntries(
    [...data, ['which', 'int', which]].map(([name, type, own]) => [
      name,
      place(context, type, own),
    ]),
  );
  const text = `${parts.map((part, number) => `which == ${number} ? ${part.text} : `).join('')}0`;
  const actual = await valuesOf(
    cl.map(`v = ${text}; v % 2147483629`, { ...operands, k }, { type: 'int' }),
  );
  values.forEach((value = 0n, i) => {
    const shown = () => `${parts[i % count].text} on ${Object.entries(rows[i]).join(' ')}`;
    if (BigInt(actual[i]) !== value % 2147483629n)
      assert.fail(`${shown()} is ${value}, but left ${actual[i]}`);
  });
  return which.filter((number) => number >= 0).length;
}
