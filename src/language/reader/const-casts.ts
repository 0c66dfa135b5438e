/** Which pointers to `const` a program may write through after all. */
import { entryOf } from '../../base/maps.js';
import { Code, type Types, type Variable } from './declarations.js';
import { closure, nesting, type FunctionOutline, type Outline } from './outline.js';

/** Where a pointer goes if it may be written through. */
const written = '';
const maxNesting = 64;
const notCalls = /^(if|while|for|switch|return|else|do)$/;
const readers = /^(vload\w*|prefetch|printf|sizeof|vec_step|intel_sub_group_block_read\w*)$/;

/** What brackets enclose, up to the token at hand. */
interface Level {
  readonly open: number;
  /** How many commas it has had. */
  item: number;
  /** What the expression is assigned to, `return` for a function's result, and empty for neither. */
  target: string;
}

const isPointer = ({ pointers, lengths }: Variable): boolean => pointers > 0 || lengths.length > 0;
const isConst = ({ words }: Variable): boolean => words.has('const') || words.has('constant');
const parameterNode = (name: string, index: number): string => `${name} ${index}`;

/** Calls `flow` for each way in which the value of a pointer in this function goes somewhere else. */
function traceFunction(
  { name: owner, parameters: list, body = [] }: FunctionOutline,
  { definitions }: Outline,
  types: Types,
  flow: (from: string, to: string) => void,
): void {
  const code = new Code(body);
  const parameters = types.parametersIn(new Code(list));
  const node = (name: string): string => `${owner} ${name}`;
  const pointers = new Set<string>();
  for (const [index, { name }] of parameters.entries())
    flow(parameterNode(owner, index), node(name));
  for (const variable of [...parameters, ...types.variablesIn(code)].filter(isPointer)) {
    pointers.add(variable.name);
    if (!isConst(variable) || variable.pointers > 1) flow(node(variable.name), written);
  }

  const castBefore = (at: number): Variable | undefined => {
    const open = code.partner(at - 1);
    const isCast = code.text(at - 1) === ')' && types.startsType(code.text(open + 1));
    return isCast ? types.typeAt(code, open + 1) : undefined;
  };

  /** Follows the expression outwards from the pointer's name, until something takes its value. */
  function destination(at: number, levels: readonly Level[]): string | undefined {
    let [first, last] = [at, at];
    for (let depth = levels.length - 1; depth > levels.length - maxNesting; depth--) {
      let isRead = /^(\[|->)$/.test(code.text(last + 1));
      for (let cast; ; first = cast ? code.partner(first - 1) : first - 1) {
        cast = castBefore(first);
        if (cast && (cast.pointers > 0 ? !isConst(cast) : !isRead)) return written;
        if (code.text(first - 1) === '*') isRead = true;
        else if (code.text(first - 1) === '&' && !endsOperand(first - 2)) isRead = false;
        else if (!cast) break;
      }
      const level = levels[depth];
      const isTested =
        /^(\?|[=!]=|&&|\|\||[<>]=?)$/.test(code.text(last + 1)) ||
        /^(!|[=!]=|[<>]=?)$/.test(code.text(first - 1));
      if (isRead || isTested || !level) return undefined;
      const { open, item, target } = level;
      if (target) return pointers.has(target) ? node(target) : written;
      const callee = code.isName(open - 1) ? code.text(open - 1) : '';
      if (code.text(open) !== '(') return code.text(open - 1) === '=' ? written : undefined;
      if (definitions.has(callee)) return parameterNode(callee, item);
      if (readers.test(callee) || (callee.startsWith('async_') && item > 0)) return undefined;
      if (callee && !notCalls.test(callee)) return written;
      if (/^(if|while|for|switch)$/.test(callee)) return undefined;
      [first, last] = [open, code.partner(open)];
    }
    return written;
  }

  const endsOperand = (at: number): boolean =>
    code.text(at) === ')'
      ? !castBefore(at + 1)
      : /^[\w\]]/.test(code.text(at)) && !notCalls.test(code.text(at));

  const levels: Level[] = [];
  for (const [at, token] of code.tokens.entries()) {
    const { text } = token;
    const level = levels.at(-1);
    if (nesting(token) > 0) levels.push({ open: at, item: 0, target: '' });
    else if (nesting(token) < 0) levels.pop();
    else if (!level) continue;
    else if (text === ',' || text === ';')
      Object.assign(level, { item: level.item + 1, target: '' });
    else if (text === 'return') level.target = text;
    else if (text === '=')
      level.target = level.target || /^(\.|->)$/.test(code.text(at - 2)) ? text : code.text(at - 1);
    else if (pointers.has(text) && !/^(\.|->)$/.test(code.text(at - 1))) {
      const to = destination(at, levels);
      if (to !== undefined) flow(node(text), to);
    }
  }
}

/** Tells whether a function's pointer parameter has no `const`, or loses it on some path. */
export function writtenParameters(
  outline: Outline,
  types: Types,
): (owner: string, name: string) => boolean {
  const sources = new Map<string, string[]>();
  for (const definition of outline.functions)
    traceFunction(definition, outline, types, (from, to) =>
      entryOf(sources, to, () => []).push(from),
    );
  const nodes = closure([written], sources);
  return (owner, name) => nodes.has(`${owner} ${name}`);
}
