import type { TSESLint } from "@typescript-eslint/utils";
import { encloses, type Fn } from "../../analysis/callgraph/model.js";
import { memo } from "../../analysis/maps.js";
import type { FixSite } from "../fix-site.js";
import type { AsyncCopy } from "../rewrite/functions/async-copy.js";
import { type Change, EditSet, together } from "../rewrite/edit-set.js";
import { Imports } from "../rewrite/imports.js";
import { isRunAsText } from "../safety/callers/source-text.js";
import { type Obligation, unknown } from "../safety/obligation.js";

/** A whole repair: its edits in every file, and what must hold for them to be safe. It is applied whole or not at all. */
export class Plan {
  readonly changes = new Map<FixSite, Change[]>();
  readonly obligations: Obligation[] = [];
  /** The functions in which it edits anything, and those of them in which it takes a lock. */
  readonly edited = new Set<Fn>();
  readonly locked = new Set<Fn>();
  /** The functions that stay as they are. Its edits to them, and to their closures, go into a copy. */
  readonly copies = new Map<Fn, AsyncCopy>();
  /** Some obligation is not proved. */
  isDoubted = false;
  isRefuted = false;

  /** Of two edits that claim one node, the first is made. */
  edit(site: FixSite, fn: Fn, change: Change, place?: "first"): void {
    memo(this.changes, site, () => [])[place ? "unshift" : "push"]((draft) => {
      const [, copy] = [...this.copies].find(([copied]) => encloses(copied, fn)) ?? [];
      together([change])(copy?.within(draft) ?? draft);
    });
    if (isRunAsText(site, fn)) this.require(unknown("edit", "the function is turned into text, to run somewhere else"));
    this.edited.add(fn);
  }

  require(...obligations: readonly Obligation[]): this {
    this.obligations.push(...obligations);
    this.isDoubted ||= obligations.some(({ status }) => status !== "proved");
    this.isRefuted ||= obligations.some(({ status }) => status === "refuted");
    return this;
  }
}

/** Those of the plans that can be applied together. A function that one plan locks in is that plan's alone. */
export function compatible(plans: Iterable<Plan>): Plan[] {
  const edited = new Set<Fn>();
  const locked = new Set<Fn>();
  return [...plans].filter((plan) => {
    if ([...plan.edited].some((fn) => locked.has(fn)) || [...plan.locked].some((fn) => edited.has(fn))) return false;
    for (const fn of plan.edited) edited.add(fn);
    for (const fn of plan.locked) locked.add(fn);
    return true;
  });
}

/** The one edit that makes the plans' changes to a file. */
export function writeEdits(site: FixSite, plans: readonly Plan[]): TSESLint.RuleFix {
  const draft = new EditSet(site.source, new Imports(site.source, site.workspace.options.helpers));
  together(plans.flatMap(({ changes }) => changes.get(site) ?? []))(draft);
  return draft.finish();
}
