import { type Call, type Fn, methodName } from "../../../analysis/callgraph/model.js";
import { isWrite } from "../../../analysis/effects/file-accesses.js";
import { descend, type Step } from "../../../analysis/effects/propagation.js";
import { promiseChainOf } from "../../../analysis/effects/summary/function-facts.js";
import { contactsOf } from "../../../analysis/effects/summary/library-calls.js";
import { type Extent, type Region, within } from "../../../analysis/ir/module-ir.js";
import { contains, hasTrait, type SymbolicValue } from "../../../analysis/paths/symbolic-value.js";
import type { Workspace } from "../../workspace.js";
import { handlersOf, regionsAt } from "../cuts/control-flow.js";
import { givesMode, isExistenceTest, makesFolder } from "../files/existence.js";
import { outsideListerOf, outsideWriterOf } from "../files/outside-writers.js";
import { placesFolder, SharedFiles } from "../files/shared-files.js";

/**
 * A lock touches the disk before the code under it has run, and outside that code's `catch`. Why that would show, as a
 * clause. `extent` is the code under the lock.
 */
export function doubtAboutTaking({ wording }: Workspace, steps: readonly Step[], extent: Extent): string | undefined {
  const optional = steps
    .filter(({ access }) => isWrite(access))
    .flatMap((step) =>
      descend(step).filter(({ call }) => mayFailUnnoticed(call, call === step.call ? extent : call.fn.ir)),
    );
  if (optional[0]) return `${wording.cite(optional[0].call)} is allowed to fail, and the lock would not be`;
  const [first] = steps;
  const varies = first && (first.file.open || hasTrait(first.file, "chosen"));
  const vetted = varies
    ? descend(first)
        .slice(1)
        .find(({ call }) => isVetted(call))
    : undefined;
  if (vetted) return `it would be taken for a name that is refused before ${wording.cite(vetted.call)}`;
  const forgiving =
    varies &&
    isGiven(first.file) &&
    steps.every((step) => !isWrite(step.access) || maySucceedWithout(step, extent)) &&
    absorbs(first, extent);
  return forgiving
    ? `it would fail for a bad name, which ${wording.cite(first.access.call)} is allowed to be given`
    : undefined;
}

/** Whether a path has a part that each call is given anew, and not only what its object was set up with. */
function isGiven(file: SymbolicValue): boolean {
  return hasTrait(file, "chosen") || contains(file, ({ kind }) => kind === "parameter");
}

/** Who else uses the files or their folder in a way that a lock would disturb, or could not keep out. As a clause. */
export function doubtAboutPlace(workspace: Workspace, fn: Fn, steps: readonly Step[]): string | undefined {
  const { wording } = workspace;
  const shared = workspace.analysis.one(SharedFiles);
  const files = steps.flatMap(({ file, access }) => shared.filesNamed(fn, file, access.call.fn));
  const contacts = shared.onFolderOf(files);
  const test = contacts.find(({ call }) => isExistenceTest(call) && !call.fn.calls.some(makesFolder));
  if (test) return `it makes the file's folder, which ${wording.cite(test.call)} looks for`;
  const maker = contacts.find(
    ({ call, effect }) =>
      makesFolder(call) &&
      call.fn !== fn &&
      (givesMode(call) || (effect === "create" && !call.fn.calls.some(isExistenceTest))),
  );
  if (maker) return `it makes the file's folder, and could do so ahead of ${wording.cite(maker.call)}`;
  const move = contacts.find(placesFolder);
  if (move) return `${wording.cite(move.call)} could replace the folder while it is held`;
  const writer = outsideWriterOf(workspace, files);
  if (writer) return `${wording.cite(writer)} may change the file too, and would not take the lock`;
  const lister = outsideListerOf(workspace, files);
  return lister && `${wording.cite(lister)} could meet the lock file`;
}

/** Whether the code in `extent` goes on when a step cannot use its file at all, and not only when that is missing. */
function absorbs(step: Step, extent: Extent): boolean {
  return descend(step).some(({ call }) => {
    const { fn, site } = call;
    const part = call === step.call ? extent : fn.ir;
    return (
      fn.calls.some((other) => isExistenceTest(other) && within(other.site.to, { from: part.from, to: site.to })) ||
      isForgiven(call, part)
    );
  });
}

/** Whether a write may be skipped, or fail unnoticed. If it cannot, a bad name fails there as it would at the lock. */
function maySucceedWithout(step: Step, extent: Extent): boolean {
  return descend(step).some(({ call }) => {
    const { fn, site } = call;
    const part = call === step.call ? extent : fn.ir;
    const skips = (region: Region): boolean =>
      (region.kind === "branch" || region.kind === "catch") &&
      region.from >= part.from &&
      (within(site.to, region) || (region.leaves && region.to < site.to));
    return isForgiven(call, part) || fn.regions.some(skips);
  });
}

/** A `catch` that has a `throw` is taken to pass on all but the errors that it knows. */
function isForgiven(call: Call, extent: Extent): boolean {
  return (
    catchesAround(call, extent).some(({ rethrows }) => !rethrows) ||
    promiseChainOf(call).some((link) => methodName(link) === "catch")
  );
}

/** The `catch` of each `try` that lies in `extent` and holds a call. */
function catchesAround({ fn, site }: Call, extent: Extent): Region[] {
  const blocks = regionsAt(fn, site.to).filter(
    ({ kind, from, to }) => kind === "try" && from >= extent.from && to <= extent.to,
  );
  return handlersOf(fn, blocks).filter(({ kind }) => kind === "catch");
}

/** Whether a `catch` that does nothing at all takes a call's failure, somewhere in `extent`. */
function mayFailUnnoticed(call: Call, extent: Extent): boolean {
  const isSilent = (handler: Region): boolean =>
    !handler.leaves && !call.fn.calls.some((other) => within(other.site.to, handler));
  return (
    catchesAround(call, extent).some(isSilent) ||
    promiseChainOf(call).some(
      (link) => methodName(link) === "catch" && link.edges.some(({ to }) => to.calls.length === 0),
    )
  );
}

/** Whether a test of something else than the disk, in a call's function or in a helper, can keep it from being made. */
function isVetted({ fn, site }: Call): boolean {
  const refuses = ({ regions, module }: Fn, before: number): boolean =>
    regions.some(
      ({ kind, leaves, to, facts }) =>
        kind === "branch" &&
        leaves &&
        to < before &&
        !facts.some(({ subject }) => subject.kind === "result" && contactsOf(module.calls[subject.site]!).length > 0),
    );
  const checks = fn.calls.filter((other) => other.site.to < site.to && other.site.use === "discarded");
  return refuses(fn, site.to) || checks.some(({ targets }) => targets.some(({ callee }) => refuses(callee, Infinity)));
}
