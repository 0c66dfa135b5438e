// Copies four arrays, one after the other. Each has its `end` in the output, of which a work-group takes a chunk.

static inline void copy(global bits_t *out, global const bits_t *from, long start, long stop, long chunk) {
  const long begin = max((long)get_group_id(0) * chunk, start);
  const int count = clamp(min(((long)get_group_id(0) + 1) * chunk, stop) - begin, 0L, chunk);
  out += begin, from += begin - start;
  int k = ME;
  for (; k + (ITEMS - 1) * GROUP < count; k += TILE) {
    bits_t own[ITEMS];
    EACH(j) own[j] = (from + k)[j * GROUP];
    EACH(j) (out + k)[j * GROUP] = own[j];
  }
  for (; k < count; k += GROUP) out[k] = from[k];
}

kernel SIZED void concat(global bits_t *out, const long out_at, const long chunk,
    global const bits_t *from_0, const long from_0_at, const long end_0,
    global const bits_t *from_1, const long from_1_at, const long end_1,
    global const bits_t *from_2, const long from_2_at, const long end_2,
    global const bits_t *from_3, const long from_3_at, const long end_3) {
  copy(out + out_at, from_0 + from_0_at, 0, end_0, chunk);
  copy(out + out_at, from_1 + from_1_at, end_0, end_1, chunk);
  copy(out + out_at, from_2 + from_2_at, end_1, end_2, chunk);
  copy(out + out_at, from_3 + from_3_at, end_2, end_3, chunk);
}
