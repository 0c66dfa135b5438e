/** The program that child processes are started with. It must run a script, not the application again. */
import { createReadStream } from 'node:fs';
import { resolve } from 'node:path';

interface Packagers {
  readonly Bun?: { readonly main: string };
  readonly Deno?: { readonly build: { readonly standalone?: boolean } };
}

/** In Electron's binary, this is followed by a version, a length, and one byte for each fuse. */
const sentinel = 'dL7pKGdnNz796PbbjQWNKmHXBZaB9tsX';
const runAsNodeOffset = sentinel.length + 2;

/** With this fuse off, Electron ignores `ELECTRON_RUN_AS_NODE`. */
async function hasRunAsNodeFuse(binary: string): Promise<boolean> {
  let bytes = Buffer.alloc(0);
  for await (const chunk of createReadStream(binary, { highWaterMark: 1024 * 1024 })) {
    bytes = Buffer.concat([bytes.subarray(-runAsNodeOffset), chunk as Buffer]);
    const at = bytes.indexOf(sentinel);
    const fuse = at < 0 ? undefined : bytes[at + runAsNodeOffset];
    if (fuse !== undefined) return String.fromCharCode(fuse) === '1';
  }
  return false;
}

async function electronExecutable(): Promise<string> {
  const { helperExecPath = process.execPath } = process as { helperExecPath?: string };
  // On macOS the main executable would show in the Dock. Its helper and Electron's code are in Frameworks/.
  const framework = '../../../../Electron Framework.framework/Electron Framework';
  const [executable, binary] =
    process.platform === 'darwin'
      ? [helperExecPath, resolve(helperExecPath, framework)]
      : [process.execPath, process.execPath];
  if (await hasRunAsNodeFuse(binary)) return executable;
  throw new Error("Electron's runAsNode fuse is not on.");
}

function isSingleExecutable(): boolean {
  const { Bun, Deno } = globalThis as Packagers;
  if (Bun) return /^(\/\$bunfs|B:[\\/]~BUN)/.test(Bun.main);
  if (Deno) return !!Deno.build.standalone;
  return (
    'pkg' in process || 'nw' in process.versions || process.getBuiltinModule('node:sea').isSea()
  );
}

let electron: Promise<string> | undefined;

/** Rejects with the reason if there is no such program. */
export async function nodeExecutable(): Promise<string> {
  if (process.versions.electron) return (electron ??= electronExecutable());
  if (isSingleExecutable()) throw new Error('This is a single-executable application.');
  return process.execPath;
}
