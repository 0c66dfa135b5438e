/** The utility process: the only one that loads clhost, and so the only one that a driver can crash. */
import { createContext } from 'clhost';
// `npm run kernels` writes this from filters.cl. It is plain JavaScript, so it may lie inside app.asar.
import { load } from './filters.js';

let opening;

async function filter(name, { width, height, data }) {
  const context = await (opening ??= createContext());
  const program = await load(context);
  return context.scope(async () => {
    const picture = await context.upload(data);
    const result = context.allocate('uchar4', width * height);
    program.kernel(name).named({ global: [width, height] }, { picture, result });
    const filtered = await result.read(new Uint8ClampedArray(data.length));
    return { data: filtered, device: context.devices[0].name, origin: program.origin };
  });
}

process.parentPort.on('message', async ({ data: { id, name, picture } }) => {
  const reply = await filter(name, picture).catch((error) => ({ error: error.message }));
  process.parentPort.postMessage({ id, reply });
});
