/** A low-pass filter over a stream of samples, as a kernel between two host pipes and in plain TypeScript. */
import { pipeline } from 'node:stream/promises';
import type { Context } from 'clhost';

/** They add up to 256. */
const taps = Int32Array.of(1, 8, 28, 56, 70, 56, 28, 8, 1);

const source = `
#pragma OPENCL EXTENSION cl_intel_fpga_host_pipe : enable

kernel void smooth(__attribute__((intel_host_accessible, blocking)) read_only pipe int samples,
                   __attribute__((intel_host_accessible, blocking)) write_only pipe int smoothed,
                   constant int *taps, int count) {
  int window[TAPS] = {0};
  for (int i = 0; i < count; i++) {
    for (int at = TAPS - 1; at > 0; at--) window[at] = window[at - 1];
    int sample, sum = 0;
    read_pipe(samples, &sample);
    window[0] = sample;
    for (int at = 0; at < TAPS; at++) sum += taps[at] * window[at];
    sum >>= 8;
    write_pipe(smoothed, &sum);
  }
}`;

/** A slow tone under a fast one, a piece at a time. */
export function* signal(count: number, piece = 50_000): Generator<Int32Array> {
  for (let start = 0; start < count; start += piece) {
    const length = Math.min(piece, count - start);
    const at = (index: number): number => start + index;
    yield Int32Array.from(
      { length },
      (_, i) => 20_000 * Math.sin(at(i) / 50) + 8000 * Math.sin(at(i) * 2.9),
    );
  }
}

export function filterOnHost(pieces: Iterable<Int32Array>): number[] {
  const samples = [...pieces].flatMap((piece) => [...piece]);
  return samples.map(
    (_, i) => taps.reduce((sum, tap, at) => sum + tap * (samples[i - at] ?? 0), 0) >> 8,
  );
}

/** `take` gets the results as they come. */
export async function filterOnDevice(
  context: Context,
  pieces: Iterable<Int32Array>,
  count: number,
  take: (piece: Int32Array) => void,
): Promise<void> {
  const { kernels } = await context.build(source, { defines: { TAPS: taps.length } });
  await context.scope(async () => {
    const input = context.createPipe('int', { host: 'write', capacity: 65_536 });
    const output = context.createPipe('int', { host: 'read', capacity: 65_536 });
    await Promise.all([
      kernels.smooth({ global: 1 }, input, output, await context.upload(taps), count),
      pipeline(pieces, input.writable),
      pipeline(output, async (results) => {
        for await (const piece of results) take(piece);
      }),
    ]);
  });
}
