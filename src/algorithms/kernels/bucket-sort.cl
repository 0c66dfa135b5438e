// A stable sort for CPUs, of keys of 32 or 64 bits. Each line is cut into `parts` of `chunk` keys, which
// `sort_parts` sorts by themselves, and `merge_parts` then joins in pairs. With HAS_VALUES, values move along.

#define BITS 12
// The most keys of a bucket that `settle` takes, and how many keys it takes at once.
#define FEW 32
#define BLOCK 256
#define ORDER(key) ordered(key, flip)
#define BUCKET(k) ((key_t)(ORDER(own.keys[k]) - least) >> shift)

typedef struct { global key_t *keys; global value_t *values; } pairs_t;

static inline void move(pairs_t to, long at, pairs_t from, long k) {
  to.keys[at] = from.keys[k];
  if (HAS_VALUES) to.values[at] = from.values[k];
}

static inline void copy(pairs_t to, long at, pairs_t from, long begin, long end) {
  for (long k = 0; k < end - begin; k++) to.keys[at + k] = from.keys[begin + k];
  for (long k = 0; k < end - begin && HAS_VALUES; k++) to.values[at + k] = from.values[begin + k];
}

// Copies keys that are each less than `reach` from their place, and puts them there. A key moves by the
// number of its neighbours that are on its wrong side, which a CPU counts many at a time, with no branch.
static inline void settle(pairs_t to, pairs_t from, long begin, long end, int reach, key_t flip) {
  key_t room[FEW + BLOCK + FEW + 16], *near = room + FEW;
  for (long at = begin; at < end; at += BLOCK) {
    const long count = min(end - at, (long)BLOCK), before = min(at - begin, (long)reach), past = min(end - at, count + reach);
    for (long k = before; k < reach; k++) near[-1 - k] = 0;
    for (long k = -before; k < past; k++) near[k] = ORDER(from.keys[at + k]);
    for (long k = past; k < count + reach + 16; k++) near[k] = ~(key_t)0;
    key_t moves[BLOCK];
    for (int k = 0; k < count; k += 16) {
      // A comparison of vectors gives -1 where it holds.
      const keys_t own = vload16(0, near + k);
      keys_t sum = FEW;
      for (int d = 1; d < reach; d++) sum += AS_KEYS(vload16(0, near + k - d) > own) - AS_KEYS(vload16(0, near + k + d) < own);
      vstore16(sum, 0, moves + k);
    }
    for (long k = 0; k < count; k++) move(to, at + k - FEW + (long)moves[k], from, at + k);
  }
}

// A stretch is dealt into about as many buckets as it has keys, which divide the range of those evenly. A
// bucket that gets more than a few is a stretch in its turn. Until then its part of `spare` is free, and
// holds its end and the start of the next that waits.
INLINED void sort_part(pairs_t own, pairs_t spare, int length, key_t flip, local uint *places) {
  spare.keys[0] = length, spare.keys[1] = length;
  for (long next = 0; next < length;) {
    const long begin = next, end = spare.keys[begin];
    next = spare.keys[begin + 1];
    key_t least = ORDER(own.keys[begin]), greatest = least, falls = 0;
    for (long k = begin + 1; k < end; k++) {
      const key_t key = ORDER(own.keys[k]);
      least = min(least, key), greatest = max(greatest, key), falls |= key < ORDER(own.keys[k - 1]);
    }
    if (!falls) continue;

    const int bits = min(31 - clz((int)(end - begin)), BITS);
    const int shift = max(64 - (int)clz((ulong)(greatest - least)) - bits, 0), buckets = ((greatest - least) >> shift) + 1;
    for (int b = 0; b < buckets; b++) places[b] = 0;
    // A load may have to wait for the addresses of all stores ahead of it, so a batch has its loads first.
    const long batched = end - (end - begin) % ITEMS;
    uint found[ITEMS];
    for (long k = begin; k < batched; k += ITEMS) {
      EACH(j) found[j] = BUCKET(k + j);
      EACH(j) places[found[j]]++;
    }
    for (long k = batched; k < end; k++) places[BUCKET(k)]++;
    uint most = 0;
    for (uint b = 0, place = begin; b < buckets; b++) {
      const uint count = places[b];
      places[b] = place, place += count, most = max(most, count);
    }
    for (long k = begin; k < batched; k += ITEMS) {
      EACH(j) found[j] = BUCKET(k + j);
      EACH(j) found[j] = places[found[j]]++;
      EACH(j) move(spare, found[j], own, k + j);
    }
    for (long k = batched; k < end; k++) move(spare, places[BUCKET(k)]++, own, k);

    long done = begin;
    int reach = most > FEW ? 1 : most;
    for (long b = 0, start = begin; b < buckets && most > FEW; start = places[b++]) {
      if (places[b] - start <= FEW) {
        reach = max(reach, (int)(places[b] - start));
        continue;
      }
      if (done < start) settle(own, spare, done, start, reach, flip);
      reach = 1;
      copy(own, start, spare, start, done = places[b]);
      spare.keys[start] = done, spare.keys[start + 1] = next, next = start;
    }
    settle(own, spare, done, end, reach, flip);
  }
}

