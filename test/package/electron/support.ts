import { execFile } from 'node:child_process';
import { copyFileSync, cpSync, readdirSync, realpathSync, symlinkSync } from 'node:fs';
import { basename, dirname, join } from 'node:path';
import { flipFuses, FuseV1Options, FuseVersion } from '@electron/fuses';
import { onTestFinished } from 'vitest';
import { electronCommand } from '../../../scripts/platforms/electron.js';
import { electronPath } from '../../../scripts/setup/electron.js';
import { root } from '../../support/child.js';
import { needs } from '../../support/prerequisites.js';
import { projectWith } from '../../support/project.js';

export const needsElectron = () => needs('Electron', 'network namespaces');

/** As the templates of Electron Forge set them. */
export const forgeFuses = {
  [FuseV1Options.RunAsNode]: false,
  [FuseV1Options.EnableCookieEncryption]: true,
  [FuseV1Options.EnableNodeOptionsEnvironmentVariable]: false,
  [FuseV1Options.EnableNodeCliInspectArguments]: false,
  [FuseV1Options.EnableEmbeddedAsarIntegrityValidation]: true,
  [FuseV1Options.OnlyLoadAppFromAsar]: true,
};
export const withoutRunAsNode = { [FuseV1Options.RunAsNode]: false };

/** Makes an Electron in `folder` with these fuses, and gives its executable. */
export async function electronWith(fuses, folder) {
  const original = realpathSync(electronPath);
  const executable = join(folder, basename(original));
  for (const name of readdirSync(dirname(original))) {
    const [from, to] = [join(dirname(original), name), join(folder, name)];
    if (from === original) copyFileSync(from, to);
    else if (name === 'resources') cpSync(from, to, { recursive: true });
    else symlinkSync(from, to);
  }
  await flipFuses(executable, { version: FuseVersion.V1, ...fuses });
  return executable;
}

/** Runs Electron to its end. */
export function runElectron(args, { cwd, env, ...how } = {}) {
  const [program, ...flags] = electronCommand(how);
  const options = { cwd, env: { ...process.env, ...env }, timeout: 100_000, killSignal: 'SIGKILL' };
  return new Promise((resolve) => {
    const child = execFile(program, [...flags, ...args], options, (_error, stdout, stderr) =>
      resolve({ code: child.exitCode, stdout, stderr }),
    );
    onTestFinished(() => child.kill('SIGKILL'));
  });
}

/**
 * Runs a scenario in the main or a utility process, and gives its result. It travels as text, and gets
 * the exports of `clhost`, `clhost/service` and `electron`, and `module`, the tests' service.
 */
export async function inElectron(scenario, { kind = 'main', files, cwd, argument, ...how } = {}) {
  const module = JSON.stringify(join(root, 'test/service/module.js'));
  const script = `import * as clhost from 'clhost';
    import * as service from 'clhost/service';
    import electron from 'electron';
    const given = { ...clhost, ...service, ...electron, module: ${module} };
    const result = await (${scenario})(given, ${JSON.stringify(argument)});
    console.log(JSON.stringify(result ?? null));`;
  cwd = projectWith({ 'scenario.mjs': script, ...files }, cwd);
  const host = join(root, 'scripts/platforms/electron-host.cjs');
  const { code, stdout, stderr } = await runElectron([host, kind, 'scenario.mjs'], { cwd, ...how });
  if (code !== 0) throw new Error(`Electron ended with ${code}:\n${stdout}${stderr}`);
  return JSON.parse(stdout.trim().split('\n').at(-1));
}
