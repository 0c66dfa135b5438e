// What is folded. With HAS_KEYS, the operator starts afresh at the head of each run of equal keys, and
// the runs are counted. Without, a line is one run.

#if HAS_KEYS

typedef struct { term_t term; uchar is_head; } entry_t;
typedef struct { long runs; state_t run; } fold_t;

// As in a Map, NaN equals NaN.
static inline int keys_differ(OPERANDS, index_t line, index_t j, index_t k) {
  const key_t a = read_keys(OPERAND_NAMES, line, j), b = read_keys(OPERAND_NAMES, line, k);
  return (a != b) & ((a == a) | (b == b));
}

static inline int is_head(OPERANDS, index_t line, index_t k) {
  return (k == 0) | keys_differ(OPERAND_NAMES, line, k > 0 ? k - 1 : 0, k);
}

static inline entry_t entry_at(OPERANDS, index_t line, index_t k, uint *faults) {
  entry_t entry = { term_at(OPERAND_NAMES, line, k, faults), is_head(OPERAND_NAMES, line, k) };
  return entry;
}

static inline fold_t no_entries(void) { fold_t none = { 0, empty() }; return none; }

static inline state_t run_before(fold_t a, entry_t entry) {
  if (entry.is_head) return empty();
  return a.run;
}

static inline state_t run_of(fold_t a) { return a.run; }

static inline fold_t with_entry(fold_t a, entry_t entry, index_t k) {
  fold_t next = { a.runs + entry.is_head, append(run_before(a, entry), entry.term, k) };
  return next;
}

static inline fold_t joined(fold_t a, fold_t b) {
  fold_t both = { a.runs + b.runs, b.run };
  if (b.runs == 0) both.run = combine(a.run, b.run);
  return both;
}

#else

typedef term_t entry_t;
typedef state_t fold_t;

static inline entry_t entry_at(OPERANDS, index_t line, index_t k, uint *faults) {
  return term_at(OPERAND_NAMES, line, k, faults);
}
static inline fold_t no_entries(void) { return empty(); }
static inline state_t run_before(fold_t a, entry_t entry) { return a; }
static inline state_t run_of(fold_t a) { return a; }
static inline fold_t with_entry(fold_t a, entry_t entry, index_t k) { return append(a, entry, k); }
static inline fold_t joined(fold_t a, fold_t b) { return combine(a, b); }

#endif
