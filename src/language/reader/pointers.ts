/**
 * Which functions may store a pointer as data, or get one from data. In valid C, either takes a type
 * that holds a pointer, the address of a pointer, or a cast between a pointer and a number.
 */
import { entryOf } from '../../base/maps.js';
import { Code, nameOf, type Type, type Types } from './declarations.js';
import { closure, nesting, type FunctionOutline, type Outline } from './outline.js';
import type { Token } from './tokens.js';

const qualifier = /^(__)?(const|volatile|restrict|global|constant|local|private|generic)(__)?$/;
/** These make types that are not read here. */
const obscure = /^(typedef|(__)?typeof(__)?)$/;
const dereference = /^(\[|->)$/;

const unqualified = (tokens: readonly Token[]): Code =>
  new Code(tokens.filter(({ text }) => !qualifier.test(text)));

function subscriptsAfter(code: Code, name: number): number {
  let count = 0;
  for (let at = name + 1; code.text(at) === '['; at = code.after(at)) count++;
  return count;
}

const holdsPointer = ({ pointers, lengths, members = [] }: Type): boolean =>
  pointers > (lengths.length > 0 ? 0 : 1) || members.some((member) => member.pointers > 0);

/** The types and variables outside functions that are pointers or hold one, at any depth. */
function holdersIn(code: Code, types: Types): Set<string> {
  const dependents = new Map<string, string[]>();
  let [declaration, depth, isValue] = [0, 0, false];
  for (const [at, token] of code.tokens.entries()) {
    const { text } = token;
    if ('{}'.includes(text)) depth += nesting(token);
    isValue = text === '=' || text === '[' || (isValue && !/^[,;\]}]$/.test(text));
    const isKeyword = types.startsType(text) && !types.named.has(text);
    const isUse = types.named.has(text) || /^(struct|union)$/.test(code.text(at - 1));
    const node = String(declaration);
    if (text === ';' && depth === 0) declaration++;
    if (isValue || isKeyword || text === '__attribute__') continue;
    if (text === '*' || isUse) entryOf(dependents, text, () => []).push(node);
    if (depth === 0 && code.isName(at)) entryOf(dependents, node, () => []).push(text);
  }
  return new Set([...closure(['*'], dependents)].filter((name) => /^[a-z_]/i.test(name)));
}

/** For each array that is declared there, as a member too, the most subscripts that follow its name. */
function dimensionsIn(code: Code): Map<string, number> {
  const dimensions = new Map<string, number>();
  for (const [at, { text }] of code.tokens.entries())
    if (code.isName(at))
      dimensions.set(text, Math.max(dimensions.get(text) ?? 0, subscriptsAfter(code, at)));
  return dimensions;
}

/** Gives the test for one function, which leaves out the functions that it calls. */
export function pointersAsData(
  { globals }: Outline,
  types: Types,
): (definition: FunctionOutline) => boolean {
  const holders = holdersIn(unqualified(globals), types);
  const dimensions = dimensionsIn(new Code(globals));
  return ({ parameters, body = [] }) => {
    const variables = [
      ...types.parametersIn(new Code(parameters)),
      ...types.variablesIn(new Code(body)),
    ];
    if (variables.some(holdsPointer)) return true;
    const code = unqualified([...parameters, ...body]);
    const names = (chosen: (type: Type) => boolean): Set<string> =>
      new Set(variables.filter(chosen).map(({ name }) => name));
    const pointers = names((type) => type.pointers > 0);
    const arrays = names((type) => type.lengths.length > 0);
    // Two blocks may declare the same name.
    const others = names((type) => type.pointers + type.lengths.length === 0);

    /** Whether the operand at `at` is sure to be an address, such as `p`, `(p + i)` or `&p[i]`. */
    const isAddress = (at: number): boolean => {
      for (; code.text(at) === '('; at++)
        if (dereference.test(code.text(code.after(at)))) return false;
      const name = code.text(at);
      const isVariable = (pointers.has(name) || arrays.has(name)) && !others.has(name);
      return name === '&' || (isVariable && !/^(\[|->|\?)$/.test(code.text(at + 1)));
    };
    const isBare = (at: number): boolean =>
      pointers.has(code.text(at)) && !dereference.test(code.text(at + 1));
    /** Whether an address starts at `at`: a pointer, a `&` that joins no two values, or a member that is an array. */
    const startsAddress = (at: number, first: number): boolean => {
      const [before, text] = [code.text(at - 1), code.text(at)];
      if (text === '&') return at === first || !/[\w\]]$/.test(before);
      if (/^(\.|->)$/.test(before)) return subscriptsAfter(code, at) < (dimensions.get(text) ?? 0);
      return isBare(at);
    };
    /** Whether the operand at `first` has an address anywhere in it. */
    const hasAddress = (first: number): boolean => {
      let end = first;
      while (/^(&|\+\+|--)$/.test(code.text(end))) end++;
      while (code.isName(end) || /^([(.[]|->)$/.test(code.text(end))) end = code.after(end);
      for (let at = first; at < end; at++) if (startsAddress(at, first)) return true;
      return false;
    };

    return code.tokens.some(({ text }, at) => {
      const next = code.text(at + 1);
      // A pointer to an array, whose elements are addresses.
      if (text === '(' && next === '*' && code.text(code.after(at)) === '[') return true;
      if (next === '*' && types.named.get(text)?.lengths.length) return true;
      if (text === '*') return next === ')' && (code.text(at - 1) === '*' || !isAddress(at + 2));
      if (text === '&')
        return (
          isBare(at + 1) || (next === '(' && isBare(at + 2) && code.partner(at + 1) === at + 3)
        );
      if (text !== '(' || !types.startsType(next)) return holders.has(text) || obscure.test(text);
      const cast = types.typeAt(code, at + 1);
      return (
        !cast.pointers &&
        cast.name === '' &&
        /long$/.test(nameOf(cast)) &&
        hasAddress(code.after(at))
      );
    });
  };
}
