/** The utility process: the only one that loads clhost, and so the only one that a driver can crash. */
import { join } from 'node:path';
import { createContext } from 'clhost';

// A driver's compiler cannot look inside an archive, so a packaged app leaves these files unpacked.
const folder = import.meta.dirname.replace(/\bapp\.asar\b/, 'app.asar.unpacked');

async function load() {
  const context = await createContext({ shippedLibraries: [join(folder, 'library')] });
  return context.buildFile(join(folder, 'filters.cl'));
}

let loading;

async function filter(name, { width, height, data }) {
  const program = await (loading ??= load());
  const { context, origin } = program;
  return context.scope(async () => {
    const picture = await context.upload(data);
    const result = context.allocate('uchar4', width * height);
    program.kernel(name)({ global: [width, height] }, picture, result);
    const filtered = await result.read(new Uint8ClampedArray(data.length));
    return { data: filtered, device: context.devices[0].name, origin };
  });
}

process.parentPort.on('message', async ({ data: { id, name, picture } }) => {
  const reply = await filter(name, picture).catch((error) => ({ error: error.message }));
  process.parentPort.postMessage({ id, reply });
});
