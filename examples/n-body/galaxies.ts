/** Two discs of stars, each about a heavy core, on course to graze each other. */
import type { State } from './simulation.js';

const coreMass = 1;
const discMass = 0.1;
const goldenAngle = Math.PI * (3 - Math.sqrt(5));

/** Even bodies belong to one galaxy, and odd ones to the other. The first two are the cores. */
export function galaxies(count: number): State {
  const bodies = new Float32Array(4 * count);
  const velocities = new Float32Array(4 * count);
  for (let index = 0; index < count; index++) {
    const side = index % 2 ? 1 : -1;
    const rank = index >> 1;
    const share = (2 * rank) / count;
    const radius = rank && 0.15 + 0.65 * share;
    const speed = rank && Math.sqrt((coreMass + discMass * share) / radius);
    const [cos, sin] = [Math.cos(rank * goldenAngle), Math.sin(rank * goldenAngle)];
    const mass = rank ? (2 * discMass) / count : coreMass;
    bodies.set([side * 1.8 + radius * cos, side * 0.9 + radius * sin, 0, mass], 4 * index);
    velocities.set([side * -0.42 - speed * sin, side * 0.1 + speed * cos], 4 * index);
  }
  return { bodies, velocities };
}
