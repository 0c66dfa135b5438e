/** Binding host pipes to the image that a board holds. */
import { OpenCLError } from '../../ffi/index.js';
import type { BoardDescription } from '../format/board-description.js';
import type { PipedLaunch } from '../runtime/pipe/index.js';

/** Why a launch's pipes cannot be bound to the channels of this image, if they cannot. */
export function bindingError(
  { kernels, hostPipes = [] }: BoardDescription,
  { name, connections }: PipedLaunch,
): Error | undefined {
  const parameters = kernels.find((kernel) => kernel.name === name)?.parameters ?? [];
  for (const [index, { layout, title }] of connections.passed) {
    const parameter = parameters[index];
    const channel = hostPipes.find((pipe) => pipe.name === (parameter?.channel ?? parameter?.name));
    if (!channel) continue;
    const { type, host, capacity = 0 } = layout;
    const { width = type.size, depth = capacity } = channel;
    const side = channel.direction === 'to-device' ? 'write' : 'read';
    if (host === side && type.size === width && capacity <= depth) continue;
    const message = `${name}: ${title} does not fit the board's channel ${channel.name}, which needs host: '${side}', packets of ${width} bytes and a capacity of at most ${depth}`;
    return new OpenCLError('CL_INVALID_ARG_VALUE', message);
  }
  return undefined;
}
