import type { FileContact } from "../../../analysis/effects/summary/library-calls.js";
import type { FixSite } from "../../fix-site.js";
import { listenersOf } from "../cuts/entries.js";
import { listerOf } from "./directory-observers.js";
import { makesFolder } from "./existence.js";
import { SharedFiles } from "./shared-files.js";

/** Who could meet a file or a folder that an awaited call has begun to make, without knowing its name. As a clause. */
export function doubtAboutHalfDone(site: FixSite, contact: FileContact): string | undefined {
  const { workspace } = site;
  const { call, effect } = contact;
  const shared = workspace.analysis.one(SharedFiles);
  const isFolder = makesFolder(call);
  if (isFolder ? shared.filesOf(contact).length > 0 : !/^(write|append|create)$/.test(effect)) return undefined;
  const paths = [shared.pathOf(contact) ?? [], workspace.usesThrough(call).map(({ file }) => file)].flat();
  const lister = paths.map((path) => listerOf(site, path)).find(Boolean);
  if (lister) return `${workspace.wording.cite(lister.access.call)} could find it half written`;
  const [stopper] = isFolder ? [] : ["SIGTERM", "SIGINT"].flatMap((signal) => listenersOf(workspace, signal));
  return stopper && `${workspace.wording.cite(stopper)} could end the process with the file half written`;
}
