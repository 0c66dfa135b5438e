/** An expression, typed for some operands, and written as the body of a function of OpenCL C. */
import { entryOf } from '../../base/maps.js';
import { complexOf, isInteger, load, promote, realOf, scalars } from '../core/scalars.js';
import type { Scalar } from '../core/scalars.js';
import { cast, checked, toInteger, toResult, toTruth } from './conversions.js';
import type { Conversion } from './conversions.js';
import { callFunction } from './functions.js';
import { bitwise } from './integers.js';
import { constantNamed, literalOf } from './literals.js';
import { binary, choose, not, unary } from './operators.js';
import { isTypeName, Mistake, parse, type Node, type Syntax } from './syntax.js';
import { around, asWord, boundsOf, holderOf, lazy, once, wide, within, Writer } from './values.js';
import type { Bounds, Fault, Integer, Value } from './values.js';

/** All that the code depends on of a plain number. Whole numbers are told apart by their size. */
export type NumberKind = 'zero' | 'small' | 'int' | 'uint' | 'long' | 'ulong' | 'fraction';

export type Variable = { readonly name: string } &
  /** An array, a typed array of one element, or a parameter of the function. */
  (
    | { readonly form: 'array' | 'scalar' | 'parameter'; readonly type: Scalar }
    | { readonly form: 'number'; readonly kind: NumberKind }
  );

export interface Setting {
  readonly caller: string;
  /** The type of the result, if the user has stated it. */
  readonly stated: Scalar | undefined;
  readonly hasDoubles: boolean;
  /** Whether an index may need more than 31 bits. */
  readonly isLarge: boolean;
  /** The expression is clhost's own, and its look-ups are known to be in range of packed tables. */
  readonly isTrusted: boolean;
}

/**
 * The body reads the element of the array with the number `n` as `element_n`, and the index as `index`.
 * It looks up in `table_n`, whose axes have the lengths `table_n_0` and the strides `step_n_0`, and so on. A number or a scalar is
 * `number_n_type`, and a parameter has its own name.
 */
export interface Body {
  readonly formula: Formula;
  readonly type: Scalar;
  readonly lines: readonly string[];
  readonly numbers: readonly (readonly [variable: number, type: Scalar])[];
  readonly faults: readonly Fault[];
}

/** One reading of the syntax. */
class Reading {
  readonly writer: Writer;
  readonly value: Value;
  readonly elements = new Set<number>();
  /** The number of indices that each table is given. */
  readonly tables = new Map<number, number>();
  /** The variables that are named other than inside an index. */
  readonly outside = new Set<number>();
  readonly inside = new Set<number>();
  readonly numbers: [number, Scalar][] = [];
  usesIndex = false;
  readonly #names = new Map<string, { value: Value; variables: Set<number> }>();
  #named = this.outside;

  /** Narrower operands are widened to `result` if that has 64 bits. */
  constructor(
    { temporaries, result: last }: Syntax,
    private readonly variables: readonly Variable[],
    private readonly setting: Setting,
    private readonly result: Scalar,
  ) {
    this.writer = new Writer(setting.hasDoubles ? scalars.double : scalars.float);
    for (const [name, node] of temporaries) {
      const named = (this.#named = new Set());
      this.#names.set(name, { value: this.#read(node), variables: named });
    }
    this.#named = this.outside;
    this.value = this.#read(last);
  }

  #read(node: Node): Value {
    const { writer } = this;
    switch (node.kind) {
      case 'number':
        return literalOf(writer, node.text, this.#widened(scalars.int));
      case 'name':
        return this.#name(node.text);
      case 'cast':
        return cast(writer, this.#read(node.part), node.type);
      case 'call':
        return callFunction(
          writer,
          node.text,
          node.parts.map((part) => this.#read(part)),
        );
      case 'look-up':
        return this.#lookUp(node.text, node.parts);
      case 'operator':
        return this.#operate(node.text, node.parts as [Node, Node?, Node?]);
    }
  }

  #operate(operator: string, [first, second, third]: [Node, Node?, Node?]): Value {
    const { writer } = this;
    const a = this.#read(first);
    if (!second) return unary(writer, operator, a);
    if (!['?', '&&', '||'].includes(operator))
      return binary(writer, operator, a, this.#read(second));
    const truth = toTruth(writer, a);
    const provided = (condition: Integer, node: Node): Value =>
      writer.provided(
        () => condition.exact(),
        () => this.#read(node),
      );
    const b = provided(operator === '||' ? not(writer, truth) : truth, second);
    if (third) return choose(writer, truth, b, provided(not(writer, truth), third));
    return bitwise(writer, operator.charAt(0), truth, toTruth(writer, b));
  }

  #name(name: string): Value {
    const known = entryOf(this.#names, name, () => {
      const number = this.variables.findIndex((variable) => variable.name === name);
      if (number >= 0) return { value: this.#variable(number), variables: new Set([number]) };
      return { value: this.#builtIn(name), variables: new Set<number>() };
    });
    for (const number of known.variables) this.#named.add(number);
    return known.value;
  }

  #builtIn(name: string): Value {
    if (name === 'i') {
      this.usesIndex = true;
      const bounds = around(0n, this.setting.isLarge ? 2n ** 53n : 2n ** 31n - 1n);
      return this.writer.integer(bounds, scalars.long, { exact: () => 'index' });
    }
    const value = constantNamed(this.writer, name);
    if (value) return value;
    const names = this.variables.map((variable) => variable.name).join(', ');
    throw new Mistake(`there is no '${name}' among its operands (${names})`);
  }

  #variable(number: number): Value {
    const variable = this.variables[number] as Variable;
    const passed = once((type) => {
      this.numbers.push([number, type]);
      return `number_${number}_${type.name}`;
    });
    if (variable.form === 'number') return this.#number(variable.kind, passed);
    const { form, type, name } = variable;
    if (form === 'array') this.elements.add(number);
    const own = type.name === 'half' ? scalars.float : type;
    return this.#typed(type, () =>
      form === 'array' ? `element_${number}` : form === 'scalar' ? passed(own) : name,
    );
  }

