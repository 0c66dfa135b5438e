/** `npm start`: makes sure of a device, then runs the example. */
import { inCheckout } from './checkout.js';
import { requireDevice } from './driver.js';
import { handOver } from './programs.js';

requireDevice();

const example = inCheckout('examples/image-pipeline/main.ts');
// npm has moved to the package's folder; paths are relative to where the command was typed.
handOver(['--import', import.meta.resolve('tsx'), example], process.env.INIT_CWD);
