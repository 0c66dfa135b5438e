/**
 * C's `complex.h`, on `float2` and `double2`, with the special values of the standard's Annex G.
 * The symbols of Intel's extension pass a struct, as C passes a complex number.
 */
import type { DeviceLibrary } from '../program/device-library.js';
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

export function complexLibrary(precision: Precision): DeviceLibrary {
  const { real, suffix } = precision;
  const [vector, struct] = [`${real}2`, `clhost_complex_${real}`];
  const [toStruct, toVector] = [`clhost_to_complex_${real}`, `clhost_to_${vector}`];
  const head = (type: string, name: string, complex: string): string =>
    type.replace('(', `${name}(`).replace(/\bT\b/g, real).replace(/\bZ\b/g, complex);
  const inline = (type: string, name: string, value: string): string => {
    const list = type.match(/\w+(?=[,)])/g)?.join(', ') ?? '';
    return `static inline ${head(type, `clhost_${name}`, vector)} { return ${value}; }
#define ${name}(${list}) clhost_${name}(${list})`;
  };
  /** Calls a function that takes and gives complex numbers in the other form. */
  const across = (type: string, callee: string, there: string, back: string): string => {
    const list = type.replace(/.*\(|\)|T /g, '').replace(/Z (\w)/g, `${there}($1)`);
    return `${type.startsWith('Z') ? back : ''}(${callee}(${list}))`;
  };

  const header = [
    `typedef struct { ${real} re, im; } ${struct};`,
    `static inline ${struct} ${toStruct}(${vector} z) { return (${struct}){z.x, z.y}; }`,
    `static inline ${vector} ${toVector}(${struct} z) { return (${vector})(z.re, z.im); }`,
    inline('Z (Z z)', `conj${suffix}`, `(${vector})(z.x, -z.y)`),
  ];
  const source = [algorithms(precision)];
  for (const [type, names] of Object.entries(declarations)) {
    for (const name of names.split(' ')) {
      const symbol = `__devicelib_${name}${suffix}`;
      const value = across(type, `clhost_${real}_${name}`, toVector, toStruct);
      header.push(
        `${head(type, symbol, struct)};`,
        inline(type, name + suffix, across(type, symbol, toStruct, toVector)),
      );
      source.push(`${head(type, symbol, struct)} { return ${value}; }`);
    }
  }
  for (const name of operators) {
    const symbol = `__devicelib___${name}${suffix ? 's' : 'd'}c3`;
    const declaration = head('Z (T a, T b, T c, T d)', symbol, struct);
    const value = `clhost_${real}_c${name}((${vector})(a, b), (${vector})(c, d))`;
    header.push(
      `${declaration};`,
      inline('Z (Z z, Z w)', `c${name}${suffix}`, `${toVector}(${symbol}(z.x, z.y, w.x, w.y))`),
    );
    source.push(`${declaration} { return ${toStruct}(${value}); }`);
  }
  return libraryOf('complex', precision, header.join('\n'), source.join('\n'));
}
