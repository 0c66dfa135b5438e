/** What some tests need besides a driver. A test asks for one by its name, with `needs`. */
import { isAbsolute } from 'node:path';
import { installWithApt } from './apt.js';
import { hasConda, installWithConda, type CondaEnvironment } from './conda.js';
import { electronTool } from './electron.js';
import { hasNpmPackages, installWithNpm } from './npm.js';
import { isInstalled, outputOf } from './programs.js';
import { isUnpacked, unpack } from './unpack.js';

export interface Tool {
  readonly name: string;
  readonly origin: string;
  readonly isPresent: () => boolean;
  readonly install: () => boolean;
}

const compiler = process.env.CC || 'cc';

const program = (name: string) => (): boolean => isInstalled(name);
const header = (file: string) => (): boolean =>
  outputOf(compiler, '-fsyntax-only', '-include', file, '-xc', '-') !== undefined;
// The compiler answers with the bare name when it finds no such file.
const library = (file: string) => (): boolean =>
  isAbsolute(outputOf(compiler, `-print-file-name=${file}`) ?? file);

const fromApt = (name: string, packages: string[], isPresent: () => boolean): Tool => ({
  name,
  origin: `on Debian: ${packages.join(', ')}`,
  isPresent,
  install: () => installWithApt(...packages),
});

const fromConda = (name: string, environment: CondaEnvironment): Tool => ({
  name,
  origin: 'from conda-forge, by micromamba or conda',
  isPresent: () => hasConda(environment),
  install: () => installWithConda(environment),
});

const fromNpm = (name: string, folder: string, packages: string[]): Tool => ({
  name,
  origin: `from npm: ${packages.join(', ')}`,
  isPresent: () => hasNpmPackages(folder, packages),
  install: () => installWithNpm(folder, packages) !== undefined,
});

/** All that `npm test` needs. The compiler comes first, as it is asked about the headers. */
export const basicTools: readonly Tool[] = [
  fromApt('a C compiler', ['gcc', 'libc6-dev'], header('stdio.h')),
  fromApt('the OpenCL headers', ['opencl-c-headers'], header('CL/cl_icd.h')),
  // Debian's drivers do not bring it.
  fromApt('the OpenCL loader', ['ocl-icd-libopencl1'], library('libOpenCL.so.1')),
];

export const allTools: readonly Tool[] = [
  ...basicTools,
  fromApt('libOpenCL', ['ocl-icd-opencl-dev'], library('libOpenCL.so')),
  fromApt('clang 15', ['clang-15'], program('clang-15')),
  fromApt('llvm-spirv 15', ['llvm-spirv-15'], program('llvm-spirv-15')),
  fromApt('LLVM 15', ['llvm-15'], program('llvm-as-15')),
  fromApt('clinfo', ['clinfo'], program('clinfo')),
  fromApt('Oclgrind', ['oclgrind'], program('oclgrind')),
  fromApt('CLBlast', ['libclblast1'], library('libclblast.so.1')),
  fromApt('Chromium', ['chromium'], program('chromium')),
  fromApt('iproute2', ['iproute2'], () => outputOf('ip', '-V') !== undefined),
  {
    name: 'rusticl',
    origin: "unpacked from Debian's mesa-opencl-icd",
    isPresent: () => isUnpacked('rusticl'),
    // It looks for libclc at a fixed path.
    install: () => installWithApt('libclc-15') && unpack('rusticl'),
  },
  fromApt('ssh', ['openssh-client'], () => outputOf('ssh', '-V') !== undefined),
  {
    name: 'sshd',
    origin: "unpacked from Debian's openssh-server",
    isPresent: () => isUnpacked('sshd'),
    install: () => unpack('sshd'),
  },
  fromConda('PoCL 7.1', 'pocl-7.1'),
  fromConda('Intel CPU', 'intel'),
  fromConda('the newest Node', 'node'),
  fromConda('actionlint', 'actionlint'),
  electronTool,
  fromNpm('the tools that apps are built with', 'app-tools', [
    'jest@30.5.2',
    'webpack@5.114.5',
    'next@16.5.3',
    'react@19.3.1',
    'react-dom@19.3.1',
    'postject@1.0.0-alpha.6',
  ]),
];

/** One at a time, so that a package which this release lacks does not hold up the others. */
export function installTools(tools: readonly Tool[]): void {
  for (const { name, origin, isPresent, install } of tools) {
    if (isPresent()) continue;
    console.error(`Some tests need ${name} (${origin}).`);
    if (!install()) console.error('Could not install that: they will skip.');
  }
}
