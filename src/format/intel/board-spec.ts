/** `board_spec.xml`, in which a board's maker describes it to Intel's compiler. */
import { allocations, memoryOf } from '../board-description.js';
import type { BoardDescription, GlobalMemory } from '../board-description.js';
import { boardElement, type XmlElement } from '../xml.js';

/** What is no number is left for the validation to report. */
function numberIn(text = ''): number {
  return /^(0x[\da-f]+|\d+)$/i.test(text) ? Number(text) : NaN;
}

function memoryIn(element: XmlElement): GlobalMemory {
  const { name = '', interleaved_bytes, allocation_type = '' } = element.attributes;
  const banks = element.children('interface').map(({ attributes: { address, size } }) => ({
    start: numberIn(address),
    end: numberIn(address) + numberIn(size),
  }));
  return {
    ...memoryOf(name, banks),
    interleaved: banks.length > 1 && numberIn(interleaved_bytes) > 0,
    allocations: allocations.filter((kind) => allocation_type.toLowerCase().includes(kind)),
  };
}

/** Not yet validated. */
export function parseBoardSpec(text: string): BoardDescription {
  const board = boardElement(text);
  const memories = board.children('global_mem').map(memoryIn);
  return { name: board.attributes.name ?? '', memories, kernels: [], hostPipes: [] };
}
