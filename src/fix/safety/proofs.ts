import type { ApiName } from "../../catalog/api-name.js";
import { runsAmongOthers } from "../../analysis/callgraph/callers.js";
import { type Call, type Fn, spotOf } from "../../analysis/callgraph/model.js";
import { hasUnseenCallers } from "../../analysis/callgraph/unseen-callers.js";
import { noEffects } from "../../analysis/effects/summary/effects.js";
import { contactsOf, type FileContact, libraryEffectOf } from "../../analysis/effects/summary/library-calls.js";
import { CLOCK } from "../../analysis/effects/summary/place.js";
import type { Extent } from "../../analysis/ir/module-ir.js";
import { definitionOf } from "../../analysis/ir/queries.js";
import { hasTrait, type SymbolicValue } from "../../analysis/paths/symbolic-value.js";
import type { Plan } from "../plan/plan.js";
import type { AsyncCounterpart } from "../rewrite/edit-set.js";
import { FixSite } from "../fix-site.js";
import type { Workspace } from "../workspace.js";
import { type Assumed, unlockedWriter } from "./files/file-locks.js";
import { folderRivalOf, proveFileUse, proveNoOutsider } from "./files/file-rivals.js";
import { doubtAboutHalfDone } from "./files/half-done.js";
import { fanOutOf, proveCut } from "./cuts/interruption.js";
import { type Hold, proveEarlierHolders, proveWaiters, proveWaysOfWaiting } from "./locking/other-takers.js";
import { type Obligation, provedUnless, refuted, unknown } from "./obligation.js";
import { SharedFiles } from "./files/shared-files.js";
import { doubtAboutCallee } from "./callers/stand-ins.js";

const VARYING = ["unique", "chosen", "item", "opaque"] as const;

/** A blocking call, or a loop that spins, which a plan replaces by something awaited. */
export interface Conversion extends Extent {
  readonly fn: Fn;
  readonly call?: Call | undefined;
  readonly counterpart: AsyncCounterpart;
}

/** Requires all that has to hold for a call to be awaited. A second doubt changes no verdict, so none is looked for. */
export function proveConversion(
  workspace: Workspace,
  plan: Pick<Plan, "require" | "isDoubted">,
  assumed: Assumed,
  { fn, from, to, call, counterpart }: Conversion,
): void {
  const { analysis, wording } = workspace;
  const { bodies } = analysis.effects;
  const effects = noEffects();
  const own = call ? bodies.of(fn, (point) => point === call.site.to) : effects;
  // Of a write and its rename, only the file that is replaced remains.
  const contacts = call ? contactsOf(call).slice(0, counterpart.calls ? 1 : 2) : [];
  for (const [key, effect] of own.files)
    if (contacts.some(({ path }) => path === effect.contact.path)) effects.files.set(key, effect);
  for (const [key, entry] of own.unknown) effects.unknown.set(key, entry);
  if (call)
    for (const [key, read] of lateReads(workspace, counterpart.calls?.[0] ?? call)) effects.reads.set(key, read);
  // A key derivation takes so long that no two calls got the same `Date.now()`.
  if (call && isSlow(call)) effects.reads.set(CLOCK.key, { spot: spotOf(call), place: CLOCK });
  const isAtomic = counterpart.isAtomic === true;
  // The atomic writes of one file wait in line, and most other calls hold no descriptor.
  const opensMany = contacts.some(
    (contact) =>
      (/^(read|write|append|alters)$/.test(contact.effect) || isAtomic) &&
      !(isAtomic && isOneFile(workspace.analysis.one(SharedFiles).pathOf(contact))),
  );
  const site = FixSite.of(workspace, fn.module)!;
  const folderDoubt = (): string | undefined => {
    const rival = folderRivalOf(site, contacts[0]!);
    return rival && `${wording.cite(rival)} could meet its temporary file`;
  };
  const uses = contacts.map((contact): FileContact => (isAtomic ? { ...contact, effect: "write" } : contact));
  const proofs: (() => Obligation)[] = [
    ...uses.map((use) => () => proveFileUse(workspace, assumed, use, counterpart)),
    () => provedUnless("file", isAtomic ? folderDoubt() : contacts[0] && doubtAboutHalfDone(site, contacts[0])),
    () => provedUnless("file", contacts.length > 0 && changeOfFolder(workspace)),
    () => provedUnless("counterpart", call?.apis[0] && doubtAboutCallee(workspace, call)),
  ];
  for (const prove of proofs) if (!plan.isDoubted) plan.require(prove());
  plan.require(...proveCut(workspace, assumed, { fn, from, to, call, effects, isDoubted: plan.isDoubted }));
  const fanOut = !plan.isDoubted && (opensMany || own.unknown.size > 0) && fanOutOf(assumed, fn);
  plan.require(provedUnless("callers", fanOut && `${wording.cite(fanOut)} would start any number of them at once`));
  // Last, because it works out what every call of a package in the project is given.
  for (const use of uses) if (!plan.isDoubted) plan.require(proveNoOutsider(workspace, use));
}

