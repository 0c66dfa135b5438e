/**
 * Getting a driver for a machine that has none: for `clhost install-driver`, and for the scripts of a
 * clone. Each command that it runs is shown first, and an installer's word alone is never taken.
 */
export { usersSpareFolder } from '../../../icd/internal.js';
export { poclFromApt, requireDevice } from './driver.js';
export { installSpare } from './spare.js';
