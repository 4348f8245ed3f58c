import type { RaceFinding } from "../../analysis/checks/races/races.js";
import { descend } from "../../analysis/effects/propagation.js";
import { FixSite } from "../fix-site.js";
import type { Repair } from "../repairs.js";
import { atomicReplace, atomicWrite, moveAfter } from "../rewrite/calls/atomic-write.js";
import { exclusiveCreate } from "../rewrite/calls/exclusive-create.js";
import { contactsOf } from "../../analysis/effects/summary/library-calls.js";
import { folderRivalOf } from "../safety/files/file-rivals.js";
import { folderUseOf } from "../safety/files/directory-observers.js";
import { provedUnless, refuted, unknown } from "../safety/obligation.js";
import type { Workspace } from "../workspace.js";
import { Attempts } from "./attempts.js";
import { Plan } from "./plan.js";
import type { Planner } from "./planner.js";
import { type Section, sectionOfLoneWrite, sectionOfPair } from "./locking/sections.js";

/** What can be done about a write that races. */
export function repairRace(workspace: Workspace, finding: RaceFinding): Repair {
  const { use, call } = finding;
  const site = FixSite.of(workspace, call.fn.module);
  if (!site || site.silences("no-unlocked-write", call)) return refused("a comment keeps it as it is");
  const lock = (section: Section): Repair => {
    const attempts = workspace.one(Attempts);
    const start = (planner: Planner): void => void planner.lock(section);
    return attempts.orWithCopies(attempts.best(section.write, ["narrow", "locks-only"], start), section.write, start);
  };
  switch (finding.kind) {
    case "lost-update":
      return lock(sectionOfPair(finding.pair));
    case "create-race": {
      const change = exclusiveCreate(site, finding.pair);
      if (!change) return lock(sectionOfPair(finding.pair));
      const plan = new Plan().require(unknown("counterpart", "the call that comes second then writes nothing"));
      plan.edit(site, call.fn, change);
      return { plan, label: { messageId: "exclusive", data: {} } };
    }
    case "mismatched-lock":
    case "shared-file": {
      const step = descend(use.top).findLast(({ anchor }) => anchor === call);
      if (!step || use.locks.some(({ shared }) => shared))
        return refused("it holds a shared lock, which cannot be made exclusive in place");
      const { plan, label } = lock(use.pair ? sectionOfPair(use.pair) : sectionOfLoneWrite(workspace, use, step));
      return { plan, label };
    }
    case "stale-snapshot":
      return {};
    case "overlapping-write":
      return repairOverlap(site, finding);
    default:
      return refused("it takes more than a lock or an atomic write");
  }
}

function refused(reason: string): Repair {
  return { plan: new Plan().require(refuted("edit", reason)) };
}

function repairOverlap(site: FixSite, { use: { access }, call }: RaceFinding): Repair {
  const folder = site
    .usesThrough(call)
    .map((any) => folderUseOf(site, any))
    .find(Boolean)?.access;
  if (folder?.effect === "remove")
    return refused("its folder is shared as a whole, and an atomic write would only hide that");
  const move = moveAfter(site, access);
  const { sync } = access.operation;
  const atomic = move ? atomicReplace(site, access, move, sync) : atomicWrite(site, access, sync);
  if (!atomic) return refused("this form of write has no atomic one");
  const rival = folder?.call ?? folderRivalOf(site, contactsOf(access.call)[0]!);
  const plan = new Plan().require(
    provedUnless("counterpart", atomic.doubt),
    provedUnless("file", rival && `${site.workspace.wording.cite(rival)} could meet its temporary file`),
  );
  plan.edit(site, call.fn, atomic.change);
  return { plan, label: { messageId: "atomic", data: { name: sync ? "writeFileAtomicSync" : "writeFileAtomic" } } };
}
