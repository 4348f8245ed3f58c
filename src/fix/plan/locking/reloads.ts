import type { ReadWritePair } from "../../../analysis/effects/read-write-pairs.js";
import { descend, type Step } from "../../../analysis/effects/propagation.js";
import type { Workspace } from "../../workspace.js";
import { isOurs } from "../../safety/files/file-locks.js";
import { rivalsOf, type Section, usesOf } from "./sections.js";

/**
 * The calls outside any update that load the file into the state that a section saves. Readers need no lock, but one
 * that finishes while the section waits puts the old data back in place of the changed.
 */
export function reloadsOf(workspace: Workspace, section: Section): Step[] {
  const use = usesOf(workspace, section).find(({ pair }) => pair?.throughState && pair.fn === section.fn);
  if (!use?.pair || !waitsWithChanges(use.pair)) return [];
  const loading = descend(use.pair.first).slice(1);
  return rivalsOf(workspace, use).flatMap(({ top, pair, overlap, locks }) => {
    const caller = descend(top).find(({ below }) => below && below.call === loading[0]?.call);
    const isBare = caller && !pair && overlap && !locks.some(isOurs);
    return isBare && caller.call.site.use !== "discarded" ? caller : [];
  });
}

/** Whether anything is awaited after the read has finished and before the write has taken its data. */
function waitsWithChanges({ fn, first, write }: ReadWritePair): boolean {
  const between = fn.awaits.filter(({ point }) => point >= first.call.site.to && point < write.call.site.from);
  if (between.length > (first.call.site.use === "awaited" ? 1 : 0)) return true;
  return descend(write)
    .slice(1)
    .some(({ call }) => call.fn.awaits.some(({ point }) => point < call.site.from));
}
