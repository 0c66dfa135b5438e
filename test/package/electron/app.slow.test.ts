/** The example app, packed into an asar with the fuses that Electron Forge sets, in a real Electron. */
import { execSync } from 'node:child_process';
import { cpSync, existsSync, readdirSync, readFileSync, rmSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { createPackageWithOptions } from '@electron/asar';
import { getDevice } from 'clhost';
import { chromium } from 'playwright-core';
import { PNG } from 'pngjs';
import { beforeAll, expect, onTestFinished, test } from 'vitest';
import lock from '../../../package-lock.json' with { type: 'json' };
import { electronCommand } from '../../../scripts/platforms/electron.js';
import { samplePicture } from '../../examples/reference.js';
import { root } from '../../support/child.js';
import { folderWith } from '../../support/folders.js';
import { temporaryFolders } from '../../support/prerequisites.js';
import { electronWith, forgeFuses, needsElectron } from './support.js';

const hasElectron = needsElectron();
const newFolder = temporaryFolders();
let executable;

beforeAll(async () => {
  if (!hasElectron) return;
  const app = newFolder();
  const filter = (path) => !/electron.node_modules$/.test(path);
  cpSync(join(root, 'examples/electron'), app, { recursive: true, filter });
  for (const part of ['package.json', 'dist'])
    cpSync(join(root, part), join(app, 'node_modules/clhost', part), { recursive: true });
  for (const [path, { dev, peer }] of Object.entries(lock.packages)) {
    if (path && !dev && !peer && existsSync(join(root, path)))
      cpSync(join(root, path), join(app, path), { recursive: true });
  }
  const { scripts } = JSON.parse(readFileSync(join(app, 'package.json'), 'utf8'));
  execSync(scripts.kernels.replace('clhost', 'node node_modules/clhost/dist/src/cli/main.js'), {
    cwd: app,
  });
  rmSync(join(app, 'filters.cl'));
  executable = await electronWith(forgeFuses, newFolder());
  const archive = join(dirname(executable), 'resources/app.asar');
  await createPackageWithOptions(app, archive, { unpack: '*.node' });
});

/** The app's service processes. Their ids are those of this test's namespace, not of the app's. */
const servicesOf = (executable) =>
  readdirSync('/proc').filter((pid) => {
    try {
      const maps = readFileSync(`/proc/${pid}/maps`, 'utf8');
      return (
        maps.includes(executable) &&
        maps.includes('koffi.node') &&
        /type=utility/.test(readFileSync(`/proc/${pid}/cmdline`, 'utf8'))
      );
    } catch {
      return false;
    }
  });

async function start(variables) {
  const command = electronCommand({ executable, windows: true });
  const folder = folderWith();
  // With no verdicts stored, the drivers are probed, which takes a child process.
  const fresh = { CLHOST_PROBE_DRIVERS: '1', XDG_CACHE_HOME: folder };
  const context = await chromium.launchPersistentContext(folder, {
    executablePath: '/usr/bin/env',
    args: [...command, '--remote-debugging-pipe'],
    ignoreDefaultArgs: true,
    viewport: null,
    env: { ...process.env, ...fresh, ...variables },
  });
  onTestFinished(() => context.close());
  const page = context.pages()[0] ?? (await context.waitForEvent('page'));
  page.setDefaultTimeout(60_000);
  const settled = () => page.locator('#status', { hasText: /\.$/ }).textContent();
  return { page, settled };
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
  const { page, settled } = await start({ CLHOST_COMPILER_MODE: 'offline' });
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

test('an endless kernel is stopped by Cancel or by a reload, and the app carries on', async () => {
  const { page, settled } = await start();
  await settled();
  const stops = { cancel: () => page.click('#cancel'), reload: () => page.reload() };
  for (const [name, stop] of Object.entries(stops)) {
    const before = servicesOf(executable);
    expect(before, name).toHaveLength(1);
    await page.selectOption('#filter', 'endless');
    await page.waitForTimeout(1000);
    expect(await page.textContent('#status')).toBe('Filtering…');
    await stop();
    if (name === 'cancel') expect(await settled()).toContain('Cancelled');
    await page.selectOption('#filter', 'posterize');
    await upload(page, 'small.png', buffer);
    await page.getByText('23 × 11 pixels').waitFor();
    expect(await pixelsOf(page, '#result'), name).toEqual(filtered(filters.posterize));
    expect(servicesOf(executable), name).not.toContain(before[0]);
  }
});

test('the page says so when there is no device', async () => {
  const { page } = await start({ CLHOST_DEVICE: 'no such device' });
  expect(await page.locator('#status.failed').textContent()).toContain('no such device');
});
