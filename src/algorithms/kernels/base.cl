// What every program starts with, after the constants GROUP and ITEMS.
// In all kernels a struct's widest fields come first, since rusticl 22.3 miscopies one with padding between them.

// Text that serves every type compares integers with themselves to find NaNs. Oclgrind warns despite -w.
#pragma clang diagnostic ignored "-Wtautological-compare"

#define TILE (GROUP * ITEMS)
#define SIZED __attribute__((reqd_work_group_size(GROUP, 1, 1)))
#define UNROLLED(j, count) _Pragma("unroll") for (int j = 0; j < (count); j++)
#define EACH(j) UNROLLED(j, ITEMS)
#define ME (GROUP == 1 ? 0 : (int)get_local_id(0))
