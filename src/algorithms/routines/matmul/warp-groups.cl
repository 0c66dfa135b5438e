// On Hopper, four warps together multiply 64 rows of halves or bytes straight from local memory, and go on
// meanwhile. So two stages are in use at a time. SUMS lists a work-item's totals.
INLINE void start_product(sum_t sums[][4], ulong a, ulong b) {
  __asm__ volatile("wgmma.mma_async.sync.aligned." GROUP_INSTRUCTION : SUMS : "l"(a), "l"(b) : "memory");
}

// The compiler must not read a total before the tensor cores have written it.
INLINE void await_products(sum_t sums[][4]) {
  __asm__ volatile("wgmma.wait_group.sync.aligned 0;" : SUMS :: "memory");
}

INLINE void open_products(void) { __asm__ volatile("wgmma.fence.sync.aligned;" ::: "memory"); }
INLINE void close_products(void) { __asm__ volatile("wgmma.commit_group.sync.aligned;" ::: "memory"); }
INLINE void await_older_products(void) { __asm__ volatile("wgmma.wait_group.sync.aligned 1;" ::: "memory"); }
INLINE void show_to_tensor_cores(void) { __asm__ volatile("fence.proxy.async.shared::cta;" ::: "memory"); }

INLINE void multiply_strips(sum_t sums[][COLUMNS / 8][4], local char *stages, Rest rest, int top, int left, PARAMETERS) {
  int current = 0, spare = AHEAD * STAGE_BYTES;
  #pragma unroll 1
  for (; rest.depth > -AHEAD * DEPTH; rest = after_strip(rest, ARGUMENTS)) {
    await_oldest_batch();
    show_to_tensor_cores();
    barrier(CLK_LOCAL_MEM_FENCE);
    open_products();
    UNROLLED(step, STEPS) {
      local const char *stage = stages + current;
      start_product(sums[0], describe_a(stage, top / 64 * 64, step * STEP), describe_b(stage + A_BYTES, left, step * STEP));
    }
    close_products();
    fetch(stages + spare, rest, ARGUMENTS);
    await_older_products();
    current = next_stage(current);
    spare = next_stage(spare);
  }
  await_products(sums[0]);
}
