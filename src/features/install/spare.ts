/** Makes a spare driver: the files of conda-forge's PoCL that it needs to run, in any place. */
import { spawnSync } from 'node:child_process';
import * as fs from 'node:fs';
import { join, relative, resolve } from 'node:path';
import { spareManifestName, type SpareManifest } from '../../../icd/internal.js';
import type { Diagnosis } from '../doctor/index.js';
import { createEnvironment, poclPackages } from './conda.js';
import { commandFile } from './driver.js';
import { outputOf } from './programs.js';

const library = 'lib/libpocl.so.2';
/** All that a spare has. The manifest comes last, so that one that is half there is not used. */
const contents = ['bin', 'lib', 'share', spareManifestName];

const filesIn = (root: string, folder: string, pattern: RegExp): string[] =>
  fs
    .readdirSync(join(root, folder))
    .filter((name) => pattern.test(name))
    .map((name) => join(folder, name));

/** The libraries of the environment that a binary loads. */
function neededBy(binary: string, environment: string): string[] {
  const paths = outputOf('ldd', join(environment, binary))?.match(/(?<==> ).*(?= \(0x)/g) ?? [];
  return paths.map((path) => relative(environment, path)).filter((path) => !path.startsWith('..'));
}

function packagesOf(environment: string): SpareManifest['packages'] {
  type Package = NonNullable<SpareManifest['packages']>[number];
  return filesIn(environment, 'conda-meta', /\.json$/).map((file) => {
    const text = fs.readFileSync(join(environment, file), 'utf8');
    const { name, version, license } = JSON.parse(text) as Package;
    return { name, version, license };
  });
}

/** Links become files, since archives and installers often lose them. */
function extract(environment: string, folder: string): void {
  const [translator] = filesIn(environment, 'bin', /^llvm-spirv/);
  const binaries = [library, ...filesIn(environment, 'bin', /^llvm-spirv|-ld$/)];
  const libraries = binaries.flatMap((binary) => neededBy(binary, environment));
  for (const path of new Set([...binaries, ...libraries, 'lib/pocl', 'share/pocl']))
    fs.cpSync(join(environment, path), join(folder, path), { recursive: true, dereference: true });
  const manifest: SpareManifest = {
    version: 1,
    library,
    // conda wrote the environment's path into PoCL. It never runs clang, but looks beside it for `ld`.
    programs: {
      POCL_PATH_CLANG: 'bin/clang',
      ...(translator && { POCL_PATH_LLVM_SPIRV: translator }),
    },
    packages: packagesOf(environment),
  };
  fs.writeFileSync(join(folder, spareManifestName), `${JSON.stringify(manifest, null, 2)}\n`);
}

function runsKernels(folder: string): boolean {
  const variables = Object.entries(process.env).filter(([name]) => !name.startsWith('CLHOST_'));
  const env = {
    ...Object.fromEntries(variables),
    CLHOST_DRIVERS: folder,
    CLHOST_LIBRARY_ROOT: 'off',
  };
  const doctor = [commandFile(), 'doctor', '--json'];
  const { status, stdout } = spawnSync(process.execPath, doctor, { env, encoding: 'utf8' });
  if (status === 0) return true;
  const { problems = [] } = JSON.parse(stdout || '{}') as Partial<Diagnosis>;
  console.error(`conda-forge's PoCL does not work here. ${problems[0]?.reason ?? ''}`);
  return false;
}

function assertFree(folder: string): void {
  if (fs.statSync(folder, { throwIfNoEntry: false })?.isDirectory() === false)
    throw new Error(`${folder} is a file. Give the driver a folder of its own.`);
  const names = fs.existsSync(folder) ? fs.readdirSync(folder) : [];
  const taken = names.find((name) => contents.includes(name));
  if (!taken || names.includes(spareManifestName)) return;
  throw new Error(`${join(folder, taken)} is in the way. Give the driver a folder of its own.`);
}

/** Says whether it succeeded. An earlier spare in `given` is replaced only by one that works. */
export function installSpare(given: string): boolean {
  if (process.platform !== 'linux') return false;
  const folder = resolve(given);
  assertFree(folder);
  const created = fs.mkdirSync(folder, { recursive: true });
  // With no link in its path, as `ldd` gives paths. A run that was interrupted may have left it.
  const work = join(fs.realpathSync(folder), '.clhost-unfinished');
  fs.rmSync(work, { recursive: true, force: true });
  const [environment, draft] = [join(work, 'environment'), join(work, 'draft')];
  try {
    if (!createEnvironment(environment, poclPackages)) return false;
    extract(environment, draft);
    fs.rmSync(environment, { recursive: true });
    if (!runsKernels(draft)) return false;
    for (const name of contents) {
      fs.rmSync(join(folder, name), { recursive: true, force: true });
      fs.renameSync(join(draft, name), join(folder, name));
    }
    return true;
  } finally {
    fs.rmSync(work, { recursive: true, force: true });
    if (created && fs.readdirSync(folder).length === 0) fs.rmdirSync(folder);
  }
}
