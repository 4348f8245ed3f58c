import { CHECKOUT_FILE } from "../../../catalog/file-operations.js";
import { BROWSER_GLOBALS } from "../../../catalog/handler-contracts.js";
import { DISPATCHING_METHOD } from "../../../catalog/plain-calls.js";
import { isBuiltin } from "node:module";
import { isImported } from "../../../analysis/callgraph/importers.js";
import { type Fn, methodName } from "../../../analysis/callgraph/model.js";
import type { Effects, FileEffect, Unknown } from "../../../analysis/effects/summary/effects.js";
import { changesFile } from "../../../analysis/effects/summary/library-calls.js";
import type { SymbolicValue } from "../../../analysis/paths/symbolic-value.js";
import { namesIn } from "../../rewrite/imports.js";
import type { FixSite } from "../../fix-site.js";
import type { Workspace } from "../../workspace.js";
import { cite, describeSpot, describeUnknown } from "../doubts.js";
import { staysInRequest } from "../cuts/entries.js";
import { type Obligation, provedUnless, refuted } from "../obligation.js";
import { SharedFiles } from "../files/shared-files.js";

/**
 * Proves that a lock can be held over code with these effects: all of it is known, and it waits for nothing that could
 * take long or need a lock. `own` are the paths that the lock is for, as `fn` sees them.
 */
export function proveHolding(workspace: Workspace, fn: Fn, effects: Effects, own: ReadonlySet<string>): Obligation {
  return provedUnless("lock", doubtAbout(workspace, fn, effects, own));
}

function doubtAbout(workspace: Workspace, fn: Fn, effects: Effects, own: ReadonlySet<string>): string | undefined {
  const { wording, analysis } = workspace;
  const wait = [...effects.suspends.values()].find(({ call }) => !call || !answersRequest(effects, call));
  if (wait?.call?.site.use === "returned")
    return `it would be held for any promise that ${wording.cite(wait.call)} gives`;
  if (wait?.call) return `it would be held while ${wording.cite(wait.call)} waits`;
  if (wait) return `what is awaited ${describeSpot(workspace, wait.spot)} may need the same lock`;
  const other = [...effects.unknown.values()].find(mayReenter);
  if (other) return describeUnknown(workspace, other);
  const files = [...effects.files.values()];
  const isOwn = ({ file }: FileEffect): boolean => own.has(file.key);
  const lock = [...effects.locks.values()].find(({ call }) => {
    const isOurs = call.apis.every(
      ({ callee }) => callee.module.endsWith("/locks") && /^(withFileLock|updateFile)$/.test(callee.name),
    );
    return !isOurs || files.some((effect) => changesFile(effect.contact) && !isOwn(effect));
  });
  if (lock) return `${wording.cite(lock.call)} would take another lock inside it`;
  const nested = doubtAboutNesting(workspace, fn, effects, own);
  if (nested) return nested;
  for (const start of effects.starts.values()) {
    const { call, runs, kind } = start;
    if (kind === "clearing") continue;
    // What starts under a lock counts as its holder, and nothing waits for it.
    const later = runs?.map((started) => analysis.effects.of(started));
    const isHarmless = (its: Effects): boolean =>
      its.locks.size === 0 &&
      ![...its.unknown.values()].some(mayReenter) &&
      ![...its.files.values()].some(({ contact }) => changesFile(contact)) &&
      its.starts.size === 0;
    const isAccess = kind === "promise" && files.some(({ contact }) => contact.call === call);
    if (kind === "exit") return `${cite(workspace, start)} would end the process while it is held`;
    if (!isAccess && !later?.every(isHarmless))
      return `what ${cite(workspace, start)} starts could use the file in the middle of this update`;
  }
  return undefined;
}

/** Why code that holds the lock of the paths `own` would wait for another file's, once that file is repaired too. */
export function doubtAboutNesting(
  workspace: Workspace,
  fn: Fn,
  { files }: Effects,
  own: ReadonlySet<string>,
): string | undefined {
  const nested = [...files.values()].find(
    (effect) => changesFile(effect.contact) && !own.has(effect.file.key) && isUpdated(workspace, fn, effect),
  );
  return (
    nested &&
    `${workspace.wording.cite(nested.contact.call)} needs a lock of its own inside it, and the two could come in either order`
  );
}

/** `return response.json(…)` gives no promise. */
function answersRequest({ unknown }: Effects, call: NonNullable<Unknown["call"]>): boolean {
  return (
    call.site.use === "returned" &&
    call.site.args.length > 0 &&
    [...unknown.values()].some((entry) => staysInRequest(entry) && entry.call?.fn === call.fn)
  );
}

/** A package's function that is not awaited and gets no callback cannot wait, nor run the project's code. */
export function mayReenter(entry: Unknown): boolean {
  const { call, reason } = entry;
  if (staysInRequest(entry)) return false;
  return (
    reason !== "no-row" ||
    call!.edges.length > 0 ||
    DISPATCHING_METHOD.test(methodName(call!) ?? "") ||
    call!.apis.some(({ callee }) => callee.module === "child_process")
  );
}

/** Whether the file is one whose updates have a lock, or would get one. */
function isUpdated(workspace: Workspace, fn: Fn, { file, contact }: FileEffect): boolean {
  if (contact.effect === "remove") return false;
  const keys = workspace.analysis
    .one(SharedFiles)
    .filesNamed(fn, file)
    .map((named) => named.file.key);
  return workspace
    .usesThrough(contact.call)
    .filter((use) => keys.includes(use.file.key))
    .some((use) => workspace.races.uses.sharing(use).some(({ pair }) => pair?.kind === "lost-update"));
}

/** Whether a function edits the checkout's own manifests from a module that nothing loads, as a release script does. */
export function isBuildStep({ analysis }: Workspace, { module }: Fn, files: readonly SymbolicValue[]): boolean {
  const isLoaded =
    module.file.isEntry ||
    isImported(analysis.graph, module) ||
    module.functions.some(({ role }) => role?.timing === "handler");
  return (
    !isLoaded &&
    files.every((file) => file.kind === "text" && /\.json$/.test(file.text) && CHECKOUT_FILE.test(file.text))
  );
}

/** Our imports need Node, so they must not get into a module that a browser loads. */
export function proveNodeOnly({ module, source }: FixSite): Obligation {
  const { specifiers } = module.ir;
  const loadsNode = source.ast.body.some((statement) => {
    const text = source.getText(statement);
    return (
      /^(import|const|let|var)\b/.test(text) &&
      specifiers.some((name) => isBuiltin(name) && /fs|child_process|http|net/.test(name) && text.includes(name)) &&
      !/=>|function|\?/.test(text)
    );
  });
  if (loadsNode) return provedUnless("lock", undefined);
  const isDeclared = (name: string): boolean => module.ir.variables.some((variable) => variable.name === name);
  const global = [...BROWSER_GLOBALS].find((name) => namesIn(source).has(name!) && !isDeclared(name!));
  const isClient =
    global !== undefined || /\.(vue|svelte)$/.test(source.path) || /^\s*["']use client["']/m.test(source.text);
  if (isClient)
    return refuted("lock", "this module also runs in a browser, so take the lock in one that only Node loads");
  return provedUnless("lock", /\.[jt]sx$/.test(source.name) && "this module may also run in a browser");
}
