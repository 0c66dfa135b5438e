/** Draws how many times as fast as PyOpenCL clhost was in this run, as bars on a logarithmic scale. */
import { measured } from './measure.js';
import { median } from './report.js';

/** The cases to draw, by title. Of an algorithm's two sizes, the larger is measured last, and counts. */
const labels: Readonly<Record<string, string>> = {
  'process start to first result': 'Start a process and get a result',
  'launch, 4 arguments': 'Launch a kernel',
  'launch and wait': 'Launch a kernel and wait for it',
  'write 4 KiB, launch, read 4 KiB': 'Write 4 KiB, launch, read 4 KiB',
  'transfer: upload 1 MiB': 'Upload 1 MiB',
  'transfer: download 1 MiB': 'Download 1 MiB',
  'transfer: upload 256 MiB': 'Upload 256 MiB',
  'transfer: download 256 MiB': 'Download 256 MiB',
  'stream of 64 MiB frames': 'Stream frames of 64 MiB',
  map: 'map',
  sum: 'sum',
  scan: 'scan',
  filter: 'filter',
  sort: 'sort',
};

const [width, top, rowHeight] = [720, 64, 24];
/** Where a speed equal to PyOpenCL's is drawn, and the distance of each doubling. */
const [even, perDoubling] = [330, 80];
const xOf = (speed: number): number => Math.round(even + perDoubling * Math.log2(speed));

const escaped = (words: string): string =>
  words.replace(/[&<]/g, (mark) => `&#${mark.charCodeAt(0)};`);
const text = (x: number, y: number, anchor: string, words: string): string =>
  `<text x="${x}" y="${y}" text-anchor="${anchor}">${escaped(words)}</text>`;

function bar([label, speed]: readonly [string, number], row: number): string[] {
  const y = top + row * rowHeight;
  const [left, right] = [Math.min(even, xOf(speed)), Math.max(even, xOf(speed))];
  const colour = speed >= 1 ? '#1a7f64' : '#c2571a';
  return [
    text(xOf(0.5) - 12, y + 16, 'end', label),
    `<rect x="${left}" y="${y + 4}" width="${right - left}" height="16" fill="${colour}"/>`,
    text(right + 6, y + 16, 'start', `${speed.toFixed(speed < 10 ? 2 : 1)}×`),
  ];
}

export function drawChart(deviceName: string): string {
  const speeds = Object.entries(labels).flatMap(([title, label]) => {
    const [own, ...others] = measured.get(title) ?? [];
    const peer = others.find(({ name }) => name.startsWith('PyOpenCL'));
    return own && peer ? [[label, median(peer) / median(own)] as const] : [];
  });
  const bottom = top + speeds.length * rowHeight;
  const grid = [0.5, 1, 2, 4, 8, 16].flatMap((speed) => [
    `<path d="M${xOf(speed)} ${top}V${bottom}" stroke="${speed === 1 ? '#555' : '#ddd'}"/>`,
    text(xOf(speed), top - 8, 'middle', `${speed}×`),
  ]);
  return [
    `<svg xmlns="http://www.w3.org/2000/svg" width="${width}" height="${bottom + 12}" font-family="sans-serif" font-size="13">`,
    '<rect width="100%" height="100%" fill="white"/>',
    text(width / 2, 24, 'middle', `How many times as fast as PyOpenCL clhost is, on ${deviceName}`),
    ...grid,
    ...speeds.flatMap(bar),
    '</svg>\n',
  ].join('\n');
}
