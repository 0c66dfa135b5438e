// For NVIDIA's tensor cores. A group makes a tile of HEIGHT x WIDTH, and each of its warps ROWS x COLUMNS
// of that. Floats are multiplied and added as doubles, since the instructions for floats drop digits.
KERNEL multiply(PARAMETERS) {
  uint faults = 0;
  local uint4 memory[LOCAL_BYTES / 16] __attribute__((aligned(128)));
  // The layout that warp groups read repeats every 1,024 bytes.
  local char *stages = (local char *)memory + (WARP_GROUPS ? bytes_to_boundary(memory) : 0);
  const Place place = tile_of(HEIGHT, WIDTH, ARGUMENTS);
  const uint warp = (uint)ME / 32, lane = (uint)ME % 32;
  const int top = warp / (WIDTH / COLUMNS) * ROWS, left = warp % (WIDTH / COLUMNS) * COLUMNS;
  Rest rest = {
    MATRIX(a, place) + place.top * a_m + place.start * a_k,
    MATRIX(b, place) + place.left * b_n + place.start * b_k,
    m - place.top, n - place.left, place.end - place.start,
  };
  UNROLLED(stage, AHEAD) {
    fetch(stages + stage * STAGE_BYTES, rest, ARGUMENTS);
    rest = after_strip(rest, ARGUMENTS);
  }
  sum_t sums[ROWS / 16][COLUMNS / 8][4];
  UNROLLED(i, ROWS / 16) UNROLLED(j, COLUMNS / 8) UNROLLED(c, 4) sums[i][j][c] = 0;
  multiply_strips(sums, stages, rest, top, left, ARGUMENTS);

  // The totals leave through local memory, 16 rows of each warp at a time, so that stores run along rows.
  await_all_batches();
  local total_t *slab = (local total_t *)memory;
  UNROLLED(i, ROWS / 16) {
    barrier(CLK_LOCAL_MEM_FENCE);
    UNROLLED(j, COLUMNS / 8) UNROLLED(lower, 2) {
      const int at = (top / ROWS * 16 + lower * 8 + lane / 4) * (WIDTH + 8) + left + 8 * j + lane % 4 * 2;
      *(local JOIN(total_t, 2) *)(slab + at) =
        (JOIN(total_t, 2))((total_t)sums[i][j][2 * lower], (total_t)sums[i][j][2 * lower + 1]);
    }
    barrier(CLK_LOCAL_MEM_FENCE);
    #pragma unroll 2
    for (uint turn = 0; turn < COLUMNS / 2 / OUT_RUN; turn++) {
      const uint at = (turn * GROUP + ME) * OUT_RUN, line = at / WIDTH, column = at % WIDTH;
      const int row = place.top + line / 16 * ROWS + 16 * i + line % 16;
      local const total_t *total = slab + line * (WIDTH + 8) + column;
#if OUT_RUN == 4
      put4(*(local const total4 *)total, place, row, place.left + column, &faults, ARGUMENTS);
#else
      put(*total, place, row, place.left + column, &faults, ARGUMENTS);
#endif
    }
  }
  REPORT(faults);
}
