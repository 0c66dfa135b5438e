kernel void triple(global int *restrict x, int k) {
  size_t i = get_global_id(0);
  x[i] = x[i] * 3 + k;
}