#define PAIRS_AT(name, at) { name##_keys + name##_keys_at + (at), name##_values + name##_values_at + (HAS_VALUES ? at : 0) }

// A work-item takes `width` parts. Where `from_values` is null, they are the keys' indices in their line.
kernel SIZED void sort_parts(
    global key_t *to_keys, const long to_keys_at, global value_t *to_values, const long to_values_at,
    global key_t *spare_keys, const long spare_keys_at, global value_t *spare_values, const long spare_values_at,
    global key_t *from_keys, const long from_keys_at, global value_t *from_values, const long from_values_at,
    const long lines, const long length,
    const int parts, const long chunk, const int width, const key_t flip) {
  local uint places[1 << BITS];
  const long first = get_group_id(0) * width;
  for (long part = first; part < min(first + width, lines * parts); part++) {
    const long begin = part % parts * chunk, at = part / parts * length + begin, count = min(chunk, length - begin);
    const pairs_t to = PAIRS_AT(to, at), spare = PAIRS_AT(spare, at), from = PAIRS_AT(from, at);
    for (long k = 0; k < count && to.keys != from.keys; k++) to.keys[k] = from.keys[k];
    for (long k = 0; k < count && HAS_VALUES; k++) to.values[k] = from_values ? from.values[k] : (value_t)(begin + k);
    if (count > 1) sort_part(to, spare, count, flip, places);
  }
}

// Merges sorted runs of `run` keys. A work-item writes one part.
kernel SIZED void merge_parts(
    global key_t *to_keys, const long to_keys_at, global value_t *to_values, const long to_values_at,
    global key_t *from_keys, const long from_keys_at, global value_t *from_values, const long from_values_at,
    const long length, const int parts, const long chunk,
    const long run, const key_t flip) {
  const long line = get_group_id(0) / parts, begin = min((long)(get_group_id(0) % parts) * chunk, length);
  const pairs_t to = PAIRS_AT(to, line * length), from = PAIRS_AT(from, line * length);
  const long end = min(begin + chunk, length), left = begin - begin % (2 * run);
  const long right = min(left + run, length), past = min(right + run, length);
  // Of the keys that the merge puts before this part, those up to `a` come from the left.
  long a = max(left, begin - (past - right));
  for (long high = min(begin, right); a < high;) {
    const long middle = (a + high) / 2;
    if (ORDER(from.keys[middle]) <= ORDER(from.keys[right + begin - middle - 1])) a = middle + 1;
    else high = middle;
  }
  long b = right + begin - a, at = begin;
  const bool mingle = a < right && b < past && ORDER(from.keys[b]) < ORDER(from.keys[right - 1]);
  while (mingle && at < end && a < right && b < past) {
    // Where keys repeat, a whole batch comes from one side.
    const long batch = min(min(end - at, 32L), min(right - a, past - b));
    if (ORDER(from.keys[a + batch - 1]) <= ORDER(from.keys[b])) copy(to, at, from, a, a + batch), a += batch;
    else if (ORDER(from.keys[b + batch - 1]) < ORDER(from.keys[a])) copy(to, at, from, b, b + batch), b += batch;
    else for (long k = at; k < at + batch; k++) {
      const long takes_b = ORDER(from.keys[b]) < ORDER(from.keys[a]);
      move(to, k, from, a + ((b - a) & -takes_b));
      a += 1 - takes_b, b += takes_b;
    }
    at += batch;
  }
  const long count = min(right - a, end - at);
  copy(to, at, from, a, a + count);
  copy(to, at + count, from, b, b + end - at - count);
}
