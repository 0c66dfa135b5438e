/**
 * A pretend machine for the launchers: its own vendors folder, and a PATH of scripts that log their
 * calls. The launchers are copied, so that what they keep in `.cache/` stays out of the checkout.
 */
import * as fs from 'node:fs';
import { join } from 'node:path';
import { root, runNode } from '../../support/child.js';

const realIcd = join(process.env.OCL_ICD_VENDORS || '/etc/OpenCL/vendors', 'pocl.icd');

/** Stands in for the example and for vitest. */
const reporter = `
  import { getPlatforms } from 'clhost';
  const platforms = (await getPlatforms()).map(({ name }) => name);
  console.log(JSON.stringify({ platforms, args: process.argv.slice(2), cwd: process.cwd() }));
  process.exitCode = process.argv.includes('--fail') ? 7 : 0;`;

export const behaviours = {
  succeeds: '',
  fails: 'exit 1',
  sudo: 'exec "$@"',
  apt: `case "$*" in *pocl-opencl-icd) /bin/cp '${realIcd}' "$VENDORS";; esac`,
  conda: `
    while [ "$1" != --prefix ]; do shift; done
    /bin/mkdir -p "$2/etc/OpenCL/vendors" && /bin/cp '${realIcd}' "$2/etc/OpenCL/vendors"`,
};

export function createMachine(parent, programs, { uid = 0, drivers = {} } = {}) {
  const home = fs.mkdtempSync(join(parent, 'machine '));
  const [checkout, bin, vendors, log] = ['checkout', 'bin', 'vendors', 'log'].map((name) =>
    join(home, name),
  );
  const write = (path, text) => {
    fs.mkdirSync(join(path, '..'), { recursive: true });
    fs.writeFileSync(path, text, { mode: 0o755 });
  };
  for (const name of ['package.json', 'scripts/setup']) {
    fs.cpSync(join(root, name), join(checkout, name), { recursive: true });
  }
  write(join(checkout, 'examples/image-pipeline/main.ts'), reporter);
  const entry = JSON.stringify(join(checkout, 'reporter.js'));
  write(join(checkout, 'reporter.js'), reporter);
  write(join(checkout, 'node_modules/vitest/vitest.mjs'), `import ${entry};`);
  for (const name of ['dist', 'src', 'node_modules/tsx']) {
    fs.symlinkSync(join(root, name), join(checkout, name));
  }
  fs.mkdirSync(vendors);
  for (const [name, library] of Object.entries(drivers)) write(join(vendors, name), library);
  for (const [name, behaviour] of Object.entries(programs)) {
    const preamble = `[ "$1" = --version ] && exit 0\necho "${name} $*" >> '${log}'`;
    write(join(bin, name), `#!/bin/sh\n${preamble}\n${behaviour}\n`);
  }

  async function launch(command, ...args) {
    fs.writeFileSync(log, '');
    const asUser = `data:text/javascript,process.getuid = () => ${uid}`;
    const launcher = `scripts/setup/${command}.ts`;
    const env = {
      PATH: bin,
      INIT_CWD: home,
      VENDORS: vendors,
      OCL_ICD_VENDORS: vendors,
      OCL_ICD_FILENAMES: undefined,
      XDG_DATA_HOME: join(home, 'data'),
    };
    const node = ['--import', 'tsx', '--import', asUser];
    const result = await runNode([...node, launcher, ...args], { cwd: checkout, env });
    const calls = fs.readFileSync(log, 'utf8').split('\n').filter(Boolean);
    return { ...result, calls, child: result.stdout ? JSON.parse(result.stdout) : undefined };
  }
  return { home, checkout, launch };
}

export function withPocl() {
  return { drivers: { 'pocl.icd': fs.readFileSync(realIcd) } };
}
