// Random numbers from Philox4x32-10 (Salmon, Moraes, Dror and Shaw, 2011). The seed is its key. Each
// counter gives a block of four words, from which `make` gives the next LANES elements of the sequence.

// A CPU computes several blocks side by side.
#define BATCH (GROUP == 1 ? 32 : 1)

static inline void philox(uint *words, ulong low, ulong high, ulong seed) {
  uint x = low, y = low >> 32, z = high, w = high >> 32, key0 = seed, key1 = seed >> 32;
  #pragma unroll
  for (int turn = 0; turn < 10; turn++, key0 += 0x9E3779B9U, key1 += 0xBB67AE85U) {
    const ulong first = (ulong)x * 0xD2511F53U, second = (ulong)z * 0xCD9E8D57U;
    x = (uint)(second >> 32) ^ y ^ key0;
    y = second;
    z = (uint)(first >> 32) ^ w ^ key1;
    w = first;
  }
  words[0] = x, words[BATCH] = y, words[2 * BATCH] = z, words[3 * BATCH] = w;
}

// `length` and `chunk` count blocks. The first element is lane `skip` of the block that `low` and `high`
// number. `out_at` counts from a place that is aligned for any vector.
kernel SIZED void random(global stored_t *out, const long out_at, const long elements, const long length,
    const int chunk, const ulong seed, const ulong low, const ulong high, const int skip,
    const parameter_t a, const parameter_t b) {
  const bool is_aligned = sizeof(output_t) == STORED_BYTES && (out_at - skip) % LANES == 0;
  const long begin = (long)get_group_id(0) * chunk, end = min(begin + chunk, length);
  for (long at = begin + ME; at < end; at += GROUP * BATCH) {
    uint words[4 * BATCH];
    for (int n = 0; n < BATCH; n++) philox(words + n, low + at + n, high + (low + at + n < low), seed);
    for (int n = 0; n < BATCH && at + n < end; n++) {
      union { lanes_t all; output_t lanes[LANES]; } made;
      made.all = make((uint4)(words[n], words[BATCH + n], words[2 * BATCH + n], words[3 * BATCH + n]), a, b);
      const long i = (at + n) * LANES - skip;
      if (is_aligned && i >= 0 && i + LANES <= elements) *(global lanes_t *)(out + out_at + i) = made.all;
      else UNROLLED(j, LANES) if (i + j >= 0 && i + j < elements) put(out + out_at, i + j, made.lanes[j]);
    }
  }
}
