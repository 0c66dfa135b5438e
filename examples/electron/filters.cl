// Each filter has one work-item for each pixel, and leaves transparency as it is.

// The pixel at an offset from this work-item's. Beyond the border, the nearest stands in.
int4 near(global const uchar4 *picture, int x, int y) {
  int width = get_global_size(0), height = get_global_size(1);
  x = clamp((int)get_global_id(0) + x, 0, width - 1);
  y = clamp((int)get_global_id(1) + y, 0, height - 1);
  return convert_int4(picture[y * width + x]);
}

void put(global const uchar4 *picture, global uchar4 *result, int4 colour) {
  size_t i = get_global_id(1) * get_global_size(0) + get_global_id(0);
  result[i] = (uchar4)(convert_uchar3_sat(colour.xyz), picture[i].w);
}

kernel void edges(global const uchar4 *picture, global uchar4 *result) {
  uint4 across = abs_diff(near(picture, 1, 0), near(picture, -1, 0));
  uint4 down = abs_diff(near(picture, 0, 1), near(picture, 0, -1));
  put(picture, result, 3 * convert_int4(across + down));
}

kernel void blur(global const uchar4 *picture, global uchar4 *result) {
  int4 sum = 0;
  for (int y = -4; y <= 4; y++)
    for (int x = -4; x <= 4; x++) sum += near(picture, x, y);
  put(picture, result, sum / 81);
}

kernel void posterize(global const uchar4 *picture, global uchar4 *result) {
  put(picture, result, near(picture, 0, 0) / 64 * 85);
}

// A mistake to try the service on: this waits for a change that never comes.
kernel void endless(global const volatile uchar4 *picture, global uchar4 *result) {
  uchar first = picture[0].x;
  while (picture[0].x == first) continue;
  result[0] = picture[0];
}
