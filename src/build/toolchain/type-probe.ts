/**
 * A driver reports a typedef or a struct by its name alone. To learn what that name stands for, the
 * source is built again with one more kernel for each, whose required work-group size spells out the
 * answer. So the compiler itself answers, macros and all, and nothing has to run.
 */
import type { Signature, TypeFacts } from '../../language/signature.js';
import { builtInTypes, scalars } from '../../language/element.js';

/** Builds the source with `suffix` behind it, and gives each kernel's required work-group size. */
export type Measure = (
  suffix: string,
) => Promise<ReadonlyMap<string, readonly number[]> | undefined>;

const candidates = [...builtInTypes.keys(), 'sampler_t', 'queue_t'];

/** The types that a compiler knows only with an extension. */
const guards: Readonly<Record<string, string>> = { half: 'cl_khr_fp16', double: 'cl_khr_fp64' };

function term(name: string): string {
  return `+ ${candidates.indexOf(name) + 1} * __builtin_types_compatible_p(T, ${name})`;
}

function prelude(): string {
  const groups = scalars.map(({ name }) => {
    const types = [...builtInTypes.values()].filter(({ scalar }) => scalar?.name === name);
    const define = (names: string[]): string =>
      `#define CLHOST_${name}(T) ${names.map(term).join(' ')}`;
    const all = define(types.map((type) => type.name));
    const guard = guards[name];
    if (!guard) return all;
    // Pointers to half need no extension.
    const bare = define(name === 'half' ? [name] : []);
    return `#ifdef ${guard}\n#pragma OPENCL EXTENSION ${guard} : enable\n${all}\n#else\n${bare}\n#endif`;
  });
  const sum = scalars.map(({ name }) => `CLHOST_${name}(T)`).join(' ');
  // From OpenCL C 2.0, a compiler has `queue_t` where it has blocks, which are what kernels enqueue.
  return `${groups.join('\n')}
#if defined __BLOCKS__ && __OPENCL_C_VERSION__ >= 200
#define CLHOST_queue(T) ${term('queue_t')}
#else
#define CLHOST_queue(T)
#endif
#define CLHOST_CODE(T) (1 ${sum} ${term('sampler_t')} CLHOST_queue(T))\n`;
}

/** The size goes in two digits of base 256, which keeps the group small for most types. */
function probe(typeName: string, index: number): string {
  const size = `sizeof(${typeName})`;
  const attribute = `reqd_work_group_size(CLHOST_CODE(${typeName}), ${size} % 256 + 1, ${size} / 256 + 1)`;
  return `#undef ${typeName.replace(/.* /, '')}
__kernel __attribute__((${attribute})) void clhost_type_${index}(int clhost_unused) {}\n`;
}

async function resolve(names: readonly string[], measure: Measure): Promise<[string, TypeFacts][]> {
  const answers = await measure(prelude() + names.map(probe).join(''));
  if (!answers) {
    // A type without a size, such as an incomplete struct, spoils the build for the others.
    if (names.length === 1) return [];
    const half = Math.ceil(names.length / 2);
    return [
      ...(await resolve(names.slice(0, half), measure)),
      ...(await resolve(names.slice(half), measure)),
    ];
  }
  return names.map((name, index) => {
    const [code = 0, low = 0, high = 0] = answers.get(`clhost_type_${index}`) ?? [];
    const size = low - 1 + (high - 1) * 256;
    const resolvedType = candidates[code - 2]?.replace(/_t$/, '');
    return [name, { ...(resolvedType && { resolvedType }), ...(size > 0 && { size }) }];
  });
}

export async function resolveTypes(
  signatures: readonly Signature[],
  measure: Measure,
): Promise<readonly Signature[]> {
  const unknown = signatures
    .flatMap(({ parameters }) => parameters)
    .filter(
      ({ resolvedType, typeName }) =>
        !resolvedType && /^((struct|union|enum) )?\w+$/.test(typeName),
    )
    .map(({ typeName }) => typeName);
  if (unknown.length === 0) return signatures;
  const facts = new Map(await resolve([...new Set(unknown)], measure));
  return signatures.map(({ name, parameters }) => ({
    name,
    parameters: parameters.map((parameter) => ({ ...facts.get(parameter.typeName), ...parameter })),
  }));
}
