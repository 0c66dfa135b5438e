interface Table<Key, Value> {
  get(key: Key): Value | undefined;
  set(key: Key, value: Value): unknown;
}

/** The value under a key of a `Map` or a `WeakMap`, which `make` provides the first time. */
export function entryOf<Key, Value>(
  table: Table<Key, Value>,
  key: Key,
  make: () => NoInfer<Value>,
): Value {
  let value = table.get(key);
  if (value === undefined) table.set(key, (value = make()));
  return value;
}

/** The same for a task that all callers share. One that fails is forgotten, so the next caller tries again. */
export function attemptOf<Key, Result>(
  table: Map<Key, Promise<Result>>,
  key: Key,
  start: () => Promise<Result>,
): Promise<Result> {
  return entryOf(table, key, () => {
    const attempt = start();
    attempt.catch(() => table.delete(key));
    return attempt;
  });
}
