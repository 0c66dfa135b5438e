/** Ends the client's process when the server or the application is gone, even while a call blocks. */
import { setInterval, setTimeout } from 'node:timers/promises';
import { parentPort, workerData } from 'node:worker_threads';
import { createFunctionTable } from '../../ffi/index.js';
import { silenceOf, type Endpoint } from './server.js';
import { endIfLost, endProcess, type Watched } from './watch.js';

async function watchDevices({ query, devices }: Watched): Promise<void> {
  const cl = createFunctionTable('PoCL', () => query);
  for await (const list of setInterval(100, devices)) {
    for (const device of list) endIfLost(cl, device);
  }
}

parentPort?.once('message', (watched: Watched) => void watchDevices(watched));

const application = process.ppid;
do await setTimeout(1000);
while (process.ppid === application && !(await silenceOf(workerData as Endpoint)));
endProcess();
