// Adds up the totals of a product's parts, which are k matrices in a. LANES work-items share each sum.
KERNEL add_parts(PARAMETERS) {
  uint faults = 0;
  const int lane = ME / (GROUP / LANES);
  const uint count = (uint)outers * inners * m * n;
  const uint index = get_group_id(0) * (GROUP / LANES) + ME % (GROUP / LANES);
  total_t total = 0;
  if (index < count) {
    for (int part = lane; part < k; part += LANES) total += a[a_at + (long)part * count + index];
  }
#if LANES > 1
  local total_t shares[GROUP];
  shares[ME] = total;
  barrier(CLK_LOCAL_MEM_FENCE);
  if (lane > 0) return;
  for (int other = 1; other < LANES; other++) total += shares[ME + other * (GROUP / LANES)];
#endif
  uint number = index;
  const int column = take_digit(&number, n), row = take_digit(&number, m);
  if (index < count) put(total, place_of(number, ARGUMENTS), row, column, &faults, ARGUMENTS);
  REPORT(faults);
}
