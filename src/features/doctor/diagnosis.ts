import type { DeviceType, DriverStatus } from '../../../icd/internal.js';

/** Something that is wrong, and what to do about it. */
export interface Problem {
  /** The driver, device or setting that has it. */
  readonly subject: string;
  readonly reason: string;
  readonly fix: string;
}

/** How a device did. */
export interface DeviceDiagnosis {
  readonly id: string;
  readonly name: string;
  readonly type: DeviceType;
  readonly platform: string;
  readonly driverVersion: string;
  /** `'no-compiler'`: data went there and back, but no kernel could be built to try it. */
  readonly status: 'works' | 'no-compiler' | 'unavailable' | 'failed';
}

/** What became of a driver, or of a server. */
export interface DriverDiagnosis {
  /** As `CLHOST_DRIVERS` takes it, or as `CLHOST_SERVERS` has it. */
  readonly name: string;
  /** The variable, file or registry key that names it. */
  readonly source: string;
  readonly library?: string;
  readonly status: DriverStatus;
  /** What happened, in sentences, unless it simply started. */
  readonly details: readonly string[];
  readonly devices: readonly DeviceDiagnosis[];
}

/** What `clhost doctor` prints. It is plain data. */
export interface Diagnosis {
  /** Whether an application with these settings gets a device that works. */
  readonly healthy: boolean;
  readonly drivers: readonly DriverDiagnosis[];
  /** The id of the device that `createContext()` takes, if there is one. */
  readonly defaultDevice: string | null;
  /** Null if the program library is turned off, or cannot be read. */
  readonly library: {
    readonly root: string;
    readonly programs: number;
    readonly bytes: number;
  } | null;
  /** Those of the drivers, and those that a context has by default. */
  readonly settings: Readonly<Record<string, unknown>>;
  /** The environment variables that are set and bear on OpenCL. */
  readonly variables: Readonly<Record<string, string>>;
  readonly problems: readonly Problem[];
}
