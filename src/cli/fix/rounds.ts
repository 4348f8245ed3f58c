import { append } from "../../analysis/maps.js";
import { compatible, type Plan, writeEdits } from "../../fix/plan/plan.js";
import { judge } from "../../fix/repairs.js";
import { syntaxErrorsOf } from "../../syntax/parsed-file.js";
import type { Place } from "../place.js";
import type { Survey } from "../survey.js";
import { type Fault, keyOf, Revision } from "./revision.js";

/** A finding as the command tells of it. `reason` is the doubt, or why there is no repair. */
export interface Outcome extends Place {
  readonly summary: string;
  readonly reason?: string | undefined;
}

export interface FixResult {
  /** The new text of each file that changes. */
  readonly texts: ReadonlyMap<string, string>;
  readonly repaired: readonly Outcome[];
  readonly needUnsafe: readonly Outcome[];
  readonly left: readonly Outcome[];
}

/** What is wrong with the result of a round, and the plans that may be to blame. */
interface Problem {
  readonly reason: string;
  readonly suspects: readonly Plan[];
}

/** Each round repairs at least one finding for good, so this only guards against a fault of our own. */
const MOST_ROUNDS = 100;

/** Repairs a project in memory, round after round, until no plan is left that may be applied. */
export function repairAll(survey: Survey, unsafe: boolean, progress: (text: string) => void): FixResult {
  const paths = new Set([...survey.modules].map(({ file }) => file.path));
  const ownOf = ({ faults }: Revision): Fault[] => faults.filter(({ spot }) => paths.has(spot.module.file.path));
  const first = Revision.of(survey);
  const dropped = new Map<string, string>();
  const doubts = new Map<string, string>();
  let revision = first;
  for (let round = 1; round <= MOST_ROUNDS; round++) {
    progress(`Repairing, round ${round}…`);
    const offers = { fix: new Map<Plan, Fault[]>(), suggestion: new Map<Plan, Fault[]>() };
    for (const fault of ownOf(revision)) {
      const { plan } = dropped.has(fault.key) ? {} : fault.repair();
      const kind = plan && judge(plan).kind;
      if (kind === "fix" || (kind === "suggestion" && unsafe)) append(offers[kind], plan!, fault);
    }
    const offered = new Map([...offers.fix, ...offers.suggestion]);
    if (offered.size === 0) break;
    const { next, applied } = applyChecked(revision, compatible(offered.keys()), (plan, reason) => {
      for (const { key } of offered.get(plan)!) dropped.set(key, reason);
    });
    for (const plan of applied) {
      const verdict = judge(plan);
      if (verdict.kind !== "suggestion") continue;
      for (const { key } of offered.get(plan)!) doubts.set(key, verdict.held.reason);
    }
    revision = next;
  }
  const remaining = ownOf(revision);
  const stays = remaining.map(({ key }) => key);
  // Of several findings that one function has for one callee, it is not known which are gone.
  const isGone = ({ key }: Fault): boolean => !stays.includes(key) || (stays.splice(stays.indexOf(key), 1), false);
  const outcomes = remaining.map((fault) => {
    const { plan } = dropped.has(fault.key) ? {} : fault.repair();
    const verdict = plan && judge(plan);
    const reason = verdict && verdict.kind !== "fix" ? verdict.held.reason : dropped.get(fault.key);
    return {
      isOffered: verdict?.kind === "suggestion",
      outcome: { ...revision.placeOf(fault.spot), summary: fault.summary, reason },
    };
  });
  return {
    texts: revision.texts,
    repaired: ownOf(first)
      .filter(isGone)
      .map(({ spot, summary, key }) => ({ ...first.placeOf(spot), summary, reason: doubts.get(key) })),
    needUnsafe: outcomes.flatMap(({ isOffered, outcome }) => (isOffered ? outcome : [])),
    left: outcomes.flatMap(({ isOffered, outcome }) => (isOffered ? [] : outcome)),
  };
}

/** Applies as many of the plans as give a sound result. One that is surely to blame is dropped, and others that may be wait. */
function applyChecked(
  revision: Revision,
  given: readonly Plan[],
  drop: (plan: Plan, reason: string) => void,
): { next: Revision; applied: readonly Plan[] } {
  for (let plans = given; plans.length > 0;) {
    const texts = new Map<string, string>();
    const problems: Problem[] = [];
    for (const site of new Set(plans.flatMap(({ changes }) => [...changes.keys()]))) {
      const { path, text } = site.source;
      const { range, text: inserted } = writeEdits(site, plans);
      const edited = text.slice(0, range[0]) + inserted + text.slice(range[1]);
      const errors = syntaxErrorsOf(path, edited);
      const suspects = plans.filter(({ changes }) => changes.has(site));
      if (errors.length > 0 && errors.length > syntaxErrorsOf(path, text).length)
        problems.push({ reason: `the result would not parse (${errors[0]})`, suspects });
      texts.set(path, edited);
    }
    const next = problems.length === 0 ? revision.with(texts) : undefined;
    if (next) problems.push(...regressions(revision, next, plans));
    if (next && problems.length === 0) return { next, applied: plans };
    const out = new Set<Plan>();
    for (const { reason, suspects } of problems) if (suspects.length === 1) drop(suspects[0]!, reason);
    for (const { suspects } of problems.toSorted((a, b) => a.suspects.length - b.suspects.length))
      if (!suspects.some((plan) => out.has(plan)))
        for (const plan of suspects.slice(suspects.length >> 1)) out.add(plan);
    plans = plans.filter((plan) => !out.has(plan));
  }
  return { next: revision, applied: [] };
}

/** The findings that a round adds, or that it removes none. */
function regressions(before: Revision, after: Revision, plans: readonly Plan[]): Problem[] {
  const known = new Set(before.faults.map(({ key }) => key));
  const problems = after.faults
    .filter(({ key }) => !known.has(key))
    .map(({ fn, summary }): Problem => {
      const blames = [
        (edited: typeof fn): boolean => keyOf(edited) === keyOf(fn),
        (edited: typeof fn): boolean => edited.module.file.path === fn.module.file.path,
        (): boolean => true,
      ].map((test) => plans.filter(({ edited }) => [...edited].some(test)));
      return {
        reason: `the result would have a new finding in ${fn.module.file.name}: ${summary}`,
        suspects: blames.find(({ length }) => length > 0)!,
      };
    });
  const isFutile = problems.length === 0 && after.faults.length >= before.faults.length;
  return isFutile
    ? plans.map((plan) => ({ reason: "the repair would leave the finding as it is", suspects: [plan] }))
    : problems;
}