  /** The host passes it as each type that it meets. */
  #number(kind: NumberKind, passed: (type: Scalar) => string): Value {
    if (kind === 'fraction') return this.writer.real(undefined, passed);
    const isPlain = kind === 'zero' || kind === 'small';
    const type = scalars[isPlain ? 'int' : kind];
    return this.writer.integer(isPlain ? within(2n ** 24n) : boundsOf(type), this.#widened(type), {
      exact: () => passed(type),
      real: passed,
      isPlain,
      isNotZero: kind !== 'zero',
    });
  }

  #typed(type: Scalar, code: () => string): Value {
    const { writer } = this;
    if (isInteger(type))
      return writer.integer(boundsOf(type), this.#widened(type), {
        exact: () => asWord(type, code()),
      });
    const real = this.#widened(realOf(type));
    if (type.kind === 'float') return writer.real(real, code);
    const [re, im] = [
      writer.real(real, () => `${code()}.x`),
      writer.real(real, () => `${code()}.y`),
    ];
    return { kind: 'complex', re, im };
  }

  #widened(type: Scalar): Scalar {
    const { result } = this;
    if (!isInteger(type))
      return !isInteger(result) && realOf(result).size === 8 ? scalars.double : type;
    if (!isInteger(result) || result.size < 8 || type.size >= 8) return type;
    return type.kind === 'signed' ? scalars.long : result;
  }

  #lookUp(name: string, nodes: readonly Node[]): Value {
    const { writer } = this;
    const number = this.variables.findIndex((variable) => variable.name === name);
    const table = this.variables[number];
    if (table?.form !== 'array')
      throw new Mistake(`'${name}[…]' needs ${name} to be a buffer among its operands`);
    if (entryOf(this.tables, number, () => nodes.length) !== nodes.length) {
      throw new Mistake(`it gives ${name} different numbers of indices`);
    }
    const named = this.#named.add(number);
    this.#named = this.inside;
    const indices = nodes.map((node) => {
      const index = toInteger(writer, this.#read(node), `an index of ${name}`);
      return holderOf(index) === wide ? checked(writer, index, boundsOf(scalars.long)) : index;
    });
    this.#named = named;
    const check = writer.checker();
    const code = (): string => {
      // As unsigned numbers, negative indices are out of range too.
      const tests = indices.map((index, axis) => {
        const type = holderOf(index).size === 4 && !this.setting.isLarge ? 'uint' : 'ulong';
        return `((${type})${index.exact()} < (${type})table_${number}_${axis})`;
      });
      const isInside = writer.define(scalars.int, tests.join(' & '));
      if (!this.setting.isTrusted) check(`!${isInside}`, 'every_index_is_in_range');
      const place = indices
        .map((index, axis) => {
          const isUnit = this.setting.isTrusted && axis === indices.length - 1;
          return `(index_t)${index.exact()} * ${isUnit ? 1 : `step_${number}_${axis}`}`;
        })
        .join(' + ');
      const element = load(table.type, `(table_${number} + table_${number}_at)`, place);
      return writer.define(table.type, `${isInside} ? ${element} : (${table.type.computed})0`);
    };
    return this.#typed(table.type, lazy(code));
  }
}

