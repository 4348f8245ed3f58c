import type { FileUse } from "../../../analysis/effects/file-uses.js";
import { isCallersChoice, render, type SymbolicValue } from "../../../analysis/paths/symbolic-value.js";
import { accessWaysOf } from "../../../analysis/effects/access-ways.js";
import { accessOf } from "../../../analysis/effects/file-accesses.js";
import type { Graph } from "../../../analysis/callgraph/graph.js";
import { type Call, compareCalls, type Module } from "../../../analysis/callgraph/model.js";
import { propertyOf } from "../../../analysis/ir/queries.js";
import type { Effects } from "../../../analysis/effects/summary/effects.js";
import type { FixSite } from "../../fix-site.js";
import { givesMode, makesFolder, onlySparesMkdir } from "./existence.js";
import { isFiltered } from "./listing-filters.js";
import { HOLE } from "./path-shapes.js";

/** The call that lists or watches the file's folder unfiltered or removes it, and would meet a lock file or temporary file there. */
export function folderUseOf(site: FixSite, { file }: FileUse): FileUse | undefined {
  const path = pathOf(file);
  const folder = folderOf(file);
  const above = path.split("/").map((_, depth, steps) => steps.slice(0, depth).join("/"));
  return usesOfFolders(site, folder === undefined ? above : [folder, ...above]).find((other) => {
    const theirs = asFolder(other.file);
    if (other.access.effect === "remove") return theirs === folder || path.startsWith(`${theirs}/`);
    const isDeep = propertyOf(other.access.call.fn.module.ir, other.access.args[1], "recursive") !== undefined;
    return (theirs === folder || (isDeep && path.startsWith(`${theirs}/`))) && !isFiltered(site.symbolic, other, path);
  });
}

/** The call that lists the file's folder, or one above a part that varies, and so can find a name that nobody was told. */
export function listerOf(site: FixSite, file: SymbolicValue): FileUse | undefined {
  const steps = pathOf(file).split("/");
  const above = steps.flatMap((step, depth) =>
    depth > 0 && step.includes(HOLE) ? steps.slice(0, depth).join("/") : [],
  );
  const folders = [folderOf(file) ?? [], above].flat();
  return usesOfFolders(site, folders).find(
    (other) => other.access.effect === "list" && folders.includes(asFolder(other.file)),
  );
}

/** Whether the file's folder has a name that varies. Taking a lock makes that folder, even for a wrong name. */
export function hasNamedFolder({ file }: FileUse): boolean {
  const steps = folderOf(file)?.split("/") ?? [];
  return steps.length > 1 && steps.at(-1)!.includes(HOLE) && !steps.at(-1)!.endsWith("~fixed");
}

/** A call that counts on the files' folder not being there yet: it fails if it is, gives it a mode, or asks. */
export function folderMakerIn({ files }: Effects, locked: readonly SymbolicValue[]): Call | undefined {
  return [...files.values()].find(({ contact: { call, effect }, file }) => {
    if (effect === "check")
      return (
        !onlySparesMkdir(call) &&
        locked.some(
          (inner) => pathOf(inner).startsWith(`${asFolder(file)}/`) || file.key.includes(`dirname(${inner.key}`),
        )
      );
    return makesFolder(call) && (effect === "create" || givesMode(call));
  })?.contact.call;
}

/** The call that watches the file or keeps it open to write, and would be left with the old one by an atomic write. */
export function holderOf({ races }: FixSite, use: FileUse): FileUse | undefined {
  return races.uses.sharing(use).find(({ access: { effect, operation } }) => {
    if (effect === "append") return operation.stream || operation.effect === "open";
    return effect === "watch" || (effect === "write" && operation.byDescriptor);
  });
}

/** The uses of the calls that may list or remove one of the folders. */
function usesOfFolders({ workspace, module, races: { uses } }: FixSite, folders: readonly string[]): FileUse[] {
  const calls = new Set(folders.flatMap((folder) => workspace.analysis.graph.index(folderCallsIn).get(folder)));
  return [...calls]
    .sort(compareCalls)
    .flatMap((call) => uses.index.accessAt(call) ?? [])
    .flatMap((access) => uses.ofAccess(access))
    .filter(({ file, top }) => !isCallersChoice(file) || file.kind === "text" || top.call.fn.module === module);
}

/** A module's calls that list, watch or remove a folder, under each folder that it can be. */
function* folderCallsIn({ calls }: Module, _: unknown, graph: Graph): Iterable<[string, Call]> {
  for (const call of calls) {
    const access = accessOf(call);
    if (
      access?.effect === "list" ||
      access?.effect === "watch" ||
      (access?.effect === "remove" && !access.operation.name.includes("unlink"))
    )
      for (const folder of new Set(graph.one(accessWaysOf).filesOf(access).map(asFolder))) yield [folder, call];
  }
}

function pathOf(term: SymbolicValue): string {
  return render(term, (part) => HOLE + part.key.replaceAll("/", ""));
}

function asFolder(term: SymbolicValue): string {
  return pathOf(term).replace(/\/$/, "") || ".";
}

function folderOf(file: SymbolicValue): string | undefined {
  const path = pathOf(file);
  return path.includes("/") ? path.slice(0, path.lastIndexOf("/")) : file.kind === "text" ? "." : undefined;
}
