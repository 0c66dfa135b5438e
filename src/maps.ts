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
