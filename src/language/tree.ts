/**
 * OpenCL C after preprocessing, as plain data. Each name points to what declares it, and each
 * expression has its type. A node knows which tokens spell it, so what no pass changes is printed
 * exactly as it was read, with its attributes and pragmas.
 */
import type { ScalarName } from './element.js';
import type { Token } from './reader/tokens.js';

export type Space = 'private' | 'global' | 'constant' | 'local' | 'generic';

export interface Qualifiers {
  /** None if the source names none. */
  readonly space?: Space;
  readonly isConst?: boolean;
  readonly isVolatile?: boolean;
}

/** A scalar or a vector. An enum counts as `int`, and `size_t` as `ulong`. */
export interface NumberType extends Qualifiers {
  readonly kind: 'number';
  readonly scalar: ScalarName | 'bool';
  readonly lanes: number;
  /** The compiler may hold it in another integer type, as it may an enum. */
  readonly isLoose?: boolean;
}

export interface Member {
  /** Empty for a struct or a union whose own members count as those of the one around it. */
  readonly name: string;
  readonly type: Type;
}

/** All types that name one struct or union share this. */
export interface Fields {
  readonly isUnion: boolean;
  /** None while it is incomplete. */
  members?: readonly Member[];
}

export type Type = Qualifiers & {
  /** An attribute or a pragma may have changed its size or its alignment. */
  readonly isAltered?: boolean;
} & (
    | NumberType
    | { readonly kind: 'pointer'; readonly to: Type }
    | { readonly kind: 'array'; readonly of: Type; readonly length: number | undefined }
    | { readonly kind: 'record'; readonly fields: Fields }
    /** `void`, an image, an event and so on. The name is empty for a type that is not known. */
    | { readonly kind: 'opaque'; readonly name: string; readonly access?: string }
  );

export interface Variable {
  readonly name: string;
  /** An array without a length gets one from its initializer. */
  type: Type;
  readonly storage: 'parameter' | 'block' | 'static' | 'program';
  /** Whether `&` is applied to it or to a part of it, or an array among its members is used. */
  isAddressed?: boolean;
  /** That of an integer which is `const` or `constant`. */
  value?: bigint;
}

/** The tokens from `from` up to, and without, `to`. */
export interface Span {
  readonly from: number;
  readonly to: number;
}

interface Operands {
  readonly operator: string;
  readonly left: Expression;
  readonly right: Expression;
}

export type ExpressionForm =
  | { readonly kind: 'literal' | 'string' }
  /** Without a variable, it is an enum's constant or one of the driver's macros. */
  | { readonly kind: 'name'; readonly name: string; readonly variable?: Variable }
  | { readonly kind: 'group' | 'cast' | 'dereference' | 'address'; readonly operand: Expression }
  | { readonly kind: 'unary'; readonly operator: string; readonly operand: Expression }
  /** `++` or `--`, whose operator is `+` or `-`. */
  | {
      readonly kind: 'step';
      readonly operator: string;
      readonly operand: Expression;
      readonly isPostfix: boolean;
    }
  /** The comma is a binary operator. That of an assignment has no `=`, so it is empty for a plain one. */
  | ({ readonly kind: 'binary' } & Operands)
  | ({ readonly kind: 'assignment' } & Operands)
  | {
      readonly kind: 'choice';
      readonly condition: Expression;
      readonly ifTrue: Expression;
      readonly ifFalse: Expression;
    }
  | { readonly kind: 'index'; readonly base: Expression; readonly index: Expression }
  /** Also the lanes of a vector. */
  | {
      readonly kind: 'member';
      readonly base: Expression;
      readonly name: string;
      readonly isArrow: boolean;
    }
  /** `callee` has the functions of that name which the program declares. It is empty for a built-in one. */
  | {
      readonly kind: 'call';
      readonly name: string;
      readonly callee: readonly FunctionNode[];
      /** Whether they overload a built-in function, which the compiler may find a better fit. */
      readonly mayBeBuiltIn: boolean;
      readonly args: readonly Expression[];
    }
  /** `(float2)(a, b)`, and `{ a, b }` with or without a type ahead of it. */
  | { readonly kind: 'vector' | 'list'; readonly items: readonly Expression[] }
  /** `sizeof` and its like, whose operands are not evaluated. */
  | { readonly kind: 'size' }
  /** `({ ... })` */
  | { readonly kind: 'statements'; readonly body: Statement };

export type Expression = Span &
  ExpressionForm & {
    readonly type: Type;
    /** That of an integer constant. */
    readonly value?: bigint;
  };

export interface Declarator extends Span {
  readonly kind: 'declarator';
  readonly variable: Variable;
  readonly initial?: Expression;
}

