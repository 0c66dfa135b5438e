#include "edges.h"

#ifndef RADIUS
#define RADIUS 1
#endif

kernel void smooth(global const float *signal, global float *smoothed) {
  const int center = get_global_id(0);
  float sum = 0;
  for (int step = -RADIUS; step <= RADIUS; step++) sum += sample_at(signal, center + step);
  smoothed[center] = sum / (2 * RADIUS + 1);
}
