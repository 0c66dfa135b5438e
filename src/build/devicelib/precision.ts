import type { DeviceLibrary } from '../../language/toolchain.js';

/** The float and double libraries are one text each, written out for these two. */
export interface Precision {
  readonly real: 'float' | 'double';
  /** What C adds to the name of a function, and to a literal. */
  readonly suffix: 'f' | '';
  /** What the names of the library and of its extension end in. */
  readonly ending: '' | '_fp64';
  /** What the names of its limits start with, as in `FLT_MAX`. */
  readonly limits: 'FLT' | 'DBL';
  readonly requires: readonly string[];
}

export const precisions: readonly Precision[] = [
  { real: 'float', suffix: 'f', ending: '', limits: 'FLT', requires: [] },
  { real: 'double', suffix: '', ending: '_fp64', limits: 'DBL', requires: ['cl_khr_fp64'] },
];

function where(condition: string, text: string): string {
  return `#if ${condition}\n${text}\n#endif\n`;
}

/** The library that stands in for the extension `cl_intel_devicelib_` + `family`. */
export function libraryOf(
  family: string,
  { ending, requires }: Precision,
  header: string,
  source: string,
): DeviceLibrary {
  const name = `clhost/${family}${ending}.h`;
  const guard = `CLHOST_${family}${ending}_H`.toUpperCase();
  const needs = (text: string): string =>
    requires.reduce(
      (inner, extension) =>
        where(`defined(${extension})`, `#pragma OPENCL EXTENSION ${extension} : enable\n${inner}`),
      text,
    );
  return {
    name,
    extension: `cl_intel_devicelib_${family}${ending}`,
    requires,
    header: where(`!defined(${guard})`, `#define ${guard}\n${needs(header)}`),
    source: `#include <${name}>\n${needs(source)}`,
  };
}
