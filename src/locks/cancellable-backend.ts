import type { LockBackend, LockOutcome, LockRequest } from "./backend.js";
import { waitFor } from "./wait.js";

/**
 * Wraps a user's back end, so that a cancelled caller leaves at once, however the back end behaves, and so that the
 * back end sees the task's cancellation in `request.signal` too.
 */
export function cancellableBackend(backend: LockBackend): LockBackend {
  return {
    name: backend.name,
    acquireSync: backend.acquireSync?.bind(backend),
    acquire: (request) => acquire(backend, request),
  };
}

async function acquire(backend: LockBackend, request: LockRequest): Promise<LockOutcome> {
  const controller = new AbortController();
  const outcome = Promise.resolve(backend.acquire({ ...request, signal: controller.signal }));
  try {
    await waitFor(
      `the ${backend.name} lock on ${request.path}`,
      { timeout: Infinity, signal: request.signal },
      (wake) => {
        outcome.then(wake, wake);
        return () => undefined;
      },
    );
  } catch (cancellation) {
    controller.abort(cancellation);
    // The caller has its error already, and nobody is left to hear of another.
    outcome.then((late) => (late.held ? late.release() : undefined)).catch(() => undefined);
    throw cancellation;
  }
  return outcome;
}
