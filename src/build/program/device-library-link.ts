/** How the code of device libraries gets into a program. */
import { CL } from '../../../ffi/index.js';
import { entryOf } from '../../base/maps.js';
import { isWholeSource, type CompileRequest } from '../../language/toolchain.js';
import type { Compile } from '../library/index.js';
import type { Toolchain } from '../toolchain/index.js';
import { registrations } from './device-library.js';
import type { Loaded } from './load.js';
import { Once } from './once.js';
import { readCompileOptions } from './options.js';
import type { Build } from './pipeline.js';

const libraryObjects = (): Map<string, Once<Loaded>> => new Map();
const linkFailures: number[] = [
  CL.LINK_PROGRAM_FAILURE,
  CL.INVALID_BINARY,
  CL.LINKER_NOT_AVAILABLE,
];

/** Where nothing can link, the libraries' code follows the program's own source. */
export function joinLibraries(request: CompileRequest): CompileRequest {
  if (!request.libraries || !isWholeSource(request)) return request;
  const texts = request.libraries.map(({ name, source }) => `#line 1 "${name}"\n${source}`);
  return { ...request, libraries: undefined, source: [request.source, ...texts].join('\n\n') };
}

/** Each library is compiled once for a context's device, by `buildObject`. */
export function compileWithLibraries(
  { owner, device, request }: Build,
  toolchain: Toolchain,
  buildObject: (build: Build) => Promise<Loaded>,
): Compile {
  const { libraries, objects = [], output } = request;
  return async (compilation) => {
    if (!libraries || output) return toolchain.compile(request, compilation);
    const compiled = libraries.map(async ({ name: file, source }) => {
      const id = [owner.devices.indexOf(device), registrations, file].join();
      const once = entryOf(owner.slot(libraryObjects), id, () => new Once<Loaded>());
      const request = { ...readCompileOptions({}, file), source, output: 'object' as const };
      const { image } = await once.get(compilation.signal, (signal) =>
        buildObject({ owner, device, devices: [device], request, file, signal }),
      );
      return { binary: image.binary };
    });
    const linking = { ...request, objects: [...objects, ...(await Promise.all(compiled))] };
    const linked = await toolchain.compile(linking, compilation);
    if (!('status' in linked && linkFailures.includes(linked.status) && isWholeSource(request)))
      return linked;
    // Some drivers have a linker that fails on sound objects.
    const joined = await toolchain.compile(joinLibraries(request), compilation);
    return 'status' in joined ? linked : joined;
  };
}
