/** Which expressions and built-in functions touch memory through an address, and how far. */
import { isIntegral, isVoid, pointeeOf } from '../front/types.js';
import { ungrouped, type Call, type Expression } from '../tree.js';

/** A lane or some lanes of a vector, which have no address of their own. */
export const isLanes = (node: Expression): node is Expression & { base: Expression } =>
  (node.kind === 'index' || (node.kind === 'member' && !node.isArrow)) &&
  node.base.type.kind === 'number';

/** The expression without any choice of lanes at its end. */
export function withoutLanes(expression: Expression): Expression {
  const node = ungrouped(expression);
  return isLanes(node) ? withoutLanes(node.base) : node;
}

/** Whether an expression names memory by way of a pointer or an index, rather than a variable or a member of one. */
export function isIndirect(expression: Expression): boolean {
  const node = withoutLanes(expression);
  if (node.kind === 'member') return node.isArrow || isIndirect(node.base);
  return node.kind === 'index' || node.kind === 'dereference';
}

/** What a built-in function touches through one argument. Positions count among its arguments. */
export interface Reach {
  readonly pointer: number;
  readonly isWrite: boolean;
  /** In elements of the pointer's type, unless `count` tells them. */
  readonly elements: number;
  /** It starts `step` times this argument past the pointer. */
  readonly index?: number;
  readonly step?: number;
  readonly count?: number;
  /** The argument that tells how far apart the `count` elements are. */
  readonly stride?: number;
}

/** These touch one element through each pointer that they are given. */
const touchesOne =
  /^(atom(ic)?_\w+|fract|frexp|modf|remquo|sincos|lgamma_r|(read|write)_pipe|(read|write)_channel\w*)$/;
/** These take an address, and touch nothing that could fault. */
const touchesNothing = /^(prefetch|get_fence|to_(global|local|private)|__builtin_prefetch)$/;

/** Undefined for a function that takes a pointer, and is not known. */
export function reachesOf({ name, args }: Call): Reach[] | undefined {
  const pointers = args.flatMap(({ type, kind }, at) =>
    pointeeOf(type) && kind !== 'string' ? at : [],
  );
  const [, direction, aligned, lanes] =
    /^v(load|store)(a?)(?:_half)?(\d*)(?:_rt[eznp])?$/.exec(name) ?? [];
  if (direction) {
    const [index, elements] = [direction === 'load' ? 0 : 1, Number(lanes) || 1];
    const step = aligned && elements === 3 ? 4 : elements;
    return [{ pointer: index + 1, isWrite: index === 1, elements, index, step }];
  }
  if (/^async_work_group_(strided_)?copy$/.test(name)) {
    const toLocal = pointeeOf((args[0] as Expression).type)?.space === 'local';
    return [0, 1].map((pointer) => ({
      pointer,
      isWrite: pointer === 0,
      elements: 1,
      count: 2,
      // Only the global side has gaps.
      ...(name.includes('strided') && toLocal === (pointer === 1) && { stride: 3 }),
    }));
  }
  if (name === 'wait_group_events') return [{ pointer: 1, isWrite: false, elements: 1, count: 0 }];
  if (touchesNothing.test(name) || name === 'printf') return [];
  if (pointers.length > 0 && !touchesOne.test(name)) return undefined;
  const isWrite = !/^(atomic_load|write_)/.test(name);
  return pointers.map((pointer) => ({ pointer, isWrite, elements: 1 }));
}

/** Whether it calls a built-in function that does nothing but give a value, and store through its pointers. */
export const isPure = ({ name, callee, type }: Call): boolean =>
  callee.length === 0 &&
  !isVoid(type) &&
  !/^(atom|async|printf|write_|clhost_|enqueue_)|_(group_|pipe|channel)/.test(name);

/** For an access to an image without a sampler: the functions that tell where each coordinate ends. */
export function imageEndsOf({ name, args, callee }: Call): string[] | undefined {
  const isPlain = args.length === (name.startsWith('read_') ? 2 : 3);
  const type = isPlain && callee.length === 0 && /^(read|write)_image/.test(name) && args[0]?.type;
  const [, axes, isArray] =
    (type && type.kind === 'opaque' && /^image(\d)d(_array)?/.exec(type.name)) || [];
  if (!axes) return undefined;
  const sides = ['width', 'height', 'depth'].slice(0, Number(axes));
  return [...sides, ...(isArray ? ['array_size'] : [])].map((side) => `get_image_${side}`);
}

/** Whether it divides integers by what may be zero. */
export function isDivision(node: Expression): boolean {
  if (node.kind !== 'binary' && node.kind !== 'assignment') return false;
  const { operator, left, right } = node;
  return /^[/%]$/.test(operator) && isIntegral(left.type) && isIntegral(right.type) && !right.value;
}
