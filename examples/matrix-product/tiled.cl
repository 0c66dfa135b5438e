// C = A × B for square matrices of n rows, stored row by row.
//
// A work-group makes one TILE × TILE square of C. It walks along A and down B in steps of DEPTH, and
// keeps both strips in local memory, so each value is fetched once for the whole group. A work-item
// makes a patch of 8 × 8, whose sums stay in registers.
#define DEPTH 32
#define SIDE (TILE / 8)

// Beyond its edges, a matrix is zero.
float at(global const float *matrix, int n, int row, int column) {
  return row < n && column < n ? matrix[row * n + column] : 0;
}

kernel __attribute__((reqd_work_group_size(SIDE, SIDE, 1)))
void multiply(int n, global const float *a, global const float *b, global float *c) {
  local float stripA[TILE][DEPTH], stripB[DEPTH][TILE];
  const int x = get_local_id(0), y = get_local_id(1);
  const int left = get_group_id(0) * TILE, top = get_group_id(1) * TILE;

  float8 sums[8] = {0};
  for (int start = 0; start < n; start += DEPTH) {
    for (int i = y * SIDE + x; i < TILE * DEPTH; i += SIDE * SIDE) {
      stripA[i / DEPTH][i % DEPTH] = at(a, n, top + i / DEPTH, start + i % DEPTH);
      stripB[i / TILE][i % TILE] = at(b, n, start + i / TILE, left + i % TILE);
    }
    barrier(CLK_LOCAL_MEM_FENCE);
#pragma unroll
    for (int k = 0; k < DEPTH; k++) {
      const float8 fromB = vload8(x, stripB[k]);
#pragma unroll
      for (int i = 0; i < 8; i++) sums[i] += stripA[y * 8 + i][k] * fromB;
    }
    barrier(CLK_LOCAL_MEM_FENCE);
  }

#pragma unroll
  for (int i = 0; i < 8; i++) {
    const int row = top + y * 8 + i, column = left + x * 8;
    float lanes[8];
    vstore8(sums[i], 0, lanes);
    for (int j = 0; j < 8 && row < n && column + j < n; j++) c[row * n + column + j] = lanes[j];
  }
}
