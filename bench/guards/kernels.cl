// No two builds are alike, so none is helped by an earlier one.
constant int build = BUILD;

// Each launch of this one is proven safe.
kernel void blur(global const float *from, global float *to, int side) {
  int x = get_global_id(0) % side, y = get_global_id(0) / side;
  float sum = 0;
  for (int dy = -3; dy <= 3; dy++)
    for (int dx = -3; dx <= 3; dx++)
      sum += from[clamp(y + dy, 0, side - 1) * side + clamp(x + dx, 0, side - 1)];
  to[get_global_id(0)] = sum / 49;
}

// Its loop can be checked at the ends.
kernel void product(global const float *a, global float *to, global const int *shape) {
  int side = *shape, x = get_global_id(0) % side, y = get_global_id(0) / side;
  float sum = 0;
  for (int k = 0; k < side; k++) sum += a[y * side + k] * a[k * side + x];
  to[get_global_id(0)] = sum;
}

// The others need a check for each access.
kernel void gather(global const float *from, global float *to, global const int *at) {
  to[get_global_id(0)] = from[at[get_global_id(0)]];
}

kernel void sparse(global const float *x, global float *to, global const int *columns, global const int *starts) {
  int row = get_global_id(0), end = starts[row + 1];
  float sum = 0;
  for (int at = starts[row]; at < end; at++) sum += x[columns[at]];
  to[row] = sum;
}

kernel void walk(global const float *x, global float *to, global const int *next) {
  int at = get_global_id(0);
  for (int turn = 0; turn < 16; turn++) at = next[at];
  to[get_global_id(0)] = x[at];
}

kernel void search(global const float *sorted, global float *to, global const int *keys, int count) {
  int low = 0, high = count, key = keys[get_global_id(0)];
  while (low < high) {
    int middle = (low + high) / 2;
    if (sorted[middle] < key) low = middle + 1;
    else high = middle;
  }
  to[get_global_id(0)] = low;
}
