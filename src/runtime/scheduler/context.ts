import type { Host } from "./host.js";
import type { AsyncStorage } from "./platform.js";
import type { Scope } from "./scope.js";
import { defaultHost, state } from "./thread-state.js";

const scopes = state.scopes as AsyncStorage<Scope | undefined>;

/** The innermost scope around the running code that has not ended. */
export function currentScope(): Scope | undefined {
  let scope = scopes.getStore();
  while (scope?.ended) scope = scope.parent;
  return scope;
}

/** Calls `work` so that it, and whatever it starts, runs in `scope`, or in none. */
export function enterScope<T>(scope: Scope | undefined, work: () => T): T {
  return scopes.run(scope, work);
}

/**
 * The host of the running code: the real one, unless `run` or `simulate` chose
 * another. Read it before suspending, because a host's callbacks have no scope.
 */
export function currentHost(): Host {
  return currentScope()?.host ?? defaultHost;
}

/**
 * A signal that aborts when the running code is cancelled, for `fetch` and
 * other foreign promises. Outside every task it never aborts.
 */
export function currentSignal(): AbortSignal {
  return currentScope()?.signal ?? new AbortController().signal;
}
