/** What some tests need besides a driver. */
import { isAbsolute } from 'node:path';
import { installWithApt } from './apt.js';
import { isInstalled, outputOf } from './programs.js';

interface Tool {
  readonly name: string;
  readonly debianPackages: readonly string[];
  readonly isPresent: () => boolean;
}

const hasHeader = (header: string): boolean =>
  outputOf('cc', '-fsyntax-only', '-include', header, '-xc', '-') !== undefined;
// The compiler answers with the bare name when it finds no such file.
const hasLibrary = (file: string): boolean =>
  isAbsolute(outputOf('cc', `-print-file-name=${file}`) ?? file);

// The compiler comes first, as it is asked about the next two.
// prettier-ignore
const tools: readonly Tool[] = [
  { name: 'a C compiler', debianPackages: ['gcc', 'libc6-dev'], isPresent: () => hasHeader('stdio.h') },
  { name: 'the OpenCL headers', debianPackages: ['opencl-c-headers'], isPresent: () => hasHeader('CL/cl.h') },
  { name: 'libOpenCL', debianPackages: ['ocl-icd-opencl-dev'], isPresent: () => hasLibrary('libOpenCL.so') },
  { name: 'clang 15', debianPackages: ['clang-15'], isPresent: () => isInstalled('clang-15') },
  { name: 'clinfo', debianPackages: ['clinfo'], isPresent: () => isInstalled('clinfo') },
  { name: 'Oclgrind', debianPackages: ['oclgrind'], isPresent: () => isInstalled('oclgrind') },
];

/** One at a time, so that a package which this release lacks does not hold up the others. */
export function installTestTools(): void {
  for (const { name, debianPackages, isPresent } of tools) {
    if (isPresent()) continue;
    console.error(`Some tests need ${name} (on Debian: ${debianPackages.join(', ')}).`);
    if (!installWithApt(...debianPackages))
      console.error('Could not install that: they will skip.');
  }
}
