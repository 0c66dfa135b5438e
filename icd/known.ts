/** The drivers that have a name of their own, and where they are when nothing registered them. */

export interface KnownDriver {
  readonly name: string;
  /** Fits the file name of its library on every system. */
  readonly file: RegExp;
  /** On Linux: paths, or names for the system to search. Where there are several, the first found counts. */
  readonly libraries: readonly string[];
  /** The driver in whose folder the library is. */
  readonly beside?: string;
  /** An emulator is loaded only if it is registered or selected, or it would pass for the best device. */
  readonly emulator?: boolean;
  /** Its parts find its main library by name, so those of a second copy would call into the first. */
  readonly oneCopy?: boolean;
  /** Ends the sentence "Install ...". */
  readonly product: string;
  /** How to get it on Linux. */
  readonly onLinux?: string;
  /** What to do if it has no device, where the hardware is not the likely cause. */
  readonly ifNoDevice?: string;
}

export const knownDrivers: readonly KnownDriver[] = [
  {
    name: 'nvidia',
    file: /nvidia-opencl|nvopencl/i,
    libraries: ['libnvidia-opencl.so.1', '/usr/local/nvidia/lib64/libnvidia-opencl.so.1'],
    product: "NVIDIA's driver",
    onLinux:
      'on Debian: apt install nvidia-opencl-icd; in a container: NVIDIA_DRIVER_CAPABILITIES must include compute',
  },
  {
    name: 'amd',
    file: /amdocl/i,
    libraries: ['libamdocl64.so', '/opt/rocm/lib/libamdocl64.so'],
    product: "AMD's driver",
    onLinux: "ROCm's package rocm-opencl-runtime",
  },
  {
    name: 'intel-gpu',
    file: /igdrcl/i,
    libraries: [
      '/usr/lib/x86_64-linux-gnu/intel-opencl/libigdrcl.so',
      '/usr/lib64/intel-opencl/libigdrcl.so',
      '/usr/local/lib/intel-opencl/libigdrcl.so',
    ],
    product: "Intel's GPU runtime",
    onLinux: 'on Debian: apt install intel-opencl-icd',
  },
  {
    name: 'intel-fpga-emulator',
    file: /intelocl(64)?_emu/i,
    libraries: ['libintelocl_emu.so'],
    beside: 'intel',
    emulator: true,
    product: "Intel's CPU runtime up to 2023 (from conda-forge: intel-opencl-rt=2023.2)",
  },
  {
    name: 'intel',
    file: /intelocl/i,
    libraries: [],
    product: "Intel's CPU runtime (from conda-forge: intel-opencl-rt)",
  },
  {
    name: 'intel-fpga',
    file: /alteracl/i,
    libraries: [],
    product: "Intel's FPGA runtime, with the board's support package",
  },
  {
    name: 'rusticl',
    file: /rusticl/i,
    libraries: [],
    product: 'Mesa',
    onLinux: 'on Debian: apt install mesa-opencl-icd',
    ifNoDevice:
      "Mesa hides its devices unless RUSTICL_ENABLE names their drivers. Set it to your GPU's, such as radeonsi or iris, or to llvmpipe for the CPU.",
  },
  {
    name: 'pocl',
    file: /^(lib)?pocl\b/i,
    libraries: ['libpocl.so.2'],
    oneCopy: true,
    product: 'PoCL',
    onLinux: 'on Debian: apt install pocl-opencl-icd',
  },
  {
    name: 'oclgrind',
    file: /oclgrind/i,
    libraries: ['/usr/lib/oclgrind/liboclgrind-rt-icd.so', 'liboclgrind-rt-icd.so'],
    emulator: true,
    product: 'Oclgrind',
    onLinux: 'on Debian: apt install oclgrind',
  },
];

export const fileNameOf = (path: string): string => path.replace(/.*[\\/]/s, '');

/** A driver that is not known is called after its file: `libacme.so.1` is `acme`. */
export function driverName(path: string): string {
  const file = fileNameOf(path);
  const known = knownDrivers.find((driver) => driver.file.test(file));
  return known?.name ?? file.toLowerCase().replace(/^lib|\.(so[.\d]*|dylib|dll|icd)$/g, '');
}

export function knownAs(name: string): KnownDriver | undefined {
  return knownDrivers.find((driver) => driver.name === name);
}

export function productOf(name: string): string {
  const { product = 'the driver', onLinux } = knownAs(name) ?? {};
  return onLinux && process.platform === 'linux' ? `${product} (${onLinux})` : product;
}
