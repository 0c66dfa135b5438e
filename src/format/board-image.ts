/** What an image says of the board that holds it. */
import type { Signature } from '../language/signature.js';
import type { BoardDescription, BoardKernel } from './board-description.js';
import { intelDescription, intelIdentity } from './intel/index.js';
import type { ProgramBinary } from './program-binary.js';

/** The board that a binary was built for, if it says. */
export function boardOf({ bytes, target = '' }: ProgramBinary): string | undefined {
  return (
    intelIdentity(bytes).board ??
    /^Simulated boards on .*? \| (.*) \(simulated\) on /.exec(target)?.[1]
  );
}

/** The bytes that buffers can take. */
export function memorySize({ memories }: BoardDescription): number {
  return memories
    .filter(({ allocations }) => !allocations?.length || allocations.includes('device'))
    .reduce((sum, { start, end }) => sum + end - start, 0);
}

/** All that decides where a byte of a buffer lies. */
export function layoutOf({ memories }: BoardDescription): unknown {
  return memories.map(({ banks, interleaved = true }) => ({
    banks: banks.map(({ start, end }) => [start, end]),
    interleaved: interleaved && banks.length > 1,
  }));
}

function asBoardKernel({ name, parameters }: Signature): BoardKernel {
  return {
    name,
    parameters: parameters.map((parameter) =>
      parameter.addressSpace === 'private'
        ? { ...parameter, category: 'value', argumentSize: parameter.size ?? 0 }
        : { ...parameter, category: 'memory', argumentSize: 8 },
    ),
  };
}

/** An image that does not describe memories has those of the bare board. */
export function describeImage(bare: BoardDescription, image: ProgramBinary): BoardDescription {
  const own = intelDescription(image.bytes);
  const kernels = own?.kernels.length ? own.kernels : (image.signatures ?? []).map(asBoardKernel);
  return { ...bare, ...own, name: bare.name, kernels };
}
