/** Boards whose image clhost chooses. Unless they load programs otherwise, a host device runs their kernels. */
import { sha256 } from '../base/checksum.js';
import { internal } from '../base/internal.js';
import { entryOf } from '../base/maps.js';
import { crashesDriver, loadInDriver } from '../build/program/index.js';
import type { Loaded, Program, Programmer, ProgramOwner } from '../build/program/index.js';
import { elfSections } from '../format/elf.js';
import { intelIdentity } from '../format/intel/index.js';
import { unpack, type ProgramBinary } from '../format/program-binary.js';
import { invalidBinary } from '../language/build-error.js';
import { backingOf, type Device } from '../runtime/device/index.js';
import { modeOf } from '../settings/index.js';
import { installGate } from './gate.js';
import type { BinarySource, ResidentImage } from './residency.js';
import { imageSources } from './resident-kernels.js';

export interface BoardProgrammer extends Programmer {
  /** Gives the driver an image that has become resident, where `load` keeps it from the driver. */
  readonly loadResident?: (device: Device, image: ProgramBinary) => Promise<Loaded>;
}

/** A simulated board's bitstream is a binary of its host's. */
async function bitstreamOf(device: Device, image: ProgramBinary): Promise<ProgramBinary> {
  if (!device.simulated || intelIdentity(image.bytes).board === undefined) return image;
  const bitstream = elfSections(image.bytes).get('.acl.fpga.bin');
  if (bitstream && !(await crashesDriver(backingOf(device).host as Device, bitstream)))
    return unpack(bitstream);
  throw invalidBinary(
    `The binary has no bitstream that ${device.name} can run. Build it in full, for this board`,
  );
}

function loadOnHost(owner: ProgramOwner): Programmer['load'] {
  return async (device, image, how) => {
    const loaded = await loadInDriver(owner, device, await bitstreamOf(device, image), how);
    return { ...loaded, binary: { ...image, signatures: loaded.binary.signatures } };
  };
}

export function hostedProgrammer(owner: ProgramOwner, load = loadOnHost(owner)): Programmer {
  const gate = owner.slot(installGate);
  const mode = modeOf(owner.settings);
  /** A board's events name the program, so the context keeps it until it is freed. */
  const kept = new WeakMap<object, Set<Program>>();

  const programs: Programmer['programs'] = (device) =>
    mode.programs || (gate.residencyOf(device).alwaysProgrammed ? 'eagerly' : false);

  /** It refers to the program weakly, or the board would keep that from being collected. */
  function residentImage(
    weak: WeakRef<Program>,
    device: Device,
    source: BinarySource,
    kernels: readonly string[],
  ): ResidentImage {
    const resource = (weak.deref() as Program)[internal];
    return {
      ...source,
      title: `the image of ${kernels.join(', ') || 'no kernels'}`,
      isAlive: () => owner.resources.has(resource),
      refusal: programs(device)
        ? undefined
        : `${device.name} holds another image, and the compile mode '${owner.settings.compilerMode}' never programs it. Use its built-in kernels, or another mode`,
      onProgrammed(outcome) {
        const event = { device, program: weak.deref() as Program, ...outcome };
        owner.emit('programmed', event);
        return event;
      },
    };
  }

  /** The image that each kernel needs, by the kernel's name. That of the whole program is under `''`. */
  async function imagesOf(
    weak: WeakRef<Program>,
    { device, native, binary: image, kernels }: Loaded,
  ): Promise<Map<string, ResidentImage>> {
    const images = new Map<string, ResidentImage>();
    // While a library is being filled, a simulated board runs kernels without being programmed.
    if (mode.records && device.simulated && !programs(device)) return images;
    const whole = native
      ? { key: await sha256(image.bytes), read: () => Promise.resolve(image) }
      : imageSources.get(kernels);
    const namesBySource = new Map<BinarySource, string[]>(whole ? [[whole, []]] : []);
    for (const [name, kernel] of kernels) {
      const source = imageSources.get(kernel) ?? whole;
      if (source) entryOf(namesBySource, source, () => []).push(name);
    }
    for (const [source, names] of namesBySource) {
      const resident = residentImage(weak, device, source, names);
      for (const name of source === whole ? ['', ...names] : names) images.set(name, resident);
    }
    return images;
  }

  return {
    load,
    programs,
    async builtIn(device, names, declared) {
      const image = await gate.residencyOf(device).resident?.read();
      if (!image) throw invalidBinary(`${device.name} holds no image. Load a program first`);
      const loaded = await load(device, image, { origin: 'built-in', declared });
      const kernels = new Map([...loaded.kernels].filter(([name]) => names.includes(name)));
      return { ...loaded, kernels };
    },
    async register(program) {
      const siblings = entryOf(kept, program.context, () => new Set());
      for (const other of siblings)
        if (!owner.resources.has(other[internal])) siblings.delete(other);
      siblings.add(program);
      const byDevice = new Map<Device, Map<string, ResidentImage>>();
      for (const part of program[internal].parts)
        byDevice.set(part.device, await imagesOf(new WeakRef(program), part));
      gate.images.set(program[internal], byDevice);
    },
    async program(program, { device }, demanded) {
      const image = gate.images.get(program[internal])?.get(device)?.get('');
      const residency = gate.residencyOf(device);
      return image && (demanded || residency.isVacant) ? residency.request(image) : undefined;
    },
  };
}
