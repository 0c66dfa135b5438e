import { dirname, isAbsolute, relative, sep } from 'node:path';
import type { Headers } from './headers.js';

export const headerFolder = 'headers';

/** A build's headers inside its entry. Paths are relative to the entry, with forward slashes. */
export interface HeaderCopy {
  readonly files: Readonly<Record<string, Uint8Array>>;
  readonly includePaths: readonly string[];
}

/** Keeps the headers' places relative to each other, so that `#include "../a.h"` still works. */
export function copyHeaders(
  { files, inclusions }: Headers,
  includePaths: readonly string[],
): HeaderCopy {
  const isBelow = (folder: string, path: string): boolean => {
    const route = relative(folder, path);
    return route.split(sep)[0] !== '..' && !isAbsolute(route);
  };
  const climbs = inclusions.some(({ name }) => name.includes('..'));
  const paths = [...files.keys()];
  const folders = [...new Set(includePaths)].filter((folder) =>
    paths.some((path) => climbs || isBelow(folder, path)),
  );
  const places = [...folders, ...paths.map((path) => dirname(path))];
  let top = places[0] ?? '';
  while (top !== dirname(top) && !places.every((place) => isBelow(top, place))) top = dirname(top);
  const inEntry = (path: string): string =>
    [headerFolder, ...relative(top, path).replace(':', '').split(sep).filter(Boolean)].join('/');
  return {
    files: Object.fromEntries([...files].map(([path, bytes]) => [inEntry(path), bytes])),
    includePaths: folders.map(inEntry),
  };
}
