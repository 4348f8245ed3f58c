import { type ApiName, rows } from "./api-name.js";

export interface LockCall extends ApiName {
  /** `around` holds the lock while its function arguments run; `acquire` holds it until a `release`. */
  readonly form: "around" | "acquire" | "release";
  /** Locks of different families never exclude each other, even on one key. */
  readonly family: string;
  /** What tells one lock from another: the first argument, the object called, both, or the call itself. */
  readonly key: "argument" | "object" | "object-and-argument" | "call";
  readonly acrossProcesses: boolean;
  /** Its holder can take it again. */
  readonly reentrant?: boolean;
  /** It gives up instead of waiting for the holder. */
  readonly neverWaits?: boolean;
  /** It is a lock only if the object was made with a concurrency of 1. */
  readonly needsConcurrencyOne?: boolean;
}

export const OUR_LOCKS = "eslint-plugin-interlock/locks";

const OURS = { family: "interlock", key: "argument", acrossProcesses: true } as const;
const PROPER = { family: "proper-lockfile", key: "argument", acrossProcesses: true } as const;
const LOCKFILE = { family: "lockfile", key: "argument", acrossProcesses: true } as const;
const MUTEX = { family: "mutex", key: "object", acrossProcesses: false } as const;
const LIMITED = { ...MUTEX, needsConcurrencyOne: true } as const;

export const lockCalls: readonly LockCall[] = [
  ...rows(OUR_LOCKS, "withFileLock withFileLockSync updateFile", { ...OURS, form: "around", reentrant: true }),
  ...rows(OUR_LOCKS, "lockFile", { ...OURS, form: "acquire" }),
  ...rows(OUR_LOCKS, "tryLockFile", { ...OURS, form: "acquire", neverWaits: true }),
  ...rows(OUR_LOCKS, "Mutex().run", { ...MUTEX, form: "around" }),
  ...rows("proper-lockfile", ". lock lockSync", { ...PROPER, form: "acquire" }),
  ...rows("proper-lockfile", "unlock unlockSync", { ...PROPER, form: "release" }),
  ...rows("lockfile", "lock lockSync", { ...LOCKFILE, form: "acquire" }),
  ...rows("lockfile", "unlock unlockSync", { ...LOCKFILE, form: "release" }),
  ...rows("async-mutex", "Mutex().runExclusive withTimeout().runExclusive", { ...MUTEX, form: "around" }),
  ...rows("async-mutex", "Mutex().acquire withTimeout().acquire", { ...MUTEX, form: "acquire" }),
  ...rows("async-mutex", "Mutex().release withTimeout().release", { ...MUTEX, form: "release" }),
  ...rows("async-mutex", "Semaphore().runExclusive", { ...LIMITED, form: "around" }),
  ...rows("async-mutex", "Semaphore().acquire", { ...LIMITED, form: "acquire" }),
  ...rows("async-lock", "().acquire", { ...MUTEX, form: "around", key: "object-and-argument" }),
  ...rows("p-limit", "()", { ...LIMITED, form: "around" }),
  ...rows("p-limit", "limitFunction", { ...LIMITED, form: "around", key: "call" }),
  ...rows("p-queue", "().add ().addAll", { ...LIMITED, form: "around" }),
];

/** Calls into code that cannot be seen are taken for locks when they read like one, so as not to cry wolf. */
export const LOCK_LIKE_NAME = /(?<![bcBC])[lL]ock(?!ed)|[mM]utex|[eE]xclusive|[sS]emaphore|[sS]ynchroni[sz]ed/;
export const RELEASE_LIKE_NAME = /^(release|unlock|leave)/i;
export const ACQUIRE_LIKE_NAME = /^(acquire|lock|obtain|take|enter)/i;
