/** The example's pipeline in plain TypeScript, and pictures to give it. */

/** Noise over a ramp with one hard edge, so that strengths from none to saturated all occur. */
export function samplePicture(width, height) {
  let state = 31 * width + height;
  const random = (limit) => (state = (state * 48271) % 0x7fffffff) % limit;
  const data = Uint8Array.from({ length: width * height * 4 }, (_, index) => {
    const x = (index >> 2) % width;
    if (index % 4 === 3) return random(8) === 0 ? random(256) : 255;
    return x > width / 2 ? 215 + random(41) : (x % 16) + random(40);
  });
  return { width, height, data };
}

export function referencePipeline({ width, height, data }) {
  const { floor, min, max, abs } = Math;
  const pixels = Array.from({ length: width * height }, (_, index) => index);
  const convolve = (plane, across, down) => {
    const radius = across.length >> 1;
    return pixels.map((index) => {
      let sum = 0;
      for (const [j, rowWeight] of down.entries()) {
        for (const [i, columnWeight] of across.entries()) {
          const x = min(max((index % width) + i - radius, 0), width - 1);
          const y = min(max(floor(index / width) + j - radius, 0), height - 1);
          sum += rowWeight * columnWeight * plane[y * width + x];
        }
      }
      return sum;
    });
  };

  const bell = [1, 4, 6, 4, 1];
  const planes = [0, 1, 2].map((channel) => {
    const flat = pixels.map((index) => {
      const alpha = data[4 * index + 3];
      return floor((data[4 * index + channel] * alpha + 128 * (255 - alpha)) / 255);
    });
    return convolve(flat, bell, bell).map((sum) => Math.round(sum / 256));
  });

  const [red, green, blue] = planes;
  const brightness = pixels.map((i) => (77 * red[i] + 150 * green[i] + 29 * blue[i]) >> 8);
  const across = convolve(brightness, [-1, 0, 1], [1, 2, 1]);
  const down = convolve(brightness, [1, 2, 1], [-1, 0, 1]);
  const strengths = pixels.map((i) => min(255, (abs(across[i]) + abs(down[i])) >> 1));

  const counts = new Uint32Array(256);
  for (const strength of strengths) counts[strength]++;

  const full = max(1, Uint8Array.from(strengths).sort()[Math.ceil(pixels.length * 0.9) - 1]);
  const result = pixels.flatMap((i) => {
    const colour = planes.map((plane) => plane[i]);
    const lit = colour.map((value) => {
      const vivid = floor(((value + 1) * 255) / (max(...colour) + 1));
      return min(255, floor(value / 5) + floor((vivid * min(strengths[i], full) ** 2) / full ** 2));
    });
    return [...lit, 255];
  });
  return { data: Uint8Array.from(result), counts };
}
