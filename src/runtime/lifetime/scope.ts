/** `context.scope`: which resources a function made, and which of them it returned. */
import { AsyncLocalStorage } from 'node:async_hooks';
import type { Owner } from './owner.js';
import { internal } from '../../base/internal.js';
import { Resource } from './resource.js';

interface Scope {
  readonly owner: Owner;
  readonly outer: Scope | undefined;
  /** Undefined once the scope has ended. */
  made: Set<Resource> | undefined;
}

const current = new AsyncLocalStorage<Scope>();
let openScopes = 0;

export function addToScope(resource: Resource, scope = current.getStore()): void {
  if (scope?.made && scope.owner === resource.owner) scope.made.add(resource);
  else if (scope?.outer) addToScope(resource, scope.outer);
}

/** For what is shared between callers, and so must outlive the scope of the first. */
export function outsideScopes<Result>(body: () => Result): Result {
  const scope = current.getStore();
  return scope ? current.run({ ...scope, outer: undefined, made: undefined }, body) : body();
}

/** The resources in a value, looking into arrays, maps, sets and the fields of objects. */
function resourcesIn(result: unknown): Set<unknown> {
  const found = new Set<unknown>();
  const seen = new Set<object>();
  const visit = (item: unknown): void => {
    if (Object(item) === item && !ArrayBuffer.isView(item)) seen.add(item as object);
  };
  visit(result);
  for (const value of seen) {
    const resource = (value as Record<symbol, unknown>)[internal];
    if (resource instanceof Resource) found.add(resource);
    else if (value instanceof Map || value instanceof Set || Array.isArray(value))
      value.forEach(visit);
    else Object.values(value).forEach(visit);
  }
  return found;
}

function end(scope: Scope, result?: unknown): void {
  const { made = new Set<Resource>(), outer } = scope;
  scope.made = undefined;
  // While it is enabled, the storage slows down every promise of the process.
  if (--openScopes === 0) current.disable();
  const returned = resourcesIn(made.size > 0 && result);
  for (const resource of made) {
    if (!returned.has(resource)) resource.dispose();
    else if (outer) addToScope(resource, outer);
  }
}

export function runScope(owner: Owner, body: () => unknown): unknown {
  const scope: Scope = { owner, outer: current.getStore(), made: new Set() };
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
  const pending = typeof (result as { then?: unknown } | undefined)?.then === 'function';
  return pending ? Promise.resolve(result).then(succeed, fail) : succeed(result);
}