export type StatementForm =
  | { readonly kind: 'block'; readonly body: readonly Statement[] }
  /** It has no declarators if it declares only types. A prototype among them is a function. */
  | { readonly kind: 'declaration'; readonly declarators: readonly (Declarator | FunctionNode)[] }
  | { readonly kind: 'expression' | 'return'; readonly value?: Expression }
  | {
      readonly kind: 'if';
      readonly condition: Expression;
      readonly ifTrue: Statement;
      readonly ifFalse?: Statement;
    }
  | {
      readonly kind: 'for' | 'while' | 'do';
      readonly start?: Statement;
      readonly condition?: Expression;
      readonly step?: Expression;
      readonly body: Statement;
    }
  | { readonly kind: 'switch'; readonly condition: Expression; readonly body: Statement }
  /** `default` is a `case`. */
  | { readonly kind: 'label' | 'case'; readonly body: Statement }
  | { readonly kind: 'break' | 'continue' | 'goto' | 'assembly' };

export type Statement = Span & StatementForm;

/** A definition spans its whole text, and a prototype its declarator. */
export interface FunctionNode extends Span {
  readonly kind: 'function';
  readonly name: string;
  readonly isKernel: boolean;
  readonly isStatic: boolean;
  readonly result: Type;
  readonly parameters: readonly Variable[];
  /** Where its name is, and the parentheses around its parameters. */
  readonly nameAt: number;
  readonly list: Span;
  readonly body?: Statement;
}

export type Call = Extract<Expression, { kind: 'call' }>;

export type Node = Expression | Statement | Declarator | FunctionNode;

export interface Tree extends Span {
  readonly kind: 'tree';
  readonly tokens: readonly Token[];
  /** The declarations and function definitions outside functions. */
  readonly body: readonly (Statement | FunctionNode)[];
  /** All definitions and prototypes, by name. */
  readonly functions: ReadonlyMap<string, readonly FunctionNode[]>;
  /** The constants of the enums outside functions. */
  readonly enums: ReadonlyMap<string, bigint | undefined>;
  /** The types outside functions, by the name of a typedef or as `struct Particle`. */
  readonly types: ReadonlyMap<string, Type>;
}

/** In the order of the text. */
export function childrenOf(node: Node | Tree): readonly Node[] {
  const present = (...nodes: (Node | undefined)[]): Node[] => nodes.filter((one) => !!one);
  switch (node.kind) {
    case 'group':
    case 'cast':
    case 'dereference':
    case 'address':
    case 'unary':
    case 'step':
      return [node.operand];
    case 'binary':
    case 'assignment':
      return [node.left, node.right];
    case 'choice':
    case 'if':
      return present(node.condition, node.ifTrue, node.ifFalse);
    case 'index':
      return node.base.from < node.index.from ? [node.base, node.index] : [node.index, node.base];
    case 'member':
      return [node.base];
    case 'call':
      return node.args;
    case 'vector':
    case 'list':
      return node.items;
    case 'tree':
    case 'block':
      return node.body;
    case 'declaration':
      return node.declarators;
    case 'declarator':
      return present(node.initial);
    case 'expression':
    case 'return':
      return present(node.value);
    case 'for':
    case 'while':
      return present(node.start, node.condition, node.step, node.body);
    case 'do':
      return present(node.body, node.condition);
    case 'switch':
      return [node.condition, node.body];
    case 'statements':
    case 'label':
    case 'case':
    case 'function':
      return present(node.body);
    default:
      return [];
  }
}

/** A node and all that is inside it, each before its own parts. */
export function nodesIn(root: Node): Node[] {
  const [nodes, pending]: [Node[], Node[]] = [[], [root]];
  for (let node; (node = pending.pop());) {
    nodes.push(node);
    const children = childrenOf(node);
    for (let at = children.length; at-- > 0;) pending.push(children[at] as Node);
  }
  return nodes;
}

export function ungrouped(expression: Expression): Expression {
  return expression.kind === 'group' ? ungrouped(expression.operand) : expression;
}

/** The variable that an expression is, or is a member, a lane or an element of. None behind a pointer. */
export function holderOf(expression: Expression): Variable | undefined {
  const node = ungrouped(expression);
  if (node.kind === 'name') return node.variable;
  const isPart = node.kind === 'index' || node.kind === 'member';
  return isPart && node.base.type.kind !== 'pointer' ? holderOf(node.base) : undefined;
}

/** What an assignment, `++` or `--` changes. */
export function targetOf(node: Node): Expression | undefined {
  return node.kind === 'assignment' ? node.left : node.kind === 'step' ? node.operand : undefined;
}
