/** The numbers that a module's source names: the constants of its enums, and its numeric defines. */
import { readCompileOptions } from '../../build/program/index.js';
import type { StoredImage } from '../../format/bundle-image.js';
import { embed } from '../../language/embedded.js';
import { parseTokens } from '../../language/front/parser.js';
import { readProgram } from '../../language/reader/index.js';
import { madeToken, Unreadable, type Token } from '../../language/reader/tokens.js';
import type { Expression, Tree } from '../../language/tree.js';

export type Constants = ReadonlyMap<string, number | bigint>;

const separator = 'clhost_next';

const plain = (value: bigint): number | bigint =>
  Number.isSafeInteger(Number(value)) ? Number(value) : value;

/** That of a decimal literal with any signs and parentheses. */
function realOf(node: Expression, tokens: readonly Token[]): number {
  if (node.kind === 'group') return realOf(node.operand, tokens);
  if (node.kind === 'unary' && /[-+]/.test(node.operator))
    return Number(`${node.operator}1`) * realOf(node.operand, tokens);
  const text = node.kind === 'literal' ? (tokens[node.from] as Token).text : 'x';
  return /f$/i.test(text) ? Math.fround(Number(text.slice(0, -1))) : Number(text);
}

function valueOf(tokens: readonly Token[]): number | bigint | undefined {
  try {
    const expression = parseTokens(tokens);
    if (expression.value !== undefined) return plain(expression.value);
    const real = realOf(expression, tokens);
    return Number.isFinite(real) ? real : undefined;
  } catch (error) {
    if (error instanceof Unreadable) return undefined;
    throw error;
  }
}

/** Those that are the same in all versions. */
function enumsOf([first, ...others]: readonly Tree[]): Map<string, bigint> {
  return new Map(
    [...(first?.enums ?? [])].flatMap(([name, value]) =>
      value !== undefined && others.every(({ enums }) => enums.get(name) === value)
        ? [[name, value] as const]
        : [],
    ),
  );
}

/** A value that depends on the driver is left out, since a module serves any device. */
export async function constantsOf({
  name,
  code,
  flags,
  headers,
  includePaths,
}: StoredImage): Promise<Constants> {
  const source = new TextDecoder().decode(code);
  const request = embed({ ...readCompileOptions({ flags }, name), source }, headers, includePaths);
  const reading = await readProgram(request);
  const enums = enumsOf(reading.versions);
  const names = reading.macros.filter((macro) => reading.defines(macro));
  const uses = names.map((macro) => `${separator} ${macro} `).join('');
  const { tokens = [] } = await readProgram({
    ...request,
    source: `${source}\n\n${uses}${separator}`,
  });
  const expansions: Token[][] = [];
  for (const token of tokens) {
    const value = enums.get(token.text);
    if (token.text === separator) expansions.push([]);
    else if (value === undefined) expansions.at(-1)?.push(token);
    else
      expansions
        .at(-1)
        ?.push(
          ...(value < 0n ? [madeToken('symbol', '-', token)] : []),
          madeToken('number', String(value).replace('-', ''), token),
        );
  }
  const defined = names.flatMap((macro, index) => {
    const value = valueOf(expansions[index] ?? []);
    return value === undefined ? [] : [[macro, value] as const];
  });
  return new Map([
    ...Array.from(enums, ([key, value]) => [key, plain(value)] as const),
    ...defined,
  ]);
}
