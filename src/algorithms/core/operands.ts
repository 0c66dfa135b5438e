/** The code through which a kernel reads the operands of an expression. One list gives its parameters and their arguments. */
import { Formula, type Body, type Setting } from '../expression/formula.js';
import { faultNames, type Fault } from '../expression/values.js';
import arithmetic from '../kernels/arithmetic.cl';
import base from '../kernels/base.cl';
import { reads, type Arguments } from './arguments.js';
import { addressingOf, type Layout, type Parameter } from './layout.js';
import { memoized } from './memo.js';
import { constants, typedefs } from './programs.js';
import { checkValue, load, scalars, store, type Scalar, type ScalarName } from './scalars.js';
import type { View } from './view.js';

/** The operands of one call. */
export interface Bound {
  readonly caller: string;
  /** For each variable of the formula. */
  readonly values: readonly (View | number | bigint | undefined)[];
  /** The arrays of the layout: the formula's elements, and then the companions. */
  readonly arrays: readonly View[];
  readonly layout: Layout;
}

/** A piece of a program. */
export interface Code {
  readonly text: string;
  readonly faults: readonly Fault[];
}

/**
 * It defines `index_t` and `term_t`; `OPERANDS`, a list of parameters; `OPERAND_NAMES`, which passes those
 * on; and these functions of the operands and the coordinates:
 *
 *     term_t term_at(…, uint *faults)   the value of the expression
 *     read_name(…)                      the element of the companion `name`
 *     index_t place_at(…)               how far that of the output is from its first
 */
export interface OperandCode extends Code {
  readonly parameters: readonly Parameter<Bound, Arguments[string]>[];
}

interface Variant {
  readonly body: Body;
  readonly form: string;
  /** Each as `name:type`, with spaces between. */
  readonly companions: string;
  readonly hasOutput: boolean;
  readonly index: 'int' | 'long';
}

const block = (lines: readonly string[]): string => `{\n  ${lines.join('\n  ')}\n}\n`;

function ownParameters({ formula }: Body): string[] {
  return formula.variables.flatMap((variable) =>
    variable.form === 'parameter' ? [`${variable.type.computed} ${variable.name}`] : [],
  );
}

/** An expression in some `parameters`, as a function of those and of `faults`. Its result must fit `type`. */
export function functionOf(
  name: string,
  [text, parameters]: readonly [string, Readonly<Record<string, Scalar>>],
  type: Scalar,
  setting: Pick<Setting, 'caller' | 'stated' | 'hasDoubles'>,
): Code {
  const variables = Object.entries(parameters).map(
    ([variable, own]) => ({ name: variable, form: 'parameter', type: own }) as const,
  );
  const formula = new Formula(text, variables, { ...setting, isLarge: false, isTrusted: false });
  if (formula.usesIndex)
    throw new TypeError(`${setting.caller}: '${text}' cannot use the index i.`);
  const body = formula.body(type, 'exact');
  const list = [...ownParameters(body), 'uint *faults'].join(', ');
  return {
    text: `static inline ${type.computed} ${name}(${list}) ${block(body.lines)}`,
    faults: body.faults,
  };
}

