/** Finds a line of an inline kernel in the script that has it, which is one of those that called `build`. */
import { readFileSync, statSync } from 'node:fs';
import { fileURLToPath } from 'node:url';

export interface ScriptPlace {
  readonly file: string;
  readonly line: number;
  /** What to add to a column of the kernel's line. */
  readonly shift: number;
}

const maxScriptSize = 16 * 1024 * 1024;
const linesOf = (text: string): string[] => text.split(/\r\n?|\n/);

function filesIn(stack: string): string[] {
  const frames = stack.matchAll(/^\s+at (?:async )?(?:.*? \()?(.+?)(?:\?[^:]*)?:\d+:\d+\)?$/gm);
  const files = Array.from(frames, ([, file = '']) =>
    file.startsWith('file:') ? fileURLToPath(file) : file,
  );
  // tsx calls a script `.ts` whatever its name ends with.
  const names = files.flatMap((file) =>
    ['', 'm', 'c'].map((kind) => file.replace(/\.ts$/, `.${kind}ts`)),
  );
  return [...new Set(names.filter((file) => !file.startsWith('node:')))];
}

function textOf(file: string): string {
  try {
    const stats = statSync(file);
    return stats.isFile() && stats.size <= maxScriptSize ? readFileSync(file, 'utf8') : '';
  } catch {
    return '';
  }
}

/** Undefined if no script has the line as it is, or if its neighbours do not tell which of several it is. */
export function placeInScript(
  source: string,
  line: number,
  stack: string,
): ScriptPlace | undefined {
  const kernel = linesOf(source);
  const wanted = kernel[line - 1] ?? '';
  if (!wanted.trim()) return undefined;
  const places: (ScriptPlace & { agreeing: number })[] = [];
  for (const file of filesIn(stack)) {
    const script = linesOf(textOf(file));
    for (const [index, text] of script.entries()) {
      const shift = text.indexOf(wanted);
      if (shift < 0) continue;
      const agrees = (step: number): boolean => {
        const near = kernel[line - 1 + step];
        return !!near?.trim() && !!script[index + step]?.includes(near);
      };
      const agreeing = Array.from({ length: 41 }, (_, at) => at - 20).filter(agrees).length;
      places.push({ file, line: index + 1, shift, agreeing });
    }
  }
  const [best, next] = places.sort((a, b) => b.agreeing - a.agreeing);
  // A line as short as `}` is in every script.
  const isSure =
    best && best.agreeing !== next?.agreeing && (best.agreeing > 1 || wanted.trim().length > 10);
  return isSure ? best : undefined;
}
