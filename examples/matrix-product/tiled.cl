// C = A × B for square matrices of n rows, stored row by row.
//
// A work-group makes one HEIGHT × WIDTH tile of C. It walks along A and down B in steps of DEPTH, and
// keeps both strips in local memory, so each value is fetched once for the whole group. A work-item
// makes ROWS × COLUMNS values of the tile, whose sums stay in registers. They lie in squares of 4 × 4,
// spread over the tile, so that neighboring work-items read neighboring words of local memory.
#define ACROSS (WIDTH / COLUMNS)
#define DOWN (HEIGHT / ROWS)
#define ITEMS (ACROSS * DOWN)
// How many times a work-item fetches four values for a strip.
#define FETCHES_A (HEIGHT * DEPTH / 4 / ITEMS)
#define FETCHES_B (WIDTH * DEPTH / 4 / ITEMS)

#define EACH(i, count) _Pragma("unroll") for (int i = 0; i < (count); i++)

// Four values of a row. Beyond its edges, a matrix is zero.
float4 fetch(global const float *matrix, int n, int row, int column) {
  if (row >= n || column >= n) return 0;
  global const float *at = matrix + row * n + column;
  if (n % 4 == 0) return *(global const float4 *)at;
  const int left = n - column;
  return (float4)(at[0], left > 1 ? at[1] : 0, left > 2 ? at[2] : 0, left > 3 ? at[3] : 0);
}

void store(global float *matrix, int n, int row, int column, float4 values) {
  if (row >= n || column >= n) return;
  global float *at = matrix + row * n + column;
  if (n % 4 == 0) {
    *(global float4 *)at = values;
    return;
  }
  const float lanes[] = {values.x, values.y, values.z, values.w};
  EACH(i, 4) if (column + i < n) at[i] = lanes[i];
}

kernel __attribute__((reqd_work_group_size(ACROSS, DOWN, 1)))
void multiply(int n, global const float *a, global const float *b, global float *c) {
  // A's strip is transposed. Its padding spreads the stores over the banks of local memory.
  local float4 stripA[DEPTH][HEIGHT / 4 + 1], stripB[DEPTH][WIDTH / 4];
  const int x = get_local_id(0), y = get_local_id(1), item = y * ACROSS + x;
  const int left = get_group_id(0) * WIDTH, top = get_group_id(1) * HEIGHT;
  float4 sums[ROWS][COLUMNS / 4] = {0}, nextA[FETCHES_A], nextB[FETCHES_B];

  // Each turn fetches one pair of strips while it multiplies the pair before, which hides the wait.
  for (int start = 0; start < n + DEPTH; start += DEPTH) {
    EACH(i, FETCHES_A) {
      const int at = 4 * (i * ITEMS + item);
      nextA[i] = fetch(a, n, top + at / DEPTH, start + at % DEPTH);
    }
    EACH(i, FETCHES_B) {
      const int at = 4 * (i * ITEMS + item);
      nextB[i] = fetch(b, n, start + at / WIDTH, left + at % WIDTH);
    }
    if (start > 0) EACH(k, DEPTH) EACH(i, ROWS / 4) EACH(j, COLUMNS / 4) {
      const float4 fromA = stripA[k][i * DOWN + y], fromB = stripB[k][j * ACROSS + x];
      sums[4 * i][j] += fromA.x * fromB;
      sums[4 * i + 1][j] += fromA.y * fromB;
      sums[4 * i + 2][j] += fromA.z * fromB;
      sums[4 * i + 3][j] += fromA.w * fromB;
    }
    barrier(CLK_LOCAL_MEM_FENCE);
    EACH(i, FETCHES_A) {
      const int at = 4 * (i * ITEMS + item);
      const float lanes[] = {nextA[i].x, nextA[i].y, nextA[i].z, nextA[i].w};
      EACH(k, 4) ((local float *)stripA[at % DEPTH + k])[at / DEPTH] = lanes[k];
    }
    EACH(i, FETCHES_B) {
      const int at = 4 * (i * ITEMS + item);
      stripB[at / WIDTH][at % WIDTH / 4] = nextB[i];
    }
    barrier(CLK_LOCAL_MEM_FENCE);
  }

  EACH(i, ROWS) EACH(j, COLUMNS / 4)
    store(c, n, top + 4 * (i / 4 * DOWN + y) + i % 4, left + 4 * (j * ACROSS + x), sums[i][j]);
}
