import type { FileUse } from "../../../analysis/effects/file-uses.js";
import { isCallersChoice, render, type SymbolicValue } from "../../../analysis/paths/symbolic-value.js";
import { descend } from "../../../analysis/effects/propagation.js";
import { accessWaysOf } from "../../../analysis/effects/access-ways.js";
import { accessOf } from "../../../analysis/effects/file-accesses.js";
import type { Graph } from "../../../analysis/callgraph/graph.js";
import { type Call, compareCalls, methodName, type Module, receiverOf } from "../../../analysis/callgraph/model.js";
import { definitionOf, propertyOf } from "../../../analysis/ir/queries.js";
import { type Expr, type Region, stringOf, within } from "../../../analysis/ir/module-ir.js";
import type { Effects } from "../../../analysis/effects/summary/effects.js";
import { mentionsOf } from "../../../analysis/effects/summary/function-facts.js";
import type { FixSite } from "../../fix-site.js";
import { givesMode, makesFolder, onlySparesMkdir } from "./existence.js";

/** Starts each part of a path that is not known. */
const HOLE = "\0";

/** The call that lists or watches the file's folder unfiltered or removes it, and would meet a lock file or temporary file there. */
export function folderUseOf(site: FixSite, { file }: FileUse): FileUse | undefined {
  const path = pathOf(file);
  const folder = folderOf(file);
  const above = path.split("/").map((_, depth, steps) => steps.slice(0, depth).join("/"));
  return usesOfFolders(site, folder === undefined ? above : [folder, ...above]).find((other) => {
    const theirs = asFolder(other.file);
    if (other.access.effect === "remove") return theirs === folder || path.startsWith(`${theirs}/`);
    const isDeep = propertyOf(other.access.call.fn.module.ir, other.access.args[1], "recursive") !== undefined;
    return (theirs === folder || (isDeep && path.startsWith(`${theirs}/`))) && !isFiltered(other, path);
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

/** Whether the code after a listing picks names by how they end, and so takes `path` but not its lock file. */
export function isFiltered(use: FileUse, path: string): boolean {
  const calls = descend(use.top)
    .slice(-2)
    .map(({ call }) => call);
  if (calls.some(isUsedTwice)) return false;
  return calls.some(({ fn, site }) =>
    fn.module.calls.some(
      (other) =>
        other.site.to > site.to &&
        within(other.site.to, fn.ir) &&
        (fn.id > 0 || other.site.to < site.to + 40) &&
        picksByName(other, path) &&
        decides(other),
    ),
  );
}

/** Whether the whole list is kept in a variable, and may be used beside what is picked from it. */
function isUsedTwice({ fn: { module, ir }, site }: Call): boolean {
  const { variables, sites } = module.ir;
  const id = variables.findIndex(({ assignments }) =>
    assignments.some(({ value }) => value.kind === "result" && sites[value.site] === site),
  );
  return (mentionsOf(module).get(id) ?? []).filter((point) => point > site.to && point <= ir.to).length > 1;
}

/** Whether a test's result keeps some names out, and does not merely label them. */
function decides({ fn, site }: Call): boolean {
  const { ir } = fn.module;
  const restsOnIt = (expr: Expr | undefined, depth: number): boolean => {
    const value = expr && definitionOf(ir, expr);
    const maker = value?.kind === "result" ? ir.sites[value.site]! : undefined;
    if (maker) return within(site.to, maker);
    const parts = value?.kind === "operation" ? value.operands : value?.kind === "either" ? value.options : [];
    return depth > 0 && parts.some((part) => restsOnIt(part, depth - 1));
  };
  const isAlone = (arm: Region): boolean =>
    !fn.regions.some((other) => other !== arm && other.kind === "branch" && other.group === arm.group);
  return (
    fn.incoming.some(({ call }) => /^(filter|find|some)$/.test(methodName(call) ?? "")) ||
    fn.regions.some((arm) => arm.kind === "branch" && restsOnIt(arm.test, 4) && isAlone(arm))
  );
}

function picksByName(call: Call, path: string): boolean {
  const { fn, site, apis } = call;
  const { ir } = fn.module;
  const name = methodName(call) ?? "";
  const isNegated = fn.ir.returns.some(
    (value) =>
      value.kind === "operation" &&
      value.operator === "!" &&
      value.operands[0]?.kind === "result" &&
      ir.sites[value.operands[0].site] === site,
  );
  if (isNegated) return false;
  if (name === "isDirectory") return site.use === "returned";
  if (/^(test|exec|match)$/.test(name)) {
    const given = name === "match" ? site.args[0] : receiverOf(call);
    const pattern = given && definitionOf(ir, given);
    return pattern?.kind === "operation" && takesOnlyData(pattern.operator, path);
  }
  if (name === "endsWith") {
    const ending = stringOf(site.args[0] && definitionOf(ir, site.args[0]));
    if (goesOnWithOthers(call)) return false;
    // A test for another ending, such as `.tmp`, leaves those files out and lets all others in.
    return ending !== undefined && (path.endsWith(ending) || (!/\.\w+$/.test(path) && !/te?mp$|bak$|~$/.test(ending)));
  }
  const isParsed =
    apis.some(({ callee }) => callee.module === "path" && callee.name === "parse") &&
    ir.reads.some(({ object, name }) => name === "ext" && object.kind === "result" && ir.sites[object.site] === site);
  if (!isParsed && name !== "extname" && !apis.some(({ callee }) => callee.name === "extname")) return false;
  if (leavesOutAnEnding(call, path)) return false;
  const onlyStrips = (outer: Call): boolean =>
    within(site.to, outer.site) &&
    (/^(basename|replace|slice)$/.test(methodName(outer) ?? "") ||
      outer.apis.some(({ callee }) => callee.name === "basename"));
  return !fn.calls.some(onlyStrips);
}

/** Whether the names that pass a test are skipped, or those that fail it are the ones that are worked on. */
function goesOnWithOthers({ fn, site }: Call): boolean {
  const { ir } = fn.module;
  return fn.regions.some(
    ({ kind, facts, leaves }) =>
      kind === "branch" &&
      facts.some(({ subject, truthy }) => {
        const value = definitionOf(ir, subject);
        return value.kind === "result" && ir.sites[value.site] === site && truthy === leaves;
      }),
  );
}

/** Whether the ending that a call gives is compared so as to leave out some other files, and let in all the rest. */
function leavesOutAnEnding({ fn, site }: Call, path: string): boolean {
  const { ir } = fn.module;
  const isEnding = (expr: Expr): boolean => {
    const value = definitionOf(ir, expr);
    return value.kind === "member"
      ? isEnding(value.object)
      : value.kind === "result" && within(site.to, ir.sites[value.site]!);
  };
  const comparisons = (exprs: readonly (Expr | undefined)[], operator: RegExp): (readonly Expr[])[] =>
    exprs.flatMap((expr) =>
      expr?.kind === "operation" && operator.test(expr.operator) && expr.operands.some(isEnding) ? [expr.operands] : [],
    );
  const skips = fn.regions.flatMap(({ leaves, test }) => (leaves ? test : []));
  return (
    comparisons(fn.ir.returns, /^!==?$/).length > 0 ||
    comparisons(skips, /^===?$/)
      .flat()
      .some((operand) => !path.endsWith(stringOf(operand) ?? ""))
  );
}

/** Whether a regular expression matches a name that the file can have, and not its lock file or its temporary file. */
function takesOnlyData(literal: string, path: string): boolean {
  let pattern: RegExp;
  try {
    pattern = new RegExp(/^\/(.+)\/$/s.exec(literal)?.[1] ?? "");
  } catch {
    // The IR has dropped the flag that made it valid.
    return false;
  }
  const [known, ...holes] = path.slice(path.lastIndexOf("/") + 1).split(HOLE);
  const ending = /\.\w+$/.exec(holes.at(-1) ?? "")?.[0] ?? "";
  const names = holes.length > 0 ? ["a", "1"].map((filler) => known! + filler + ending) : [known!];
  return (
    names.some((name) => pattern.test(name)) &&
    !names.some((name) => pattern.test(`${name}.lok`) || pattern.test(`.${name}.0a.tmp`))
  );
}
