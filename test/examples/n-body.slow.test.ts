import { createContext } from 'clhost';
import { expect, test } from 'vitest';
import { galaxies } from '../../examples/n-body/galaxies.js';
import { Simulation } from '../../examples/n-body/simulation.js';
import { runNode } from '../support/child.js';
import { folderWith } from '../support/folders.js';
import { loadPng } from './run.js';

const run = (...args) => runNode(['--import', 'tsx', 'examples/n-body/main.ts', ...args]);

function stepOnHost({ bodies, velocities }, dt) {
  const drift = () => velocities.forEach((speed, at) => (bodies[at] += (speed * dt) / 2));
  drift();
  for (let i = 0; i < bodies.length; i += 4) {
    for (let j = 0; j < bodies.length; j += 4) {
      const to = [0, 1, 2].map((axis) => bodies[j + axis] - bodies[i + axis]);
      const pull = bodies[j + 3] / Math.hypot(...to, 0.05) ** 3;
      to.forEach((length, axis) => (velocities[i + axis] += length * pull * dt));
    }
  }
  drift();
}

test('bodies move as they do on the host, also those of a last, partial work-group', async () => {
  const context = await createContext();
  const state = galaxies(70);
  const simulation = await Simulation.create(context, state);
  await simulation.advance(20, 0.01);
  for (let step = 0; step < 20; step++) stepOnHost(state, 0.01);
  for (const part of ['bodies', 'velocities']) {
    const expected = [...state[part]].map((value) => expect.closeTo(value, 3));
    expect([...(await simulation[part].read())]).toEqual(expected);
  }
  await context.close();
});

test('draws six different moments of the collision', async () => {
  const folder = folderWith();
  expect(await run('--bodies', '300', '--out', folder)).toMatchObject({ code: 0, stderr: '' });
  const { width, height, data } = loadPng(folder, 'galaxies.png');
  const stars = Array.from({ length: 6 }, () => []);
  for (let pixel = 0; pixel < width * height; pixel++) {
    const [x, y] = [pixel % width, Math.floor(pixel / width)];
    const frame = Math.floor(y / 400) * 3 + Math.floor(x / 400);
    if (data[4 * pixel + 1] > 90) stars[frame].push([x % 400, y % 400]);
  }
  for (const frame of stars) expect(frame.length).toBeGreaterThan(150);
  expect(new Set(stars.map(String)).size).toBe(6);
});

test('refuses a count that is no number', async () => {
  const { code, stderr } = await run('--bodies', 'many');
  expect([code, stderr]).toEqual([1, expect.stringContaining('Give a whole number')]);
});
