/**
 * `assert` on the device. OpenCL C 1.2 has no variables outside functions, so a failure is written to
 * a record that a hidden last parameter points to. assert-source.ts and assert-spirv.ts add that
 * parameter where it is needed, and assert-watch.ts gives each launch a record and reads it.
 */
import { recordParameter } from '../../language/signature.js';
import type { DeviceLibrary } from '../../language/toolchain.js';

const textSize = 256;
/** Byte offsets. The texts are the file, the name of the main source, and the condition. */
export const record = {
  failures: 0,
  line: 4,
  globalId: 8,
  localId: 32,
  texts: 56,
  textSize,
  size: 56 + 3 * textSize,
} as const;

/** A work-item's state is 0 if it must go on after a failure, 1 if it may end, and 2 once it has. */
const ownState = (value: number): string =>
  `uchar clhost_own = ${value}; __private uchar *clhost_s __attribute__((unused)) = &clhost_own;`;
const leaveIfEnded = ';if(*clhost_s>1)goto clhost_e;';

/** What is added to a source. Those around a call are short, as they may get into the text of a condition. */
export const additions = {
  CLHOST_AND_PARAMETER: ', CLHOST_ASSERT_PARAMETER',
  CLHOST_ONLY_PARAMETER: 'CLHOST_ASSERT_PARAMETER',
  CLHOST_AND_ARGUMENT: ', CLHOST_ASSERT_ARGUMENT',
  CLHOST_ONLY_ARGUMENT: 'CLHOST_ASSERT_ARGUMENT',
  // This changes the symbol, so that a call from another object, which passes no record, fails to link.
  CLHOST_OWN_SYMBOL: '__attribute__((overloadable))',
  CLHOST_AND_STATE_PARAMETER: ', __private uchar *clhost_s',
  CLHOST_AND_STATE: ',clhost_s',
  CLHOST_GOES_ON: ownState(0),
  CLHOST_MAY_END: ownState(1),
  // This replaces the `void` of `(void)assert(c);`, so that the next has a value to test.
  CLHOST_TESTED: 'bool',
  CLHOST_OR_END: '? (void)0 : ({ if (*clhost_s) { *clhost_s = 2; goto clhost_e; } })',
  CLHOST_CALL: '({(void)',
  CLHOST_CALLED: `${leaveIfEnded}})`,
  CLHOST_VALUE: '({__auto_type clhost_r=',
  CLHOST_VALUED: `${leaveIfEnded}clhost_r;})`,
  CLHOST_END: 'clhost_e: __attribute__((unused));',
} as const;

/** A condition as it was written. An addition that passed through a macro is expanded. */
export function withoutAdditions(condition: string): string {
  return condition
    .replace(/(CLHOST_(CALL|VALUE)\b|\(\{\(void\)|\(\{__auto_type clhost_r=) ?/g, '')
    .replace(/ ?(CLHOST_CALLED|CLHOST_VALUED|;if\(\*clhost_s>1\)[^}]*\}\))( (?=[),\]]))?/g, '')
    .replace(/ ?,? ?(CLHOST_(AND|ONLY)_(ARGUMENT|STATE)|clhost_s|clhost_assert_record_v1) ?/g, '');
}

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
${Object.entries(additions)
  .map(([name, text]) => `#undef ${name}\n#define ${name} ${text}`)
  .join('\n')}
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
