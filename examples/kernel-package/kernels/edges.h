// Beyond its ends, a signal repeats its first and last values.
float sample_at(global const float *signal, int index) {
  return signal[clamp(index, 0, (int)get_global_size(0) - 1)];
}