/** An awaited call resolves its path on another thread, against whatever the working directory is by then. */
function changeOfFolder({ analysis, wording }: Workspace): string | undefined {
  const call = analysis.graph
    .apiCalls(isChdir)
    .find(({ fn }) => !fn.module.file.isTest && fn.id > 0 && (runsAmongOthers(fn) || hasUnseenCallers(fn)));
  return call && `${wording.cite(call)} could change what its path means`;
}

function isSlow({ apis }: Call): boolean {
  return apis.some(
    ({ callee }) => /bcrypt/.test(callee.module) || /^(pbkdf2|scrypt|generateKeyPair)/.test(callee.name),
  );
}

function isChdir({ name }: ApiName): boolean {
  return name === "process.chdir";
}

function isOneFile(path: SymbolicValue | undefined): boolean {
  return path !== undefined && !path.open && VARYING.every((trait) => !hasTrait(path, trait));
}

/** The async form reads a buffer that it is given later, when other code may have filled it again. */
function lateReads({ analysis }: Workspace, call: Call): ReturnType<typeof noEffects>["reads"] {
  const { fn, site } = call;
  const [contact] = contactsOf(call);
  const data = contact
    ? /^(write|append|create)$/.test(contact.effect) || call.apis[0]?.callee.module === "write-file-atomic"
      ? site.args.slice(1, 2)
      : []
    : // The second argument of bcrypt, a hash or a salt, can only be a text.
      site.args.slice(0, /bcrypt/.test(call.apis[0]?.callee.module ?? "") ? 1 : 2);
  const points = data.flatMap((arg) => {
    const value = definitionOf(fn.module.ir, arg);
    const maker = value.kind === "result" ? fn.module.calls[value.site]! : undefined;
    const isText = value.kind === "concat" || (maker?.fn === fn && libraryEffectOf(maker) === "computes");
    return isText
      ? []
      : arg.kind === "result"
        ? [fn.module.calls[arg.site]!.site.to]
        : "point" in arg
          ? [arg.point]
          : [];
  });
  const { reads } = analysis.effects.bodies.of(fn, (point) => points.includes(point));
  return new Map([...reads].filter(([, { place }]) => place.path.at(-1) === "*" || place.path.at(-1) === "[]"));
}

/** All that has to hold for the locks of one plan, besides what runs under each. */
export function proveHolds(workspace: Workspace, assumed: Assumed, holds: readonly Hold[]): Obligation[] {
  const obligations: Obligation[] = [];
  const { wording } = workspace;
  const judged = new Set<string>();
  for (const { files, own } of holds) {
    const key = files.map(({ file }) => file.key).join();
    if (judged.has(key)) continue;
    judged.add(key);
    const left = unlockedWriter(workspace, assumed, files, own);
    const isCertain =
      left &&
      workspace.analysis
        .one(SharedFiles)
        .filesOf(left.contact)
        .some(({ file }) => files.some((named) => named.file.key === file.key));
    const writes = left && /^(write|replace|append)$/.test(left.contact.effect);
    if (!left) obligations.push(provedUnless("writers", undefined));
    else if (isCertain && writes)
      obligations.push(
        refuted("writers", `${wording.cite(left.contact.call)} writes the file too, and needs the same lock`),
      );
    else
      obligations.push(
        unknown("writers", `${wording.cite(left.contact.call)} may change the file too, and would not take the lock`),
      );
    obligations.push(...proveEarlierHolders(workspace, files, holds));
  }
  if (obligations.every(({ status }) => status === "proved"))
    obligations.push(...proveWaiters(workspace, assumed, holds));
  obligations.push(...proveWaysOfWaiting(workspace, holds));
  const stuck = holds.find(({ form, fn }) => form === "sync" && fn.id > 0);
  if (stuck && holds.some(({ form }) => form !== "sync"))
    obligations.push(
      refuted(
        "lock",
        `${wording.cite(stuck.call)} writes the file synchronously and others do not, so it could only fail to get the lock`,
      ),
    );
  for (const { fn, from, to, call, form } of holds) {
    if (form === "sync" || obligations.some(({ status }) => status !== "proved")) continue;
    const cut = { fn, call, anchor: { from, to }, effects: noEffects(), keepsOrder: true };
    obligations.push(
      ...proveCut(workspace, assumed, { ...cut, from, to: from - 1 }),
      ...proveCut(workspace, assumed, { ...cut, from: to + 1, to }),
    );
  }
  return obligations;
}
