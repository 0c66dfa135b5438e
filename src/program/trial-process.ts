/** The other side of trial.ts. All that counts is whether this process survives. */
import { buffer } from 'node:stream/consumers';
import { deserialize } from 'node:v8';
import { createContext } from '../context/create.js';
import { getDevice } from '../device/selection.js';
import { internal } from '../lifetime/internal.js';
import { driverToolchain } from '../toolchain/driver.js';
import type { Trial } from './trial.js';

const { device: id, loader, input } = deserialize(await buffer(process.stdin)) as Trial;
const device = await getDevice(id, { loader });
const context = await createContext({ devices: [device], compilerMode: 'offline' });
if (input instanceof Uint8Array) await context.loadBinary(input);
else await driverToolchain(context[internal], device).compile(input, {});
