import { apiKey } from "../../../catalog/api-name.js";
import { type Counterpart, counterparts } from "../../../catalog/counterparts.js";
import type { Call, Fn } from "../../../analysis/callgraph/model.js";
import { accessOf } from "../../../analysis/effects/file-accesses.js";
import { contactsOf } from "../../../analysis/effects/summary/library-calls.js";
import { definitionOf, propertyOf, spell } from "../../../analysis/ir/queries.js";
import { contains, type SymbolicValue } from "../../../analysis/paths/symbolic-value.js";
import { is, type NodeOf, variableAt } from "../../../syntax/nodes.js";
import type { FixSite } from "../../fix-site.js";
import { atomicReplace, atomicWrite, replacementAround } from "../../rewrite/calls/atomic-write.js";
import { awaitInstead, promisify, sibling } from "../../rewrite/calls/callees.js";
import { type AsyncCounterpart, type EditSet, together } from "../../rewrite/edit-set.js";
import { sleepInstead } from "../../rewrite/calls/sleep.js";
import { subprocess } from "../../rewrite/calls/subprocess.js";
import { isPresent } from "../../safety/present-values.js";
import { doubtAboutData, isSpelledOut } from "../../safety/files/rewritten-files.js";
import { SharedFiles } from "../../safety/files/shared-files.js";
import { ATOMIC_PACKAGE, ofAtomicPackage } from "./atomic-package.js";

type CallNode = NodeOf<"CallExpression">;

/** The awaited call that does what a blocking one did. Whether an `await` may stand there is for the planner. */
export function counterpartOf(site: FixSite, call: Call): AsyncCounterpart | undefined {
  const [api, other] = call.apis;
  const node = api && !other && call.targets.length === 0 ? site.callOf(call) : undefined;
  if (!api || !node || is(node.parent, "ChainExpression")) return undefined;
  const { module, name } = api.callee;
  if (name === "Atomics.wait") return sleepInstead(site, node);
  if (name === "existsSync") return existence(site, node, module);
  if (module === "child_process") return subprocess(site, call, node, name.replace(/Sync$/, ""));
  if (module === ATOMIC_PACKAGE && name === "sync") return ofAtomicPackage(site, call, node);
  const row = counterparts.get(apiKey(api.callee));
  if (!row) return undefined;
  if (row.form === "callback") return promisified(site, call, node, row);
  const { ir } = call.fn.module;
  const given = call.site.args[row.optionsAt ?? -1];
  const options = given && definitionOf(ir, given);
  if (row.differsWith?.some((key) => propertyOf(ir, options, key))) return undefined;
  if (/^((read|write|append)File|truncate)$/.test(row.twin) && takesDescriptor(site, call)) return undefined;
  const doubt =
    row.differs ??
    doubtAboutData(call) ??
    (row.secondArgument && mayBeAbsent(call, 1)
      ? "only the synchronous form has a default for a second argument that is undefined"
      : undefined) ??
    (isSpelledOut(ir, given)
      ? undefined
      : `its options could hold \`${row.differsWith![0]}\`, with which the two differ`);
  const [first, second] = node.arguments;
  const change = awaitInstead(
    site,
    node,
    (draft) => sibling(site, draft, node, row.form === "promises" ? "fs/promises" : module, row.twin, module),
    (draft) =>
      row.secondArgument && first && !second && draft.insert(first.range[1], `, ${row.secondArgument}`, "close"),
  );
  return atomically(site, call) ?? { name: row.twin, change, doubt };
}

function mayBeAbsent({ fn: { module }, site }: Call, position: number): boolean {
  const value = site.args[position] && definitionOf(module.ir, site.args[position]);
  return value !== undefined && value.kind !== "result" && (value.kind !== "literal" || value.value === null);
}

/** Synchronous writes are whole and in order, and of the async ones only an atomic write is that too. */
function atomically(site: FixSite, call: Call): AsyncCounterpart | undefined {
  const access = accessOf(call);
  const [contact] = contactsOf(call);
  if (!access || site.workspace.analysis.one(SharedFiles).filesOf(contact!).length === 0) return undefined;
  const pair = replacementAround(site, access);
  const replaced = pair && atomicReplace(site, pair.write, pair.move, false);
  const write = replaced ? pair.write : access;
  const atomic = replaced ?? (pair ? undefined : atomicWrite(site, access, false));
  if (!atomic) return undefined;
  const node = site.callOf(write.call)!;
  return {
    name: "writeFileAtomic",
    change: together([atomic.change, (draft) => void (draft.claims(write.call) && draft.await(node))]),
    doubt: atomic.doubt,
    isAtomic: true,
    commitsInTurn: true,
    calls: replaced && [pair.write.call, pair.move.call],
  };
}

function existence(site: FixSite, node: CallNode, origin: string): AsyncCounterpart {
  const [module, name] = origin === "fs-extra" ? [origin, "pathExists"] : ["fs/promises", "access"];
  const change = awaitInstead(
    site,
    node,
    (draft) => sibling(site, draft, node, module, name, origin),
    (draft) => name === "access" && draft.insert(node.range[1], ".then(() => true, () => false)", "close-inner"),
  );
  return { name, change };
}

function promisified(
  site: FixSite,
  call: Call,
  node: CallNode,
  { module, twin, takesNothing }: Counterpart,
): AsyncCounterpart | undefined {
  // The typings of `promisify` know only the three-argument `scrypt`, and not its result.
  const isUntyped = site.isTypeScript && module === "crypto" && twin !== "pbkdf2";
  if (isUntyped && (twin !== "scrypt" || node.arguments.length > 3)) return undefined;
  const change = (draft: EditSet): void => {
    if (!draft.claims(node)) return;
    promisify(site, draft, node, module, twin);
    draft.await(node, isUntyped ? " as Buffer" : "");
  };
  const mayLack = takesNothing && !isPresent(site.workspace, call.fn.module, call.site.args[0]);
  return {
    name: twin,
    change,
    doubt: mayLack ? "the data could be undefined, which only the synchronous form refuses" : undefined,
  };
}

/** The promise forms take a path or a `FileHandle`, never a number. */
function takesDescriptor(site: FixSite, call: Call): boolean {
  const { symbolic, source } = site;
  const [given] = site.callOf(call)!.arguments;
  const [declared] = is(given, "Identifier") ? (variableAt(source, given, given.name)?.identifiers ?? []) : [];
  if (declared?.typeAnnotation && /\b(number|PathOrFileDescriptor)\b/.test(source.getText(declared.typeAnnotation)))
    return true;
  const { module } = call.fn;
  const [path] = call.site.args;
  if (!path || /(^|\.)(fd|descriptor)$|Fd$/.test(spell(module.ir, path))) return true;
  if (/^(Number|(Number\.)?parseInt)\(\)$/.test(spell(module.ir, definitionOf(module.ir, path)))) return true;
  const isNumber = (term: SymbolicValue): boolean =>
    term.kind === "descriptor" ||
    (term.kind === "text" && /^\d+$/.test(term.text)) ||
    (term.kind === "either" && term.parts.some(isNumber)) ||
    (term.kind === "field" && term.name === "fd") ||
    (term.kind === "apply" && term.label.endsWith(".fd"));
  const isGiven = (term: SymbolicValue, fn: Fn, depth: number): boolean =>
    isNumber(term) ||
    (depth < 3 &&
      contains(term, ({ kind }) => kind === "parameter") &&
      fn.incoming.some((edge) => isGiven(symbolic.frames.lift(term, edge), edge.call.fn, depth + 1)));
  return isGiven(symbolic.of(module, path), call.fn, 0);
}
