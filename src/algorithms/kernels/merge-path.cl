// Merges the sorted stretches of `staged` from `left` to `right` and from there to `past`. Of the result, a
// work-item gets ITEMS keys and where they are, after the `before` that others get. It may read `staged[past]`.
INLINED void merge_stretches(key_t *own, uint *places, local const key_t *staged, int left, int right, int past, int before) {
  // Of those `before`, `low` come from the left.
  int low = max(before - (past - right), 0), high = min(before, right - left);
  while (low < high) {
    const int middle = (low + high) / 2;
    if (staged[left + middle] <= staged[right + before - 1 - middle]) low = middle + 1;
    else high = middle;
  }
  int a = left + low, b = right + before - low;
  key_t a_key = staged[a], b_key = staged[b];
  EACH(j) {
    const bool takes_b = (b < past) & ((a >= right) | (b_key < a_key));
    const int taken = takes_b ? b : a;
    const key_t next = staged[taken + 1];
    own[j] = takes_b ? b_key : a_key, places[j] = taken;
    a += !takes_b, b += takes_b;
    a_key = takes_b ? a_key : next, b_key = takes_b ? next : b_key;
  }
}
