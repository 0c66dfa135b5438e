/** `npx tsx examples/spectrogram/main.ts [picture.png]`: draws how a sound's frequencies change with time. */
import { fileURLToPath } from 'node:url';
import { createContext } from 'clhost';
import { map, randomNormal, range, rfft, slice, transpose } from 'clhost/algorithms';
import { writePng } from '../image-pipeline/png.js';

const [rate, size, hop, frames] = [8192, 1024, 64, 1024];
const target =
  process.argv[2] ?? fileURLToPath(new URL('../../out/spectrogram.png', import.meta.url));

await using context = await createContext();

// Eight seconds of a tone that rises by 400 Hz a second, one that wavers around 3,000 Hz, and a little noise.
const samples = (frames - 1) * hop + size;
const sound = map('sinpi(400 * t * t) + 0.3 * sinpi(6000 * t + 100 * sinpi(t)) + 0.02 * noise', {
  t: range(context, Float32Array, samples, { step: 1 / rate }),
  noise: randomNormal(context, Float32Array, samples, { seed: 1 }),
});

// Each row is a frame of the sound, which Hann's window fades in and out.
const windowed = map('sound[start + j] * sinpi((float)j / size) ** 2', {
  sound,
  start: range(context, Int32Array, frames, { step: hop }).reshape([frames, 1]),
  j: range(context, Int32Array, size),
  size,
});
const spectrum = rfft(windowed);

// Time runs to the right, and the frequency upwards. Over 70 dB, the colours go from black by red to white.
const upright = slice(transpose(spectrum), [undefined, undefined, -1]);
const level = map('(20 * log10(abs(upright)) + 20) / 70', { upright });
const channel = await context.upload(Float32Array.of(0, 1, 2, -Infinity));
const pixels = map(
  '255 * clamp(3 * level - channel, 0, 1)',
  { level: level.reshape([-1, 1]), channel },
  { type: Uint8Array },
);

await writePng(target, { width: frames, height: size / 2 + 1, data: await pixels.read() });
console.log(`The spectrogram is in ${target}.`);
