import { runsAmongOthers } from "../../analysis/callgraph/callers.js";
import { type Call, type Edge, type Fn, isAsyncCode, type Module } from "../../analysis/callgraph/model.js";
import type { Descent } from "../../analysis/checks/blocking/descents.js";
import { accessOf } from "../../analysis/effects/file-accesses.js";
import type { Lock } from "../../analysis/locksets/lock.js";
import { append } from "../../analysis/maps.js";
import { is, isFunction, ownerOf } from "../../syntax/nodes.js";
import { isDisposedAfter } from "../../syntax/span.js";
import { FixSite } from "../fix-site.js";
import type { AsyncCopy } from "../rewrite/functions/async-copy.js";
import { type AsyncCounterpart, together } from "../rewrite/edit-set.js";
import { sleepForSpin } from "../rewrite/calls/sleep.js";
import { provedUnless, refuted, unknown } from "../safety/obligation.js";
import { type Conversion, proveConversion, proveHolds } from "../safety/proofs.js";
import type { NamedFile } from "../safety/files/file-names.js";
import { SharedFiles } from "../safety/files/shared-files.js";
import type { Hold } from "../safety/locking/other-takers.js";
import type { Workspace } from "../workspace.js";
import { counterpartOf } from "./awaiting/async-counterpart.js";
import { Copies, objectionsToCopies } from "./awaiting/copies.js";
import { lockBlock } from "./locking/locked-block.js";
import { makeAsync } from "./awaiting/make-async.js";
import { ownLocksOf } from "./locking/own-lock.js";
import { Plan } from "./plan.js";
import { type Block, blocksOf, type Section, usesOf } from "./locking/sections.js";
import { sectionsBeside, synchronousWritersBeside, updatesBeside, writeAtomically } from "./locking/writers.js";

/**
 * How far a plan goes. A `whole` one also converts the other synchronous writers of the files that it touches, and a
 * `narrow` one only what it must. `copying` is narrow too, and gives an async copy to each function that has to stay
 * synchronous. `locks-only` converts nothing.
 */
export type Reach = "whole" | "narrow" | "copying" | "locks-only";

/** A plan that rewrites more functions or calls than this is a refactoring for a person. */
const MOST_FUNCTIONS = { file: 24, project: 200 };
const MOST_CALLS = 1000;

/** Grows a repair from one finding until it is whole, and then gathers what has to be proved of it. */
export class Planner {
  readonly plan = new Plan();
  readonly madeAsync = new Set<Fn>();
  readonly conversions: Conversion[] = [];
  readonly holds: Hold[] = [];
  /** The project's own lock for each section's file, where it has one. */
  readonly sections = new Map<Section, Lock | undefined>();
  /** It went further than it had to, so a plan with less reach may be surer. */
  couldBeNarrower = false;
  private readonly awaited = new Set<Call>();
  /** The calls of `forEach` that become loops, and their callbacks. */
  private readonly loops = new Map<Call, Fn>();
  /** The calls that are awaited because their target turns async where it stands, each with that target. */
  private readonly inPlace = new Map<Call, Fn>();
  private readonly locked = new Map<Call, NamedFile[]>();
  private readonly tasks: (() => void)[] = [];
  private readonly done = new Set<unknown>();

  constructor(
    private readonly workspace: Workspace,
    private readonly reach: Reach,
  ) {}

  /** Ends the wait that a descent begins with. */
  unblock({ edge, source }: Pick<Descent, "edge" | "source">): this {
    // What lies at the bottom is the real obstacle, whatever stands in the way of the functions above it.
    const bottom = edge && source.kind === "catalogue" ? FixSite.of(this.workspace, source.fn.module) : undefined;
    if (bottom && !counterpartOf(bottom, source.call!)) this.queueOnce(source.call, () => this.convert(source.call!));
    else if (edge && this.copyOf(edge.to)) this.queueOnce(edge, () => this.redirect(edge));
    else if (edge) this.queueOnce(edge.to, () => this.turnAsync(edge.to));
    else if (source.kind === "catalogue") this.queueOnce(source.call, () => this.convert(source.call!));
    else if (source.kind === "spin") this.queueOnce(source, () => this.convertSpin(source.fn, source.spot.point));
    else this.plan.require(refuted("counterpart", `\`${source.name}\` has no async form that is known`));
    return this;
  }

