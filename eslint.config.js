import js from '@eslint/js';
import { createNodeResolver, importX } from 'eslint-plugin-import-x';
import { defineConfig } from 'eslint/config';
import globals from 'globals';
import tseslint from 'typescript-eslint';

const source = ['{ffi,icd,src,scripts,examples,bench}/**/*.ts'];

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

export default defineConfig(
  { ignores: ['dist', 'out', '.*/'] },
  js.configs.recommended,
  { languageOptions: { globals: globals.node } },
  { files: ['test/**/*.ts'], extends: [tseslint.configs.recommended] },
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
      'import-x/no-cycle': ['error', { ignoreExternal: true }],
      '@typescript-eslint/explicit-function-return-type': ['error', { allowExpressions: true }],
      '@typescript-eslint/no-confusing-void-expression': ['error', { ignoreArrowShorthand: true }],
      '@typescript-eslint/restrict-template-expressions': ['error', { allowNumber: true }],
    },
  },
  forbid(['ffi/**'], above('icd|src')),
  forbid(['icd/**'], koffi, above('src'), insides),
  forbid(['src/**'], koffi, above('cli'), insides),
  forbid(['src/cli/**'], koffi, {
    regex: '^\\.\\./(?!index\\.js$)',
    message: 'The command uses the public API only.',
  }),
);
