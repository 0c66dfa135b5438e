// For CPUs. One work-item makes a tile of up to HEIGHT x WIDTH. It copies blocks of both operands, DEPTH
// deep, so that they lie in the cache in the order of their use. The innermost loop keeps ROWS x VECTORS
// vectors of totals in registers.
#define PANEL (VECTORS * VECTOR)
typedef JOIN(total_t, VECTOR) totals_t;

typedef union {
  totals_t vectors[VECTORS];
  total_t each[PANEL];
} Line;

INLINE void multiply_panel(Line *totals, const total_t *rows, const Line *panel, int depth) {
  totals_t sums[ROWS][VECTORS];
  UNROLLED(i, ROWS) UNROLLED(j, VECTORS) sums[i][j] = 0;
  for (int d = 0; d < depth; d++) {
    UNROLLED(i, ROWS) UNROLLED(j, VECTORS) sums[i][j] += rows[i * DEPTH + d] * panel[d].vectors[j];
  }
  UNROLLED(i, ROWS) UNROLLED(j, VECTORS) totals[i].vectors[j] += sums[i][j];
}

KERNEL multiply(PARAMETERS) {
  uint faults = 0;
  total_t block_a[HEIGHT * DEPTH];
  Line block_b[WIDTH / PANEL][DEPTH + 1], totals[WIDTH / PANEL][HEIGHT + 1];
  const Place place = tile_of(height, width, ARGUMENTS);
  const int rows = min(height, m - place.top), columns = min(width, n - place.left);
  const int all_rows = OVER(rows, ROWS) * ROWS, panels = OVER(columns, PANEL);
  for (int p = 0; p < panels; p++) {
    for (int row = 0; row < all_rows; row++) UNROLLED(j, VECTORS) totals[p][row].vectors[j] = 0;
  }

  for (long start = place.start; start < place.end; start += DEPTH) {
    const int depth = min((long)DEPTH, place.end - start);
    const long from_a = MATRIX(a, place) + (long)place.top * a_m + start * a_k;
    const long from_b = MATRIX(b, place) + (long)place.left * b_n + start * b_k;
    // The last row and column stand in for those beyond the edges, whose totals are dropped.
#if A_DEEP
    for (int row = 0; row < all_rows; row++) {
      const long from = from_a + min(row, rows - 1) * a_m;
      int d = 0;
      for (; d + VECTOR <= depth; d += VECTOR) {
        JOIN(vstore, VECTOR)(LOADS_A(from + d * a_k, a_k), 0, block_a + row * DEPTH + d);
      }
      for (; d < depth; d++) block_a[row * DEPTH + d] = LOAD_A(from + d * a_k);
    }
#else
    for (int top = 0; top < all_rows; top += ROWS) for (int d = 0; d < depth; d++) UNROLLED(i, ROWS) {
      block_a[(top + i) * DEPTH + d] = LOAD_A(from_a + min(top + i, rows - 1) * a_m + d * a_k);
    }
#endif
    const int whole = B_DEEP ? 0 : columns / PANEL;
    for (int d = 0; d < depth; d++) for (int p = 0; p < whole; p++) UNROLLED(j, VECTORS) {
      block_b[p][d].vectors[j] = LOADS_B(from_b + d * b_k + (p * PANEL + j * VECTOR) * b_n, b_n);
    }
    for (int column = whole * PANEL; column < panels * PANEL; column += 4) {
      long from[4];
      UNROLLED(j, 4) from[j] = from_b + min(column + j, columns - 1) * b_n;
      for (int d = 0; d < depth; d++) UNROLLED(j, 4) {
        block_b[column / PANEL][d].each[column % PANEL + j] = LOAD_B(from[j] + d * b_k);
      }
    }

    for (int p = 0; p < panels; p++) for (int row = 0; row < rows; row += ROWS) {
      multiply_panel(totals[p] + row, block_a + row * DEPTH, block_b[p], depth);
    }
  }

  for (int row = 0; row < rows; row++) for (int column = 0; column < columns; column += 4) {
    const total4 four = vload4(0, totals[column / PANEL][row].each + column % PANEL);
    put4(four, place, place.top + row, place.left + column, &faults, ARGUMENTS);
  }
  REPORT(faults);
}
