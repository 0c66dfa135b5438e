// What the kernels of all routines share, beside kernels/base.cl.
// PARAMETERS and ARGUMENTS list a kernel's parameters: see plan.ts.

#define KERNEL kernel SIZED void
#define OVER(count, size) (((count) + (size) - 1) / (size))
#define PASTE(first, second) first##second
#define JOIN(first, second) PASTE(first, second)

// Takes the lowest digit off a number whose digits have different bases.
INLINE uint take_digit(uint *number, uint base) {
  const uint rest = *number / base, digit = *number - rest * base;
  *number = rest;
  return digit;
}
