/**
 * What C's `math.h` and `stdlib.h` have and OpenCL C lacks. The functions of Intel's extension go by
 * its symbols, `__devicelib_*`; the others are in the header, as a device would not have them.
 */
import type { DeviceLibrary } from '../../language/toolchain.js';
import { libraryOf, type Precision } from './precision.js';

/** Functions that OpenCL C has under the same name, by their C declaration with `T` for the type. */
const builtIns = {
  'T (T x)':
    'acos acosh asin asinh atan atanh cbrt cos cosh erf erfc exp exp2 expm1 lgamma log log10 log1p log2 logb sin sinh sqrt tan tanh tgamma',
  'T (T x, T y)': 'atan2 fdim fmod hypot nextafter pow remainder',
  'T (T x, T y, T z)': 'fma',
  'T (T x, int n)': 'ldexp',
  'int (T x)': 'ilogb',
  'T (T x, int *out)': 'frexp',
  'T (T x, T *out)': 'modf',
  'T (T x, T y, int *out)': 'remquo',
};

/** The same, where the extension lacks them. */
const otherBuiltIns = {
  'T (T x)': 'ceil fabs floor rint round trunc',
  'T (T x, T y)': 'copysign fmax fmin',
};

interface Routine {
  /** As C calls it. */
  readonly name: string;
  readonly type: string;
  /** An expression of the parameters. */
  readonly value: string;
}

function parametersOf(type: string): string[] {
  return type.match(/\w+(?=[,)])/g) ?? [];
}

function routinesOf(table: Readonly<Record<string, string>>, suffix: string): Routine[] {
  return Object.entries(table).flatMap(([type, names]) =>
    names.split(' ').map((name) => {
      return { name: name + suffix, type, value: `${name}(${parametersOf(type).join(', ')})` };
    }),
  );
}

/** Macros keep C's names out of the program, where they could meet those of the driver's own library. */
function macro({ name, type }: Routine, symbol: string): string {
  const list = parametersOf(type).join(', ');
  return `#define ${name}(${list}) ${symbol}(${list})`;
}

const integers = `
typedef struct { int quot, rem; } div_t;
typedef struct { long quot, rem; } ldiv_t;`;

const integerRoutines: readonly Routine[] = [
  { name: 'labs', type: 'long (long x)', value: 'abs(x)' },
  { name: 'div', type: 'div_t (int x, int y)', value: '(div_t){x / y, x % y}' },
  { name: 'ldiv', type: 'ldiv_t (long x, long y)', value: '(ldiv_t){x / y, x % y}' },
];

/** The extension's names for what OpenCL C has, or has no type for. Only SPIR-V calls them. */
const importsOnly: readonly Routine[] = [
  { name: 'abs', type: 'int (int x)', value: 'abs(x)' },
  ...integerRoutines.slice(0, 1).map((routine) => ({ ...routine, name: 'llabs' })),
  ...integerRoutines.slice(2).map((routine) => ({ ...routine, name: 'lldiv' })),
];

export function mathLibrary(precision: Precision): DeviceLibrary {
  const { real, suffix } = precision;
  const head = ({ type }: Routine, symbol: string): string =>
    type
      .replace('(', `${symbol}(`)
      .replace(/\bT\b/g, real)
      .replace(/\w+ \*/, '__private $&');
  const define = (routine: Routine, symbol: string): string =>
    `${head(routine, symbol)} { return ${routine.value}; }`;
  const symbolOf = ({ name }: Routine): string => `__devicelib_${name}`;

  const renamed = routinesOf(builtIns, suffix);
  const added = [
    { name: `scalbn${suffix}`, type: 'T (T x, int n)', value: 'ldexp(x, n)' },
    ...(suffix ? integerRoutines : []),
  ];
  const linked = [...renamed, ...added, ...(suffix ? importsOnly : [])];
  const inlined = [
    ...(suffix ? routinesOf(otherBuiltIns, suffix) : []),
    { name: `nearbyint${suffix}`, type: 'T (T x)', value: 'rint(x)' },
    { name: `lrint${suffix}`, type: 'long (T x)', value: 'convert_long_sat(rint(x))' },
    { name: `lround${suffix}`, type: 'long (T x)', value: 'convert_long_sat(round(x))' },
    {
      name: `scalbln${suffix}`,
      type: 'T (T x, long n)',
      value: 'ldexp(x, (int)clamp(n, -4096L, 4096L))',
    },
  ];

  const call = (routine: Routine): string => {
    if (!routine.type.includes('*')) return macro(routine, symbolOf(routine));
    // Only the built-in function takes a pointer into any address space.
    const { name, type, value } = routine;
    return `#define ${name}(${parametersOf(type).join(', ')}) ${value.replace(/\b[xy]\b/g, `(${real})($&)`)}`;
  };
  const header = [
    suffix ? integers : '',
    ...linked.map((routine) => `${head(routine, symbolOf(routine))};`),
    // For double, C's names are those of the built-in functions.
    ...[...(suffix ? renamed : []), ...added].map(call),
    ...inlined.flatMap((routine) => [
      `static inline ${define(routine, `clhost_${routine.name}`)}`,
      macro(routine, `clhost_${routine.name}`),
    ]),
  ];
  const source = linked.map((routine) => define(routine, symbolOf(routine)));
  return libraryOf('math', precision, header.join('\n'), source.join('\n'));
}
