/** The OpenCL C that all the kernels share. */
import type { Scalar } from './scalars.js';
import type { Tiling } from './core/tilings.js';

/** Element `index` of the buffer parameter `name`, as the type that it is computed in. */
export function load(type: Scalar, name: string, index: string): string {
  const place = `${name}_at + (${index})`;
  return type.name === 'half' ? `vload_half(${place}, ${name})` : `${name}[${place}]`;
}

export function store(type: Scalar, name: string, index: string, value: string): string {
  const place = `${name}_at + (${index})`;
  return type.name === 'half'
    ? `vstore_half((float)(${value}), ${place}, ${name})`
    : `${name}[${place}] = (${value})`;
}

export function prelude({ group }: Tiling, items: number): string {
  return `
#define GROUP ${group}
#define ITEMS ${items}
#define TILE (GROUP * ITEMS)
#define SIZED __attribute__((reqd_work_group_size(GROUP, 1, 1)))
#define EACH(j) _Pragma("unroll") for (int j = 0; j < ITEMS; j++)
#if GROUP == 1
#define ME 0
#else
#define ME ((int)get_local_id(0))
#endif

// A buffer may be a part that starts anywhere, so each comes with the index of its first element.
#define READS(type, name) global const type *name, const int name##_at
#define WRITES(type, name) global type *name, const int name##_at

// The elements of this work-group, in a kernel that has the parameters length and chunk.
#define BEGIN ((long)get_group_id(0) * chunk)
#define END min(BEGIN + chunk, length)

// Two ways to deal out a tile: neighbours take neighbouring elements, or each takes a run.
#define STRIPED(j) ((j) * GROUP + ME)
#define BLOCKED(j) (ME * ITEMS + (j))
`;
}

/** Needs `state_t`, `empty` and `combine`: see `Operator`. */
export const groupScan = `
// Combines the states of the work-items before this one, and those of the whole group in total.
// The two halves of scratch, of GROUP states each, take turns as source and target.
static inline state_t scan_group(state_t own, state_t *total, local state_t *scratch) {
#if GROUP == 1
  *total = own;
  return empty();
#else
  int side = 0;
  scratch[ME] = own;
  barrier(CLK_LOCAL_MEM_FENCE);
  #pragma unroll
  for (int reach = 1; reach < GROUP; reach *= 2) {
    if (ME >= reach) own = combine(scratch[side + ME - reach], own);
    side = GROUP - side;
    scratch[side + ME] = own;
    barrier(CLK_LOCAL_MEM_FENCE);
  }
  state_t before = empty();
  if (ME > 0) before = scratch[side + ME - 1];
  *total = scratch[side + GROUP - 1];
  barrier(CLK_LOCAL_MEM_FENCE);
  return before;
#endif
}
`;
