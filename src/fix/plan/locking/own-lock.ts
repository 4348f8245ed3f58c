import { isWrite } from "../../../analysis/effects/file-accesses.js";
import type { FileUse } from "../../../analysis/effects/file-uses.js";
import type { Lock } from "../../../analysis/locksets/lock.js";
import { ancestors, descendants, is, isFunction, type Node, variableAt } from "../../../syntax/nodes.js";
import type { Span } from "../../../syntax/span.js";
import type { FixSite } from "../../fix-site.js";
import { isOurs, isTakenAsync } from "../../safety/files/file-locks.js";
import { passesTaskThrough } from "../../safety/locking/lock-helpers.js";
import type { Workspace } from "../../workspace.js";

/** The locks that writers of the file already take, and that ours would not exclude. */
export function ownLocksOf({ races, options }: Workspace, use: FileUse): Lock[] {
  const isOnFile = ({ key }: Lock): boolean =>
    key.key === use.file.key || key.parts.some((part) => part.key === use.file.key);
  return races.uses
    .sharing(use)
    .filter((other) => isWrite(other.access))
    .flatMap((other) =>
      other.locks.filter((lock) => {
        if (lock.kind === "flag") return false;
        // What only looks like a lock, in some far caller, is there for another purpose.
        const isNear = [other.access.call.fn, other.pair?.fn].some((fn) => fn?.module === lock.call.fn.module);
        const isInner = other.pair?.write.locks.some(({ call }) => call === lock.call);
        if (lock.kind !== "library" && lock.kind !== "listed" && !isNear && !isInner && !isOnFile(lock)) return false;
        if (isOurs(lock) && isOnFile(lock)) return other === use && !lock.reentrant;
        // The lock of another file, held around this one's update, is not this file's lock.
        if (isOurs(lock)) return lock.key.kind !== "record" && races.uses.index.naming(lock.key.key).length === 0;
        return lock.acrossProcesses || !options.races.acrossProcesses;
      }),
    );
}

export interface Opening {
  /** The text of the call, up to its callback. */
  readonly text: string;
  readonly doubt: string | undefined;
}

/** How to take the project's own lock around a span: as a call in the same module does, if its names mean the same there. */
export function openingOf(site: FixSite, span: Span, uses: readonly FileUse[], lock: Lock): Opening | undefined {
  const { source, races, workspace } = site;
  const isIt = (held: Lock): boolean => held.family === lock.family && held.key.key === lock.key.key;
  // Few locks let their holder in again.
  if (!isTakenAsync(lock) || uses.some(({ locks }) => locks.some(isIt))) return undefined;
  const holders = uses.flatMap((use) => races.uses.sharing(use)).filter(({ locks }) => locks.some(isIt));
  for (const { top } of holders) {
    for (let step: typeof top | undefined = top; step; step = step.below) {
      const takes = step.edge && workspace.held.around(step.edge).some(({ family }) => family === lock.family);
      const node = takes ? site.callOf(step.call) : undefined;
      if (!node || !isFunction(node.arguments.at(-1))) continue;
      const parts = [node.callee, ...node.arguments.slice(0, -1)];
      if (!parts.flatMap((part) => descendants(source, part)).every((part) => meansTheSame(site, part, span.nodes[0]!)))
        continue;
      const written = source.text.slice(node.range[0], node.arguments.at(-1)!.range[0]);
      return {
        text: written.replace(/\s+/g, " ").replace("( ", "("),
        doubt: passesTaskThrough(workspace, step.call, node.arguments.length - 1)
          ? undefined
          : `${workspace.wording.cite(step.call)} may not pass on the result of its task, or not outlast a failure`,
      };
    }
  }
  return undefined;
}

function meansTheSame({ source }: FixSite, part: Node, at: Node): boolean {
  if (is(part, "ThisExpression")) {
    const selfOf = (node: Node): Node | undefined => {
      const owner = ancestors(node).find((outer) =>
        is(outer, "FunctionExpression", "FunctionDeclaration", "PropertyDefinition"),
      );
      return is(owner, "PropertyDefinition")
        ? owner.parent
        : is(owner?.parent, "MethodDefinition")
          ? owner.parent.parent
          : owner;
    };
    return selfOf(part) === selfOf(at);
  }
  if (!is(part, "Identifier")) return is(part, "MemberExpression", "Literal", "PrivateIdentifier");
  const isName = is(part.parent, "MemberExpression") && part.parent.property === part && !part.parent.computed;
  return isName || variableAt(source, part, part.name) === variableAt(source, at, part.name);
}
