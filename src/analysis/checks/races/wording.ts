import type { Fn } from "../../callgraph/model.js";
import { runsAmongOthers, runsAtExit } from "../../callgraph/callers.js";
import type { RaceFinding } from "./races.js";
import { fileName, lockName, type Wording } from "../wording.js";

/** The message for each kind of race, with `{{name}}` for the values that `describeRace` gives. */
export const RACE_MESSAGES = {
  "lost-update":
    "Lost update: `{{file}}` is read by {{first}} and written here with no lock across both, and {{overlap}}. {{remedy}}",
  "create-race":
    "Create race: {{first}} finds `{{file}}` absent, another writer can create it before this write, and {{overlap}}. {{remedy}}",
  "stale-snapshot":
    "Lost update: `{{file}}` is loaded once, by {{first}}, and that copy is saved whole here, over what {{other}} has written since. {{remedy}}",
  "mismatched-lock": "Mismatched lock: `{{file}}` is guarded by {{lock}}, but is written here {{held}}. {{remedy}}",
  "overlapping-write": "Overlapping write: `{{file}}` is written in place, and {{overlap}}. {{remedy}}",
  "shared-file": "`{{file}}` is listed in `sharedFiles` and is written here with no lock across processes. {{remedy}}",
} as const satisfies Record<RaceFinding["kind"], string>;

export function describeRace(finding: RaceFinding, wording: Wording): Record<string, string> {
  const { use } = finding;
  const file = fileName(use);
  switch (finding.kind) {
    case "lost-update":
    case "create-race": {
      const { first, write } = finding.pair;
      const suspends = first.suspends || write.suspends || finding.pair.fn.ir.async;
      const remedy =
        finding.kind === "create-race"
          ? `${use.access.operation.name.includes("copyFile") ? "Copy with `COPYFILE_EXCL`" : 'Write with the flag "wx"'} and handle \`EEXIST\`.`
          : use.spanning.some(({ shared }) => shared)
            ? "The lock that is held is shared: take it exclusively."
            : lockRemedy(finding.pair.fn, suspends);
      const local = use.spanning.find(({ shared }) => !shared);
      const overlap = local
        ? `${lockName(local)} does not keep other processes out`
        : finding.around
          ? `${wording.cite(finding.around.write.anchor)} can overwrite it from an earlier read`
          : wording.overlap(suspends ? use.overlap : undefined);
      return { file, first: wording.cite(first.anchor), overlap, remedy };
    }
    case "stale-snapshot":
      return {
        file,
        first: wording.cite(finding.load),
        other: finding.other ? wording.cite(finding.other.pair!.write.anchor) : "another process",
        remedy: "Read it again, change it and write it under one `withFileLock`.",
      };
    case "mismatched-lock": {
      const { lock } = finding;
      const mine = use.locks.find(({ kind }) => kind !== "flag");
      const held = !mine ? "without it" : mine.shared ? "under a shared lock" : `under ${lockName(mine)}`;
      const remedy = mine?.shared ? "Take the lock exclusively." : "Take the same lock here.";
      return { file, lock: `${lockName(lock)} ${wording.where(lock.call)}`, held, remedy };
    }
    case "overlapping-write": {
      const { reader } = finding;
      const { operation } = use.access;
      const overlap = reader
        ? `${wording.cite(reader.access.call)} can read it half written`
        : wording.overlap(use.overlap);
      const remedy = /writeFile(Sync)?$/.test(operation.name)
        ? `Use \`${operation.sync ? "writeFileAtomicSync" : "writeFileAtomic"}\`.`
        : "Write to a unique name and rename it, or hold `withFileLock` until the write has finished.";
      return { file, overlap, remedy };
    }
    case "shared-file":
      return { file, remedy: "Wrap it in `withFileLock`." };
  }
}

function lockRemedy(fn: Fn, suspends: boolean): string {
  if (suspends) return "Wrap both in `withFileLock`.";
  // Waiting for a synchronous lock would hold up everything else on the event loop.
  return runsAmongOthers(fn) && !runsAtExit(fn)
    ? "Make the function async and wrap both in `withFileLock`."
    : "Wrap both in `withFileLockSync`.";
}
