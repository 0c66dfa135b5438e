/** A picture for when the user brings none. */
import type { Completion, Context, Kernel } from 'clhost';
import type { Picture } from './png.js';

export interface Scene {
  readonly picture: Picture;
  readonly launch: Completion;
}

export async function renderScene(context: Context, width: number, height: number): Promise<Scene> {
  using program = await context.buildFile(new URL('scene.cl', import.meta.url));
  using canvas = context.allocate('uchar4', width * height);
  const { render } = program.kernels as Record<'render', Kernel>;

  const launch = render({ global: [width, height] }, canvas, [width, height]);
  return { picture: { width, height, data: await canvas.read() }, launch };
}
