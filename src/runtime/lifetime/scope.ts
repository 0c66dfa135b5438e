/** `context.scope` and `context.keep`: which resources a function made, and which of them it returned. */
import { AsyncLocalStorage } from 'node:async_hooks';
import { isThenable, mismatch } from '../../base/input.js';
import { internal } from '../../base/internal.js';
import type { Owner } from './owner.js';
import { Resource } from './resource.js';

interface Scope {
  readonly owner: Owner;
  outer: Scope | undefined;
  /** What it will dispose of. Undefined once the scope has ended. */
  made: Set<Resource> | undefined;
}

const current = new AsyncLocalStorage<Scope | undefined>();
let openScopes = 0;

/** The innermost scope from `scope` outwards that has not ended and, given an `owner`, is of that context. */
function openScope(scope: Scope | undefined, owner?: Owner): Scope | undefined {
  while (scope && !(scope.made && scope.owner === (owner ?? scope.owner))) scope = scope.outer;
  return scope;
}

export function addToScope(resource: Resource, scope = current.getStore()): void {
  resource.moveTo(openScope(scope, resource.owner)?.made);
}

/** For what is shared between callers, and so must outlive the scope of the first. */
export function outsideScopes<Result>(body: () => Result): Result {
  return current.getStore() ? current.run(undefined, body) : body();
}

/** The resources in a value, looking into arrays, maps, sets and the fields of objects. */
function resourcesIn(result: unknown): Set<Resource> {
  const found = new Set<Resource>();
  const seen = new Set<object>();
  const visit = (item: unknown): void => {
    if (Object(item) === item && !ArrayBuffer.isView(item)) seen.add(item as object);
  };
  visit(result);
  for (const value of seen) {
    const resource = (value as Record<symbol, unknown>)[internal];
    if (resource instanceof Resource) found.add(resource as Resource);
    else if (value instanceof Map || value instanceof Set || Array.isArray(value))
      value.forEach(visit);
    else if (!resource) Object.values(value).forEach(visit);
  }
  return found;
}

export function keep<Value>(owner: Owner, value: Value): Value {
  if (Object(value) !== value || isThenable(value)) {
    const needs = 'a buffer, an image or a queue, alone or inside arrays and objects';
    throw mismatch('keep', needs, value, value instanceof Promise ? ' Await it first.' : '');
  }
  const resources = resourcesIn(value);
  for (const resource of resources) resource.assertUsable('keep', owner);
  for (const resource of resources) resource.moveTo(undefined);
  return value;
}

function end(scope: Scope, result?: unknown): void {
  const { made = new Set<Resource>() } = scope;
  scope.made = undefined;
  // A loop that starts each scope from inside the last must not build up a chain of them.
  scope.outer = openScope(scope.outer);
  // While it is enabled, the storage slows down every promise of the process.
  if (--openScopes === 0) current.disable();
  const returned = resourcesIn(made.size > 0 && result);
  for (const resource of made) {
    if (returned.has(resource)) resource.moveTo(openScope(scope.outer, scope.owner)?.made);
    else resource.disposeWithScope();
  }
}

export function runScope(owner: Owner, body: () => unknown): unknown {
  const scope: Scope = { owner, outer: openScope(current.getStore()), made: new Set() };
  const succeed = (result: unknown): unknown => (end(scope, result), result);
  const fail = (error: unknown): never => {
    end(scope);
    throw error;
  };
  openScopes++;
  let result;
  try {
    result = current.run(scope, body);
  } catch (error) {
    fail(error);
  }
  return isThenable(result) ? Promise.resolve(result).then(succeed, fail) : succeed(result);
}
