/**
 * `npx tsx examples/conjugate-gradient/main.ts`: finds the temperature of a square plate that is heated
 * evenly and cooled at its edges. Only the matrix product is a kernel of its own.
 */
import { createContext } from 'clhost';
import { dot, map, max } from 'clhost/algorithms';

const side = 127;
const length = side * side;
const tolerance = 1e-4;

await using context = await createContext();
const { kernels } = await context.build(`
  kernel void laplacian(global const float *u, global float *out, int side) {
    int x = get_global_id(0), y = get_global_id(1), i = y * side + x;
    out[i] = 4 * u[i] - (x > 0 ? u[i - 1] : 0) - (x < side - 1 ? u[i + 1] : 0)
                      - (y > 0 ? u[i - side] : 0) - (y < side - 1 ? u[i + side] : 0);
  }`);

const u = context.allocate(Float32Array, length);
const product = context.allocate(Float32Array, length);
const residual = context.allocate(Float32Array, length);
void residual.fill(1 / (side + 1) ** 2);
const direction = map('residual', { residual });

// These three numbers stay on the device, so a step never waits for the host.
const curvature = context.allocate(Float32Array, 1);
let previous = context.allocate(Float32Array, 1);
let squares = dot(residual, residual, { into: context.allocate(Float32Array, 1) });

function step(): void {
  void kernels.laplacian({ global: [side, side] }, direction, product, side);
  dot(direction, product, { into: curvature });
  map('u + a / b * d', { u, a: squares, b: curvature, d: direction }, { into: u });
  map('r - a / b * p', { r: residual, a: squares, b: curvature, p: product }, { into: residual });
  [previous, squares] = [squares, dot(residual, residual, { into: previous })];
  map('r + a / b * d', { r: residual, a: squares, b: previous, d: direction }, { into: direction });
}

const norm = async (): Promise<number> => Math.sqrt(await dot(residual, residual));
const goal = tolerance * (await norm());
let steps = 0;
while ((await norm()) > goal) {
  for (let turn = 0; turn < 10; turn++, steps++) step();
}
console.log(`After ${steps} steps, the hottest point is at ${(await max(u)).toFixed(4)}.`);
