import { join } from 'node:path';
import { root, runNode } from '../../support/child.js';

/** Two files in two folders, which share a header that has no include guard. */
export const files = {
  'kernels/types.h': `
    typedef float real;
    typedef struct { float3 position; real mass; } Body;
    typedef struct Step { real time; int flags[2]; } Step;
    real weigh(Body body);`,
  'kernels/move.cl': `\uFEFF#include "types.h"\r
    kernel void move(global Body *bodies, Step step) {\r
      bodies[get_global_id(0)].position += step.time * weigh(bodies[get_global_id(0)]);\r
    }`,
  'kernels/mes poids/poids été.cl': `#include "../types.h"
    #ifndef SCALE
    #define SCALE 1
    #endif
    real weigh(Body body) { return SCALE * body.mass; }
    kernel void weights(global const Body *bodies, global real *out) { *out = weigh(*bodies); }`,
};
export const sources = ['kernels/move.cl', 'kernels/mes poids/poids été.cl'];

/** It needs `createContext`, `load` and `Body`, and prints `printed`. */
export const program = `
  async function main() {
    const context = await createContext();
    const { kernels } = await load(context);
    const bodies = await context.upload(Body.encode([{ position: [1, 2, 3], mass: 2 }]));
    kernels.move.named({ global: 1 }, { bodies, step: { time: 10, flags: [0, 0] } });
    console.log(JSON.stringify(Body.decode(await bodies.read())));
  }
  void main();`;
export const printed = '[{"position":[21,22,23],"mass":2}]\n';

export const command = join(root, 'dist/src/cli/main.js');
export const build = (cwd, ...args) => runNode([command, 'build', ...args], { cwd });
