/** The user's expressions, as functions of OpenCL C. */
import { checkText } from '../base/input.js';
import { Source, spell, type Token } from '../language/reader/tokens.js';
import { wholeNumberCheck } from './programs.js';
import { scalars, type Scalar } from './scalars.js';

export interface Variable {
  readonly name: string;
  readonly type: Scalar;
}

/**
 * How an expression's value becomes a result. `whole` is for an integer type that the user did not ask
 * for, to which a fraction must not be cut silently.
 */
export type Conversion = 'cast' | 'whole' | 'truth';

const character = /^'(?:\\.|[^'\\])'$/;
const fraction = /^(?:(?:\d*\.\d*|\d+(?=e))(?:e[+-]?\d+)?|0x[\da-f.]+p[+-]?\d+)$/i;
const integer = /^(?:\d+|0x[\da-f]+)$/i;
const constant = /^M_(?:E|LOG2E|LOG10E|LN2|LN10|PI|PI_[24]|[12]_PI|2_SQRTPI|SQRT2|SQRT1_2)$/;
const reserved = new RegExp(
  `^(?:(?:${Object.keys(scalars).join('|')})(?:[2348]|16)?|(?:__)?(?:global|local|constant|private|` +
    'generic|kernel|read_only|write_only|read_write)|auto|bool|break|case|const|continue|default|do|' +
    'else|enum|extern|false|for|goto|if|inline|pipe|register|restrict|return|signed|sizeof|static|' +
    'struct|switch|true|typedef|union|unsigned|void|volatile|while)$',
);

/** Anything but one expression would break out of its function, and give errors about ours. */
function readExpression(text: string, caller: string): Token[] {
  const source = new Source(`${checkText(text, `${caller}: the expression`)}\n;`);
  const tokens = [...source.tokens()];
  // A comment that is not closed swallows the `;`.
  const isClosed = tokens.pop()?.at === source.text.length - 1;
  const bare = spell(tokens.filter((token) => !character.test(token.text)));
  const stray = isClosed ? /[^\s\w()[\],.?:+*/%<>=!&|^~-]/u.exec(bare)?.[0] : '/*';
  let depth = 0;
  for (const token of tokens) {
    if (depth >= 0) depth += token.text === '(' ? 1 : token.text === ')' ? -1 : 0;
  }
  const problem = stray
    ? `it has a '${stray}'`
    : depth !== 0
      ? 'its parentheses do not match'
      : tokens.length === 0 && 'it is empty';
  if (!problem) return tokens;
  throw new TypeError(`${caller}: '${text}' is not one expression of OpenCL C: ${problem}.`);
}

/** A 64-bit result is computed in 64 bits throughout, so that `x * x` does not wrap or round first. */
function widened(type: Scalar, result: Scalar): Scalar {
  const sameKind = (type.kind === 'float') === (result.kind === 'float');
  return sameKind && result.size === 8 && type.size < 8 ? result : scalars[type.computed];
}

/** Among floats `0.5` is a float, where C would make it a double. Among widened integers, so is `1` wide. */
function withSuffixes(tokens: readonly Token[], types: readonly Scalar[], wide?: Scalar): string {
  const single = types.includes(scalars.float) && !types.includes(scalars.double);
  const suffixed = (token: string): string => {
    if (single && fraction.test(token)) return `${token}f`;
    if (single && constant.test(token)) return `${token}_F`;
    if (wide && integer.test(token)) return token + (wide.kind === 'signed' ? 'L' : 'UL');
    return token;
  };
  return spell(tokens.map((token) => ({ ...token, text: suffixed(token.text) })));
}

/** The function `name`, whose parameters are `variables`. Where `indexed`, the index `i` follows them. */
export function functionOf(
  caller: string,
  name: string,
  text: string,
  variables: readonly Variable[],
  result: Scalar,
  conversion: Conversion,
  indexed = false,
): string {
  for (const variable of variables) {
    if (/^[a-z_]\w*$/i.test(variable.name) && !reserved.test(variable.name)) continue;
    throw new TypeError(
      `${caller}: OpenCL C cannot call a variable '${variable.name}'. Rename it.`,
    );
  }
  const types = variables.map(({ type }) => widened(type, result));
  const grew = variables.some(({ type }, index) => type.kind !== 'float' && types[index] !== type);
  const code = withSuffixes(
    readExpression(text, caller),
    [...types, scalars[result.computed]],
    grew ? result : undefined,
  );
  const parameters = variables.map((variable, index) => {
    return `const ${(types[index] as Scalar).name} ${variable.name}`;
  });
  const hidden = variables.some((variable) => variable.name === 'i');
  if (indexed) parameters.push(`const long ${hidden ? 'clhost_index' : 'i'}`);
  const endings = { cast: ';', truth: '!= 0;', whole: wholeNumberCheck };
  return `
static inline ${result.computed} ${name}(${parameters.join(', ')}) {
  return (${code})
    ${endings[conversion]}
}
`;
}
