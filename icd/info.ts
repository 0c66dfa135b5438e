/** What platforms and devices say about themselves, as tables of queries. */
import {
  CL,
  decodeStructs,
  OpenCLError,
  queryBytes,
  queryInteger,
  queryIntegers,
  queryText,
  type cl_device_id,
  type cl_platform_id,
  type FunctionTable,
  type Query,
} from '../ffi/internal.js';
import { bounded } from './plausibility.js';
import { readPciAddress } from './vendor-queries.js';

type Reader<Value> = (query: Query) => Value;

export interface NameVersion {
  readonly name: string;
  /** `major.minor.patch` */
  readonly version: string;
}

const versionText = (packed: number): string =>
  [packed >>> 22, (packed >>> 12) & 0x3ff, packed & 0xfff].join('.');

const text: Reader<string> = (query) => queryText(query).trim();
const words: Reader<readonly string[]> = (query) => text(query).match(/[^\s;]+/g) ?? [];
const uint: Reader<number> = (query) => queryInteger(query, 4);
const size: Reader<number> = (query) => queryInteger(query, 8);
const sizes: Reader<readonly number[]> = (query) => queryIntegers(query, 8);
const bool: Reader<boolean> = (query) => uint(query) !== 0;
const version: Reader<string> = (query) => versionText(uint(query));
const hex: Reader<string> = (query) => queryBytes(query).toString('hex');
const versioned: Reader<readonly NameVersion[]> = (query) =>
  decodeStructs('cl_name_version', queryBytes(query)).map(({ name, version }) => ({
    name,
    version: versionText(version),
  }));

/** Names constants that share a prefix: `FP_` and `inf-nan` stand for `CL_FP_INF_NAN`. */
function constant(prefix: string, name: string): number {
  return Number(CL[(prefix + name.toUpperCase().replaceAll('-', '_')) as keyof typeof CL]);
}

function flags<Name extends string>(prefix: string, ...names: Name[]): Reader<readonly Name[]> {
  return (query) => {
    const bits = size(query);
    return names.filter((name) => bits & constant(prefix, name));
  };
}

function choice<Name extends string>(...names: Name[]): Reader<Name | undefined> {
  return (query) => {
    const value = uint(query);
    return names.find((name) => value === constant('', name));
  };
}

/** For a query that came after OpenCL 1.1, or with an extension. */
function optional<Value>(read: Reader<Value>): Reader<Value | undefined> {
  return (query) => {
    try {
      return read(query);
    } catch (error) {
      if (error instanceof OpenCLError) return undefined;
      throw error;
    }
  };
}

export type DeviceType = 'gpu' | 'accelerator' | 'cpu' | 'custom';

const type: Reader<DeviceType> = (query) =>
  flags('DEVICE_TYPE_', 'gpu', 'accelerator', 'cpu')(query)[0] ?? 'custom';
// prettier-ignore
const floatingPoint = flags('FP_', 'denorm', 'inf-nan', 'round-to-nearest', 'round-to-zero',
  'round-to-inf', 'fma', 'soft-float', 'correctly-rounded-divide-sqrt');
// prettier-ignore
const atomics = flags('DEVICE_ATOMIC_', 'order-relaxed', 'order-acq-rel', 'order-seq-cst',
  'scope-work-item', 'scope-work-group', 'scope-device', 'scope-all-devices');
// prettier-ignore
const affinity = flags('DEVICE_AFFINITY_DOMAIN_', 'numa', 'l4-cache', 'l3-cache', 'l2-cache',
  'l1-cache', 'next-partitionable');
// prettier-ignore
const svm = flags('DEVICE_SVM_', 'coarse-grain-buffer', 'fine-grain-buffer', 'fine-grain-system',
  'atomics');
