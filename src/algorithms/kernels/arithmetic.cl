// What expressions compute with, beyond OpenCL C's own arithmetic.

// A char or a short as an int. Adding a 0 that the compiler does not know keeps it from computing in fewer bits.
// Likewise it must not know that a floating-point divisor is 0.
#ifdef HIDES_VALUES
#define WORD(x) ((x) + (int)get_group_id(1))
#define DIVISOR(x) (get_group_id(1) ? 1 : (x))
#else
#define WORD(x) (x)
#define DIVISOR(x) (x)
#endif

// A signed integer of 128 bits, with its low word first.
typedef ulong2 wide;

static inline wide widen_unsigned(ulong x) { return (wide)(x, 0); }
// rusticl 22.3 gets a comparison of `x >> 63` wrong if x was an int.
static inline wide widen_signed(long x) { return (wide)((ulong)x, 0 - ((ulong)x >> 63)); }
static inline int wide_is_negative(wide a) { return (long)a.y < 0; }
static inline int wide_less(wide a, wide b) { return ((long)a.y < (long)b.y) | ((a.y == b.y) & (a.x < b.x)); }
static inline wide wide_add(wide a, wide b) { return (wide)(a.x + b.x, a.y + b.y + (a.x + b.x < a.x)); }
static inline wide wide_subtract(wide a, wide b) { return (wide)(a.x - b.x, a.y - b.y - (a.x < b.x)); }
// Whether it is outside the `span` + 1 numbers from `least` on.
static inline int wide_is_outside(wide a, wide least, ulong span) { return (a.y - least.y != (a.x < least.x)) | (a.x - least.x > span); }
static inline wide wide_magnitude(wide a) { return wide_is_negative(a) ? wide_subtract((wide)0, a) : a; }

static inline wide wide_multiply(wide a, wide b) {
  return (wide)(a.x * b.x, mul_hi(a.x, b.x) + a.x * b.y + a.y * b.x);
}

// Powers take one step for each bit of the exponent. They have no loops, since llvmpipe cuts those short.
#define SQUARING power *= exponent & 1 ? base : 1, base *= base, exponent >>= 1;
#define SEVEN_TIMES(step) step step step step step step step

// The low word of any power.
static inline ulong low_power(ulong base, ulong exponent) {
  ulong power = 1;
  SEVEN_TIMES(SQUARING)
  if (exponent > 0) { SEVEN_TIMES(SEVEN_TIMES(SQUARING) SQUARING) }
  return power;
}

// For a power that fits. Only 0, 1 and -1 have one past the 127th, and then the exponent's last bit decides.
static inline wide wide_power(wide base, ulong exponent) {
  wide power = (wide)(1, 0);
  exponent = exponent < 128 ? exponent : 126 + (exponent & 1);
  SEVEN_TIMES(power = exponent & 1 ? wide_multiply(power, base) : power; base = wide_multiply(base, base); exponent >>= 1;)
  return power;
}

// One step of a long division in base 2 ** 32. The divisor has its top bit set, so a guess from its top digit
// is at most 2 too great (Knuth, TAOCP 4.3.1).
static inline ulong next_digit(ulong *rest, uint digit, ulong divisor) {
  const wide whole = (wide)(*rest << 32 | digit, *rest >> 32), once = widen_unsigned(divisor);
  ulong guess = min(*rest / (divisor >> 32), 0xffffffffUL);
  wide left = wide_subtract(whole, wide_multiply(widen_unsigned(guess), once));
  if (wide_is_negative(left)) guess--, left = wide_add(left, once);
  if (wide_is_negative(left)) guess--, left = wide_add(left, once);
  *rest = left.x;
  return guess;
}

// The quotient of a number that is not negative.
static inline wide divide_by_word(wide a, ulong divisor) {
  const ulong shift = clz(divisor), low = a.x << shift;
  ulong rest = a.y % divisor << shift | a.x >> 1 >> (63 - shift);
  const ulong upper = next_digit(&rest, low >> 32, divisor << shift);
  return (wide)(upper << 32 | next_digit(&rest, low, divisor << shift), a.y / divisor);
}

static inline wide wide_shift_down(wide a, ulong count) {
  return (wide)(a.x >> count | a.y << 1 << (63 - count), a.y >> count);
}

// The quotient, cut towards zero, or the remainder. It has no loop, since llvmpipe cuts those short.
static inline wide wide_divide(wide a, wide b, bool gives_remainder) {
  const wide dividend = wide_magnitude(a), divisor = wide_magnitude(b);
  wide quotient, remainder;
  if ((dividend.y | divisor.y) == 0) {
    quotient = widen_unsigned(dividend.x / divisor.x);
    remainder = widen_unsigned(dividend.x % divisor.x);
  } else {
    // Cutting the divisor to a word makes the quotient at most 1 too great. One that has overflowed must not become 0.
    const ulong excess = 64 - clz(divisor.y);
    quotient = divide_by_word(wide_shift_down(dividend, excess), max(wide_shift_down(divisor, excess).x, 1UL));
    remainder = wide_subtract(dividend, wide_multiply(quotient, divisor));
    if (wide_is_negative(remainder)) {
      quotient = wide_subtract(quotient, widen_unsigned(1));
      remainder = wide_add(remainder, divisor);
    }
  }
  const wide size = gives_remainder ? remainder : quotient;
  const bool is_negative = wide_is_negative(a) != (!gives_remainder && wide_is_negative(b));
  return is_negative ? wide_subtract((wide)0, size) : size;
}

static inline float round_to_half(float x) {
  ushort bits;
  vstore_half(x, 0, (half *)&bits);
  return vload_half(0, (half *)&bits);
}

// Drivers for CPUs call a library for each exp, so nothing around it becomes vector instructions. This has
// no branch, and is within 2 ulp: x is n * ln 2 + r, and e ** r is a Taylor polynomial.
static inline float exp_of_float(float x) {
#if GROUP == 1
  const float bounded = x < -104 ? -104 : x > 89 ? 89 : x;
  // Adding 1.5 * 2 ** 23 rounds to a whole number, which is then in the low bits.
  const float shifted = bounded * M_LOG2E_F + 0x1.8p23f, n = shifted - 0x1.8p23f;
  const float r = bounded - n * 0x1.62e4p-1f - n * 0x1.7f7d1cp-20f;
  const float tail = 1.f / 2 + r * (1.f / 6 + r * (1.f / 24 + r * (1.f / 120 + r * (1.f / 720 + r * (1.f / 5040)))));
  // 2 ** n is applied in two halves, each of which is a normal float.
  const int whole = as_int(shifted) - 0x4b400000, first = whole >> 1;
  return (1 + (r + r * r * tail)) * as_float((uint)(first + 127) << 23) * as_float((uint)(whole - first + 127) << 23);
#else
  return exp(x);
#endif
}
