// For any GPU. A group makes a tile of HEIGHT x WIDTH from strips of the operands in local memory. A
// work-item keeps ROWS x COLUMNS totals in registers. They lie in squares of 4 x 4, spread over the
// tile, so that neighbouring work-items read neighbouring words.
#define ACROSS (WIDTH / COLUMNS)
#define DOWN (HEIGHT / ROWS)

KERNEL multiply(PARAMETERS) {
  uint faults = 0;
  local total4 strip_a[DEPTH][HEIGHT / 4 + 1], strip_b[DEPTH][WIDTH / 4 + 1];
  const Place place = tile_of(HEIGHT, WIDTH, ARGUMENTS);
  const int x = ME % ACROSS, y = ME / ACROSS;
  long from_a = MATRIX(a, place) + (long)place.top * a_m + (long)place.start * a_k;
  long from_b = MATRIX(b, place) + (long)place.left * b_n + (long)place.start * b_k;
  total4 totals[ROWS][COLUMNS / 4];
  UNROLLED(i, ROWS) UNROLLED(j, COLUMNS / 4) totals[i][j] = 0;

  // Each turn fetches one pair of strips while it multiplies the pair before, which hides the wait.
  const int depth = place.end - place.start;
  for (int rest = depth; rest > -DEPTH; rest -= DEPTH) {
    Share_a next_a;
    Share_b next_b;
    fetch_a(&next_a, from_a, m - place.top, rest, ARGUMENTS);
    fetch_b(&next_b, from_b, n - place.left, rest, ARGUMENTS);
    from_a += DEPTH * a_k;
    from_b += DEPTH * b_k;
    if (rest < depth) UNROLLED(d, DEPTH) UNROLLED(i, ROWS / 4) UNROLLED(j, COLUMNS / 4) {
      const total4 of_a = strip_a[d][i * DOWN + y], of_b = strip_b[d][j * ACROSS + x];
      totals[4 * i][j] += of_a.x * of_b;
      totals[4 * i + 1][j] += of_a.y * of_b;
      totals[4 * i + 2][j] += of_a.z * of_b;
      totals[4 * i + 3][j] += of_a.w * of_b;
    }
    barrier(CLK_LOCAL_MEM_FENCE);
    keep_a(strip_a[0], &next_a);
    keep_b(strip_b[0], &next_b);
    barrier(CLK_LOCAL_MEM_FENCE);
  }

  UNROLLED(i, ROWS) UNROLLED(j, COLUMNS / 4) {
    const int row = place.top + 4 * (i / 4 * DOWN + y) + i % 4;
    put4(totals[i][j], place, row, place.left + 4 * (j * ACROSS + x), &faults, ARGUMENTS);
  }
  REPORT(faults);
}
