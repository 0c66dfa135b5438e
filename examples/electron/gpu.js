/** The service's module. Only its process loads a driver, so only that one can crash or hang. */
import { createContext } from 'clhost';
// `npm run kernels` writes this from filters.cl.
import { load } from './filters.js';

const context = await createContext();
const program = await load(context);

export function filter(name, { width, height, data }) {
  return context.scope(async () => {
    const picture = await context.upload(data);
    const result = context.allocate('uchar4', width * height);
    program.kernel(name).named({ global: [width, height] }, { picture, result });
    const filtered = await result.read(new Uint8ClampedArray(data.length));
    return { data: filtered, device: context.devices[0].name, origin: program.origin };
  });
}
