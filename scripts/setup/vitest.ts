import { inCheckout } from './checkout.js';
import { preferPocl, requireDevice } from './driver.js';
import { handOver } from './programs.js';
import { installTools, type Tool } from './test-tools.js';

/** Installs a driver and `tools`, then runs vitest with `options` and the user's own arguments. */
export function runTests(tools: readonly Tool[], ...options: string[]): void {
  // A driver that `clhost install-driver` gave the user would show up where tests want none.
  process.env.XDG_DATA_HOME = inCheckout('.cache/user');
  requireDevice();
  preferPocl();
  installTools(tools);
  handOver([inCheckout('node_modules/vitest/vitest.mjs'), 'run', ...options], inCheckout('.'));
}
