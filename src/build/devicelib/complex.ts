/** C's `complex.h`, on `float2` and `double2`, with the special values of the standard's Annex G. */
import type { DeviceLibrary } from '../../language/toolchain.js';
import { algorithms } from './complex-algorithms.js';
import { libraryOf, type Precision } from './precision.js';

/** The functions, by their declaration with `T` for the real type and `Z` for the complex one. */
const declarations = {
  'T (Z z)': 'creal cimag cabs carg',
  'Z (Z z)':
    'cproj cexp clog csqrt csin ccos ctan csinh ccosh ctanh casin cacos catan casinh cacosh catanh',
  'Z (Z z, Z w)': 'cpow',
  'Z (T x, T y)': 'cpolar',
};

/** The extension has these under the names that compilers give `*` and `/`, on four real numbers. */
const operators = ['mul', 'div'];

function listOf(type: string): string {
  return type.replace(/^. \(|\)/g, '');
}

/**
 * SPIR-V passes and returns a complex number through a pointer. That is spelled out here, since PoCL
 * compiles OpenCL C by the CPU's convention, and would link a struct in registers to it unawares.
 */
function symbolHead(type: string, symbol: string): string {
  const list = listOf(type).replaceAll('Z ', '__private $pair *');
  return type.startsWith('Z')
    ? `void ${symbol}(__private $pair *result, ${list})`
    : `T ${symbol}(${list})`;
}

function definition(type: string, symbol: string, value: string): string {
  const body = type.startsWith('Z') ? `vstore2(${value}, 0, &result->re)` : `return ${value}`;
  return `__attribute__((always_inline)) ${symbolHead(type, symbol)} { ${body}; }`;
}

function inline(type: string, name: string, body: string): string {
  const list = listOf(type).replace(/[TZ] /g, '');
  return `static inline ${type.replace('(', `clhost_${name}(`)} { ${body} }
#define ${name}(${list}) clhost_${name}(${list})`;
}

function call(type: string, symbol: string, list: string): string {
  return type.startsWith('Z')
    ? `Z result; ${symbol}((__private $pair *)&result, ${list}); return result;`
    : `return ${symbol}(${list});`;
}

export function complexLibrary(precision: Precision): DeviceLibrary {
  const { real, suffix, limits } = precision;
  const header = [
    'typedef struct { T re, im; } $pair;',
    inline('Z (Z z)', `conj${suffix}`, 'return (Z)(z.x, -z.y);'),
  ];
  const source = [algorithms];
  for (const [type, names] of Object.entries(declarations)) {
    const list = (complex: string): string =>
      listOf(type)
        .replaceAll('T ', '')
        .replace(/Z (\w)/g, complex);
    for (const name of names.split(' ')) {
      const symbol = `__devicelib_${name}${suffix}`;
      header.push(
        `${symbolHead(type, symbol)};`,
        inline(type, name + suffix, call(type, symbol, list('(__private $pair *)&$1'))),
      );
      source.push(definition(type, symbol, `$${name}(${list('vload2(0, &$1->re)')})`));
    }
  }
  for (const name of operators) {
    const [type, symbol] = [
      'Z (T a, T b, T c, T d)',
      `__devicelib___${name}${suffix ? 's' : 'd'}c3`,
    ];
    header.push(
      `${symbolHead(type, symbol)};`,
      inline('Z (Z z, Z w)', `c${name}${suffix}`, call(type, symbol, 'z.x, z.y, w.x, w.y')),
    );
    source.push(definition(type, symbol, `$c${name}((Z)(a, b), (Z)(c, d))`));
  }
  const writtenOut = (lines: readonly string[]): string =>
    lines
      .join('\n')
      .replaceAll('$', `clhost_${real}_`)
      .replace(/\bT(?=3?\b)/g, real)
      .replace(/\bZ\b/g, `${real}2`)
      .replace(/\bLIMIT(?=_)/g, limits)
      .replace(/\bM_\w+/g, suffix ? '$&_F' : '$&');
  return libraryOf('complex', precision, writtenOut(header), writtenOut(source));
}
