// exp(-pi i j^2 / length), which turns a transform of any length into a convolution.
KERNEL fill_chirp(PARAMETERS) {
  const ulong j = get_global_id(0);
  if (j < length) chirp[chirp_at + j] = root(j * j % (2 * (ulong)length), 2 * (uint)length);
}
