/*!
[config]
kernel_name: scale
global_size: 2 0 0

[test]
name: right
arg_in:  0 buffer int3[2] 1 2 3 4 5 6
arg_in:  1 int3 1 10 100
arg_in:  2 buffer int[3] NULL
arg_out: 0 buffer int3[2] 1 20 300 4 50 600

[test]
name: wrong in the last value
arg_in:  0 buffer int3[2] 1 2 3 4 5 6
arg_in:  1 int3 1 10 100
arg_in:  2 buffer int[3] NULL
arg_out: 0 buffer int3[2] 1 20 300 4 50 601

[test]
name: right, with other types than the kernel's
arg_in:  0 buffer uint3[2] repeat 1
arg_in:  1 uint3 0xffffffff 2 3
arg_in:  2 buffer uchar[12] NULL
arg_out: 0 buffer uint3[2] repeat 0xffffffff 2 3

[test]
name: zeros that were never written
kernel_name: idle
arg_out: 0 buffer uchar[1] 0

[test]
name: half of an element
kernel_name: reciprocals
global_size: 1 0 0
arg_in:  1 float2 4 0
arg_out: 0 buffer float[1] 0.25

[test]
name: a NaN that the reference would not insist on
kernel_name: reciprocals
global_size: 1 0 0
arg_in:  1 float2 4 0
arg_out: 0 buffer float[2] 0.25 nan
!*/

kernel void scale(global int3 *values, int3 factors, local int *scratch) {
  vstore3(factors, 0, scratch);
  values[get_global_id(0)] *= vload3(0, scratch);
}

kernel void reciprocals(global float2 *output, float2 input) { *output = 1.0f / input; }

kernel void idle(global uchar *output) {}
