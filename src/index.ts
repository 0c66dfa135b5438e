/**
 * `clhost`: the runtime. It promises that no mistake on the host crashes the process, that the event
 * loop stays free, and that commands take effect in the order of the calls. docs/runtime.md says who
 * keeps what alive.
 */
export { OpenCLError } from '../ffi/index.js';
export type { DeviceInfo, DeviceType, PlatformInfo } from '../icd/index.js';
export { inspectBinary } from './binary/inspect.js';
export type { BinaryDescription, BinaryFormat, BinaryKernel } from './binary/inspect.js';
export type { Board, BoardImage, BoardLink } from './board/board.js';
export { attachBoard, simulatedBoard } from './board/create.js';
export type { AttachOptions, SimulatedBoardOptions } from './board/create.js';
export { validateBoard } from './board/description.js';
export type {
  AddressRange,
  BoardDescription,
  BoardKernel,
  BoardParameter,
  GlobalMemory,
  HostPipe,
} from './board/description.js';
export type { DeviceException, ExceptionFilter, MemoryMoved, Programmed } from './board/events.js';
export { parseBoardDescription } from './board/parse.js';
export type { BoardFault, SimulatedBoard } from './board/simulator.js';
export { createBundle, registerBundle } from './bundle/index.js';
export type {
  Bundle,
  BundleImage,
  BundleOptions,
  BundleImageFormat,
  BundleInput,
  BundleSelection,
  BundleRequirements,
} from './bundle/index.js';
export type { Context, ContextEvents } from './context/context.js';
export { createContext, type ContextOptions } from './context/create.js';
export type { Device, Platform } from './device/device.js';
export { configureDrivers, diagnose, shutDownDrivers } from './device/drivers.js';
export type { DriverOptions } from './device/drivers.js';
export { partitionDevice, type Partition } from './device/partition.js';
export { getDevice, getDevices, getPlatforms, getSkippedDrivers } from './device/selection.js';
export type { DeviceListOptions, DeviceOptions, SkippedDriver } from './device/selection.js';
export { DeviceAssertionError } from './devicelib/assertion-error.js';
export type { DeviceDiagnosis, Diagnosis, DriverDiagnosis, Problem } from './doctor/diagnosis.js';
export { createDeviceGroup } from './group/group.js';
export type {
  DeviceGroup,
  DeviceGroupOptions,
  GroupTask,
  MapOptions,
  SplitOptions,
} from './group/group.js';
export type { Piece } from './group/share.js';
export type { ImageFormatQuery, ImageOptions, UploadImageOptions } from './image/create.js';
export type { ImageFormat } from './image/format.js';
export type {
  BufferCopyOptions,
  DeviceImage,
  ImageCopyOptions,
  Picture,
  PixelOptions,
} from './image/image.js';
export { sampler, type Sampler, type SamplerOptions } from './image/sampler.js';
export type { Argument } from './kernel/argument.js';
export type { KernelInfo, KernelInfoOptions } from './kernel/info.js';
export type { Kernel } from './kernel/kernel.js';
export type { Extent, Range } from './kernel/range.js';
export type { ImageAccess, ImageKind, Parameter } from './kernel/signature.js';
export type { KernelsOf } from './kernel/source-types.js';
export type { Kernels, TypedKernel } from './kernel/typed.js';
export { openLibrary } from './library/library.js';
export type {
  LibraryEntry,
  ProgramLibrary,
  PruneOptions,
  VerifiedEntry,
} from './library/library.js';
export { getLiveObjects, type LiveObjects } from './lifetime/census.js';
export type { AllocateOptions, UploadOptions } from './memory/allocation.js';
export type { CopyOptions, DeviceBuffer, RangeOptions } from './memory/buffer.js';
export type { ElementSpec, StructType, TypedArray, TypeName } from './memory/element.js';
export { local, type LocalMemory } from './memory/local.js';
export type { PinnedMapOptions, PinnedBuffer } from './memory/pinned-buffer.js';
export type { CopyRectOptions, RectOptions } from './memory/rectangle.js';
export type { RegionOptions } from './memory/region-transfer.js';
export type { StreamOptions } from './memory/stream.js';
export { struct } from './memory/struct.js';
export type { FieldType, Struct, StructOptions, StructValue } from './memory/struct.js';
export type { StructObject } from './memory/value.js';
export type { KernelSummary, SummaryOptions } from './profiling/summary.js';
export { BuildError, type BuildStatus } from './program/build-error.js';
export { registerDeviceLibrary } from './program/device-library.js';
export type { DeviceLibrary, Registration } from './program/device-library.js';
export type { Diagnostic } from './program/diagnostics.js';
export type { CompilerMode } from './program/modes.js';
export type { ProgramObject } from './program/object.js';
export type {
  BuildOptions,
  CompileOptions,
  LinkOptions,
  LoadOptions,
  ProgramOptions,
} from './program/options.js';
export type { Program, ProgramBuild } from './program/program.js';
export type { Profile } from './queue/command.js';
export type { CommandEvent, Completion, Dependency } from './queue/completion.js';
export type { CommandOptions, Queue, QueueOptions } from './queue/queue.js';
export type { UserEvent } from './queue/user-event.js';
export type { Settings } from './settings.js';
