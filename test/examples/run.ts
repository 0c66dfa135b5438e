import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { PNG } from 'pngjs';
import { expect } from 'vitest';
import { runNode } from '../support/child.js';
import { referencePipeline } from './reference.js';

export function runExample(args, env) {
  return runNode(['--import', 'tsx', 'examples/image-pipeline/main.ts', ...args], { env });
}

export function loadPng(...path) {
  return PNG.sync.read(readFileSync(join(...path)));
}

/** Compares as buffers, which is quick for large pictures too. */
export function expectNeonOf(original, result) {
  expect([result.width, result.height]).toEqual([original.width, original.height]);
  expect(result.data.equals(referencePipeline(original).data), 'the same pixels').toBe(true);
}
