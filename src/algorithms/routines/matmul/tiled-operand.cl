// How tiled.cl brings a strip of one operand into local memory. The strip is SIDE wide and DEPTH deep,
// and is read in runs of RUN elements: along k if the operand is DEEP, and else along its side.
#define RUNS (SIDE * DEPTH / RUN)
#define SIDE_OF(at) (DEEP ? (at) / DEPTH : (at) % SIDE)
#define DEPTH_OF(at) (DEEP ? (at) % DEPTH : (at) / SIDE)

typedef struct {
  total_t values[OVER(RUNS, GROUP)][RUN];
} OF(Share);

// Beyond the given sides and depths, the strip is zero.
INLINE void OF(fetch)(OF(Share) *share, long from, int sides, int depths, PARAMETERS) {
  UNROLLED(i, OVER(RUNS, GROUP)) {
    const int at = (i * GROUP + ME) * RUN, side = SIDE_OF(at), depth = DEPTH_OF(at);
    const bool inside = at < SIDE * DEPTH && side < sides && depth < depths;
    const long index = from + side * SIDE_STRIDE + depth * DEPTH_STRIDE;
#if RUN == 4
    total4 run = 0;
    if (inside) run = LOAD4(index);
    const total_t each[] = {run.x, run.y, run.z, run.w};
    UNROLLED(j, 4) share->values[i][j] = each[j];
#else
    share->values[i][0] = inside ? LOAD(index) : 0;
#endif
  }
}

// The padding of each line spreads these stores over the banks of local memory.
INLINE void OF(keep)(local total4 *strip, const OF(Share) *share) {
  UNROLLED(i, OVER(RUNS, GROUP)) {
    const int at = (i * GROUP + ME) * RUN, to = DEPTH_OF(at) * (SIDE + 4) + SIDE_OF(at);
    const total_t *run = share->values[i];
    if (RUNS % GROUP != 0 && at >= SIDE * DEPTH) continue;
#if RUN == 4 && !DEEP
    strip[to / 4] = (total4)(run[0], run[1], run[2], run[3]);
#else
    UNROLLED(j, RUN) ((local total_t *)strip)[to + j * (SIDE + 4)] = run[j];
#endif
  }
}
#undef RUNS
#undef SIDE_OF
#undef DEPTH_OF
