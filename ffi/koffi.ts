/**
 * koffi is native code, which no bundle can hold, and each thread loads it again. So it is loaded
 * from disk, in a way that bundlers do not see and need not be told about.
 */
import type Koffi from 'koffi';
import { findInstalled, loadInstalled, whereabouts } from './installed.js';

function findKoffi(): string {
  // Under pnpm, only clhost's own folder leads to it.
  const clhost = findInstalled('clhost/package.json');
  const file = findInstalled('koffi', clhost ? [clhost, ...whereabouts] : whereabouts);
  if (file) return file;
  throw new Error(
    `clhost cannot find koffi, its native part, which no bundle can hold. Ship node_modules/koffi and node_modules/@koromix beside ${whereabouts[0] ?? 'the bundle'}.`,
  );
}

export const koffiFile = findKoffi();
export const koffi = loadInstalled(koffiFile) as typeof Koffi;