const queueProperties = flags('QUEUE_', 'out-of-order-exec-mode-enable', 'profiling-enable');
const partitions: Reader<readonly ('equally' | 'by-counts' | 'by-affinity-domain')[]> = (query) => {
  const values = sizes(query);
  const names = ['equally', 'by-counts', 'by-affinity-domain'] as const;
  return names.filter((name) => values.includes(constant('DEVICE_PARTITION_', name)));
};

const platformQueries = {
  name: [CL.PLATFORM_NAME, text],
  vendor: [CL.PLATFORM_VENDOR, text],
  version: [CL.PLATFORM_VERSION, text],
  profile: [CL.PLATFORM_PROFILE, text],
  extensions: [CL.PLATFORM_EXTENSIONS, words],
  extensionsWithVersion: [CL.PLATFORM_EXTENSIONS_WITH_VERSION, optional(versioned)],
  numericVersion: [CL.PLATFORM_NUMERIC_VERSION, optional(version)],
  hostTimerResolution: [CL.PLATFORM_HOST_TIMER_RESOLUTION, optional(size)],
  icdSuffixKhr: [CL.PLATFORM_ICD_SUFFIX_KHR, optional(text)],
} as const;

const deviceQueries = {
  name: [CL.DEVICE_NAME, text],
  vendor: [CL.DEVICE_VENDOR, text],
  vendorId: [CL.DEVICE_VENDOR_ID, uint],
  version: [CL.DEVICE_VERSION, text],
  driverVersion: [CL.DRIVER_VERSION, text],
  profile: [CL.DEVICE_PROFILE, text],
  type: [CL.DEVICE_TYPE, type],
  available: [CL.DEVICE_AVAILABLE, bool],
  compilerAvailable: [CL.DEVICE_COMPILER_AVAILABLE, bool],
  openclCVersion: [CL.DEVICE_OPENCL_C_VERSION, text],
  extensions: [CL.DEVICE_EXTENSIONS, words],
  maxComputeUnits: [CL.DEVICE_MAX_COMPUTE_UNITS, uint],
  maxClockFrequency: [CL.DEVICE_MAX_CLOCK_FREQUENCY, uint],
  maxWorkItemDimensions: [CL.DEVICE_MAX_WORK_ITEM_DIMENSIONS, uint],
  maxWorkItemSizes: [CL.DEVICE_MAX_WORK_ITEM_SIZES, sizes],
  maxWorkGroupSize: [CL.DEVICE_MAX_WORK_GROUP_SIZE, size],
  maxParameterSize: [CL.DEVICE_MAX_PARAMETER_SIZE, size],
  addressBits: [CL.DEVICE_ADDRESS_BITS, uint],
  endianLittle: [CL.DEVICE_ENDIAN_LITTLE, bool],
  globalMemSize: [CL.DEVICE_GLOBAL_MEM_SIZE, size],
  maxMemAllocSize: [CL.DEVICE_MAX_MEM_ALLOC_SIZE, size],
  memBaseAddrAlign: [CL.DEVICE_MEM_BASE_ADDR_ALIGN, uint],
  globalMemCacheType: [
    CL.DEVICE_GLOBAL_MEM_CACHE_TYPE,
    choice('none', 'read-only-cache', 'read-write-cache'),
  ],
  globalMemCacheSize: [CL.DEVICE_GLOBAL_MEM_CACHE_SIZE, size],
  globalMemCachelineSize: [CL.DEVICE_GLOBAL_MEM_CACHELINE_SIZE, uint],
  localMemType: [CL.DEVICE_LOCAL_MEM_TYPE, choice('none', 'local', 'global')],
  localMemSize: [CL.DEVICE_LOCAL_MEM_SIZE, size],
  maxConstantArgs: [CL.DEVICE_MAX_CONSTANT_ARGS, uint],
  maxConstantBufferSize: [CL.DEVICE_MAX_CONSTANT_BUFFER_SIZE, size],
  errorCorrectionSupport: [CL.DEVICE_ERROR_CORRECTION_SUPPORT, bool],
  profilingTimerResolution: [CL.DEVICE_PROFILING_TIMER_RESOLUTION, size],
  queueOnHostProperties: [CL.DEVICE_QUEUE_ON_HOST_PROPERTIES, queueProperties],
  executionCapabilities: [
    CL.DEVICE_EXECUTION_CAPABILITIES,
    flags('EXEC_', 'kernel', 'native-kernel'),
  ],
  singleFpConfig: [CL.DEVICE_SINGLE_FP_CONFIG, floatingPoint],
  imageSupport: [CL.DEVICE_IMAGE_SUPPORT, bool],
  preferredVectorWidthChar: [CL.DEVICE_PREFERRED_VECTOR_WIDTH_CHAR, uint],
  preferredVectorWidthShort: [CL.DEVICE_PREFERRED_VECTOR_WIDTH_SHORT, uint],
  preferredVectorWidthInt: [CL.DEVICE_PREFERRED_VECTOR_WIDTH_INT, uint],
  preferredVectorWidthLong: [CL.DEVICE_PREFERRED_VECTOR_WIDTH_LONG, uint],
  preferredVectorWidthHalf: [CL.DEVICE_PREFERRED_VECTOR_WIDTH_HALF, uint],
  preferredVectorWidthFloat: [CL.DEVICE_PREFERRED_VECTOR_WIDTH_FLOAT, uint],
  preferredVectorWidthDouble: [CL.DEVICE_PREFERRED_VECTOR_WIDTH_DOUBLE, uint],
  nativeVectorWidthChar: [CL.DEVICE_NATIVE_VECTOR_WIDTH_CHAR, uint],
  nativeVectorWidthShort: [CL.DEVICE_NATIVE_VECTOR_WIDTH_SHORT, uint],
  nativeVectorWidthInt: [CL.DEVICE_NATIVE_VECTOR_WIDTH_INT, uint],
  nativeVectorWidthLong: [CL.DEVICE_NATIVE_VECTOR_WIDTH_LONG, uint],
  nativeVectorWidthHalf: [CL.DEVICE_NATIVE_VECTOR_WIDTH_HALF, uint],
  nativeVectorWidthFloat: [CL.DEVICE_NATIVE_VECTOR_WIDTH_FLOAT, uint],
  nativeVectorWidthDouble: [CL.DEVICE_NATIVE_VECTOR_WIDTH_DOUBLE, uint],

  doubleFpConfig: [CL.DEVICE_DOUBLE_FP_CONFIG, optional(floatingPoint)],
  halfFpConfig: [CL.DEVICE_HALF_FP_CONFIG, optional(floatingPoint), ['cl_khr_fp16', []]],
  hostUnifiedMemory: [CL.DEVICE_HOST_UNIFIED_MEMORY, optional(bool)],
  minDataTypeAlignSize: [CL.DEVICE_MIN_DATA_TYPE_ALIGN_SIZE, optional(uint)],
  maxSamplers: [CL.DEVICE_MAX_SAMPLERS, optional(uint)],
  maxReadImageArgs: [CL.DEVICE_MAX_READ_IMAGE_ARGS, optional(uint)],
  maxWriteImageArgs: [CL.DEVICE_MAX_WRITE_IMAGE_ARGS, optional(uint)],
  maxReadWriteImageArgs: [CL.DEVICE_MAX_READ_WRITE_IMAGE_ARGS, optional(uint)],
  image2dMaxWidth: [CL.DEVICE_IMAGE2D_MAX_WIDTH, optional(size)],
  image2dMaxHeight: [CL.DEVICE_IMAGE2D_MAX_HEIGHT, optional(size)],
  image3dMaxWidth: [CL.DEVICE_IMAGE3D_MAX_WIDTH, optional(size)],
  image3dMaxHeight: [CL.DEVICE_IMAGE3D_MAX_HEIGHT, optional(size)],
  image3dMaxDepth: [CL.DEVICE_IMAGE3D_MAX_DEPTH, optional(size)],
  imageMaxBufferSize: [CL.DEVICE_IMAGE_MAX_BUFFER_SIZE, optional(size)],
  imageMaxArraySize: [CL.DEVICE_IMAGE_MAX_ARRAY_SIZE, optional(size)],
  imagePitchAlignment: [CL.DEVICE_IMAGE_PITCH_ALIGNMENT, optional(uint)],
  imageBaseAddressAlignment: [CL.DEVICE_IMAGE_BASE_ADDRESS_ALIGNMENT, optional(uint)],
  linkerAvailable: [CL.DEVICE_LINKER_AVAILABLE, optional(bool)],
  builtInKernels: [CL.DEVICE_BUILT_IN_KERNELS, optional(words)],
  printfBufferSize: [CL.DEVICE_PRINTF_BUFFER_SIZE, optional(size)],
  preferredInteropUserSync: [CL.DEVICE_PREFERRED_INTEROP_USER_SYNC, optional(bool)],
  partitionMaxSubDevices: [CL.DEVICE_PARTITION_MAX_SUB_DEVICES, optional(uint)],
  partitionProperties: [CL.DEVICE_PARTITION_PROPERTIES, optional(partitions)],
  partitionAffinityDomain: [CL.DEVICE_PARTITION_AFFINITY_DOMAIN, optional(affinity)],
  svmCapabilities: [CL.DEVICE_SVM_CAPABILITIES, optional(svm)],
  maxGlobalVariableSize: [CL.DEVICE_MAX_GLOBAL_VARIABLE_SIZE, optional(size)],
  globalVariablePreferredTotalSize: [
    CL.DEVICE_GLOBAL_VARIABLE_PREFERRED_TOTAL_SIZE,
    optional(size),
  ],
  queueOnDeviceProperties: [CL.DEVICE_QUEUE_ON_DEVICE_PROPERTIES, optional(queueProperties)],
  queueOnDevicePreferredSize: [CL.DEVICE_QUEUE_ON_DEVICE_PREFERRED_SIZE, optional(uint)],
  queueOnDeviceMaxSize: [CL.DEVICE_QUEUE_ON_DEVICE_MAX_SIZE, optional(uint)],
  maxOnDeviceQueues: [CL.DEVICE_MAX_ON_DEVICE_QUEUES, optional(uint)],
  maxOnDeviceEvents: [CL.DEVICE_MAX_ON_DEVICE_EVENTS, optional(uint)],
  maxPipeArgs: [CL.DEVICE_MAX_PIPE_ARGS, optional(uint)],
  pipeMaxActiveReservations: [CL.DEVICE_PIPE_MAX_ACTIVE_RESERVATIONS, optional(uint)],
  pipeMaxPacketSize: [CL.DEVICE_PIPE_MAX_PACKET_SIZE, optional(uint)],
  preferredPlatformAtomicAlignment: [CL.DEVICE_PREFERRED_PLATFORM_ATOMIC_ALIGNMENT, optional(uint)],
  preferredGlobalAtomicAlignment: [CL.DEVICE_PREFERRED_GLOBAL_ATOMIC_ALIGNMENT, optional(uint)],
  preferredLocalAtomicAlignment: [CL.DEVICE_PREFERRED_LOCAL_ATOMIC_ALIGNMENT, optional(uint)],
  ilVersion: [CL.DEVICE_IL_VERSION, optional(words)],
  maxNumSubGroups: [CL.DEVICE_MAX_NUM_SUB_GROUPS, optional(uint)],
  subGroupIndependentForwardProgress: [
    CL.DEVICE_SUB_GROUP_INDEPENDENT_FORWARD_PROGRESS,
    optional(bool),
  ],
  numericVersion: [CL.DEVICE_NUMERIC_VERSION, optional(version)],
  extensionsWithVersion: [CL.DEVICE_EXTENSIONS_WITH_VERSION, optional(versioned)],
  ilsWithVersion: [CL.DEVICE_ILS_WITH_VERSION, optional(versioned)],
  builtInKernelsWithVersion: [CL.DEVICE_BUILT_IN_KERNELS_WITH_VERSION, optional(versioned)],
  openclCAllVersions: [CL.DEVICE_OPENCL_C_ALL_VERSIONS, optional(versioned)],
  openclCFeatures: [CL.DEVICE_OPENCL_C_FEATURES, optional(versioned)],
  atomicMemoryCapabilities: [CL.DEVICE_ATOMIC_MEMORY_CAPABILITIES, optional(atomics)],
  atomicFenceCapabilities: [CL.DEVICE_ATOMIC_FENCE_CAPABILITIES, optional(atomics)],
  nonUniformWorkGroupSupport: [CL.DEVICE_NON_UNIFORM_WORK_GROUP_SUPPORT, optional(bool)],
  preferredWorkGroupSizeMultiple: [CL.DEVICE_PREFERRED_WORK_GROUP_SIZE_MULTIPLE, optional(size)],
  workGroupCollectiveFunctionsSupport: [
    CL.DEVICE_WORK_GROUP_COLLECTIVE_FUNCTIONS_SUPPORT,
    optional(bool),
  ],
  genericAddressSpaceSupport: [CL.DEVICE_GENERIC_ADDRESS_SPACE_SUPPORT, optional(bool)],
  deviceEnqueueCapabilities: [
    CL.DEVICE_DEVICE_ENQUEUE_CAPABILITIES,
    optional(flags('DEVICE_QUEUE_', 'supported', 'replaceable-default')),
  ],
  pipeSupport: [CL.DEVICE_PIPE_SUPPORT, optional(bool)],
  latestConformanceVersionPassed: [CL.DEVICE_LATEST_CONFORMANCE_VERSION_PASSED, optional(text)],
  uuidKhr: [CL.DEVICE_UUID_KHR, optional(hex), ['cl_khr_device_uuid', undefined]],
  computeCapabilityMajorNv: [
    CL.DEVICE_COMPUTE_CAPABILITY_MAJOR_NV,
    optional(uint),
    ['cl_nv_device_attribute_query', undefined],
  ],
} as const;

