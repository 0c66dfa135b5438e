/** Remembers what was made from some parts. Parts are compared by identity, since hashing them would take as long as a launch. */

/** Beyond it, a memo starts afresh, so that a program that writes ever new expressions does not grow. */
const mostEntries = 512;

class Branch<Value> extends Map<unknown, Branch<Value>> {
  value: Value | undefined;
}

/** A tree, in which the parts of a key lead to its value. */
export class Memo<Value> {
  #root = new Branch<Value>();
  #count = 0;

  get(key: readonly unknown[], make: () => Value): Value {
    let branch = this.#root;
    for (let index = 0; index < key.length; index++) {
      const next = branch.get(key[index]);
      if (!next) return this.#add(key, make());
      branch = next;
    }
    return branch.value ?? this.#add(key, make());
  }

  #add(key: readonly unknown[], value: Value): Value {
    if (++this.#count > mostEntries) [this.#root, this.#count] = [new Branch(), 1];
    let branch = this.#root;
    for (const part of key) {
      const next = branch.get(part) ?? new Branch<Value>();
      branch.set(part, next);
      branch = next;
    }
    return (branch.value = value);
  }
}

/**
 * `make`, run once for each variant. The variant is the whole key, so `make` must depend on nothing else.
 * An object in it must itself be a constant, or come from a memo.
 */
export function memoized<Variant extends object, Value>(
  make: (variant: Variant) => Value,
): (variant: Variant) => Value {
  const memo = new Memo<Value>();
  return (variant) => {
    const key: unknown[] = [];
    for (const name in variant) key.push(name, variant[name]);
    return memo.get(key, () => make(variant));
  };
}
