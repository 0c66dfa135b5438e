// They all take the same parameters, so that one loop can time them.
#define PARAMETERS global const float *in, global float *out, int width, int height

kernel void saxpy(PARAMETERS) {
  size_t i = get_global_id(0);
  out[i] += 2 * in[i];
}

void blur(PARAMETERS) {
  int x = get_global_id(0), y = get_global_id(1);
  out[y * width + x] = in[y * width + max(x - 1, 0)] + in[y * width + min(x + 1, width - 1)] +
                       in[max(y - 1, 0) * width + x] + in[min(y + 1, height - 1) * width + x];
}

kernel void stencil(PARAMETERS) { blur(in, out, width, height); }

kernel void sized_stencil(PARAMETERS) { blur(in, out, get_global_size(0), get_global_size(1)); }

kernel void transpose(PARAMETERS) {
  int x = get_global_id(0), y = get_global_id(1);
  out[x * height + y] = in[y * width + x];
}
