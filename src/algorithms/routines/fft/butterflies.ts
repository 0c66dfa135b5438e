/** Writes the transforms of a few elements as straight code, and the series for the roots. */
import { realLiteral } from '../../../language/value.js';
import { memoized } from '../../core/memo.js';

type Complex = readonly [x: string, y: string];
type Precision = 'float' | 'double';

/** In ascending order. */
export function primeFactors(whole: number): number[] {
  const factors = [];
  let rest = whole;
  for (let prime = 2; prime * prime <= rest; prime++) {
    for (; rest % prime === 0; rest /= prime) factors.push(prime);
  }
  return rest > 1 ? [...factors, rest] : factors;
}

const upTo = (count: number): number[] => [...Array(count).keys()];

/** The cosine and sine of `index / whole` turns. Taking off quarter turns first keeps the last digit. */
function unit(index: number, whole: number): [number, number] {
  const quarters = Math.round((4 * index) / whole);
  const angle = ((Math.PI / 2) * (4 * index - quarters * whole)) / whole;
  let [x, y] = [Math.cos(angle), Math.sin(angle)];
  for (let turn = 0; turn < quarters % 4; turn++) [x, y] = [-y, x];
  return [x, y];
}

class Writer {
  readonly lines: string[] = [];

  constructor(readonly precision: Precision) {}

  /** Names a weighted sum. */
  sum(...terms: (readonly [weight: number, value: string])[]): string {
    const text = terms
      .filter(([weight]) => weight !== 0)
      .map(([weight, value]) => {
        const size = Math.abs(weight);
        const factor = size === 1 ? '' : `${realLiteral(size, this.precision)} * `;
        return `${weight < 0 ? '-' : '+'} ${factor}${value}`;
      });
    const name = `t${this.lines.length}`;
    this.lines.push(`  const reals ${name} = ${text.join(' ')};\n`);
    return name;
  }

  add(a: Complex, sign: number, b: Complex): Complex {
    return [this.sum([1, a[0]], [sign, b[0]]), this.sum([1, a[1]], [sign, b[1]])];
  }

  turned([x, y]: Complex, index: number, whole: number): Complex {
    if (index === 0) return [x, y];
    const [cosine, sine] = unit(index, whole);
    return [this.sum([cosine, x], [sine, y]), this.sum([cosine, y], [-sine, x])];
  }

  transform(given: readonly Complex[]): readonly Complex[] {
    const [first, second] = given as [Complex, Complex];
    if (given.length === 1) return given;
    if (given.length === 2) return [this.add(first, 1, second), this.add(first, -1, second)];
    const factors = primeFactors(given.length);
    const [prime] = factors as [number];
    if (factors.length === 1) return this.#ofOddPrime(given);
    const power = prime ** factors.filter((factor) => factor === prime).length;
    if (power < given.length) return this.#inTwoSteps(given, power, true);
    return this.#inTwoSteps(given, prime === 2 && power > 4 ? 4 : prime, false);
  }

  /** Factors with no common divisor need no roots between the steps, if the elements are taken in Good's order. */
  #inTwoSteps(given: readonly Complex[], rows: number, coprime: boolean): Complex[] {
    const whole = given.length;
    const columns = whole / rows;
    const inner = upTo(rows).map((row) => {
      const start = coprime ? row * columns : row;
      return this.transform(upTo(columns).map((j) => given[(start + j * rows) % whole] as Complex));
    });
    const outer = upTo(columns).map((k) =>
      this.transform(
        inner.map((line, row) => this.turned(line[k] as Complex, coprime ? 0 : row * k, whole)),
      ),
    );
    return upTo(whole).map(
      (k) => outer[k % columns]?.[coprime ? k % rows : Math.floor(k / columns)] as Complex,
    );
  }

  /** The sums of opposite elements meet only cosines, and their differences only sines. */
  #ofOddPrime(given: readonly Complex[]): Complex[] {
    const whole = given.length;
    const [first] = given as [Complex];
    const half = upTo(whole >> 1).map((j) => j + 1);
    const [sums, differences] = [1, -1].map((sign) =>
      half.map((j) => this.add(given[j] as Complex, sign, given[whole - j] as Complex)),
    ) as [Complex[], Complex[]];
    const weighted = (list: Complex[], k: number, wave: 0 | 1, part: 0 | 1): [number, string][] =>
      list.map((z, j) => [unit(((j + 1) * k) % whole, whole)[wave], z[part]]);
    const even = (k: number): Complex => [
      this.sum([1, first[0]], ...weighted(sums, k, 0, 0)),
      this.sum([1, first[1]], ...weighted(sums, k, 0, 1)),
    ];
    const result = [even(0)];
    for (const k of half) {
      const x = this.sum(...weighted(differences, k, 1, 1));
      const odd = [x, this.sum([-1, this.sum(...weighted(differences, k, 1, 0))])] as const;
      const shared = even(k);
      result[k] = this.add(shared, 1, odd);
      result[whole - k] = this.add(shared, -1, odd);
    }
    return result;
  }
}

/** The function `butterflyN`, which transforms N elements in place. */
export const butterfly = memoized(
  ({ radix, precision }: { radix: number; precision: Precision }): string => {
    const writer = new Writer(precision);
    const given = upTo(radix).map((t): Complex => [
      writer.sum([1, `v[${t}].x`]),
      writer.sum([1, `v[${t}].y`]),
    ]);
    const stores = writer
      .transform(given)
      .map(([x, y], t) => `  v[${t}] = complex_of(${x}, ${y});\n`);
    return `INLINE void butterfly${radix}(complex_t *v) {\n${[...writer.lines, ...stores].join('')}}\n`;
  },
);

/** Taylor's series of the sine (from 3) or the cosine (from 2), from that power on, in `z`, the angle's square. */
export function series(power: 2 | 3, precision: Precision): string {
  const factorial = (n: number): number => (n > 1 ? n * factorial(n - 1) : 1);
  const count = precision === 'double' ? 8 : power === 2 ? 5 : 4;
  return upTo(count)
    .map((n) => realLiteral((n % 2 ? 1 : -1) / factorial(power + 2 * n), precision))
    .reduceRight((inner, weight) => `(${weight} + z * ${inner})`);
}
