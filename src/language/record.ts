/**
 * The one hidden buffer through which a launch reports to the host: a failed assert, the accesses that
 * its guard stopped, and what it printed. Stored binaries depend on this layout. All numbers are bytes.
 */
const textSize = 256;
const slots = 16;
const guard = 56 + 3 * textSize;
const print = Math.ceil((guard + 16 + 32 * slots) / 256) * 256;

export const record = {
  /** The texts are the file, the name of the main source, and the condition. */
  assert: { failures: 0, line: 4, globalId: 8, localId: 32, texts: 56, textSize },
  /**
   * `earliest` is the complement of the lowest work-item that has strayed. Each that lowers it takes one
   * of the slots, which has its fault and its global id as four `ulong`.
   */
  guard: {
    count: guard,
    earliest: guard + 4,
    taken: guard + 8,
    slots: guard + 16,
    slotCount: slots,
  },
  /** Counted in words of 8 bytes. Each call has the number of its format, and then its values. */
  print: { used: print, lost: print + 4, words: print + 8 },
  /** Without the printed words. */
  size: print + 8,
} as const;

/** A fault has its site in the top 16 bits, then 8 for the parameter, and 40 for the index or offset. */
export const fault = {
  siteShift: 48,
  parameterShift: 40,
  noParameter: 255,
  maxSites: 0xffff,
} as const;

/** No object of Oclgrind's has this address. In the checked mode, a load from it tells of local memory that is not set. */
export const unsetAddress = 0xdead_0000_0000_0000n;
