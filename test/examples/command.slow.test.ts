import { join } from 'node:path';
import { getDevice } from 'clhost';
import { expect, test } from 'vitest';
import { scratchFolder } from '../scripts/setup/scratch.js';
import { expectNeonOf, loadPng, runExample } from './run.js';

const folder = scratchFolder();

test('with no argument, renders a picture, redraws it, and prints device and times', async () => {
  const { code, stdout, stderr } = await runExample(['--out', folder]);
  expect(code, stderr).toBe(0);
  expect(stdout).toContain((await getDevice()).name);
  for (const kernel of ['render', 'blur', 'edges', 'histogram', 'glow']) {
    expect(stdout).toMatch(new RegExp(`${kernel} +[\\d.]+ ms device`));
  }
  expect(stdout).toMatch(/run the pipeline +[\d.]+ ms wall/);
  expect(stdout).toContain(join(folder, 'scene-neon.png'));

  const scene = loadPng(folder, 'scene.png');
  const colours = new Set(new Uint32Array(Uint8Array.from(scene.data).buffer));
  expect(colours.size).toBeGreaterThan(10_000);
  expectNeonOf(scene, loadPng(folder, 'scene-neon.png'));
});

test('fails with one line when the picture is missing', async () => {
  const { code, stderr } = await runExample([join(folder, 'absent.png')]);
  expect(code).toBe(1);
  expect(stderr).toMatch(/^Cannot read .*absent\.png: no such file.*Name a PNG file.*\n$/);
});