function operandCodeOf({ body, form, companions, hasOutput, index }: Variant): OperandCode {
  const { variables, elements, tables, usesIndex, setting } = body.formula;
  const others = (companions.match(/\S+/g) ?? []).map(
    (item) => item.split(':') as [string, ScalarName],
  );
  const count = elements.length + others.length;
  const addressing = addressingOf(
    form,
    count + Number(hasOutput) + Number(usesIndex),
    setting.isLarge,
  );
  const { coordinates, splitting, places } = addressing;

  const parameters: Parameter<Bound, Arguments[string]>[] = [];
  const add = (type: string, name: string, argument: (bound: Bound) => Arguments[string]): void =>
    void parameters.push({ type, name, argument });
  const addArray = (name: string, type: Scalar, find: (bound: Bound) => unknown): void =>
    add(`global const ${type.stored} *`, name, (bound) => reads(find(bound) as View));
  const typeAt = (number: number): Scalar => (variables[number] as { type: Scalar }).type;
  const element = (array: number, type: Scalar): string => {
    addArray(`array_${array}`, type, ({ arrays }) => arrays[array]);
    return load(type, `(array_${array} + array_${array}_at)`, places[array] as string);
  };

  const loads = elements.map((number, array) => {
    return `const ${typeAt(number).computed} element_${number} = ${element(array, typeAt(number))};`;
  });
  if (usesIndex) loads.push(`const index_t index = ${places.at(-1) as string};`);
  const readers = others.map(([name, type], other) => {
    const value = element(elements.length + other, scalars[type]);
    return `static inline ${scalars[type].computed} read_${name}(OPERANDS, ${coordinates}) ${block([...splitting, `return ${value};`])}`;
  });
  if (hasOutput) {
    readers.push(
      `static inline index_t place_at(OPERANDS, ${coordinates}) ${block([...splitting, `return ${places[count] as string};`])}`,
    );
  }
  for (const [number, rank] of tables) {
    addArray(`table_${number}`, typeAt(number), ({ values }) => values[number]);
    for (let axis = 0; axis < rank; axis++) {
      add('const index_t', `table_${number}_${axis}`, ({ values }) => {
        const { shape, length } = values[number] as View;
        return rank === 1 ? length : (shape[axis] as number);
      });
      add('const index_t', `step_${number}_${axis}`, ({ values }) => {
        const { strides } = values[number] as View;
        return strides.length === rank ? (strides[axis] as number) : 1;
      });
    }
  }
  for (const [number, type] of body.numbers) {
    const { name } = variables[number] as { name: string };
    add(`const ${type.name}`, `number_${number}_${type.name}`, ({ caller, values }) =>
      type.kind === 'float'
        ? checkValue(values[number], type, `${caller}: ${name}`)
        : (values[number] as number),
    );
  }
  for (const { type, name, argument } of addressing.parameters) {
    add(type, name, ({ layout }) => argument(layout));
  }
  // A list of parameters cannot be empty.
  if (parameters.length === 0) add('const int', 'nothing', () => 0);

  const declared = parameters.flatMap(({ type, name }) =>
    type.endsWith('*')
      ? [
          [type, name],
          ['const index_t', `${name}_at`],
        ]
      : [[type, name]],
  );
  const own = ['OPERANDS', coordinates, ...ownParameters(body), 'uint *faults'].join(', ');
  const text = `${typedefs({ index_t: index, term_t: body.type.computed })}
#define OPERANDS ${declared.map((words) => words.join(' ')).join(', ')}
#define OPERAND_NAMES ${declared.map(([, name]) => name).join(', ')}
static inline term_t term_at(${own}) ${block([...splitting, ...loads, ...body.lines])}${readers.join('')}`;
  return { text, faults: body.faults, parameters };
}

export const operandCode = memoized(operandCodeOf);

/** Defines `output_t`, `stored_t`, and `put`, which stores the one in an array of the other. */
export function outputCode(type: Scalar): string {
  return `${typedefs({ output_t: type.computed, stored_t: type.stored })}
static inline void put(global stored_t *out, index_t place, output_t value) { ${store(type, 'out', 'place', 'value')}; }
`;
}

/**
 * A whole program. `REPORT(faults)`, at the end of a kernel, fails the command if any of the pieces has
 * found a fault. That costs a read behind each launch, so it is left out where there can be none.
 */
export function programOf(
  sizes: Readonly<Record<string, number | boolean>>,
  ...pieces: readonly (Code | string)[]
): string {
  const possible = new Set(
    pieces.flatMap((piece) => (typeof piece === 'string' ? [] : piece.faults)),
  );
  const reports = [...possible].map((fault) => {
    return `{ const bool ${fault} = !((faults) & ${1 << faultNames.indexOf(fault)}); (void)!assert(${fault}); }`;
  });
  return [
    possible.size > 0 ? '#include <clhost/assert.h>' : '',
    `#define REPORT(faults) ${reports.join(' ')}`,
    constants(sizes),
    base,
    arithmetic,
    ...pieces.map((piece) => (typeof piece === 'string' ? piece : piece.text)),
  ].join('\n');
}
