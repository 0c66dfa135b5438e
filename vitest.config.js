import { fileURLToPath } from 'node:url';
import { defineConfig } from 'vitest/config';

const asInElectron = fileURLToPath(
  new URL('test/support/no-external-buffers.cjs', import.meta.url),
);

export default defineConfig({
  test: {
    include: ['test/**/*.test.ts'],
    // Tests use the built package, as users do, and Node loads it rather than Vite.
    server: { deps: { external: [/\/dist\//] } },
    // Tests of the library name their own. No other test leaves anything in the user's cache.
    env: { CLHOST_LIBRARY_ROOT: 'off', NODE_OPTIONS: `--require ${JSON.stringify(asInElectron)}` },
    execArgv: ['--expose-gc'],
    testTimeout: 120_000,
    hookTimeout: 120_000,
  },
});
