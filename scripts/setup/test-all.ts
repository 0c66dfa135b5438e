/** `npm run test:all`: every test, with the other drivers and tools that the slow ones need. */
import { allTools } from './test-tools.js';
import { runTests } from './vitest.js';

runTests(allTools);
