/**
 * The files of Intel's FPGA tools: binaries, `board_spec.xml` and autodiscovery strings. No description
 * of a board leaves here without having been validated.
 */
import { types } from 'node:util';
import { mismatch } from '../../base/input.js';
import { checkBoard, type BoardDescription } from '../board-description.js';
import { descriptionText, reading, textLimits, Unreadable } from '../unreadable.js';
import { parseAutodiscovery } from './autodiscovery.js';
import { parseBoardSpec } from './board-spec.js';

export type { GroupLimits } from './autodiscovery.js';
export * from './binary.js';

/**
 * Reads and validates the content of a `board_spec.xml`, or an autodiscovery string. Throws
 * `CL_INVALID_VALUE` with every violation. Messages call it by `origin`, such as its path.
 */
export function parseBoardDescription(
  content: string | Uint8Array,
  origin?: string,
): BoardDescription {
  if (typeof content !== 'string' && !types.isUint8Array(content))
    throw mismatch('parseBoardDescription', 'a string or a Uint8Array', content);
  const subject = `The board description${origin ? ` in ${origin}` : ''}`;
  const advice = "Take it anew from the board's support package";
  const description = reading(subject, 'CL_INVALID_VALUE', advice, () => {
    const text = descriptionText(content, textLimits.description);
    if (text.startsWith('<')) return parseBoardSpec(text);
    if (/^\d/.test(text)) return parseAutodiscovery(text).description;
    throw new Unreadable('is neither the content of a board_spec.xml nor an autodiscovery string');
  });
  return checkBoard(description, subject);
}
