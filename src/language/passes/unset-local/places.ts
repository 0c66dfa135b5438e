/** Which expressions name local memory, or point to it. */
import { isLocalPointer, spaceOf } from '../../front/types.js';
import { ungrouped, type Expression, type Node } from '../../tree.js';

/** What it indexes, dereferences or takes a member of. */
export function baseOf(node: Node): Expression | undefined {
  if (node.kind === 'dereference') return node.operand;
  return node.kind === 'member' || node.kind === 'index' ? node.base : undefined;
}

/** A value that comes from local memory may have the same type, but names no place. */
export function isLocal(node: Node): boolean {
  if (!('type' in node) || spaceOf(node.type) !== 'local') return false;
  const inner = ungrouped(node);
  const base = baseOf(inner);
  return base ? base.type.kind === 'pointer' || isLocal(base) : inner.kind === 'name';
}

export const pointsToLocal = (node: Node): boolean => 'type' in node && isLocalPointer(node.type);

/** Whether it is a part of a packed struct, so that a pointer to it may be misaligned. */
export function isPacked(expression: Expression): boolean {
  const node = ungrouped(expression);
  if (node.kind === 'member' && node.type.isAltered) return true;
  const base = baseOf(node);
  return !!base && base.type.kind !== 'pointer' && isPacked(base);
}
