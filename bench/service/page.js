/* global window */
import { connectService } from '../../dist/src/service/page.js';

/** Gives each route's seconds for a 1080p frame, after five untimed rounds. */
export async function timeRoutes(rounds) {
  const [port, { api }] = [await window.port, connectService()];
  const routes = Object.entries({
    service: (frame) => api.filter('invert', frame),
    'a direct port, by hand': (frame) =>
      new Promise((resolve) => {
        port.onmessage = ({ data }) => resolve(data);
        port.postMessage(frame);
      }),
    'through the main process': (frame) => window.relay(frame),
  }).map(([name, run]) => ({ name, run, samples: [] }));
  const frame = { width: 1920, height: 1080, data: new Uint8ClampedArray(1920 * 1080 * 4) };
  for (let round = -5; round < rounds; round++) {
    for (const { name, run, samples } of routes.toSorted(() => Math.random() - 0.5)) {
      frame.data.fill(round & 127);
      const start = performance.now();
      const result = await run(frame);
      if (round >= 0) samples.push((performance.now() - start) / 1000);
      if (result.at(-1) !== 255 - (round & 127)) throw new Error(`${name} gave a wrong result.`);
    }
  }
  return routes.map(({ name, samples }) => ({ name, samples }));
}
