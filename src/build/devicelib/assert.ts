/**
 * `assert` on the device. OpenCL C 1.2 has no variables outside functions, so a failure is written to
 * a record that a hidden last parameter points to. assert-source.ts adds that parameter where it is
 * needed, and assert-watch.ts gives each launch a record and reads it.
 */
import type { Parameter } from '../../language/signature.js';
import type { DeviceLibrary } from '../program/device-library.js';

/** Stored binaries have this name and this layout: another layout needs another name. */
const recordParameter = 'clhost_assert_record_v1';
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

/** Those that the caller passes. They are the same array if the kernel does not assert. */
export function withoutRecord(parameters: readonly Parameter[]): readonly Parameter[] {
  return parameters.at(-1)?.name === recordParameter ? parameters.slice(0, -1) : parameters;
}

/** What is added to a source: to lists with and without other items, and before a function's name. */
export const additions = {
  CLHOST_AND_PARAMETER: ', CLHOST_ASSERT_PARAMETER',
  CLHOST_ONLY_PARAMETER: 'CLHOST_ASSERT_PARAMETER',
  CLHOST_AND_ARGUMENT: ', CLHOST_ASSERT_ARGUMENT',
  CLHOST_ONLY_ARGUMENT: 'CLHOST_ASSERT_ARGUMENT',
  // This changes the symbol, so that a call from another object, which passes no record, fails to link.
  CLHOST_OWN_SYMBOL: '__attribute__((overloadable))',
} as const;

/** An added argument in the text of a condition. One that passed through a macro is expanded. */
export const addedArgument = new RegExp(
  ` ?,? ?(CLHOST_(AND|ONLY)_ARGUMENT|${recordParameter}) ?`,
  'g',
);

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
  ${recordParameter} __attribute__((unavailable("this function asserts where clhost cannot see it, as in a header. End its parameters with CLHOST_ASSERT_PARAMETER, and its calls with CLHOST_ASSERT_ARGUMENT")))
};

static inline void clhost_record_text(__global uint *record, int slot, __constant const char *text) {
  __global char *target = (__global char *)record + ${record.texts} + slot * ${textSize};
  for (int i = 0; i < ${textSize} && text[i]; i++) target[i] = text[i];
}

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
