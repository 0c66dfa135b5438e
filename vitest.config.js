import { fileURLToPath } from 'node:url';
import { defineConfig } from 'vitest/config';

const asInElectron = fileURLToPath(
  new URL('test/support/no-external-buffers.cjs', import.meta.url),
);

/** Tests that take long, or need more than a driver and a C compiler. `npm test` leaves them out. */
const slow = 'test/**/*.slow.test.ts';

export default defineConfig({
  test: {
    projects: [
      { extends: true, test: { name: 'quick', include: ['test/**/*.test.ts', `!${slow}`] } },
      { extends: true, test: { name: 'slow', include: [slow] } },
    ],
    // Tests use the built package, as users do, and Node loads it rather than Vite.
    server: { deps: { external: [/\/dist\//] } },
    // Tests of the library name their own. No other test leaves anything in the user's cache.
    env: {
      CLHOST_LIBRARY_ROOT: 'off',
      CLHOST_PROBE_DRIVERS: '0',
      XDG_CACHE_HOME: fileURLToPath(new URL('.cache/user', import.meta.url)),
      NODE_OPTIONS: `--require ${JSON.stringify(asInElectron)}`,
    },
    // By default a poll gives up after a second, which a busy machine can miss.
    expect: { requireAssertions: true, poll: { timeout: 60_000 } },
    maxWorkers: '100%',
    execArgv: ['--expose-gc'],
    testTimeout: 120_000,
    hookTimeout: 120_000,
  },
});