  /** Locks a section, and with it every other writer of its file. */
  lock(section: Section): this {
    const { call, file } = section.write;
    const isLone = section.steps.length === 1;
    this.queueOnce(`${call.fn.index} ${call.site.to} ${isLone} ${file.key}`, () => {
      const { workspace } = this;
      const [own] = usesOf(workspace, section).flatMap((use) => ownLocksOf(workspace, use));
      this.sections.set(section, own);
      if (this.siteOf(section.fn.module)?.silences("no-unlocked-write", section.write.anchor))
        this.plan.require(
          refuted("writers", `${workspace.wording.cite(call)} writes the file too, and a comment keeps it as it is`),
        );
      for (const other of sectionsBeside(workspace, section, own)) {
        if (FixSite.of(workspace, other.fn.module)) this.lock(other);
        else
          this.plan.require(
            refuted(
              "writers",
              `${workspace.wording.cite(other.write.anchor)} writes the file too, and needs the same lock. \`interlock fix\` edits both files`,
            ),
          );
      }
    });
    return this;
  }

  finish(): Plan {
    const { workspace, plan } = this;
    let blocks: Block[] = [];
    for (let known = -1; known < this.sections.size && this.run();) {
      known = this.sections.size;
      const byModule = new Map<Module, Section[]>();
      for (const section of this.sections.keys()) append(byModule, section.fn.module, section);
      blocks = [...byModule].flatMap(([module, sections]) => blocksOf(FixSite.of(workspace, module)!, sections));
      if (this.reach !== "locks-only") this.convertWithin(blocks);
      this.run();
    }
    for (const block of plan.isRefuted ? [] : blocks) this.wrap(block);
    const isRedirected = (edge: Edge): boolean => this.done.has(edge);
    plan.require(...objectionsToCopies(workspace, plan, this.loops.values(), this.inPlace, isRedirected));
    const assumed = { awaited: this.awaited, locked: this.locked, loops: this.loops, copied: plan.copies };
    if (!plan.isRefuted && this.holds.length > 0) plan.require(...proveHolds(workspace, assumed, this.holds));
    for (const conversion of this.conversions)
      if (!plan.isRefuted) proveConversion(workspace, plan, assumed, conversion);
    return plan;
  }

  private queueOnce(key: unknown, task: () => void): void {
    if (!this.done.has(key)) this.tasks.push(task);
    this.done.add(key);
  }

  private run(): boolean {
    for (let task; !this.plan.isRefuted && (task = this.tasks.shift());) task();
    return !this.plan.isRefuted;
  }

  private siteOf(module: Module): FixSite | undefined {
    const site = FixSite.of(this.workspace, module);
    const why =
      this.workspace.options.scope === "file" ? "which `interlock fix` can edit too" : "which is not to be edited";
    if (!site) this.plan.require(refuted("edit", `the repair reaches into ${module.file.name}, ${why}`));
    return site;
  }

  private convert(call: Call): void {
    const { workspace, plan } = this;
    const site = this.siteOf(call.fn.module);
    const cited = workspace.wording.cite(call);
    if (!site || this.awaited.has(call)) return;
    if (site.silences("no-blocking-in-async", call))
      return void plan.require(refuted("edit", `a comment keeps ${cited} as it is`));
    const counterpart = counterpartOf(site, call);
    if (!counterpart)
      return void plan.require(refuted("counterpart", `${cited} has no async form that behaves the same`));
    const calls = counterpart.calls ?? [call];
    for (const each of calls) this.awaited.add(each);
    this.await(site, call.fn, call.site.to, counterpart);
    this.conversions.push({
      fn: call.fn,
      from: calls[0].site.to,
      to: calls.at(-1)!.site.to,
      call: calls.at(-1),
      counterpart,
    });
    if (accessOf(call)) this.joinRivals(calls.at(-1)!);
  }

