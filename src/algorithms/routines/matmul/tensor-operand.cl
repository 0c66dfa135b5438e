// How tensor.cl moves a strip of one operand, which is SIDE wide and DEPTH deep. In local memory it keeps
// the order that it has in global memory: its lines run along k if the operand is DEEP, and else along
// its side. A warp reads a UNIT of bytes from each of several lines at once. So that those lie in
// different banks, each line has its units in another order. Lines are cut into pieces of 128 bytes, and
// the first pieces of all lines come first. That is also the layout which warp groups read.
#define LINES (DEEP ? SIDE : DEPTH)
#define LINE_BYTES ((DEEP ? DEPTH : SIDE) * SIZE)
#define PITCH (LINE_BYTES < 128 ? LINE_BYTES : 128)
#define UNIT (SIZE <= 2 || (DEEP && SIZE == 4) ? 16 : 32)

INLINE uint OF(slot)(uint line, uint byte) {
  return (byte / 128 * LINES + line) * PITCH + (byte % 128 ^ line / (128 / PITCH) % (PITCH / UNIT) * UNIT);
}

// Starts to copy the strip, COPY bytes at a time. Beyond the given sides and depths, it is zero.
INLINE void OF(fetch)(local char *strip, long first, int sides, int depths, PARAMETERS) {
  // The group covers several lines at once, or a line in several turns.
  enum { COPIES = LINE_BYTES / COPY, ACROSS = COPIES < GROUP ? COPIES : GROUP, DOWN = GROUP / ACROSS };
  const int line = (uint)ME % GROUP / ACROSS, byte = (uint)ME % ACROSS * COPY;
  const long stride = (DEEP ? SIDE_STRIDE : DEPTH_STRIDE) * SIZE;
  const int lines = (DEEP ? sides : depths) - line;
  const int bytes = min(DEEP ? depths : sides, SIDE + DEPTH) * SIZE - byte;
  global const char *from = (global const char *)OPERAND + first * SIZE + line * stride + byte;
  if (DOWN > LINES && line >= LINES) return;
  UNROLLED(i, OVER(LINES, DOWN)) {
    UNROLLED(j, COPIES / ACROSS) {
      const int skip = j * ACROSS * COPY, down = i * DOWN;
      local char *to = strip + OF(slot)(line + down % 8, byte + skip) + down / 8 * 8 * PITCH;
      const int count = WHOLE_COPIES ? bytes - skip : clamp(bytes - skip, 0, COPY);
      start_copy(to, GLOBAL_ADDRESS(from + skip), COPY, down < lines ? count : 0, WHOLE_COPIES);
    }
    from += DOWN * stride;
  }
}

#if WARP_GROUPS
// Tells the tensor cores where a part of the strip starts, and how far apart its pieces and its eights of lines are.
INLINE ulong OF(describe)(local const char *strip, uint side, uint depth) {
  const uint start = LOCAL_ADDRESS(strip) + OF(slot)(DEEP ? side : depth, (DEEP ? depth : side) * SIZE);
  return (1UL << 62) | ((ulong)(8 * PITCH / 16) << 32) | ((DEEP ? 1 : LINES * PITCH / 16) << 16) | (start / 16 % 0x4000);
}
#else
// The place of an element, in two parts with no bit in common. The compiler knows the second.
INLINE uint OF(at)(uint own_side, uint own_depth, uint side, uint depth) {
  const uint own = OF(slot)(DEEP ? own_side : own_depth, (DEEP ? own_depth : own_side) * SIZE);
  const uint line = DEEP ? side : depth, byte = (DEEP ? depth : side) * SIZE;
  return (own ^ byte % 128) + (byte / 128 * LINES + line) * PITCH;
}

// A warp reads 16 x STEP elements, in quarters. The tensor cores take a's down first, and b's along k.
INLINE void OF(read)(piece_t *to, local const char *strip, uint first, uint side, uint depth) {
  const uint lane = (uint)ME % 32;
#define DOWN(quarter) ((IS_A ? (quarter) % 2 : (quarter) / 2) * 8)
#define ALONG(quarter) ((IS_A ? (quarter) / 2 : (quarter) % 2) * (STEP / 2))
#if SIZE <= 2
  const uint own_side = first + DOWN(lane / 8) + (DEEP ? lane % 8 : 0);
  const uint own_depth = ALONG(lane / 8) + (DEEP ? 0 : lane % 8);
  read_matrices(to, strip + OF(at)(own_side, own_depth, side, depth), !DEEP);
#else
  UNROLLED(i, 4) {
    const uint at = OF(at)(first + lane / 4, lane % 4, side + DOWN(i), depth + ALONG(i));
    to[i] = *(local const piece_t *)(strip + at);
  }
#endif
}
#endif
#undef LINES
#undef LINE_BYTES
#undef PITCH
#undef UNIT
#undef DOWN
#undef ALONG
