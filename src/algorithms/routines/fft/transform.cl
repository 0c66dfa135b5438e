// STAGES names each stage, with the tile that it reads and the one that it writes.
KERNEL transform(PARAMETERS) {
#if VECTOR > 1
  complex_t even[PITCH], odd[PITCH];
#else
  local complex_t even[LANES * PITCH];
  local complex_t *odd = even;
#endif
  const Line line = first_line(ARGUMENTS);
  STAGES
}
