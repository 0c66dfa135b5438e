/**
 * A baseline in a process of its own. Its arguments are the platform's name, the device's name and
 * the kernels' path. It prints its name when ready, then answers each line `CASE COUNT BYTES` with a
 * line of the seconds taken and the words of the result. Between rounds it sleeps on its input.
 */
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { createInterface } from 'node:readline';
import type { Device } from 'clhost';
import type { Contender } from '../contender.js';
import { withAllDrivers } from './drivers.js';

export async function startChild(
  command: string,
  args: readonly string[],
  device: Device,
  path: string,
  variables: NodeJS.ProcessEnv = {},
): Promise<Contender> {
  const child = spawn(command, [...args, device.platform.name, device.name, path], {
    env: withAllDrivers({ ...process.env, ...variables }),
    stdio: ['pipe', 'pipe', 'inherit'],
  });
  const closed = once(child, 'close');
  const lines = createInterface({ input: child.stdout })[Symbol.asyncIterator]();
  const nextLine = async (): Promise<string> => {
    const line = await lines.next();
    if (!line.done) return line.value;
    await closed;
    throw new Error(`${command} ended early, with ${String(child.signalCode ?? child.exitCode)}.`);
  };
  return {
    name: await nextLine(),
    async round({ id, count, bytes = 0 }) {
      child.stdin.write(`${id} ${count} ${bytes}\n`);
      const [seconds = NaN, ...state] = (await nextLine()).split(' ').map(Number);
      return { seconds, state };
    },
    async close() {
      child.stdin.end();
      await closed;
    },
  };
}
