// Local memory has STAGES pairs of strips. While one is multiplied, AHEAD others arrive.
#define STEPS (DEPTH / STEP)
#define A_BYTES (HEIGHT * DEPTH * SIZE)
#define STAGE_BYTES ((HEIGHT + WIDTH) * DEPTH * SIZE)

// What has not been fetched yet: where it starts in each operand, and how far they reach from there.
typedef struct {
  long a, b;
  int rows, columns, depth;
} Rest;

INLINE Rest after_strip(Rest rest, PARAMETERS) {
  rest.a += DEPTH * a_k;
  rest.b += DEPTH * b_k;
  rest.depth -= DEPTH;
  return rest;
}

INLINE void fetch(local char *stage, Rest rest, PARAMETERS) {
  fetch_a(stage, rest.a, rest.rows, rest.depth, ARGUMENTS);
  fetch_b(stage + A_BYTES, rest.b, rest.columns, rest.depth, ARGUMENTS);
  end_batch();
}

INLINE int next_stage(int byte) { return byte == (STAGES - 1) * STAGE_BYTES ? 0 : byte + STAGE_BYTES; }
