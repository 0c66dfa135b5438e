// Each flips every bit, with next to no work, so the time is that of moving the data.
kernel void flip(global const uint *in, global uint *out) {
  out[get_global_id(0)] = ~in[get_global_id(0)];
}

kernel void flip_image(read_only image2d_t in, write_only image2d_t out) {
  int2 at = (int2)(get_global_id(0), get_global_id(1));
  write_imagef(out, at, 1 - read_imagef(in, at));
}
