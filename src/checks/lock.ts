import type { Call } from "../graph/model.js";
import type { Term } from "./term.js";

/** One acquisition of a lock. */
export interface Lock {
  /**
   * `library` and `listed` locks are known by name, `home-made` ones by structure. A `flag` turns other callers away
   * instead of queueing them. A `guessed` one only has a name that reads like a lock.
   */
  readonly kind: "library" | "listed" | "home-made" | "flag" | "guessed";
  /** Locks exclude each other when family and key are equal. */
  readonly family: string;
  readonly key: Term;
  readonly acrossProcesses: boolean;
  readonly shared?: boolean;
  readonly reentrant?: boolean;
  readonly neverWaits?: boolean;
  /** The call that takes it, or for a flag a call that it guards. */
  readonly call: Call;
}

/** A lock held from one tick of a function to another. */
export interface Hold {
  readonly lock: Lock;
  readonly from: number;
  /** Infinite when the function does not release it. */
  readonly to: number;
  /** A marker file that nothing has been seen to remove may be an ordinary file. */
  readonly unproven?: boolean;
  /** It is still held when the function returns. */
  readonly leaks: boolean;
}
