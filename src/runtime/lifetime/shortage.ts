/** What to do when a driver lacks memory. Contexts share devices, so all of them give some back. */
import { CL, OpenCLError } from '../../../ffi/index.js';
import { openOwners, type Owner } from './owner.js';

const shortages: readonly number[] = [
  CL.MEM_OBJECT_ALLOCATION_FAILURE,
  CL.OUT_OF_RESOURCES,
  CL.OUT_OF_HOST_MEMORY,
];

/** If `error` is a lack of memory, empties the pools. Returns whether a second try may succeed. */
export function relieve(error: unknown): boolean {
  if (!(error instanceof OpenCLError && shortages.includes(error.status))) return false;
  return [...openOwners].filter((owner) => owner.reclaim() || owner.releaser.busy).length > 0;
}

/** Resolves when the drivers have what was given back. */
export function relieved(): Promise<unknown> {
  return Promise.all([...openOwners].map(({ releaser }) => releaser.drained()));
}

/** Allocates for a caller that cannot wait for `relieved`. The context's listeners hear of a refusal. */
export function retryingNow<Result>(owner: Owner, create: () => Result, mayRetry = true): Result {
  try {
    return create();
  } catch (error) {
    if (!mayRetry || !relieve(error)) {
      owner.notify((error as Error).message);
      throw error;
    }
    for (const { releaser } of openOwners) releaser.hurry();
    return retryingNow(owner, create, false);
  }
}

export function retrying<Result>(attempt: () => Promise<Result>): Promise<Result> {
  return attempt().catch((error: unknown) => {
    if (!relieve(error)) throw error;
    return relieved().then(attempt);
  });
}
