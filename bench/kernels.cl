// Next to no work, so the time is the host's. A launch that is lost, repeated, out of order or
// given a stale argument changes the result.
kernel void mix_in(global uint *state, global const uint *weights, uint step, uint factor) {
  size_t i = get_global_id(0);
  state[i] = state[i] * factor + weights[i] * step;
}
