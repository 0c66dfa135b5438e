/** Electron's main and utility processes. Its tests and benchmarks start it in the same way. */
import type { Runtime } from '../matrix/counts.js';
import { privateNetwork } from '../remote/network.js';
import { inCheckout } from '../setup/checkout.js';
import { electronPath, electronTool } from '../setup/electron.js';
import { examplesOn, type Platform } from './platform.js';

/** The display listens only within the private network, and ends with it. */
const display = 'read n < <(Xvfb -displayfd 1 -nolisten tcp -nolisten unix 2>/dev/null 3>&- 4>&-)';

/**
 * A command that runs Electron with no way to any other host, and ends all its processes with it.
 * There it is root, for whom Chromium's sandbox is not to be had.
 */
export function electronCommand({ executable = electronPath, windows = false } = {}): Runtime {
  const script = `${windows ? display : ':'}
    data=$(mktemp -d)
    DISPLAY=:$n "$0" --user-data-dir="$data" "$@"
    status=$?; rm -rf "$data"; exit $status`;
  return [
    'unshare',
    ...[...privateNetwork, 'bash', '-c', script, executable],
    ...['--no-sandbox', '--disable-gpu', '--disable-background-networking'],
    ...['--disable-component-update', '--log-level=3'],
    `--ozone-platform=${windows ? 'x11' : 'headless'}`,
  ];
}

export const electron: Platform = () => {
  if (!electronTool.isPresent() && !electronTool.install()) return undefined;
  const host = inCheckout('scripts/platforms/electron-host.cjs');
  return ['main', 'utility'].map((kind) =>
    examplesOn({
      name: `Electron's ${kind} process`,
      runtime: [...electronCommand(), host, kind],
      variables: {},
      lacks: [['ref-napi', 'external buffers, which Electron forbids']],
    }),
  );
};
