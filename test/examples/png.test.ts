import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { readPng, writePng } from '../../examples/image-pipeline/png.js';
import { scratchFolder } from '../scripts/setup/scratch.js';
import { pngFile } from './png-file.js';
import { samplePicture } from './reference.js';

const folder = scratchFolder();
const path = join(folder, 'été à la mer.png');
const grey = { colour: 0, rows: [[255, 0]] };
const whole = pngFile(grey);

test.each([
  ['grey', whole],
  ['1-bit', pngFile({ colour: 0, depth: 1, rows: [[0b10000000]] })],
  ['palette', pngFile({ colour: 3, palette: [0, 0, 0, 255, 255, 255], rows: [[1, 0]] })],
  ['16-bit', pngFile({ colour: 2, depth: 16, rows: [[...Array(6).fill(255), 0, 0, 0, 0, 0, 0]] })],
  ['interlaced', pngFile({ colour: 0, interlaced: true, rows: [[255], [0]] })],
  ['padded', Buffer.concat([whole, Buffer.alloc(9)])],
])('reads %s files as four bytes a pixel', async (_kind, bytes) => {
  writeFileSync(path, bytes);
  const { width, height, data } = await readPng(path);
  expect([width, height, [...data]]).toEqual([2, 1, [255, 255, 255, 255, 0, 0, 0, 255]]);
});

test.each([
  ['a JPEG', Buffer.from('ffd8ffe000104a46494600010100000100010000ffd9', 'hex'), /Convert it/],
  ['an empty file', Buffer.alloc(0), /not a PNG/],
  ['a file cut in its header', whole.subarray(0, 18), /cut short. Download/],
  ['a file cut in its pixels', whole.subarray(0, -20), /cut short. Download/],
  ['a changed byte', Buffer.from(whole).fill(7, 44, 45), /damaged. Download/],
  ['fewer rows than claimed', pngFile({ ...grey, height: 3 }), /damaged. Download/],
  ['an absurd size', pngFile({ ...grey, width: 2 ** 31 - 1, height: 2 ** 31 - 1 }), /Scale it/],
  ['a size of nothing', pngFile({ ...grey, width: 0 }), /no pixels/],
])('refuses %s in one line, with the next step', async (_kind, bytes, advice) => {
  writeFileSync(path, bytes);
  await expect(readPng(path)).rejects.toThrow(advice);
  await expect(readPng(path)).rejects.toThrow(/^Cannot read .*été à la mer\.png: .*$/);
});

test('refuses a folder', async () => {
  await expect(readPng(folder)).rejects.toThrow(/directory. Name a PNG file/);
});

test('says what to do when it cannot write', async () => {
  writeFileSync(path, whole);
  await expect(writePng(join(path, 'a.png'), samplePicture(1, 1))).rejects.toThrow(/with --out/);
});
