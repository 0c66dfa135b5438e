// NVIDIA's instructions for tensor cores, from compute capability 8.0, and for doubles from 9.0. SIZE is
// the bytes of an operand's element. No function with assembly sees a pointer to an operand, since
// clhost would then take that operand to be written.
#define LOCAL_ADDRESS(pointer) ((uint)(size_t)(pointer))
#define GLOBAL_ADDRESS(pointer) ((global const char *)(pointer) - (global const char *)0)

// The driver keeps some local memory for itself, so an attribute cannot promise this alignment.
INLINE uint bytes_to_boundary(local const uint4 *from) {
  uint address = LOCAL_ADDRESS(from);
  __asm__ volatile("" : "+r"(address));
  return -address % 1024;
}

// Starts to copy `bytes` to local memory, and fills the rest of `room` with zeros. It takes fewer
// instructions if the bytes are known to be all or none.
INLINE void start_copy(local char *to, long from, int room, int bytes, bool all_or_none) {
#define COPY_WITH(before, cache, size, count) \
  __asm__ volatile("{" before " cp.async." cache " [%0], [%1], " #size ", " count "; }" \
    :: "r"(LOCAL_ADDRESS(to)), "l"(from), "r"(bytes) : "memory")
#define NONE ".reg .pred none; setp.le.s32 none, %2, 0;"
  if (room == 4 && all_or_none) COPY_WITH(NONE, "ca.shared.global", 4, "none");
  else if (room == 4) COPY_WITH("", "ca.shared.global", 4, "%2");
  else if (room == 8) COPY_WITH(NONE, "ca.shared.global", 8, "none");
  else if (all_or_none) COPY_WITH(NONE, "cg.shared.global.L2::128B", 16, "none");
  else COPY_WITH("", "cg.shared.global.L2::128B", 16, "%2");
}

INLINE void end_batch(void) { __asm__ volatile("cp.async.commit_group;" ::: "memory"); }

INLINE void await_oldest_batch(void) {
  __asm__ volatile("cp.async.wait_group %0;" :: "n"(AHEAD - 1) : "memory");
}

INLINE void await_all_batches(void) { __asm__ volatile("cp.async.wait_group 0;" ::: "memory"); }

#if SIZE <= 2
// A warp reads four matrices of 8 lines of 16 bytes. Each work-item gives the start of one line.
INLINE void read_matrices(uint *to, local const char *from, bool transposed) {
#define READ_WITH(how) \
  __asm__ volatile("ldmatrix.sync.aligned.m8n8.x4" how ".shared.b16 {%0, %1, %2, %3}, [%4];" \
    : "=r"(to[0]), "=r"(to[1]), "=r"(to[2]), "=r"(to[3]) : "r"(LOCAL_ADDRESS(from)) : "memory")
  if (transposed) READ_WITH(".trans");
  else READ_WITH("");
}
#endif

#if SIZE == 1
#define SUM "+r"
#elif SIZE == 2
#define SUM "+f"
#else
#define SUM "+d"
#endif
#if SIZE <= 2
#define PIECE(value) "r"(value)
#else
#define PIECE(value) "d"((double)(value))
#endif

// A warp adds the product of 16 rows and 8 columns, STEP deep, to c.
INLINE void multiply_add(sum_t *c, const piece_t *a, const piece_t *b) {
  __asm__ volatile("mma.sync.aligned." INSTRUCTION
    " {%0, %1, %2, %3}, {%4, %5, %6, %7}, {%8, %9}, {%0, %1, %2, %3};"
    : SUM(c[0]), SUM(c[1]), SUM(c[2]), SUM(c[3])
    : PIECE(a[0]), PIECE(a[1]), PIECE(a[2]), PIECE(a[3]), PIECE(b[0]), PIECE(b[1]));
}
