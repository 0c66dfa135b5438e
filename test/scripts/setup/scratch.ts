import { mkdtempSync, realpathSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { afterAll } from 'vitest';

/** An empty folder, removed after the calling file's tests. */
export function scratchFolder() {
  const folder = realpathSync(mkdtempSync(join(tmpdir(), 'clhost-')));
  afterAll(() => rmSync(folder, { recursive: true, force: true }));
  return folder;
}
