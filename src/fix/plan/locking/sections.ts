import { isWrite } from "../../../analysis/effects/file-accesses.js";
import { dependsOn } from "../../../analysis/effects/dependence.js";
import type { FileUse } from "../../../analysis/effects/file-uses.js";
import { excludes, type ReadWritePair } from "../../../analysis/effects/read-write-pairs.js";
import { descend, type Step } from "../../../analysis/effects/propagation.js";
import { type Fn, methodName, regionsAround } from "../../../analysis/callgraph/model.js";
import { isCallersChoice } from "../../../analysis/paths/symbolic-value.js";
import { within } from "../../../analysis/ir/module-ir.js";
import type { FixSite } from "../../fix-site.js";
import type { Workspace } from "../../workspace.js";
import { contains, is, type Node, overlaps } from "../../../syntax/nodes.js";
import { withOwnDeclarations } from "../../safety/locking/live-out.js";
import { narrowingOf } from "../../safety/locking/narrowing.js";
import {
  isAwait,
  isInside,
  isPromiseMethod,
  laterWaits,
  ownNodes,
  type Span,
  spanOver,
  statementsIn,
} from "../../../syntax/span.js";

/** Steps of one function on one file that must happen under one lock: a read and its write, or a write alone. */
export interface Section {
  readonly fn: Fn;
  readonly steps: readonly Step[];
  readonly write: Step;
}

/** Sections whose code overlaps, and so is wrapped once. */
export interface Block {
  readonly fn: Fn;
  readonly sections: readonly Section[];
  readonly span: Span | undefined;
}

export function sectionOfPair({ fn, first, write }: ReadWritePair): Section {
  return { fn, steps: [first, write], write };
}

export function sectionOfWrite(write: Step): Section {
  return { fn: write.call.fn, steps: [write], write };
}

/** A write that is no update. A default that it stores because a read found nothing is locked together with that read. */
export function sectionOfLoneWrite({ races }: Workspace, use: FileUse, write: Step): Section {
  for (const step of descend(use.top).filter(({ anchor }) => anchor === write.anchor)) {
    const { fn, site } = step.call;
    const conditions = regionsAround(fn.module.ir, site.to).filter(({ kind }) => /^(branch|catch)$/.test(kind));
    const decides = ({ access, call }: Step): boolean =>
      access.effect === "read" &&
      call.site.to < site.to &&
      !excludes(call, step.call) &&
      (methodName(step.call) === "catch" || conditions.some(({ from }) => from > call.site.to));
    const read = races.uses.beside(step).findLast(decides);
    if (read) return { fn, steps: [read, step], write: step };
  }
  return sectionOfWrite(write);
}

/** The uses that go through a section's write. */
export function usesOf(workspace: Workspace, { write }: Section): FileUse[] {
  return workspace
    .usesThrough(write.call)
    .filter(
      (use) =>
        use.access === write.access &&
        descend(use.top).some(({ call, file }) => call === write.call && file.key === write.file.key),
    );
}

export function blocksOf(site: FixSite, sections: readonly Section[]): Block[] {
  const blocks: Block[] = [];
  for (const section of sections) {
    let block = blockOf(site, [section]);
    for (let index; (index = blocks.findIndex((other) => overlap(other, block))) >= 0;) {
      block = blockOf(site, [...blocks.splice(index, 1)[0]!.sections, ...block.sections]);
    }
    blocks.push(block);
  }
  return blocks;
}

function overlap({ fn, span }: Block, other: Block): boolean {
  return fn === other.fn && !!span && !!other.span && overlaps(span.range, other.span.range);
}

function blockOf(site: FixSite, sections: readonly Section[]): Block {
  const { fn } = sections[0]!;
  const nodesOf = (steps: readonly Step[]): Node[] => steps.flatMap(({ call }) => site.nodeOf(call) ?? []);
  const steps = sections.flatMap((section) => section.steps);
  const nodes = nodesOf(steps);
  const isLone = steps.length === 1 && steps[0]!.suspends;
  const isPromise = (node: Node): boolean => isPromiseMethod(node) || (isLone && is(node, "CallExpression"));
  const narrow = nodes.length === steps.length && !fn.ir.lowered ? spanOver(nodes, isPromise) : undefined;
  if (narrow?.kind !== "statements" || steps.length === 1) return { fn, sections, span: narrow };
  const block = narrow.nodes[0]!.parent!;
  const more = statementsIn(block) ? nodesOf(sections.flatMap((section) => relatedSteps(site, section))) : [];
  const waits = nodesOf(sections.map(({ write }) => write)).flatMap((node) => laterWaits(site.source, node));
  const whole = [...nodes, ...waits, ...more.filter((node) => contains(block, node))];
  const span = spanOver(whole, isPromise);
  if (!span) return { fn, sections, span };
  const { needed } = narrowingOf(site, span);
  const typed = needed.length > 0 ? spanOver([...whole, ...needed], isPromise) : undefined;
  const addsWait = ownNodes(site.source, typed?.nodes ?? []).some((node) => isAwait(node) && !isInside(span, node));
  return { fn, sections, span: withOwnDeclarations(site, typed && !addsWait ? typed : span) };
}

/** The checks and reads before a write that it also acts on, and the writes that prepare the file for the read. */
function relatedSteps({ races }: FixSite, { steps: [first], write }: Section): Step[] {
  const beside = races.uses.beside(write);
  const startsAt = first!.call.site.to;
  const isNear = (other: Step): boolean =>
    other.call.fn.id > 0 || within(other.call.site.to, { from: startsAt - 30, to: startsAt });
  return beside.filter((other) => {
    if (other.call.site.to >= startsAt || excludes(other.call, write.call) || !isNear(other)) return false;
    if (other.access.effect === "read") return dependsOn(write, other, () => false);
    return (
      other.access.effect === "check" ||
      (isWrite(other.access) && beside.some(({ access }) => access.effect === "check"))
    );
  });
}

/** The uses of the same file. Paths that callers choose are taken to meet within one module. */
export function rivalsOf({ races }: Workspace, use: FileUse): readonly FileUse[] {
  if (!isCallersChoice(use.file)) return races.uses.sharing(use);
  const { module } = use.top.call.fn;
  const uses = races.uses.index.stagesUnder(module.functions, "any").flatMap((stage) => races.uses.of(stage));
  return uses.filter(({ file, top }) => file.key === use.file.key && top.call.fn.module === module);
}
