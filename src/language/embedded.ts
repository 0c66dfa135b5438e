/** Headers that travel with a request. They seem to lie in a folder that is on no disk. */
import { mkdir } from 'node:fs/promises';
import { join, resolve, sep } from 'node:path';
import { withTemporaryFolder, writeFiles } from '../base/files.js';
import type { CompileRequest, CompileResult } from './toolchain.js';

const root = resolve('/clhost-embedded') + sep;

/** Whether a name stays inside the folder, on every system. */
export function isHeaderName(name: string): boolean {
  return name.split('/').every((part) => /^[^\\:\0]+$/.test(part) && !/^\.\.?$/.test(part));
}

/** `folders` are among the names of `headers`, and are searched before the request's own. */
export function embed<Request extends Pick<CompileRequest, 'headers' | 'includePaths'>>(
  request: Request,
  headers: Readonly<Record<string, string>>,
  folders: readonly string[] = [''],
): Request {
  if (Object.keys(headers).length === 0) return request;
  const includePaths = [
    ...folders.map((folder) => `${root}${folder || '.'}`),
    ...request.includePaths,
  ];
  return { ...request, headers: { ...request.headers, ...headers }, includePaths };
}

/** Undefined for a path outside the folder. */
export function embeddedName(path: string): string | undefined {
  return path.startsWith(root) ? resolve(path).slice(root.length).replaceAll(sep, '/') : undefined;
}

export function embeddedHeader(
  { headers = {} }: Pick<CompileRequest, 'headers'>,
  path: string,
): string | undefined {
  const name = embeddedName(path);
  return name && Object.hasOwn(headers, name) ? headers[name] : undefined;
}

/** Gives the headers a real folder while `compile` runs. In the log they go by their names. */
export async function withHeadersOnDisk(
  { headers, ...request }: CompileRequest,
  compile: (request: CompileRequest) => Promise<CompileResult>,
): Promise<CompileResult> {
  if (!headers) return compile(request);
  return withTemporaryFolder(async (folder) => {
    await writeFiles(folder, headers);
    const includePaths = request.includePaths.map((path) =>
      path.startsWith(root) ? join(folder, path.slice(root.length)) : path,
    );
    // `#include "../a.h"` leads through a folder that may hold no header.
    for (const path of includePaths)
      if (path.startsWith(folder)) await mkdir(path, { recursive: true });
    const result = await compile({ ...request, includePaths });
    return { ...result, log: result.log.replaceAll(folder + sep, '') };
  });
}
