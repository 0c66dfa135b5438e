/** An expression with its operands: the values, one for each index, that an algorithm works on. */
import { types } from 'node:util';
import { checkText, isRecord, mismatch } from '../base/input.js';
import type { Context, DeviceBuffer } from '../index.js';
import { checkElements, isBuffer, type Call, type Input } from './call.js';
import { functionOf, type Conversion } from './expression.js';
import { load } from './prelude.js';
import { checkType, checkValue, promote, scalars, typeOf, type Scalar } from './scalars.js';

interface Operand {
  readonly name: string;
  type: Scalar;
  value: Input;
}

/** Whether each element of `input` is read by the work-item that writes over it, and by no other. */
function coincides(input: DeviceBuffer, output: DeviceBuffer): boolean {
  return (
    input.byteOffset === output.byteOffset &&
    input.byteLength === output.byteLength &&
    input.length === output.length
  );
}

export class Terms {
  readonly context: Context;
  readonly length: number;
  /** What the operands are promoted to. */
  readonly type: Scalar;
  /** The first buffer that has an element for each index. */
  readonly first: DeviceBuffer;
  /** Stands for `source`, given its arguments. */
  readonly key: unknown[];
  /** The code that the user wrote. */
  readonly expressions: readonly string[];
  readonly #operands: Operand[] = [];

  /** The elements of one buffer, as they are. */
  static of(caller: string, buffer: unknown, subject = 'the input'): Terms {
    checkElements(buffer, `${caller}: ${subject}`);
    return new Terms(caller, 'x', { x: buffer });
  }

  /** From `(buffer, options)` or `(expression, operands, options)`. */
  static readonly from = (caller: string, args: readonly unknown[]): Terms => {
    const [first, second] = args;
    return typeof first === 'string' ? new Terms(caller, first, second) : Terms.of(caller, first);
  };

  /** The options among the same arguments. */
  static readonly optionsIn = (args: readonly unknown[]): unknown => {
    return args[typeof args[0] === 'string' ? 2 : 1];
  };

  /** `output` gives the context, length and type where no operand is a buffer. */
  constructor(
    private readonly caller: string,
    private readonly text: string,
    operands: unknown,
    output?: DeviceBuffer,
  ) {
    if (!isRecord(operands))
      throw mismatch(`${caller}: the second argument`, 'an object', operands);
    // This is several times as fast as `Object.entries`.
    const entries = Object.keys(operands).map(
      (name) => [name, operands[name as never] as unknown] as const,
    );
    this.expressions = [checkText(text, `${caller}: the expression`)];

    let first: [string, DeviceBuffer] | undefined;
    let bufferType: Scalar | undefined;
    for (const [name, value] of entries) {
      if (!isBuffer(value)) continue;
      const subject = `${caller}: ${name}`;
      bufferType = promote(bufferType, checkElements(value, subject));
      if (!first || (first[1].length === 1 && value.length !== 1)) first = [name, value];
      else if (value.length !== 1 && value.length !== first[1].length) {
        throw new RangeError(
          `${subject} has ${value.length} elements, but ${first[0]} has ${first[1].length}.`,
        );
      }
    }
    const leader = first && (first[1].length !== 1 || !output) ? first[1] : output;
    if (!leader) throw new TypeError(`${caller}: one of the operands must be a buffer.`);
    bufferType ??= typeOf(leader, caller);
    this.first = leader;
    this.context = leader.context;
    this.length = leader.length;

    this.type = bufferType;
    this.key = [text];
    for (const [name, value] of entries) {
      const operand = this.#check(name, value, bufferType);
      this.#operands.push(operand);
      this.type = promote(this.type, operand.type);
      this.key.push(name, this.#formOf(operand), operand.type);
    }
  }

  get hasSigned(): boolean {
    return this.#operands.some(({ type }) => type.kind === 'signed');
  }

  /** The arguments for `OPERANDS`. */
  get inputs(): Input[] {
    const inputs: Input[] = [this.length];
    for (const { value } of this.#operands) inputs.push(value);
    return inputs;
  }

  /**
   * Lets the call write `output`, whichever operands share its memory. `inStep`: each element is written
   * by the work-item that has read the term of that index.
   */
  protectFrom(output: DeviceBuffer, call: Call, inStep = true): void {
    for (const operand of this.#operands) {
      const { value } = operand;
      if (isBuffer(value) && !(inStep && coincides(value, output))) {
        operand.value = call.apartFrom(output, value);
      }
    }
  }

  /**
   * Defines `OPERANDS`, a kernel's parameters for the length and the operands; `OPERAND_NAMES`, which
   * passes those on; and `VALUE(i)`. It goes first in a source, where no name of ours is in its way.
   */
  source(result: Scalar, conversion: Conversion): string {
    const operands = this.#operands;
    const [parameters, names, values] = [['const long length'], ['length'], [] as string[]];
    operands.forEach((operand, index) => {
      const [{ type }, form, name] = [operand, this.#formOf(operand), `operand${index}`];
      parameters.push(form === '=' ? `${type.computed} ${name}` : `READS(${type.name}, ${name})`);
      names.push(form === '=' ? name : `${name}, ${name}_at`);
      values.push(form === '=' ? name : load(type, name, form === '[0]' ? '0' : 'i'));
    });
    return `${functionOf(this.caller, 'clhost_value', this.text, operands, result, conversion, true)}
#define OPERANDS ${parameters.join(', ')}
#define OPERAND_NAMES ${names.join(', ')}
#define VALUE(i) clhost_value(${[...values, 'i'].join(', ')})
`;
  }

  /** The source of a condition. */
  truthSource(): string {
    return this.source(scalars.int, 'truth');
  }

  #formOf({ value }: Operand): '=' | '[0]' | '[i]' {
    return !isBuffer(value) ? '=' : value.length === this.length ? '[i]' : '[0]';
  }

  #check(name: string, value: unknown, bufferType: Scalar): Operand {
    const subject = `${this.caller}: ${name}`;
    if (isBuffer(value)) return { name, type: typeOf(value, subject), value };
    if (typeof value === 'number' || typeof value === 'bigint') {
      const advice =
        " A plain number takes the buffers' type, and Float32Array.of(x) states its own.";
      return { name, type: bufferType, value: checkValue(value, bufferType, subject, advice) };
    }
    if (types.isTypedArray(value) && value.length === 1) {
      const type = checkType(value[Symbol.toStringTag], subject);
      return { name, type, value: value[0] as number | bigint };
    }
    const advice = types.isTypedArray(value) ? ` Pass \`await context.upload(${name})\`.` : '';
    throw mismatch(subject, 'a buffer, a number, or a typed array of one element', value, advice);
  }
}

/** A type that the user did not state takes no fractions. */
export function conversionTo(type: Scalar, stated: Scalar | undefined): Conversion {
  return stated || type.kind === 'float' ? 'cast' : 'whole';
}
