// What every program starts with, after the constants GROUP and ITEMS.
// For rusticl 22.3, a struct's widest fields come first, and no function changes a struct that it is passed.
// That driver miscopies padding between fields, and would change the caller's struct too.

// Text that serves every type draws warnings. Oclgrind ignores -w, and NVIDIA applies it to all later builds.
#pragma clang diagnostic ignored "-Weverything"

#define TILE (GROUP * ITEMS)
#define SIZED __attribute__((reqd_work_group_size(GROUP, 1, 1)))
#define UNROLLED(j, count) _Pragma("unroll") for (int j = 0; j < (count); j++)
#define EACH(j) UNROLLED(j, ITEMS)
#define ME (GROUP == 1 ? 0 : (int)get_local_id(0))
// For a long function that takes a kernel's local array. Where it stays a function, PoCL gives it another array.
#define INLINED static inline __attribute__((always_inline))
