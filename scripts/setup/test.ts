/** `npm test`: installs what the tests need, then runs vitest. */
import { inCheckout } from './checkout.js';
import { preferPocl, requireDevice } from './driver.js';
import { handOver } from './programs.js';
import { installTestTools } from './test-tools.js';

requireDevice();
preferPocl();
installTestTools();

handOver([inCheckout('node_modules/vitest/vitest.mjs'), 'run'], inCheckout('.'));
