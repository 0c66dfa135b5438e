import { defineConfig } from 'vitest/config';

export default defineConfig({
  test: {
    include: ['test/**/*.test.ts'],
    // Tests use the built package, as users do, and Node loads it rather than Vite.
    server: { deps: { external: [/\/dist\//] } },
    // Tests of the library name their own. No other test leaves anything in the user's cache.
    env: { CLHOST_LIBRARY_ROOT: 'off' },
    execArgv: ['--expose-gc'],
    testTimeout: 120_000,
    hookTimeout: 120_000,
  },
});
