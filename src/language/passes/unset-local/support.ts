/** The OpenCL C that a watched program calls. Each word of local memory has a mark in a bitmap of its work-group. */
import type { Code } from '../../print.js';
import { madeToken } from '../../reader/tokens.js';
import { unsetAddress } from '../../record.js';
import { noWarnings } from '../twins.js';

/** Words may share a mark, which can hide a fault but never makes one. */
const marks = 2 ** 14;
/** Each object of local memory has its number above bit 48 of its addresses. This spreads them evenly. */
const spread = Math.round(marks / Math.E);

/** Nothing stores to its last word, so to load from that is no race. */
export const bitmap = `__local uint clhost_bitmap[${marks / 32 + 1}];`;

const eachMark = (statement: string): string => `
  for (ulong word = at / 4; bytes && word < (at + bytes + 3) / 4 && word - at / 4 < ${marks}; word++) {
    uint mark = (word + (at >> 48) * ${spread}) % ${marks};
    ${statement};
  }`;

/** A shadow is a `ulong`. Any other sink is loaded from. A branch here would keep unused loads from being dropped. */
const directives = [
  noWarnings,
  `#define clhost_seen ((volatile __local uchar *)${unsetAddress}UL)`,
  `#define clhost_spare ((volatile __local uchar *)(clhost_bitmap + ${marks / 32}))`,
  '#define clhost_note(sink, holds, fault) __builtin_choose_expr(sizeof(sink) > 1, sink |= !(holds), +*((holds) ? clhost_spare : clhost_seen))',
];

/** The marks are atomic, or Oclgrind would report races for them. `pure` lets the optimizer still drop unused loads. */
export const support: Code = [
  directives.map((text) => madeToken('pragma', text, { file: '<support>', line: 1 })),
  `void clhost_mark(__local uint *bitmap, ulong at, ulong bytes) {
    ${eachMark('atomic_or(bitmap + mark / 32, 1u << mark % 32)')}
  }
  __attribute__((pure, noinline)) int clhost_is_set(__local uint *bitmap, ulong at, ulong bytes) {
    ${eachMark('if (atomic_or(bitmap + mark / 32, 0) >> mark % 32 & 1) return 1')}
    return !bytes;
  }`,
];
