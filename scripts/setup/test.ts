/** `npm test`: the quick tests, which need only a driver and a C compiler. */
import { basicTools } from './test-tools.js';
import { runTests } from './vitest.js';

runTests(basicTools, '--project=quick');
