/**
 * Who keeps what alive. Every object of a driver is a `Resource` of one context, its `Owner`.
 *
 * - A resource is freed once, when it has been disposed and no command holds it any more.
 * - It is disposed by the user, by the scope that it was made in, by the closing of its context, or
 *   by the garbage collector once its public object (an `Owned`) is unreachable.
 * - Freeing never blocks the event loop: a release that may be slow runs on another thread.
 * - When a driver lacks memory, all contexts give back what they kept for reuse, and the call is
 *   tried once more.
 */
export { Owned } from './owned.js';
export { openOwners, type Owner, type Parent } from './owner.js';
export { Releaser, type Release } from './releaser.js';
export { Resource } from './resource.js';
export { keep, outsideScopes, runScope } from './scope.js';
export { relieve, relieved, retrying, retryingNow } from './shortage.js';
