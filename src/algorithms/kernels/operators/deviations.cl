// The sum of the squared deviations from the mean, in one pass and in `real_t`. Deviations are taken from
// an origin near the mean, so that a large mean costs no digits.

typedef struct { real_t count, origin, sum, squares; } state_t;
typedef real_t total_t;

static inline state_t empty(void) { state_t none = { 0, 0, 0, 0 }; return none; }

static inline state_t append(state_t a, term_t term, index_t k) {
  const real_t origin = a.count == 0 ? (real_t)term : a.origin, deviation = (real_t)term - origin;
  state_t next = { a.count + 1, origin, a.sum + deviation, a.squares + deviation * deviation };
  return next;
}

// The same terms, seen from another origin.
static inline state_t moved(state_t a, real_t origin) {
  const real_t step = a.count == 0 ? 0 : a.origin - origin, sum = a.sum + a.count * step;
  state_t seen = { a.count, origin, sum, a.squares + step * (a.sum + sum) };
  return seen;
}

static inline state_t combine(state_t a, state_t b) {
  const real_t count = a.count + b.count, first = a.count == 0 ? b.origin : a.origin;
  const real_t sum = a.sum + b.sum + b.count * (b.count == 0 ? 0 : b.origin - first);
  const real_t mean = first + sum / (count == 0 ? 1 : count);
  const state_t left = moved(a, mean), right = moved(b, mean);
  state_t both = { count, mean, left.sum + right.sum, left.squares + right.squares };
  return both;
}

static inline total_t result(state_t a, uint *faults) {
  const real_t squares = a.squares - a.sum * a.sum / a.count;
  return squares < 0 ? 0 : squares;
}
