export interface CompileMode {
  readonly compiles: boolean;
  readonly programsDevice: boolean;
}

export type CompilerMode = 'offline' | 'online';

export const compileModes: Readonly<Record<CompilerMode, CompileMode>> = {
  offline: { compiles: false, programsDevice: true },
  online: { compiles: true, programsDevice: true },
};
