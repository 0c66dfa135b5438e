// Turns a picture into a neon drawing of itself. The arithmetic is all in integers, so every device
// gives the same bytes. A launch may be larger than the picture: the spare work-items do nothing.

int2 position(void) {
  return (int2)((int)get_global_id(0), (int)get_global_id(1));
}

// Where a pixel is stored. Beyond the border, the nearest pixel stands in.
int index_of(int2 at, int2 size) {
  at = clamp(at, (int2)(0), size - 1);
  return at.y * size.x + at.x;
}

// The colour of a pixel laid over mid-grey, against which both dark and light shapes show.
int3 flatten(uchar4 pixel) {
  int alpha = pixel.w;
  return (convert_int3(pixel.xyz) * alpha + 128 * (255 - alpha)) / 255;
}

int brightness(uchar4 pixel) {
  return (77 * pixel.x + 150 * pixel.y + 29 * pixel.z) / 256;
}

constant int BELL[5] = {1, 4, 6, 4, 1};

// A 5 x 5 Gaussian blur, which keeps noise from counting as edges.
kernel void blur(global const uchar4 *picture, global uchar4 *blurred, int2 size) {
  int2 at = position();
  if (any(at >= size)) return;

  int3 sum = 0;
  for (int y = -2; y <= 2; y++)
    for (int x = -2; x <= 2; x++)
      sum += BELL[y + 2] * BELL[x + 2] * flatten(picture[index_of(at + (int2)(x, y), size)]);
  blurred[index_of(at, size)] = (uchar4)(convert_uchar3((sum + 128) / 256), 255);
}

// The Sobel operator: how steeply the brightness changes at each pixel, from 0 to 255.
kernel void edges(global const uchar4 *blurred, global uchar *strengths, int2 size) {
  int2 at = position();
  if (any(at >= size)) return;

  int2 slope = 0;
  for (int y = -1; y <= 1; y++)
    for (int x = -1; x <= 1; x++) {
      int2 weight = (int2)(x * (2 - y * y), y * (2 - x * x));
      slope += weight * brightness(blurred[index_of(at + (int2)(x, y), size)]);
    }
  strengths[index_of(at, size)] = convert_uchar_sat((abs(slope.x) + abs(slope.y)) / 2);
}

// Counts the pixels of each strength. A work-group keeps its own tally in fast local memory and
// adds it to the totals once, so that groups seldom wait for each other.
kernel void histogram(global const uchar *strengths, uint count, global uint *totals,
                      local uint *tally) {
  uint member = get_local_id(0), members = get_local_size(0);

  for (uint bin = member; bin < BINS; bin += members) tally[bin] = 0;
  barrier(CLK_LOCAL_MEM_FENCE);

  for (uint i = get_global_id(0); i < count; i += get_global_size(0))
    atomic_inc(&tally[strengths[i]]);
  barrier(CLK_LOCAL_MEM_FENCE);

  for (uint bin = member; bin < BINS; bin += members) atomic_add(&totals[bin], tally[bin]);
}

// Dims the picture, and lights each edge in its own colour: fully from `full_strength` upwards.
kernel void glow(global const uchar4 *blurred, global const uchar *strengths, int full_strength,
                 global uchar4 *result, int2 size) {
  int2 at = position();
  if (any(at >= size)) return;

  int i = index_of(at, size);
  int3 colour = convert_int3(blurred[i].xyz);
  int3 vivid = (colour + 1) * 255 / (max(colour.x, max(colour.y, colour.z)) + 1);
  int strength = min((int)strengths[i], full_strength);
  // Squaring keeps the faint steps of a smooth gradient dark.
  int3 light = vivid * strength * strength / (full_strength * full_strength);
  result[i] = (uchar4)(convert_uchar3_sat(colour / 5 + light), 255);
}
