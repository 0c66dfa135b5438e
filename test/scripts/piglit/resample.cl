/*!
[config]
need_image_support: true

[test]
name: the right pixels
kernel_name: resample
global_size: 2 0 0
arg_in:  1 image float4 0 0 0 0  2 4 6 8 image_type 2d image_width 2 image_height 1 \
           image_channel_order RGBA image_channel_data_type FLOAT
arg_in:  2 sampler normalized_coords 0 addressing_mode CLAMP_TO_EDGE filter_mode LINEAR
arg_out: 0 image float4 1 2 3 4  2 4 6 8 image_type 2d image_width 2 image_height 1 \
           image_channel_order RGBA image_channel_data_type FLOAT

[test]
name: a wrong pixel
kernel_name: resample
global_size: 2 0 0
arg_in:  1 image float4 0 0 0 0  2 4 6 8 image_type 2d image_width 2 image_height 1 \
           image_channel_order RGBA image_channel_data_type FLOAT
arg_in:  2 sampler normalized_coords 0 addressing_mode CLAMP_TO_EDGE filter_mode LINEAR
arg_out: 0 image float4 1 2 3 4  2 4 6 9 image_type 2d image_width 2 image_height 1 \
           image_channel_order RGBA image_channel_data_type FLOAT
!*/

kernel void resample(write_only image2d_t output, read_only image2d_t input, sampler_t how) {
  int x = get_global_id(0);
  write_imagef(output, (int2)(x, 0), read_imagef(input, how, (float2)(x + 1, 0.5f)));
}