  private convertSpin(fn: Fn, point: number): void {
    const site = this.siteOf(fn.module);
    const loop = site?.nodeAt(point);
    const sleep = site && loop && !site.silences("no-blocking-in-async", loop) ? sleepForSpin(site, loop) : undefined;
    if (!sleep) return void this.plan.require(refuted("counterpart", "the loop does more than wait for a time"));
    this.await(site!, fn, point, sleep);
    this.conversions.push({ fn, ...site!.extentOf(fn, loop!.range), counterpart: sleep });
  }

  /** Makes an edit that puts an `await` in `fn`. */
  private await(
    site: FixSite,
    fn: Fn,
    point: number,
    { change, doubt }: Pick<AsyncCounterpart, "change" | "doubt">,
  ): void {
    const node = site.nodeAt(point);
    const owner = node && ownerOf(node);
    const place = this.workspace.wording.place({ module: fn.module, point });
    this.plan.edit(site, fn, change);
    this.plan.require(provedUnless("counterpart", doubt));
    if (node && isDisposedAfter(node))
      this.plan.require(unknown("isolation", `what \`using\` holds at ${place} would be held while other calls run`));
    if (isFunction(owner) && owner === site.functionOf(fn)) return this.queueOnce(fn, () => this.turnAsync(fn));
    const mayWait = is(owner, "Program") && fn.module.ir.format === "esm" && /\.m?js$|\.mts$/.test(site.source.name);
    if (mayWait)
      this.plan.require(
        unknown(
          "callers",
          `${fn.module.file.name} would await at its top level, so that \`require\` could not load it`,
        ),
      );
    else this.plan.require(refuted("callers", `it is called at ${place}, where nothing can be awaited`));
  }

  private turnAsync(fn: Fn): void {
    const { workspace, plan } = this;
    const site = fn.ir.async ? undefined : this.siteOf(fn.module);
    if (!site) return;
    if (this.madeAsync.add(fn).size > MOST_FUNCTIONS[workspace.options.scope])
      return void plan.require(
        refuted("edit", `more than ${this.madeAsync.size - 1} functions would have to be made async`),
      );
    const copy = this.copyOf(fn);
    if (copy) plan.copies.set(fn, copy);
    const { calls = [], siblings = [], iteration } = copy ? {} : makeAsync(site, plan, fn);
    if (this.awaited.size + calls.length > MOST_CALLS)
      return void plan.require(refuted("edit", `more than ${MOST_CALLS} calls would have to be awaited`));
    if (iteration) {
      const { call, isSerial } = iteration;
      if (isSerial) this.loops.set(call, fn);
      this.awaited.add(call);
      plan.edited.add(fn);
      this.await(site, call.fn, call.site.to, iteration);
    }
    for (const sibling of siblings) this.queueOnce(sibling, () => this.turnAsync(sibling));
    for (const call of calls) {
      this.inPlace.set(call, fn);
      this.queueOnce(call, () => this.awaitCall(call));
    }
    // What blocks in it would be a new finding.
    if (!isAsyncCode(fn) && !fn.module.file.isTest)
      for (const descent of workspace.blocking.descentsFrom(fn)) this.unblock(descent);
  }

  private copyOf(fn: Fn): AsyncCopy | undefined {
    return this.reach === "copying" ? this.workspace.one(Copies).of(fn) : undefined;
  }

