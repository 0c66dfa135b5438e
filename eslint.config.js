import js from '@eslint/js';
import { createNodeResolver, importX } from 'eslint-plugin-import-x';
import { defineConfig } from 'eslint/config';
import globals from 'globals';
import tseslint from 'typescript-eslint';

const source = ['{ffi,icd,src,scripts,examples,bench}/**/*.ts'];

/** The folders of src/, lowest first. Each imports only from those before it. */
const layers = [
  'base',
  'settings',
  'language',
  'format',
  'runtime/device',
  'runtime/lifetime',
  'runtime/queue',
  'runtime/memory',
  'runtime/image',
  'runtime/pipe',
  'runtime/kernel',
  'build/toolchain',
  'build/library',
  'build/devicelib',
  'build/program',
  'board',
  'context',
  'features/bundle',
  'features/module',
  'features/group',
  'features/interop',
  'features/doctor',
  'features/install',
  'index.ts',
  'tune',
  'algorithms',
  'service',
  'cli',
].map((layer) => `src/${layer}`);

const zones = layers.slice(0, -1).map((target, index) => ({
  target,
  from: layers.slice(index + 1),
  message: 'Imports point down: see docs/architecture.md.',
}));

const forbid = (files, ...patterns) => ({
  files,
  rules: { 'no-restricted-imports': ['error', { patterns }] },
});
const koffi = { regex: '^koffi', message: 'Only ffi/ imports koffi.' };
const above = (layers) => ({
  regex: `(^|/)(${layers})/|^clhost`,
  message: 'Imports point down: src/cli, src, icd, ffi.',
});
const insides = {
  regex: '/(ffi|icd)/(?!(index|internal)\\.js$)',
  message: 'Import a lower layer through its index.ts or internal.ts.',
};

const message = "An application's tests may replace this. Use ffi/clock.ts.";
const timers = ['setTimeout', 'setInterval', 'setImmediate', 'performance', 'queueMicrotask'];
const replaceableClocks = {
  files: ['{ffi,icd,src}/**'],
  // No application's code runs in the command, or on clhost's own threads.
  ignores: ['ffi/clock.ts', 'src/cli/**', 'ffi/{notify,thread-copy}.ts', '**/*-thread.ts'],
  rules: {
    'no-restricted-globals': ['error', ...timers.map((name) => ({ name, message }))],
    'no-restricted-properties': [
      'error',
      { object: 'Date', property: 'now', message },
      { object: 'process', property: 'hrtime', message },
    ],
    'no-restricted-syntax': [
      'error',
      { selector: 'ImportDeclaration[source.value=/^node:(timers|perf_hooks)/]', message },
    ],
  },
};

export default defineConfig(
  { ignores: ['dist', 'out', '.*/'] },
  js.configs.recommended,
  { languageOptions: { globals: globals.node } },
  {
    files: ['test/**/*.ts'],
    extends: [tseslint.configs.recommended],
    rules: {
      'no-restricted-syntax': [
        'error',
        { selector: 'Identifier[name=/^(skip|skipIf|runIf)$/]', message: 'Skip with `needs`.' },
      ],
    },
  },
  { files: ['test/support/prerequisites.ts'], rules: { 'no-restricted-syntax': 'off' } },
  {
    files: source,
    extends: [tseslint.configs.strictTypeChecked],
    languageOptions: { parserOptions: { projectService: true } },
    plugins: { 'import-x': importX },
    settings: {
      'import-x/extensions': ['.ts'],
      'import-x/parsers': { '@typescript-eslint/parser': ['.ts'] },
      'import-x/resolver-next': [createNodeResolver({ extensionAlias: { '.js': ['.ts', '.js'] } })],
    },
    rules: {
      'import-x/no-restricted-paths': ['error', { zones }],
      'import-x/no-cycle': ['error', { ignoreExternal: true }],
      '@typescript-eslint/explicit-function-return-type': ['error', { allowExpressions: true }],
      '@typescript-eslint/no-confusing-void-expression': ['error', { ignoreArrowShorthand: true }],
      '@typescript-eslint/restrict-template-expressions': ['error', { allowNumber: true }],
    },
  },
  // The one exception: `buffer.context` is public, so `Owned` names the type `Context`.
  { files: ['src/runtime/lifetime/owned.ts'], rules: { 'import-x/no-restricted-paths': 'off' } },
  replaceableClocks,
  forbid(['ffi/**'], above('icd|src')),
  forbid(['icd/**'], koffi, above('src'), insides),
  forbid(['src/**'], koffi, above('cli'), insides),
  forbid(['src/cli/**'], koffi, {
    regex: '^\\.\\./(?!(features/(module|install)/)?index\\.js$)',
    message: 'The command uses only the public API, features/module and features/install.',
  }),
);
