#ifdef SPIRV
int __attribute__((overloadable)) __spirv_SpecConstant(int id, int otherwise);
float __attribute__((overloadable)) __spirv_SpecConstant(int id, float otherwise);
#define OFFSET __spirv_SpecConstant(0, 1)
#define FACTOR __spirv_SpecConstant(1, 2.0f)
#endif
#ifndef OFFSET
#define OFFSET 1
#endif
#ifndef FACTOR
#define FACTOR 2.0f
#endif

kernel void scale(global float *x) {
  // Two statements, so that no driver fuses them.
  const float product = x[get_global_id(0)] * (FACTOR / 4);
  x[get_global_id(0)] = product + OFFSET;
}
