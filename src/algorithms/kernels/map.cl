// Stores each term. NAME is what errors and profiles call the kernel.
// The terms are `lines` of `length` each. A work-group takes a chunk of them, counted through all lines.

#if TURNS

// The operands' neighbours are in neighbouring lines, and the output's in one line. So a work-group takes a
// tile of `height` lines and `chunk` terms in all. Both are powers of two.
kernel SIZED void NAME(global stored_t *out, const index_t out_at, const index_t lines, const index_t length,
    const int height, const int chunk, OPERANDS) {
  uint faults = 0;
  const int down = 31 - clz(height), width = chunk >> down;
  const index_t rows = (lines + height - 1) >> down, column = (index_t)get_group_id(0) / rows;
  const index_t top = ((index_t)get_group_id(0) - column * rows) * height, left = column * width;
#if GROUP == 1
  const index_t bottom = min(top + height, lines), right = min(left + width, length);
  for (index_t at = left; at < right; at += ITEMS) {
    for (index_t line = top; line < bottom; line++) {
      for (index_t k = at; k < min(at + ITEMS, right); k++) put(out + out_at, place_at(OPERAND_NAMES, line, k), term_at(OPERAND_NAMES, line, k, &faults));
    }
  }
#else
  // A gap after every 32 terms spreads a line over the banks of local memory.
  local output_t tile[TILE + TILE / 32];
  output_t terms[ITEMS];
  EACH(j) {
    const int t = (ME + j * GROUP) & (chunk - 1);
    terms[j] = term_at(OPERAND_NAMES, min(top + (t & (height - 1)), lines - 1), min(left + (t >> down), length - 1), &faults);
  }
  EACH(j) tile[ME + j * GROUP + (ME + j * GROUP) / 32] = terms[j];
  barrier(CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE);
  EACH(j) {
    const int line = (ME + j * GROUP) >> (31 - clz(width)), k = (ME + j * GROUP) & (width - 1), t = k * height + line;
    if (line < height && top + line < lines && left + k < length) put(out + out_at, place_at(OPERAND_NAMES, top + line, left + k), tile[t + t / 32]);
  }
#endif
  REPORT(faults);
}

#elif GROUP == 1

kernel SIZED void NAME(global stored_t *out, const index_t out_at, const index_t total,
    const index_t length, const index_t chunk, OPERANDS) {
  uint faults = 0;
  const index_t begin = get_group_id(0) * chunk;
  index_t left = min(chunk, total - begin);
  for (index_t line = begin / max(length, (index_t)1), k = begin - line * length; left > 0; line++, k = 0) {
    const index_t end = min(length, k + left);
    left -= end - k;
    // All loads of a tile come before its stores, so they go side by side even if out is an operand too.
    for (; k + ITEMS <= end; k += ITEMS) {
      output_t terms[ITEMS];
      for (int j = 0; j < ITEMS; j++) terms[j] = term_at(OPERAND_NAMES, line, k + j, &faults);
      EACH(j) put(out + out_at, place_at(OPERAND_NAMES, line, k + j), terms[j]);
    }
    for (; k < end; k++) put(out + out_at, place_at(OPERAND_NAMES, line, k), term_at(OPERAND_NAMES, line, k, &faults));
  }
  REPORT(faults);
}

#else

// There is one coordinate here, which counts through all axes.
kernel SIZED void NAME(global stored_t *out, const index_t out_at, const index_t total,
    const index_t chunk, OPERANDS) {
  uint faults = 0;
  index_t at = (index_t)get_group_id(0) * chunk;
  const index_t end = at + min(chunk, total - at);
  // All loads of a tile come before its stores, so they overlap even if out is an operand too.
  for (; at + TILE <= end; at += TILE) {
    output_t terms[ITEMS];
    EACH(j) terms[j] = term_at(OPERAND_NAMES, at + ME + j * GROUP, &faults);
    EACH(j) put(out + out_at, place_at(OPERAND_NAMES, at + ME + j * GROUP), terms[j]);
  }
  #pragma unroll 1
  for (at += ME; at < end; at += GROUP) put(out + out_at, place_at(OPERAND_NAMES, at), term_at(OPERAND_NAMES, at, &faults));
  REPORT(faults);
}

#endif
