/** npm packages that only some tests need. They are kept apart, so that `npm install` stays quick. */
import { existsSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { inCheckout } from './checkout.js';
import { run } from './programs.js';

export const modulesOf = (name: string): string => inCheckout(join('.cache', name, 'node_modules'));

/** Each package is given as `name@version`. */
export function hasNpmPackages(name: string, packages: readonly string[]): boolean {
  return packages.every((wanted) => {
    const at = wanted.lastIndexOf('@');
    const manifest = join(modulesOf(name), wanted.slice(0, at), 'package.json');
    return (
      existsSync(manifest) && readFileSync(manifest, 'utf8').includes(`"${wanted.slice(at + 1)}"`)
    );
  });
}

/** Installs packages for any system, and returns their `node_modules`. */
export function installWithNpm(name: string, packages: readonly string[]): string | undefined {
  const prefix = join(modulesOf(name), '..');
  const options = ['--force', '--ignore-scripts', '--no-save', '--no-audit', '--no-fund'];
  const installed =
    hasNpmPackages(name, packages) ||
    run('npm', 'install', '--prefix', prefix, ...options, ...packages);
  return installed ? modulesOf(name) : undefined;
}
