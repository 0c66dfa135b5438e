/** What a compile mode allows. The rest of clhost reads these fields, and never a mode's name. */
export interface CompileMode {
  /** What building from source gives: the program for that source, or the device's own kernels. */
  readonly source: 'built' | 'ignored' | 'refused';
  readonly usesLibrary: boolean;
  readonly compiles: boolean;
  /** Its purpose is to fill the library. An external compiler stops after its first stage. */
  readonly records: boolean;
  /** When a device is programmed. */
  readonly programs: 'eagerly' | 'on-demand' | false;
}

/** In the order of their numbers in Intel's runtime. */
// prettier-ignore
export const compileModes = {
  'offline':                { source: 'refused', usesLibrary: false, compiles: false, records: false, programs: 'eagerly' },
  'offline-create-library': { source: 'built',   usesLibrary: true,  compiles: true,  records: true,  programs: false },
  'offline-use-library':    { source: 'built',   usesLibrary: true,  compiles: false, records: false, programs: 'eagerly' },
  'preloaded':              { source: 'ignored', usesLibrary: false, compiles: false, records: false, programs: false },
  'online':                 { source: 'built',   usesLibrary: true,  compiles: true,  records: false, programs: 'eagerly' },
  'split-kernel':           { source: 'refused', usesLibrary: true,  compiles: false, records: false, programs: 'on-demand' },
} as const satisfies Record<string, CompileMode>;

export type CompilerMode = keyof typeof compileModes;

export function modeOf({ compilerMode }: { readonly compilerMode: CompilerMode }): CompileMode {
  return compileModes[compilerMode];
}
