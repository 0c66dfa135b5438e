import type { Fault } from './fault.js';
import { knownAs } from './known.js';
import { realFileOf } from './locate.js';

interface Copy {
  readonly name: string;
  readonly source: string;
  readonly library?: string;
}

/** The fault of a driver that cannot run beside another copy of itself, if one is among those `started`. */
export async function clashOf(
  { name, source, library }: Copy,
  started: Iterable<Copy>,
): Promise<Fault | undefined> {
  const rival = [...started].find((other) => other.name === name)?.library;
  if (!knownAs(name)?.oneCopy || !library || !rival || rival === library) return undefined;
  const [file, rivalFile] = await Promise.all([library, rival].map(realFileOf));
  if (!file || !rivalFile || file === rivalFile) return undefined;
  const reason = `Another copy of it, ${rival}, starts first, and a process can have only one.`;
  return { source, library, reason, fix: 'Give the path of the one you want in CLHOST_DRIVERS.' };
}
