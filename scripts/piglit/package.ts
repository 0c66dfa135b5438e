/** Gets the OpenCL part of Debian's piglit package: a few megabytes of the 2 GB that it unpacks to. */
import { execFileSync } from 'node:child_process';
import { existsSync, mkdirSync, mkdtempSync, readdirSync, renameSync, rmSync } from 'node:fs';
import { join, relative } from 'node:path';

const members = [
  'tests/cl',
  'generated_tests/cl',
  'bin/cl-program-tester',
  'lib/libpiglitutil.so*',
  'lib/libpiglitutil_cl.so*',
];

function download(folder: string): string {
  try {
    execFileSync('apt-get', ['download', 'piglit'], { cwd: folder, stdio: 'inherit' });
  } catch (cause) {
    const advice = "Run `apt-get update`, or pass Debian's package with --package.";
    throw new Error(`\`apt-get download piglit\` failed. ${advice}`, { cause });
  }
  return join(folder, readdirSync(folder)[0] ?? '');
}

/** Returns piglit's root folder inside `cache`. It appears whole or not at all. */
export function providePiglit(cache: string, archive?: string): string {
  const root = join(cache, 'package');
  if (existsSync(root)) return root;
  mkdirSync(cache, { recursive: true });
  const scratch = mkdtempSync(join(cache, 'partial-'));
  try {
    const source = archive ?? download(scratch);
    const unpacked = join(scratch, 'package');
    mkdirSync(unpacked);
    console.log('Extracting the OpenCL part of piglit...');
    const tar = ['-xC', unpacked, '--strip-components=5', '--wildcards'];
    const patterns = members.map((member) => `./usr/lib/*/piglit/${member}`);
    const pipeline = 'dpkg-deb --fsys-tarfile "$0" | tar "$@"';
    execFileSync('sh', ['-c', pipeline, source, ...tar, ...patterns], { stdio: 'inherit' });
    renameSync(unpacked, root);
  } finally {
    rmSync(scratch, { recursive: true, force: true });
  }
  return root;
}

/** The programs that have cases to run. `pattern` is for their paths from `root`. */
export function programsIn(root: string, withGenerated: boolean, pattern: RegExp): string[] {
  return ['tests/cl/program/execute', ...(withGenerated ? ['generated_tests/cl'] : [])]
    .flatMap((folder) =>
      readdirSync(join(root, folder), { recursive: true, encoding: 'utf8' })
        .sort()
        .map((name) => join(root, folder, name)),
    )
    .filter((file) => /\.(cl|program_test)$/.test(file) && pattern.test(relative(root, file)));
}