/** The type of the operands, unless the value is of another kind. */
function resultType(value: Value, promoted: Scalar, fallback: Scalar): Scalar {
  if (value.kind === 'complex') return promoted.kind === 'float' ? complexOf(promoted) : promoted;
  if (promoted.kind === 'complex') return realOf(promoted);
  const isFraction = value.kind === 'real' && value.isFromFunction && !value.isWhole;
  return isFraction && isInteger(promoted) ? (value.type ?? fallback) : promoted;
}

export class Formula {
  /** The stated type, or else that of the result of `map`. */
  readonly type: Scalar;
  /** The bounds of its value if that is an integer, also among floating-point operands. */
  readonly bounds: Bounds | undefined;
  /** Whether its value is an integer, or a rounded number. */
  readonly isWhole: boolean;
  /** Whether it has a quotient that is cut only because its type is an integer one. */
  readonly isCut: boolean;
  /** The arrays that give an element for each index, in the order in which the expression names them. */
  readonly elements: readonly number[];
  readonly tables: ReadonlyMap<number, number>;
  readonly usesIndex: boolean;
  readonly #read: () => Reading;
  readonly #bodies = new Map<Scalar, Partial<Record<Conversion, Body>>>();

  constructor(
    readonly text: string,
    readonly variables: readonly Variable[],
    readonly setting: Setting,
  ) {
    for (const { name } of variables) {
      if (/^[a-z_$\u0080-\uffff][\w$\u0080-\uffff]*$/i.test(name) && !isTypeName(name)) continue;
      throw new TypeError(
        `${setting.caller}: an expression cannot call a variable '${name}'. Rename it.`,
      );
    }
    const syntax = this.#explained(() => parse(text));
    const read = (result: Scalar): Reading =>
      this.#explained(() => new Reading(syntax, variables, setting, result));
    // What only gives indices has no say in the result's type.
    const { inside, outside } = read(scalars.int);
    const types = variables.flatMap((variable, number) =>
      variable.form === 'number' || (inside.has(number) && !outside.has(number))
        ? []
        : [variable.type],
    );
    const promoted =
      setting.stated ?? types.reduce<Scalar | undefined>(promote, undefined) ?? scalars.long;
    this.#read = () => read(promoted);

    const { value, elements, tables, usesIndex, writer } = this.#read();
    this.type = setting.stated ?? resultType(value, promoted, writer.fallback);
    const isExact = value.kind === 'integer' && (isInteger(this.type) || !value.hasQuotient);
    this.bounds = isExact ? around(value.least, value.greatest) : undefined;
    this.isCut = isExact && !!value.hasQuotient;
    this.isWhole = isExact || (value.kind === 'real' && !!value.isWhole);
    [this.elements, this.tables, this.usesIndex] = [[...elements], tables, usesIndex];
  }

  /** The statements that return its value as `type`. */
  body(type: Scalar, conversion: Conversion): Body {
    const bodies = this.#bodies.get(type) ?? entryOf(this.#bodies, type, () => ({}));
    return (bodies[conversion] ??= this.#explained(() => this.#write(type, conversion)));
  }

  #write(type: Scalar, conversion: Conversion): Body {
    if (!this.isWhole && !this.setting.stated && isInteger(type) && conversion !== 'truth') {
      throw new Mistake(
        "it gives a floating-point number, but its operands are integers. State the result's type, " +
          'as in { type: Float32Array }',
      );
    }
    const { writer, value, numbers } = this.#read();
    // A quotient is true wherever the formula's own type is a floating-point one.
    const isQuotient = value.kind === 'integer' && !this.bounds;
    const own = isQuotient ? writer.real(undefined, (real) => value.real?.(real) as string) : value;
    const result = toResult(writer, own, type, conversion);
    const lines = [...writer.lines, `return ${result};`];
    return { formula: this, type, lines, numbers, faults: [...writer.faults] };
  }

  #explained<Result>(work: () => Result): Result {
    try {
      return work();
    } catch (error) {
      if (!(error instanceof Mistake)) throw error;
      const shown = this.text.length > 200 ? `${this.text.slice(0, 200)}…` : this.text;
      throw new TypeError(`${this.setting.caller}: '${shown}' has a mistake: ${error.message}.`, {
        cause: error,
      });
    }
  }
}
