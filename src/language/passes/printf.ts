/** Turns a call of `printf` into stores to the record. The host makes the text. */
import { callsOf } from '../analysis/calls.js';
import { builtInTypes } from '../element.js';
import { pointeeOf } from '../front/types.js';
import { code, type Code } from '../print.js';
import { bitsShown, isReal, parseFormat, wordsOf, type Conversion } from '../printf.js';
import type { Format } from '../signature.js';
import { ungrouped, type Call, type Expression, type Node, type Tree } from '../tree.js';

export interface PrintfCall {
  readonly number: number;
  readonly format: Format;
}

const escapes: Readonly<Record<string, string>> = {
  a: '\x07',
  b: '\b',
  e: '\x1b',
  f: '\f',
  n: '\n',
  r: '\r',
  t: '\t',
  v: '\v',
};

/** Undefined for anything but a string literal. */
function textOf({ tokens }: Tree, expression: Expression | undefined): string | undefined {
  const node = expression && ungrouped(expression);
  if (node?.kind !== 'string') return undefined;
  const asBytes = (text: string): string => Buffer.from(text).toString('latin1');
  const unescape = (_: string, escape: string): string => {
    if (/^[0-7x]/.test(escape))
      return String.fromCharCode(parseInt(escape.replace('x', ''), escape[0] === 'x' ? 16 : 8));
    return /^u./i.test(escape)
      ? asBytes(String.fromCodePoint(parseInt(escape.slice(1), 16) % 0x110000))
      : (escapes[escape] ?? escape);
  };
  const pieces = tokens
    .slice(node.from, node.to)
    .map(({ text }) =>
      asBytes(text.slice(1, -1)).replace(
        /\\([0-7]{1,3}|x[\da-fA-F]+|u[\da-fA-F]{4}|U[\da-fA-F]{8}|.)/g,
        unescape,
      ),
    );
  return Buffer.from(pieces.join('').replace(/\0.*/s, ''), 'latin1').toString();
}

/** The type in which an argument is stored. `real` is the widest floating-point type of the device. */
function storedType(item: Conversion, { type }: Expression, real: string): string | undefined {
  const { lanes, length } = item;
  if (pointeeOf(type)) return item.letter === 'p' ? 'ulong' : undefined;
  if (type.kind === 'record' || (type.kind === 'number' && type.lanes !== lanes)) return undefined;
  const suffix = lanes > 1 ? String(lanes) : '';
  if (!isReal(item)) return (bitsShown(item) > 32 ? 'long' : 'int') + suffix;
  const isNarrow =
    type.kind === 'number' ? /^(half|float)$/.test(type.scalar) : lanes > 1 && length !== 'l';
  return (isNarrow ? 'float' : real) + suffix;
}

function formatOf(tree: Tree, { args: [first, ...rest] }: Call, real: string): Format | undefined {
  const text = textOf(tree, first);
  const pieces = text === undefined ? undefined : parseFormat(text);
  const args = pieces
    ?.filter((piece) => typeof piece !== 'string')
    .map((item, index) => {
      const argument = rest[index];
      const value =
        item.letter === 's' ? textOf(tree, argument) : argument && storedType(item, argument, real);
      return value === undefined ? value : item.letter === 's' ? { text: value } : { type: value };
    });
  return text !== undefined && args?.every((argument) => !!argument) ? { text, args } : undefined;
}

/** All calls of a program, or none if one of them has a format or a string that is not a literal. */
export function printfCallsOf(tree: Tree, hasDoubles: boolean): Map<Node, PrintfCall> {
  const found = new Map<Node, PrintfCall>();
  for (const node of [...callsOf(tree).nodes.values()].flat()) {
    if (node.kind !== 'call' || node.name !== 'printf') continue;
    const format = formatOf(tree, node, hasDoubles ? 'double' : 'float');
    if (!format || callsOf(tree).definitions.has('printf')) return new Map();
    found.set(node, { number: found.size + 1, format });
  }
  return found;
}

/** Like `printf`, it gives 0, or -1 if the buffer is full. */
export function printing(
  { number, format }: PrintfCall,
  args: readonly Expression[],
  print: (argument: Expression) => Code,
  newName: () => string,
): Code {
  const [values, stores, to]: [Code[], string[], string] = [[], [], newName()];
  let words = 0;
  for (const [index, argument] of args.entries()) {
    const stored = format.args[index];
    if (!stored) values.push(code`(void)(${print(argument)});`);
    if (!stored || !('type' in stored)) continue;
    const [{ type }, name] = [stored, newName()];
    const { scalar, lanes = 1 } = builtInTypes.get(type) ?? {};
    const target = `(__global ${scalar?.name ?? ''} *)(${to} + ${words})`;
    values.push(
      code`${type} ${name} = ${lanes > 1 ? `convert_${type}` : `(${type})`}(${print(argument)});`,
    );
    stores.push(lanes > 1 ? `vstore${lanes}(${name}, 0, ${target});` : `*${target} = ${name};`);
    words += wordsOf(type);
  }
  return code`({ ${values} __global ulong *${to} = clhost_print(clhost_record, ${number}, ${words}); if (${to}) { ${stores} } ${to} ? 0 : -1; })`;
}
