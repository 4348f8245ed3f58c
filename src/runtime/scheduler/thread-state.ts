import type { Host } from "./host.js";
import { platform } from "./node/platform.js";
import type { AsyncStorage } from "./platform.js";

interface ThreadState {
  /** Only context.ts uses it, and knows what it holds. */
  readonly scopes: AsyncStorage<unknown>;
  readonly host: Host;
}

// Copies of this package (ESM and CommonJS, say) share one state and handle
// each other's scopes and tasks, which therefore use no `#private` members and
// no `instanceof`. Raise the version whenever their shape changes.
const STATE = Symbol.for("eslint-plugin-interlock.scheduler.v1");
const globals: typeof globalThis & { [STATE]?: ThreadState } = globalThis;
export const state = (globals[STATE] ??= {
  scopes: platform.createStorage(),
  host: platform.createHost(),
});

/** The host of all code that was given no other. */
export const defaultHost: Host = state.host;
