kernel void add(global int *restrict x, int k) {
  x[get_global_id(0)] += k;
}
