/** The work of every route: a picture goes to the device, through a kernel, and back. */
import { createContext } from 'clhost';

const context = await createContext();
const { kernels } = await context.build(`
  kernel void invert(global const uchar4 *picture, global uchar4 *result) {
    size_t i = get_global_id(1) * get_global_size(0) + get_global_id(0);
    result[i] = ~picture[i];
  }
  kernel void blur(global const uchar4 *picture, global uchar4 *result) {
    int width = get_global_size(0), height = get_global_size(1);
    int x = get_global_id(0), y = get_global_id(1);
    int4 sum = 0;
    for (int dy = -1; dy <= 1; dy++)
      for (int dx = -1; dx <= 1; dx++)
        sum += convert_int4(picture[clamp(y + dy, 0, height - 1) * width + clamp(x + dx, 0, width - 1)]);
    result[y * width + x] = ~convert_uchar4(sum / 9);
  }`);

export function filter(name, { width, height, data }) {
  return context.scope(async () => {
    const picture = await context.upload(data);
    const result = context.allocate('uchar4', width * height, { zero: false });
    kernels[name]({ global: [width, height] }, picture, result);
    return result.read(new Uint8ClampedArray(data.length));
  });
}

export function nothing() {}
