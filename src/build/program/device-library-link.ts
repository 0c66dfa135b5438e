/** How the code of device libraries gets into a program. */
import type { ProgramOwner } from './owner.js';
import type { Device } from '../../runtime/device/device.js';
import { entryOf } from '../../base/maps.js';
import { isWholeSource, type CompileRequest, type Toolchain } from '../../language/toolchain.js';
import { registrations } from './device-library.js';
import type { Loaded } from './load.js';
import { Once } from './once.js';
import { readCompileOptions } from './options.js';

interface User {
  readonly owner: ProgramOwner;
  readonly device: Device;
  readonly request: CompileRequest;
  readonly signal?: AbortSignal;
}

const libraryObjects = new WeakMap<ProgramOwner, Map<string, Once<Loaded>>>();

/** Each is compiled once for a context's device. Where nothing can link, it joins the source. */
export async function withLibraryCode(
  { owner, device, request, signal }: User,
  { command }: Toolchain,
  compile: (request: CompileRequest, name: string) => Promise<Loaded>,
): Promise<CompileRequest> {
  const { libraries, objects = [] } = request;
  if (!libraries || request.output) return request;
  if (isWholeSource(request) && (command || !device.info.linkerAvailable)) {
    const texts = libraries.map(({ name, source }) => `#line 1 "${name}"\n${source}`);
    return { ...request, source: [request.source, ...texts].join('\n\n') };
  }
  const known = entryOf(libraryObjects, owner, () => new Map());
  const compiled = libraries.map(async ({ name, source }) => {
    const id = [owner.devices.indexOf(device), registrations, name].join();
    const once = entryOf(known, id, () => new Once<Loaded>());
    const { image } = await once.get(signal, () =>
      compile({ ...readCompileOptions({}, name), source, output: 'object' }, name),
    );
    return { binary: image.binary };
  });
  return { ...request, objects: [...objects, ...(await Promise.all(compiled))] };
}
