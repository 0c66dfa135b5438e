/** Draws moments of the simulation side by side, as seen from above. */
import type { Picture } from '../image-pipeline/png.js';

const [columns, rows, side] = [3, 2, 400];
export const frameCount = columns * rows;

const pixelsPerUnit = 62;
const colours = [
  [150, 95, 40],
  [50, 100, 160],
] as const;

export function drawSheet(frames: readonly Float32Array[]): Picture {
  const [width, height] = [columns * side, rows * side];
  const data = new Uint8ClampedArray(4 * width * height);
  for (let pixel = 0; pixel < width * height; pixel++) {
    const isBorder = pixel % side === 0 || Math.floor(pixel / width) % side === 0;
    data.set(isBorder ? [40, 40, 50, 255] : [4, 4, 12, 255], 4 * pixel);
  }
  for (const [frame, bodies] of frames.entries()) {
    const corner = Math.floor(frame / columns) * side * width + (frame % columns) * side;
    for (let body = 0; body < bodies.length / 4; body++) {
      const [x = 0, y = 0] = bodies
        .subarray(4 * body)
        .slice(0, 2)
        .map((at) => Math.round(side / 2 + at * pixelsPerUnit));
      if (Math.min(x, y) < 0 || Math.max(x, y) >= side) continue;
      const start = 4 * (corner + y * width + x);
      const colour = colours[body % 2 ? 1 : 0];
      data.set(
        colour.map((light, channel) => light + (data[start + channel] ?? 0)),
        start,
      );
    }
  }
  return { width, height, data: new Uint8Array(data.buffer) };
}
