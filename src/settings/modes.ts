/** In the order of their numbers in Intel's runtime. */
export const modeNames = [
  'offline',
  'offline-create-library',
  'offline-use-library',
  'preloaded',
  'online',
  'split-kernel',
] as const;

export type CompilerMode = (typeof modeNames)[number];

export interface CompileMode {
  /** What building from source gives: the program for that source, or the device's own kernels. */
  readonly source: 'built' | 'ignored' | 'refused';
  readonly usesLibrary: boolean;
  /** An external compiler may stop after its first stage. A driver's has just the one. */
  readonly compiles: 'fully' | 'first-stage' | false;
  readonly programs: 'eagerly' | 'on-demand' | false;
}

// prettier-ignore
export const compileModes: Readonly<Record<CompilerMode, CompileMode>> = {
  'offline':                { source: 'refused', usesLibrary: false, compiles: false,         programs: 'eagerly' },
  'offline-create-library': { source: 'built',   usesLibrary: true,  compiles: 'first-stage', programs: false },
  'offline-use-library':    { source: 'built',   usesLibrary: true,  compiles: false,         programs: 'eagerly' },
  'preloaded':              { source: 'ignored', usesLibrary: false, compiles: false,         programs: false },
  'online':                 { source: 'built',   usesLibrary: true,  compiles: 'fully',       programs: 'eagerly' },
  'split-kernel':           { source: 'refused', usesLibrary: true,  compiles: false,         programs: 'on-demand' },
};