  /** Has one call go to the async copy of its target. */
  private redirect(edge: Edge): void {
    const { workspace, plan } = this;
    const { call, to, kind, timing } = edge;
    const copy = this.copyOf(to)!;
    const site = this.siteOf(call.fn.module);
    const isPlain = kind === "call" && timing === "now" && call.targets.length === 1;
    const change = site && isPlain ? copy.redirect(site, call) : undefined;
    const exported = site === copy.site ? together([]) : copy.exported;
    if (!change || !exported)
      return void plan.require(refuted("callers", `${workspace.wording.cite(call)} cannot be given an async copy`));
    plan.require(...workspace.one(Copies).objectionsTo(edge));
    plan.edit(copy.site, to.module.functions[0]!, exported);
    this.awaited.add(call);
    this.await(site!, call.fn, call.site.to, { change });
    this.queueOnce(to, () => this.turnAsync(to));
  }

  private awaitCall(call: Call): void {
    const site = this.siteOf(call.fn.module);
    const written = site?.nodeOf(call);
    const node = is(written?.parent, "ChainExpression") ? written.parent : written;
    if (!site) return;
    const isInChain =
      written === node &&
      /\?\./.test(is(written, "CallExpression") ? site.source.getText(written.callee) : "") &&
      is(written?.parent, "MemberExpression");
    if (!node || !is(written, "CallExpression") || isInChain)
      return void this.plan.require(refuted("callers", `${this.workspace.wording.cite(call)} cannot be awaited`));
    this.awaited.add(call);
    this.await(site, call.fn, call.site.to, { change: (draft) => void (draft.claims(call) && draft.await(node)) });
  }

  /** A call that is awaited no longer keeps out the other writers of its file, so their updates need a lock. */
  private joinRivals(call: Call): void {
    const { workspace } = this;
    for (const section of updatesBeside(workspace, call)) this.lock(section);
    for (const other of this.reach === "whole" ? synchronousWritersBeside(workspace, call) : []) {
      if (this.done.has(other)) continue;
      this.couldBeNarrower = true;
      this.queueOnce(other, () => this.convert(other));
    }
  }

  /** Under an async lock nothing should block, and a synchronous wait for a lock that async code holds can only fail. */
  private convertWithin(blocks: readonly Block[]): void {
    const isServed = blocks.some(
      ({ fn, sections }) => runsAmongOthers(fn) || sections.some(({ steps }) => steps.some(({ suspends }) => suspends)),
    );
    for (const { fn, span, sections } of isServed ? blocks : []) {
      if (!span || fn.id === 0) continue;
      const calls = new Set(FixSite.of(this.workspace, fn.module)!.callsIn(fn, span.range));
      const descents = this.workspace.blocking
        .descentsFrom(fn)
        .filter(({ edge, source }) => calls.has(edge?.call ?? source.call!));
      const isSynchronous = sections.every(({ steps }) => steps.every(({ suspends }) => !suspends));
      for (const descent of descents) this.unblock(descent);
      if (isSynchronous) this.queueOnce(fn, () => this.turnAsync(fn));
      this.couldBeNarrower ||= isSynchronous || descents.length > 0;
    }
  }

  private wrap(block: Block): void {
    const { workspace, plan } = this;
    const { fn, span, sections } = block;
    const site = FixSite.of(workspace, fn.module)!;
    const calls = span ? site.callsIn(fn, span.range) : [];
    const own = sections.map((section) => this.sections.get(section)).find(Boolean);
    const isAsync = fn.ir.async || this.madeAsync.has(fn);
    const form = lockBlock(site, plan, block, {
      own,
      isAsync,
      awaited: calls.filter((call) => this.awaited.has(call)),
    });
    if (!form) return;
    const files = sections.flatMap(({ write }) =>
      workspace.analysis.one(SharedFiles).filesNamed(fn, write.file, write.access.call.fn),
    );
    for (const call of calls) this.locked.set(call, files);
    this.holds.push({ fn, ...site.extentOf(fn, span!.range), call: sections[0]!.write.call, form, files, own });
    if (files.length > 0) writeAtomically(workspace, plan, sections);
  }
}
