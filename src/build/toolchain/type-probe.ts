/**
 * A driver reports a typedef or a struct by its name alone. Where the tree is not sure what that stands for,
 * the source is built again with more kernels, whose required work-group sizes spell out the answers. So
 * the compiler itself answers, macros and all, and nothing has to run.
 */
import { builtInTypes, scalars } from '../../language/element.js';
import { layoutOf, nameOfType, partsOf } from '../../language/front/types.js';
import type { Reading } from '../../language/reader/index.js';
import { factsOfPipe } from '../../language/signature.js';
import type { Field, Parameter, Signature } from '../../language/signature.js';
import type { Type } from '../../language/tree.js';

/** Builds the source with `suffix` behind it, and gives each kernel's required work-group size. */
export type Measure = (suffix: string) => Promise<Answers | undefined>;
type Answers = ReadonlyMap<string, readonly number[]>;

/** A type, or a part of one that the reader has found. */
interface Question {
  /** The probes that ask for it and for all its parts. */
  readonly text: string;
  answer(answers: Answers): Field;
}

const candidates = [...builtInTypes.keys(), 'sampler_t', 'queue_t'];
/** Of a struct with more parts than this, counting nested ones, only the size is learnt. */
const maxFields = 1000;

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

class Prober {
  #count = 0;

  constructor(
    private readonly reading: Reading,
    private readonly measure: Measure,
  ) {}

  /** `withFields`: also asks for the fields of those that are structs. */
  async resolve(names: readonly string[], withFields = true): Promise<Field[]> {
    const questions = names.map((name) => {
      const type = withFields ? this.reading.versions[0]?.types.get(name) : undefined;
      const whole = this.#question(name, '', name, type, this.#count + 2 * maxFields);
      return whole ?? (this.#question(name, '', name, undefined, Infinity) as Question);
    });
    const text = questions.map((question) => question.text).join('');
    // A program may end with `double`, or the name of a field, defined as a macro.
    const words = new Set([...candidates, ...(text.match(/\w+/g) ?? [])]);
    const macros = [...words].filter((word) => this.reading.defines(word));
    const answers = await this.measure(
      macros.map((word) => `#undef ${word}\n`).join('') + prelude() + text,
    );
    if (answers) return questions.map((question) => question.answer(answers));
    // A type without a size, such as an incomplete struct, spoils the build for the others.
    if (names.length === 1) return withFields ? this.resolve(names, false) : [];
    const half = Math.ceil(names.length / 2);
    return [
      ...(await this.resolve(names.slice(0, half))),
      ...(await this.resolve(names.slice(half))),
    ];
  }

  /** `value` goes in two digits of base 256, which keeps the group small for most types. */
  #probe(code: string, value: string): { text: string; read(answers: Answers): [number, number] } {
    const name = `clhost_type_${this.#count++}`;
    const attribute = `reqd_work_group_size(${code}, ${value} % 256 + 1, ${value} / 256 + 1)`;
    return {
      text: `__kernel __attribute__((${attribute})) void ${name}(int clhost_unused) {}\n`,
      read(answers) {
        const [first = 0, low = 0, high = 0] = answers.get(name) ?? [];
        return [first, low - 1 + (high - 1) * 256];
      },
    };
  }

  /** `path` leads from the type `root` to the part. Undefined if it takes more than `limit` probes. */
  #question(
    root: string,
    path: string,
    name: string,
    type: Type | undefined,
    limit: number,
  ): Question | undefined {
    if (this.#count > limit) return undefined;
    const parts = type && (path || type.kind !== 'array') ? partsOf(type) : [];
    const inner = parts.map(({ name: key, type: part }) =>
      this.#question(root, `${path}${path && key !== '[0]' ? '.' : ''}${key}`, key, part, limit),
    );
    if (!inner.every((question) => !!question)) return undefined;
    const spelled = path ? `__typeof__(((${root} *)0)->${path})` : root;
    // An enum is compatible with an integer type of the compiler's choice.
    const isOpaque = inner.length > 0 || (path !== '' && type?.kind === 'number' && type.isLoose);
    const isPointer = path !== '' && type?.kind === 'pointer';
    const sized = this.#probe(isOpaque ? '1' : `CLHOST_CODE(${spelled})`, `sizeof(${spelled})`);
    const placed = path ? this.#probe('1', `__builtin_offsetof(${root}, ${path})`) : undefined;
    return {
      text: [sized, placed, ...inner].map((probe) => probe?.text ?? '').join(''),
      answer(answers) {
        const [code, size] = sized.read(answers);
        const scalar = isPointer ? 'ulong' : candidates[code - 2]?.replace(/_t$/, '');
        const fields = inner.map((question) => question.answer(answers));
        const offset = placed?.read(answers)[1] ?? 0;
        return {
          name,
          offset,
          size,
          ...(scalar && { type: scalar }),
          ...(fields.length > 0 && { fields }),
        };
      },
    };
  }
}

/** Undefined unless OpenCL's rules leave the compiler no choice. */
function knownField(
  name: string,
  type: Type,
  offset = 0,
  budget = { left: maxFields },
): Field | undefined {
  const { isExact, size, offsets } = layoutOf(type) ?? {};
  if (!isExact || !size || budget.left-- < 0 || type.kind === 'opaque') return undefined;
  if (type.kind === 'number') return { name, offset, size, type: nameOfType(type) };
  const fields = partsOf(type).map((part, index) =>
    knownField(part.name, part.type, offset + (offsets?.[index] ?? 0), budget),
  );
  if (!fields.every((field) => !!field)) return undefined;
  return { name, offset, size, ...(fields.length > 0 && { fields }) };
}

const needsProbe = ({ resolvedType, typeName, packetType }: Parameter): boolean =>
  !(resolvedType === 'pipe' ? packetType : resolvedType) &&
  /^((struct|union|enum) )?\w+$/.test(typeName);

/** `isStandard`: addresses have 64 bits, and no option changes how types are laid out. */
export async function resolveTypes(
  signatures: readonly Signature[],
  reading: Reading,
  measure: Measure,
  isStandard: boolean,
): Promise<readonly Signature[]> {
  const unknown = signatures.flatMap(({ parameters }) => parameters).filter(needsProbe);
  if (unknown.length === 0) return signatures;
  const names = [...new Set(unknown.map(({ typeName }) => typeName))];
  const layouts = new Map<string, Field>();
  for (const name of names) {
    const type = isStandard && typeof reading.tree === 'object' && reading.tree.types.get(name);
    const field = type && type.kind !== 'array' && knownField(name, type);
    if (field) layouts.set(name, field);
  }
  const open = names.filter((name) => !layouts.has(name));
  for (const layout of open.length > 0 ? await new Prober(reading, measure).resolve(open) : [])
    layouts.set(layout.name, layout);
  return signatures.map((signature) => {
    const structs = new Set<Field>();
    const parameters = signature.parameters.map((parameter) => {
      const layout = needsProbe(parameter) ? layouts.get(parameter.typeName) : undefined;
      if (!layout) return parameter;
      const { type, size = 0, fields } = layout;
      if (fields) structs.add(layout);
      const facts = { ...(type && { resolvedType: type }), ...(size > 0 && { size }) };
      return parameter.resolvedType === 'pipe'
        ? { ...parameter, ...factsOfPipe(facts) }
        : { ...facts, ...parameter };
    });
    return { ...signature, parameters, ...(structs.size > 0 && { structs: [...structs] }) };
  });
}
