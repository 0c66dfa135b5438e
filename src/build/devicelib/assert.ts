/**
 * `assert` on the device. OpenCL C 1.2 has no variables outside functions, so a failure is written to
 * a record that a hidden last parameter points to. language/passes/assert.ts and assert-spirv.ts add
 * that parameter where it is needed.
 */
import { record as layout } from '../../language/record.js';
import { recordParameter } from '../../language/signature.js';
import type { DeviceLibrary } from '../../language/toolchain.js';

const { assert: record } = layout;
const { textSize } = record;

const textCopier = (name: string, space: string): string => `
static inline void ${name}(__global uint *record, int slot, ${space} const char *text) {
  __global char *target = (__global char *)record + ${record.texts} + slot * ${textSize};
  for (int i = 0; text && i < ${textSize} && text[i]; i++) target[i] = text[i];
}`;

const header = `#ifndef CLHOST_ASSERT_H
#define CLHOST_ASSERT_H
#define CLHOST_ASSERT_PARAMETER __global uint *${recordParameter}
#ifdef NDEBUG
static inline bool clhost_unchecked(void) { return true; }
#define CLHOST_ASSERT_ARGUMENT 0
#define assert(condition) clhost_unchecked()
#else
#ifndef CLHOST_SOURCE_NAME
#define CLHOST_SOURCE_NAME __FILE__
#endif

/* The parameter hides this, where there is one. */
enum {
  ${recordParameter} __attribute__((unavailable("this function asserts where clhost cannot read the source. End its parameters with CLHOST_ASSERT_PARAMETER, and its calls with CLHOST_ASSERT_ARGUMENT")))
};
${textCopier('clhost_record_text', '__constant')}

static inline bool clhost_check(
    bool holds, __global uint *record, __constant const char *file, uint line, __constant const char *condition) {
  if (!holds && atomic_inc(record + ${record.failures / 4}) == 0) {
    record[${record.line / 4}] = line;
    for (int i = 0; i < 3; i++) {
      ((__global ulong *)record)[${record.globalId / 8} + i] = get_global_id(i);
      ((__global ulong *)record)[${record.localId / 8} + i] = get_local_id(i);
    }
    clhost_record_text(record, 0, file);
    clhost_record_text(record, 1, CLHOST_SOURCE_NAME);
    clhost_record_text(record, 2, condition);
  }
  return holds;
}

#define CLHOST_ASSERT_ARGUMENT ${recordParameter}
#define assert(condition) clhost_check(condition, CLHOST_ASSERT_ARGUMENT, __FILE__, __LINE__, #condition)
#endif
#endif
`;

/** It stands in for no extension: a device's own assert only prints, and so could reject nothing. */
export const assertLibrary: DeviceLibrary = { name: 'clhost/assert.h', header, source: '' };

/** What a SPIR-V module calls when an assert has failed. */
export const failureImport = '__devicelib_assert_fail';

const spaces = ['constant', 'global'];
const ids = ['g0', 'g1', 'g2', 'l0', 'l1', 'l2'];
const failureHead = (space: string): string =>
  `void clhost_assert_fail_${space}(ulong condition, ulong file, int line, ulong function, ${ids.map((id) => `ulong ${id}`).join(', ')}, ulong address)`;

/** That import, with the record and addresses as integers, for strings in either kind of memory. */
export const assertFailureLibrary: DeviceLibrary = {
  name: 'clhost/assert_fail.h',
  header: spaces.map((space) => `${failureHead(space)};\n`).join(''),
  source: spaces
    .map(
      (space) => `${textCopier(`clhost_${space}_text`, `__${space}`)}
${failureHead(space)} {
  __global uint *record = (__global uint *)(size_t)address;
  if (atomic_inc(record + ${record.failures / 4}) != 0) return;
  record[${record.line / 4}] = line;
  ${ids.map((id, index) => `((__global ulong *)record)[${record.globalId / 8 + index}] = ${id};`).join('\n  ')}
  clhost_${space}_text(record, 0, (__${space} const char *)(size_t)file);
  clhost_${space}_text(record, 2, (__${space} const char *)(size_t)condition);
}
`,
    )
    .join(''),
};
