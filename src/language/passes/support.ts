/** The OpenCL C that twins call. It has no `static`, which OpenCL C 1.1 lacks. */
import { fault, record } from '../record.js';

const word = (offset: number): string => `(record + ${offset / 4})`;
const { guard, print } = record;

/** Where there is a generic address space, a pointer has another number in it, so all are compared there.
 * What each access uses is a macro, since inlining hundreds of calls takes quadratic time.
 * `clhost_keep` uses the value of a dropped store. Otherwise a compiler would not start to load it until the check has passed. */
export const guardSupport = `
#if __OPENCL_C_VERSION__ == 200 || defined __opencl_c_generic_address_space
#define clhost_at(p) (ulong)(size_t)(const volatile void *)(p)
#else
#define clhost_at(p) (ulong)(size_t)(p)
#endif
typedef struct { ulong start, size; uint parameter; } clhost_span;

#define clhost_fault(site, parameter, at) ((ulong)(site) << ${fault.siteShift} | (ulong)(parameter) << ${fault.parameterShift} | ((long)(at) & ${2 ** fault.parameterShift - 1}L))
#define clhost_inside(offset, bytes, size) ((offset) < ((size) - (bytes) + 1 & -(ulong)((size) >= (bytes))))
#define clhost_below(index, count) ((uint)(int)(index) < (uint)((count) < 0x80000000UL ? (count) : 0x80000000UL))
#define clhost_note(sink, holds, fault) (__builtin_expect(holds, 1) || (sink = sink ? sink : fault, 0))
#define clhost_keep(value) ({ volatile __typeof__(((void)0, value)) clhost_dropped = value; (void)0; })
#define clhost_last(count, most) (((count) < (most) ? (count) : (most)) - 1)
#define clhost_clamp(index, last) ({ __typeof__(last) clhost_i = (index), clhost_kept = clhost_i < last ? clhost_i : last; clhost_over |= clhost_i ^ clhost_kept; clhost_kept; })
#define clhost_room(offset, size) ((offset) < (size) ? (size) - (offset) : 0)
#define clhost_ends(first, slope, way, count) ({ ulong clhost_a = first, clhost_by = slope, clhost_b = clhost_a + clhost_by * (way), clhost_n = count; \\
  (clhost_a | clhost_b | (clhost_by + 0x40000000UL)) < 0x80000000UL & clhost_a < clhost_n & clhost_b < clhost_n; })
void clhost_report(__global uint *record, ulong first) {
  ulong x = get_global_id(0), y = get_global_id(1), z = get_global_id(2);
  ulong item = ((z - get_global_offset(2)) * get_global_size(1) + y) * get_global_size(0) + x;
  uint rank = ~(uint)(item < 0xfffffffe ? item : 0xfffffffe);
  atomic_inc(${word(guard.count)});
  if (atomic_max(${word(guard.earliest)}, rank) >= rank) return;
  uint slot = atomic_inc(${word(guard.taken)});
  if (slot >= ${guard.slotCount}) return;
  __global ulong *to = (__global ulong *)${word(guard.slots)} + 4 * slot;
  to[0] = first, to[1] = x, to[2] = y, to[3] = z;
}
`;

/** A call that finds no room leaves a zero where its format would be, unless the buffer is full to its end. */
export const printSupport = (capacity: number): string => `
__global ulong *clhost_print(__global uint *record, uint format, uint words) {
  __global ulong *all = (__global ulong *)${word(print.words)};
  uint at = atomic_or(${word(print.lost)}, 0) ? ${capacity} : atomic_add(${word(print.used)}, words + 1);
  if (at < ${capacity}) all[at] = at + words < ${capacity} ? format : 0;
  if (at + words < ${capacity}) return all + at + 1;
  atomic_inc(${word(print.lost)});
  return 0;
}
`;
