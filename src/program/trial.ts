/** Tries input that is known to crash drivers in another process first. */
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { fileURLToPath } from 'node:url';
import { serialize } from 'node:v8';
import type { Loader } from '../../icd/index.js';
import type { Device } from '../device/device.js';
import type { CompileRequest } from '../toolchain/toolchain.js';

export interface Trial {
  readonly device: string;
  readonly loader: Loader;
  readonly input: CompileRequest | Uint8Array;
}

const script = (): string => fileURLToPath(new URL('trial-process.js', import.meta.url));

/** The signal by which the driver died, if it did. Any other outcome is left for the real attempt. */
export async function crashOn(
  { id, platform }: Device,
  input: Trial['input'],
): Promise<string | undefined> {
  if (process.argv[1] === script()) return undefined;
  const env = { ...process.env, NODE_OPTIONS: '', ELECTRON_RUN_AS_NODE: '1' };
  const child = spawn(process.execPath, [script()], { env, stdio: ['pipe', 'ignore', 'ignore'] });
  child.stdin.on('error', () => undefined);
  child.stdin.end(serialize({ device: id, loader: platform.loader, input } satisfies Trial));
  const [, signal] = (await once(child, 'exit').catch(() => [])) as [
    unknown,
    string | null | undefined,
  ];
  return signal ?? undefined;
}
