import type { Call, Edge, Fn } from "../../../analysis/callgraph/model.js";
import type { FileContact } from "../../../analysis/effects/summary/library-calls.js";
import type { Lock } from "../../../analysis/locksets/lock.js";
import type { Workspace } from "../../workspace.js";
import { mayBeSame, type NamedFile } from "./file-names.js";
import { SharedFiles, type Way } from "./shared-files.js";

/** What the rest of a plan does, which the proof of each part takes as done. */
export interface Assumed {
  /** The calls that it awaits, or replaces by awaited ones. */
  readonly awaited: ReadonlySet<Call>;
  /** The calls that it puts under a lock, with the files that the lock is for. */
  readonly locked: ReadonlyMap<Call, readonly NamedFile[]>;
  /** The calls of `forEach` that it turns into loops. */
  readonly loops: Pick<ReadonlySet<Call>, "has">;
  /** The functions that it leaves as they are. Only the awaited calls of one go to its async copy. */
  readonly copied: Pick<ReadonlySet<Fn>, "has">;
}

/** Whether a lock is `withFileLock` on the file itself, as a fix would take it. */
export function isOurs({ family, shared, call }: Lock): boolean {
  const hasOptions = call.apis.some(
    ({ callee, args }) => args.length > (/^(try)?lockFile$/i.test(callee.name) ? 1 : 2),
  );
  return family === "interlock" && !shared && !hasOptions;
}

/** Whether a lock keeps other calls out for as long as its holder awaits. */
export function isTakenAsync({ kind, shared, call }: Lock): boolean {
  return (
    kind !== "flag" && kind !== "guessed" && !shared && !call.apis.some(({ callee }) => callee.name.endsWith("Sync"))
  );
}

/** The locks that the code takes already at a call, or around the callback that `edge` leads to. */
export function locksAt({ held }: Workspace, call: Call, edge: Edge | undefined): Lock[] {
  const updates = call.apis.some(({ callee }) => callee.name === "updateFile") ? (held.takenBy(call) ?? []) : [];
  return [held.at(call), edge ? held.around(edge) : [], updates].flat();
}

/**
 * A way in which the project changes one of the files and does not hold `lock`, or without that, our own lock for the
 * file. What a program does as it starts is over before anything takes the lock.
 */
export function unlockedWriter(
  workspace: Workspace,
  { locked }: Assumed,
  files: readonly NamedFile[],
  lock?: Lock,
): (Way & { readonly contact: FileContact }) | undefined {
  const shared = workspace.analysis.one(SharedFiles);
  const isOneOf = (named: NamedFile): boolean => files.some((file) => mayBeSame(file, named));
  const isIt = (held: Lock): boolean => {
    if (lock && !isOurs(lock)) return held.family === lock.family && held.key.key === lock.key.key && !held.shared;
    const paths = held.key.kind === "record" ? held.key.parts : [held.key];
    const isSame = held.key.key === lock?.key.key && !held.key.open;
    return isOurs(held) && (isSame || paths.some((path) => shared.filesNamed(held.call.fn, path).some(isOneOf)));
  };
  const isCovered = (call: Call, edge: Edge | undefined): boolean =>
    call.fn.id === 0 || locked.get(call)?.some(isOneOf) === true || locksAt(workspace, call, edge).some(isIt);
  for (const contact of shared.touching(files, "write", "changes")) {
    if (contact.effect === "make-folder") continue;
    const way = shared.wayTo(contact, isCovered, isOneOf);
    if (way) return { ...way, contact };
  }
  return undefined;
}
