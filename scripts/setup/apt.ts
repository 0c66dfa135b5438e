export { installWithApt } from '../../src/features/install/apt.js';
