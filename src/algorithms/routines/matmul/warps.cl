// Each warp reads pieces of the strips into registers, and multiplies those.
typedef struct {
  piece_t a[ROWS / 16][4], b[COLUMNS / 16][4];
} Pieces;

INLINE void read_step(Pieces *pieces, local const char *stage, int top, int left, int step) {
  UNROLLED(i, ROWS / 16) read_a(pieces->a[i], stage, top, 16 * i, step * STEP);
  UNROLLED(j, COLUMNS / 16) read_b(pieces->b[j], stage + A_BYTES, left, 16 * j, step * STEP);
}

INLINE void multiply_strips(sum_t sums[][COLUMNS / 8][4], local char *stages, Rest rest, int top, int left, PARAMETERS) {
  await_oldest_batch();
  barrier(CLK_LOCAL_MEM_FENCE);
  // Each step reads the pieces of the next, so that the tensor cores never wait for local memory.
  Pieces pieces[2];
  read_step(pieces, stages, top, left, 0);
  int current = 0, spare = AHEAD * STAGE_BYTES;
  #pragma unroll 1
  for (; rest.depth > -AHEAD * DEPTH; rest = after_strip(rest, ARGUMENTS)) UNROLLED(step, STEPS) {
    if (step == STEPS - 1) {
      await_oldest_batch();
      barrier(CLK_LOCAL_MEM_FENCE);
      spare = current;
      current = next_stage(current);
    }
    read_step(pieces + (step + 1) % 2, stages + current, top, left, (step + 1) % STEPS);
    if (step == 0) fetch_a(stages + spare, rest.a, rest.rows, rest.depth, ARGUMENTS);
    if (step == (STEPS > 2)) {
      fetch_b(stages + spare + A_BYTES, rest.b, rest.columns, rest.depth, ARGUMENTS);
      end_batch();
    }
    const Pieces *now = pieces + step % 2;
    UNROLLED(i, ROWS / 16) UNROLLED(j, COLUMNS / 8) multiply_add(sums[i][j], now->a[i], now->b[j / 2] + j % 2 * 2);
  }
}
