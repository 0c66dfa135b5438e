/** A program as one text, with its headers in place of the directives that include them. */
import { onceName, type Visit } from './preprocessor.js';
import { Unreadable, withoutComments, type Source } from './tokens.js';

/** Replaces the text between two offsets of a `Source`. */
type Edit = readonly [from: number, to: number, text: string];

const maxSize = 256 * 1024 * 1024;

/** All lines keep their numbers, unless an edit brings lines of its own. */
function edited(source: Source, edits: readonly Edit[]): string {
  const { written } = source;
  const parts: string[] = [];
  let kept = 0;
  for (const [from, to, text] of edits.toSorted((a, b) => a[0] - b[0])) {
    const [start, end] = [source.writtenOffset(from), source.writtenOffset(to)];
    const lineEnds = text.includes('\n') ? 0 : source.lineAt(to) - source.lineAt(from);
    parts.push(written.slice(kept, start), '\\\n'.repeat(lineEnds), text);
    kept = end;
  }
  return parts.join('') + written.slice(kept);
}

/** These pragmas act on the file that they stand in, and a NUL would end the one text for a driver. */
const needsOwnFile = /_Pragma\s*\(\s*"\s*once|pragma\s+\w+\s+system_header|\0/;

export function inlined(root: Visit): string {
  let size = 0;
  function textOf({ file, resolutions, isOnce }: Visit): string {
    const { source } = file;
    // Bytes that are not UTF-8 would not survive as text.
    const isLossy = (): boolean => withoutComments(source.written).includes('\uFFFD');
    if (file.folder && source.written.includes('\uFFFD') && isLossy()) throw new Unreadable();
    if ((file.folder || resolutions.length > 0) && needsOwnFile.test(source.text))
      throw new Unreadable();
    if ((size += source.written.length) > maxSize) throw new Unreadable();
    const edits = resolutions.map((resolution): Edit => {
      const { from, to } = resolution.directive;
      const isText = 'text' in resolution;
      return [from, to, isText ? resolution.text : `${textOf(resolution.visit)}${resolution.next}`];
    });
    const own = edited(source, edits);
    if (!file.folder) return own;
    // The blank line ends a last line that has a backslash.
    const text = `#line 1 ${JSON.stringify(file.name)}\n${own}\n\n`;
    const guard = onceName(file);
    return isOnce ? `#ifndef ${guard}\n#define ${guard}\n${text}#endif\n` : text;
  }
  return textOf(root);
}
