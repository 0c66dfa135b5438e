// Teams of 32 neighbouring work-items, and sums over a whole work-group.

#define TEAMS (GROUP / 32)
#define TEAM ((uint)ME / 32)
#define LANE ((uint)ME % 32)
#define EARLIER_LANES ((1U << LANE) - 1)
// A team takes its part of a tile 32 elements at a time, in their order.
#define TEAMED(j) (int)((TEAM * ITEMS + (j)) * 32 + LANE)

#if VOTES
// In PTX a team is a warp, which can vote.
static inline uint those_who(uint agree) {
  uint lanes;
  asm volatile("{ .reg .pred p; setp.ne.u32 p, %1, 0; vote.sync.ballot.b32 %0, p, 0xffffffff; }" : "=r"(lanes) : "r"(agree));
  return lanes;
}

static inline uint from_earlier_lane(uint value, uint reach) {
  uint got;
  asm volatile("shfl.sync.up.b32 %0, %1, %2, 0, 0xffffffff;" : "=r"(got) : "r"(value), "r"(reach));
  return got;
}
#endif

// The sum of the values of the work-items before this one, and of all in `total`. `scratch` has 2 * GROUP places.
static inline ulong scan_group(ulong own, ulong *total, local ulong *scratch) {
#if GROUP == 1
  *total = own;
  return 0;
#elif VOTES
  ulong sum = own;
  UNROLLED(step, 5) {
    const ulong earlier = upsample(from_earlier_lane(sum >> 32, 1 << step), from_earlier_lane(sum, 1 << step));
    if (LANE >= 1 << step) sum += earlier;
  }
  if (LANE == 31) scratch[TEAM] = sum;
  barrier(CLK_LOCAL_MEM_FENCE);
  *total = 0;
  UNROLLED(team, TEAMS) {
    if (team == TEAM) sum += *total;
    *total += scratch[team];
  }
  barrier(CLK_LOCAL_MEM_FENCE);
  return sum - own;
#else
  // The two halves of scratch take turns as source and target.
  int side = 0;
  ulong sum = own;
  scratch[ME] = sum;
  barrier(CLK_LOCAL_MEM_FENCE);
  #pragma unroll
  for (int reach = 1; reach < GROUP; reach *= 2) {
    if (ME >= reach) sum += scratch[side + ME - reach];
    side = GROUP - side;
    scratch[side + ME] = sum;
    barrier(CLK_LOCAL_MEM_FENCE);
  }
  *total = scratch[side + GROUP - 1];
  barrier(CLK_LOCAL_MEM_FENCE);
  return sum - own;
#endif
}
