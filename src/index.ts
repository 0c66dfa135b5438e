/**
 * `clhost`: the runtime. It promises that no mistake on the host crashes the process, that the event
 * loop stays free, and that commands take effect in the order of the calls. docs/memory.md says who
 * keeps what alive.
 */
export { DeviceLostError } from './runtime/queue/loss.js';
export { OpenCLError } from '../ffi/index.js';
export type { DeviceInfo, DeviceType, PlatformInfo } from '../icd/index.js';
export * from './context/index.js';
export * from './features/group/index.js';
export { inspectBinary, parseBoardDescription } from './format/index.js';
export type { BinaryDescription, BinaryFormat, BinaryKernel } from './format/inspect.js';
export type { Board, BoardImage, BoardLink } from './board/board.js';
export type { AttachOptions, SimulatedBoardOptions } from './board/create.js';
export { validateBoard } from './format/board-description.js';
export type {
  AddressRange,
  BoardDescription,
  BoardKernel,
  BoardParameter,
  DeviceGlobal,
  GlobalMemory,
  HostPipe,
} from './format/board-description.js';
export type { DeviceException, ExceptionFilter, MemoryMoved } from './board/events.js';
export type { BankOptions } from './runtime/memory/bank.js';
export type { BoardFault, SimulatedBoard } from './board/simulator.js';
export { createBundle, registerBundle } from './features/bundle/index.js';
export type {
  Bundle,
  BundleImage,
  BundleOptions,
  BundleImageFormat,
  BundleInput,
  BundleSelection,
  BundleRequirements,
} from './features/bundle/index.js';
export type { Device, Platform } from './runtime/device/device.js';
export { getFreeMemory } from './runtime/device/free-memory.js';
export { partitionDevice, type Partition } from './runtime/device/partition.js';
export type {
  DeviceFilter,
  DeviceListOptions,
  DeviceOptions,
  SkippedDriver,
} from './runtime/device/selection.js';
export { DeviceAssertionError } from './runtime/kernel/assertion-error.js';
export { diagnose } from './features/doctor/index.js';
export type {
  DeviceDiagnosis,
  Diagnosis,
  DriverDiagnosis,
  DriverStatus,
  Problem,
} from './features/doctor/index.js';
export type { ImageFormatQuery, ImageOptions, UploadImageOptions } from './runtime/image/create.js';
export type { ImageFormat } from './runtime/image/format.js';
export type {
  BufferCopyOptions,
  DeviceImage,
  ImageCopyOptions,
  Picture,
  PixelOptions,
} from './runtime/image/image.js';
export { sampler, type Sampler, type SamplerOptions } from './runtime/image/sampler.js';
export type { Argument } from './runtime/kernel/argument.js';
export type { KernelInfo, KernelInfoOptions } from './build/program/kernel-info.js';
export type { Kernel } from './build/program/kernel.js';
export { KernelCheckError, type KernelFault } from './runtime/kernel/check-error.js';
export type { CoveringRange, Extent, Range } from './runtime/kernel/range.js';
export type {
  AddressSpace,
  Feature as KernelFeature,
  Field as StructField,
  ImageAccess,
  ImageKind,
  KernelFacts,
  Parameter,
} from './language/signature.js';
export type { KernelsOf } from './build/program/source-types.js';
export type { Kernels, TypedKernel } from './build/program/typed.js';
export { openLibrary } from './build/library/library.js';
export type {
  LibraryEntry,
  ProgramLibrary,
  PruneOptions,
  VerifiedEntry,
} from './build/library/library.js';
export type { AllocateOptions, UploadOptions } from './runtime/memory/allocation.js';
export type {
  CopyOptions,
  DeviceBuffer,
  RangeOptions,
  WriteOptions,
} from './runtime/memory/buffer.js';
export type {
  ArrayOf,
  ComplexName,
  ElementSpec,
  ScalarName,
  StructType,
  TypedArray,
  TypeName,
} from './language/element.js';
export type { BorrowOption } from './runtime/memory/host-transfer.js';
export { local, type LocalMemory } from './runtime/memory/local.js';
export type { PinnedMapOptions, PinnedBuffer } from './runtime/memory/pinned-buffer.js';
export type { CopyRectOptions, RectOptions } from './runtime/memory/rectangle.js';
export type { RegionOptions } from './runtime/memory/region-transfer.js';
export { struct } from './language/struct.js';
export type { Fields, FieldType, Struct, StructOptions, StructValue } from './language/struct.js';
export type { StructObject, Value } from './language/value.js';
export type { KernelSummary, SummaryOptions } from './runtime/queue/summary.js';
export { BuildError, type BuildStatus } from './language/build-error.js';
export { registerDeviceLibrary } from './build/program/device-library.js';
export type { DeviceLibrary, Registration } from './build/program/device-library.js';
export type { Diagnostic } from './language/diagnostics.js';
export type { CompilerMode } from './settings/modes.js';
export type { ProgramObject } from './build/program/object.js';
export type {
  BuildOptions,
  CompileOptions,
  LinkOptions,
  LoadOptions,
  ProgramOptions,
} from './build/program/options.js';
export type { GlobalOptions } from './build/program/globals.js';
export type { Origin } from './build/program/load.js';
export type { BinaryOptions, Program, ProgramBuild } from './build/program/program.js';
export type { BinaryType } from './build/toolchain/index.js';
export type { Programmed } from './build/program/programmer.js';
export type {
  AnyPipe,
  HostSide,
  NamedPipeOptions,
  Pipe,
  PipeArgument,
  PipeOptions,
  PipeTransferOptions,
} from './runtime/pipe/index.js';
export type { Profile } from './runtime/queue/command.js';
export type { CommandEvent, Completion, Dependency } from './runtime/queue/completion.js';
export type { CommandOptions, Queue, QueueOptions } from './runtime/queue/queue.js';
export type { UserEvent } from './runtime/queue/user-event.js';
export type { Guard, SettingOptions, Settings } from './settings/settings.js';
export type { Frame, FrameFormats, FrameResult } from './context/frames.js';
