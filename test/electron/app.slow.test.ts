import { execSync } from 'node:child_process';
import { once } from 'node:events';
import { cpSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { getDevice } from 'clhost';
import { chromium } from 'playwright-core';
import { PNG } from 'pngjs';
import { afterAll, beforeAll, expect, onTestFinished, test } from 'vitest';
import { samplePicture } from '../example/reference.js';
import { root } from '../support/child.js';
import { needs } from '../support/prerequisites.js';
import { projectWith } from '../support/project.js';
import { runApp } from './stand-in.js';

const hasChromium = needs('Chromium');
let browser;

beforeAll(async () => {
  if (!hasChromium) return;
  const executablePath = execSync('command -v chromium', { encoding: 'utf8' }).trim();
  browser = await chromium.launch({ executablePath, args: ['--disable-gpu', '--disable-quic'] });
});
afterAll(() => browser?.close());

async function start({ env, shipped } = {}) {
  const cwd = projectWith();
  const filter = (path) => !/electron.node_modules$/.test(path);
  cpSync(join(root, 'examples/electron'), cwd, { recursive: true, filter });
  execSync(`npm run kernels -- ${shipped ? '' : '--no-native'}`, { cwd });
  rmSync(join(cwd, 'filters.cl'));
  const page = await browser.newPage();
  onTestFinished(() => page.close());
  page.setDefaultTimeout(60_000);
  const children = runApp(join(cwd, 'main.js'), page, env);
  const settled = () => page.locator('#status', { hasText: /\.$/ }).textContent();
  return { page, children, settled };
}

const pixelsOf = (page, id) =>
  page
    .locator(id)
    .evaluate((canvas) => [
      ...canvas.getContext('2d').getImageData(0, 0, canvas.width, canvas.height).data,
    ]);

const [width, height] = [23, 11];
const data = samplePicture(width, height).data.map((value, at) => (at % 4 === 3 ? 255 : value));
const buffer = PNG.sync.write(Object.assign(new PNG(), { width, height, data }));
const upload = (page, name, buffer) =>
  page.setInputFiles('#file', { name, mimeType: 'image/png', buffer });

const within = (at, size) => Math.min(Math.max(at, 0), size - 1);
const box = Array.from({ length: 81 }, (_, index) => [(index % 9) - 4, Math.floor(index / 9) - 4]);
const filters = {
  edges: (near) => 3 * (Math.abs(near(1, 0) - near(-1, 0)) + Math.abs(near(0, 1) - near(0, -1))),
  blur: (near) => Math.floor(box.reduce((sum, offset) => sum + near(...offset), 0) / 81),
  posterize: (near) => (near(0, 0) >> 6) * 85,
};
const filtered = (filter) =>
  [...data].map((value, at) => {
    const [x, y] = [(at >> 2) % width, Math.floor((at >> 2) / width)];
    const near = (dx, dy) =>
      data[4 * (within(y + dy, height) * width + within(x + dx, width)) + (at % 4)];
    return at % 4 === 3 ? value : Math.min(255, filter(near));
  });

test('the page shows the device, and pictures filtered by a native image', async () => {
  const env = { CLHOST_COMPILER_MODE: 'offline' };
  const { page, settled } = await start({ shipped: true, env });
  const { name } = await getDevice();
  expect(await settled()).toBe(`720 × 480 pixels on ${name}. The kernels were loaded as a binary.`);
  await page.screenshot({ path: join(root, 'out/electron.png') });

  await upload(page, 'été.png', buffer);
  await page.getByText('23 × 11 pixels').waitFor();
  for (const [option, filter] of Object.entries(filters)) {
    await page.selectOption('#filter', option);
    await settled();
    expect(await pixelsOf(page, '#result'), option).toEqual(filtered(filter));
  }

  await upload(page, '<b>notes.png', Buffer.from('text'));
  await page.getByText('<b>notes.png is not a picture').waitFor();
});

test('the app outlives its utility process, and compiles where no native image fits', async () => {
  const { page, children, settled } = await start();
  await expect.poll(() => children.length, { timeout: 60_000, interval: 5 }).toBe(1);
  children[0].kill('SIGKILL');
  await once(children[0], 'exit');
  expect(await settled()).toContain('The OpenCL process ended');
  await page.selectOption('#filter', 'blur');
  expect(await settled()).toContain('compiled here');
});

test('the page says so when there is no device', async () => {
  const { page } = await start({ env: { CLHOST_DEVICE: 'no such device' } });
  expect(await page.locator('#status.failed').textContent()).toContain('no such device');
});