/** A query of an extension is asked only where that is listed, and has a fixed answer elsewhere. */
type Row = readonly [name: number, read: Reader<unknown>, needs?: readonly [string, unknown]];
type Queries = Readonly<Record<string, Row>> & { readonly extensions: Row };
type Answers<Table extends Queries> = { readonly [Key in keyof Table]: ReturnType<Table[Key][1]> };

/** `CL_PLATFORM_*` queries in camel case. One that the driver does not know is undefined. */
export type PlatformInfo = Answers<typeof platformQueries>;

/** `CL_DEVICE_*` queries in camel case. One that the driver does not know is undefined. */
export type DeviceInfo = Answers<typeof deviceQueries> & {
  /** As `lspci -D` and `nvidia-smi` name the card: `0000:3b:00.0`. */
  readonly pciAddress?: string;
};

function answer<Table extends Queries>(table: Table, ask: (name: number) => Query): Answers<Table> {
  const extensions = words(bounded(ask(table.extensions[0])));
  const entries = Object.entries<Row>(table).map(([key, [name, read, needs]]) => [
    key,
    Object.freeze(needs && !extensions.includes(needs[0]) ? needs[1] : read(bounded(ask(name)))),
  ]);
  return Object.freeze(Object.fromEntries(entries)) as Answers<Table>;
}

export function readPlatformInfo(cl: FunctionTable, platform: cl_platform_id): PlatformInfo {
  return answer(platformQueries, (name) => cl.clGetPlatformInfo.bind(null, platform, name));
}

export function readDeviceInfo(cl: FunctionTable, device: cl_device_id): DeviceInfo {
  const info = answer(deviceQueries, (name) => cl.clGetDeviceInfo.bind(null, device, name));
  return Object.freeze({ ...info, pciAddress: readPciAddress(cl, device, info.extensions) });
}
