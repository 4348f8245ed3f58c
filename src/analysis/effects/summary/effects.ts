import type { Call, Fn, Spot } from "../../callgraph/model.js";
import type { SymbolicValue } from "../../paths/symbolic-value.js";
import type { FileContact } from "./library-calls.js";
import type { Place } from "./place.js";

/** What running some code does, with all that it calls and waits for. Each table is keyed so as to hold no double. */
export interface Effects {
  /** The memory that it uses and that outlives it. Whether what it reads ever changes is for `Mutations`. */
  readonly reads: Map<string, MemoryEffect>;
  readonly writes: Map<string, MemoryEffect>;
  readonly files: Map<string, FileEffect>;
  /** The calls that take a lock. */
  readonly locks: Map<string, CallEffect>;
  /** The calls that block it, without those of the async functions that it calls. */
  readonly blocks: Map<string, CallEffect>;
  /** What it waits for besides the disk: time, another program, or a promise that was made elsewhere. */
  readonly suspends: Map<string, Suspension>;
  /** What goes on after it, or must not come late. */
  readonly starts: Map<string, Start>;
  /** One of the calls by which it writes to standard output. */
  readonly prints: Map<string, CallEffect>;
  readonly unknown: Map<string, Unknown>;
}

export interface MemoryEffect {
  readonly spot: Spot;
  readonly place: Place;
}

export interface FileEffect {
  readonly spot: Spot;
  readonly contact: FileContact;
  /** As the summarised function sees it. */
  readonly file: SymbolicValue;
  /** It is a test for the file that is known to have found it. */
  readonly isFound?: boolean | undefined;
}

export interface CallEffect {
  readonly spot: Spot;
  readonly call: Call;
}

export interface Suspension {
  readonly spot: Spot;
  /** Absent when the promise is not that of a call made here. */
  readonly call?: Call;
}

export interface Start {
  readonly spot: Spot;
  /** Absent for a listener that is assigned, as to `onmessage`. */
  readonly call?: Call | undefined;
  readonly kind: "callback" | "promise" | "listener" | "clearing" | "exit";
  /** The functions that run later. Absent when they are not known. */
  readonly runs?: readonly Fn[] | undefined;
}

export interface Unknown {
  readonly spot: Spot;
  readonly reason: "unresolved" | "other-targets" | "no-row" | "implicit" | "bound";
  readonly call?: Call | undefined;
  /** For a method, where its receiver is, so that a handler's calls on its own response can be told. */
  readonly place?: Place | undefined;
}

export const TABLES = [
  "reads",
  "writes",
  "files",
  "locks",
  "blocks",
  "suspends",
  "starts",
  "prints",
  "unknown",
] as const;

/** Past this many entries a table takes no more, and the summary says that it is incomplete. */
const MOST_ENTRIES: Readonly<Record<keyof Effects, number>> = {
  reads: 128,
  writes: 32,
  files: 64,
  locks: 16,
  blocks: 256,
  suspends: 8,
  starts: 16,
  prints: 1,
  unknown: 16,
};

type Entry<Table extends keyof Effects> = Effects[Table] extends Map<string, infer Value> ? Value : never;

export function noEffects(): Effects {
  return Object.fromEntries(TABLES.map((table) => [table, new Map()])) as unknown as Effects;
}

export function addEffect<Table extends keyof Effects>(
  to: Effects,
  table: Table,
  key: string,
  entry: Entry<Table>,
): void {
  const entries = to[table] as Map<string, Entry<Table>>;
  if (entries.has(key)) return;
  if (entries.size < MOST_ENTRIES[table]) entries.set(key, entry);
  else if (!to.unknown.has("bound")) to.unknown.set("bound", { spot: (entry as { spot: Spot }).spot, reason: "bound" });
}

export function addEffects(to: Effects, from: Effects): Effects {
  for (const table of TABLES) for (const [key, entry] of from[table]) addEffect(to, table, key, entry);
  return to;
}

export function sizeOf(effects: Effects): number {
  return TABLES.reduce((sum, table) => sum + effects[table].size, 0);
}

export function spotKey({ module, point }: Spot): string {
  return `${module.index}:${point}`;
}
