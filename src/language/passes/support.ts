/** The OpenCL C that twins call. It has no `static`, which OpenCL C 1.1 lacks. */
import { fault, record } from '../record.js';

const inline = '__attribute__((always_inline))';
const word = (offset: number): string => `(record + ${offset / 4})`;
const { guard, print } = record;
const farthest = `${2 ** (fault.parameterShift - 1) - 1}L`;

/** Where there is a generic address space, a pointer has another number in it, so all are compared there. */
export const guardSupport = `
#if __OPENCL_C_VERSION__ == 200 || defined __opencl_c_generic_address_space
#define clhost_at(p) (ulong)(size_t)(const volatile void *)(p)
#else
#define clhost_at(p) (ulong)(size_t)(p)
#endif
typedef struct { ulong start, size; uint parameter; } clhost_span;
typedef struct { ulong first; uint count; } clhost_faults;

${inline} ulong clhost_fault(uint site, uint parameter, long at) {
  long near = at > ${farthest} ? ${farthest} : at < -${farthest} ? -${farthest} : at;
  return (ulong)site << ${fault.siteShift} | (ulong)parameter << ${fault.parameterShift} | (near & ${2 ** fault.parameterShift - 1}L);
}
${inline} void clhost_note(__private clhost_faults *faults, ulong fault) {
  if (!faults->count) faults->first = fault;
  faults->count++;
}
${inline} bool clhost_inside(ulong offset, ulong bytes, ulong size) {
  return offset < (size >= bytes ? size - bytes + 1 : 0);
}
${inline} bool clhost_below(int index, ulong count) {
  return (uint)index < (uint)(count < 0x80000000UL ? count : 0x80000000UL);
}
${inline} void clhost_report(__global uint *record, ulong first, uint count) {
  ulong x = get_global_id(0), y = get_global_id(1), z = get_global_id(2);
  ulong item = ((z - get_global_offset(2)) * get_global_size(1) + y) * get_global_size(0) + x;
  uint rank = ~(uint)(item < 0xfffffffe ? item : 0xfffffffe);
  atomic_add(${word(guard.count)}, count);
  if (atomic_max(${word(guard.earliest)}, rank) >= rank) return;
  uint slot = atomic_inc(${word(guard.taken)});
  if (slot >= ${guard.slotCount}) return;
  __global ulong *to = (__global ulong *)${word(guard.slots)} + 4 * slot;
  to[0] = first, to[1] = x, to[2] = y, to[3] = z;
}
`;

/** A call that finds no room leaves a zero where its format would be, unless the buffer is full to its end. */
export const printSupport = `
${inline} __global ulong *clhost_print(__global uint *record, uint format, uint words) {
  __global ulong *all = (__global ulong *)${word(print.words)};
  uint at = atomic_or(${word(print.lost)}, 0) ? ${print.capacity} : atomic_add(${word(print.used)}, words + 1);
  if (at < ${print.capacity}) all[at] = at + words < ${print.capacity} ? format : 0;
  if (at + words < ${print.capacity}) return all + at + 1;
  atomic_inc(${word(print.lost)});
  return 0;
}
`;
