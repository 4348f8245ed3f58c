import { memo } from "../../analysis/maps.js";
import { type BlockingEntry, type Chain, type ChainStep, distinctNames } from "../report/blocking-calls.js";
import type { Explanation } from "../why/explain.js";
import { describeCause } from "../report/against-baseline.js";
import { isOther, type ReportEntry } from "../report/findings.js";
import type { Report } from "../report/report.js";
import { unseenLines } from "../report/unseen.js";
import type { FileUser, SharedFile } from "../report/shared-files.js";
import { spellPlace } from "../place.js";
import { count, type Style, type Terminal } from "../terminal.js";

/** The callers of one call, by their text. */
type Tree = Map<string, Tree>;

/** How many chains, handlers, readers or writers are shown without `--all`. */
const FIRST_FEW = 5;
const FIRST_ENTRIES = 40;
/** A deeper tree would not fit a screen, so the middle of a longer chain is left out. */
const DEEPEST_TREE = 24;
const COST_STYLES = { stall: "red", io: "yellow", probe: "cyan" } as const;

/** Lays a report out for a person. Everything from the user's code goes through `paint`. */
export class TextReport {
  constructor(
    private readonly terminal: Terminal,
    private readonly all: boolean,
  ) {}

  report({ summary, blocking, sharedFiles, reports, baseline, unseen }: Report): string {
    const { files, findings, races } = summary;
    const others = reports.filter(isOther);
    const noun = baseline ? "new finding" : "finding";
    const kinds = [
      `${count(summary.blocking, "call")} in async code that ${summary.blocking === 1 ? "blocks" : "block"}`,
      count(races, "file race"),
      ...(others.length > 0 ? [count(others.length, "other finding")] : []),
    ];
    const total = findings + others.length;
    const verdict =
      total === 0
        ? this.paint(`No ${noun}s in ${count(files, "file")}.`, "green")
        : this.paint(
            `${count(total, noun)} in ${count(files, "file")}: ${kinds.join(", ")}.`,
            reports.some(({ level }) => level === "error") ? "red" : "yellow",
          );
    const warnings = reports.filter(({ level }) => level === "warning").length;
    const hints = [
      warnings > 0 &&
        `${count(warnings, "report")} of these ${warnings === 1 ? "is a warning" : "are warnings"}, which the exit status ignores.`,
      baseline && `The baseline holds ${count(baseline.known, "known cause")}.`,
      baseline?.gone.length &&
        `Run with --update-baseline to drop ${count(baseline.gone.length, "cause")} that the code no longer has.`,
      total > 0 && "Run `interlock why FILE:LINE` to have one explained.",
    ];
    return paragraphs([
      ...this.sections(blocking, sharedFiles),
      ...this.section(
        "Other findings",
        others.map((entry) => [this.other(entry)]),
      ),
      ...this.section(
        "Gone from the code",
        (baseline?.gone ?? []).map((cause) => [this.paint(describeCause(cause))]),
      ),
      [
        this.paint("Not seen", "bold"),
        ...unseenLines(unseen, this.all ? Infinity : FIRST_FEW).map((line) => `   ${this.paint(line)}`),
      ],
      [verdict, ...hints.filter((hint) => typeof hint === "string")],
    ]);
  }

  explanation(why: Explanation): string {
    const { findings, reasons, blocking, sharedFiles } = why;
    const verdict = findings.length > 0 ? count(findings.length, "finding") : "no finding";
    return paragraphs([
      [`${this.paint(spellPlace(why), "bold")}: ${this.paint(verdict, findings.length > 0 ? "red" : "green")}`],
      ...findings.map(({ rule, message }) => [`${this.paint(message)} ${this.paint(`[${rule}]`, "dim")}`]),
      [...new Set(why.repairs.map(({ text }) => this.paint(text)))],
      reasons.map((reason) => this.paint(reason)),
      ...this.sections(blocking, sharedFiles),
    ]);
  }

  private sections(blocking: readonly BlockingEntry[], files: readonly SharedFile[]): string[][] {
    return [
      ...this.section(
        "Blocking calls",
        blocking.map((entry, index) => this.blockingCall(entry, index + 1)),
      ),
      ...this.section(
        "Shared files",
        files.map((file) => this.sharedFile(file)),
      ),
    ];
  }

  private section(title: string, items: readonly string[][]): string[][] {
    const shown = this.all ? items : items.slice(0, FIRST_ENTRIES);
    const heading = [this.paint(`${title} (${items.length})`, "bold")];
    const isList = items.every((lines) => lines.length === 1);
    const body = isList ? [shown.flat()] : shown;
    return items.length > 0 ? [heading, ...body, this.rest(items.length - shown.length, "item")] : [];
  }

  private other({ level, message, rule, ...place }: ReportEntry): string {
    const mark =
      level === "error" ? this.paint(`✖ ${spellPlace(place)}`, "red") : this.paint(`! ${spellPlace(place)}`, "yellow");
    return `${mark}  ${this.paint(message)} ${this.paint(`[${rule}]`, "dim")}`;
  }

  private blockingCall(entry: BlockingEntry, rank: number): string[] {
    const { call, cost, handlers, chains, remedy } = entry;
    const reach = handlers.length > 0 ? `stalls ${count(handlers.length, "handler")}` : "no handler known";
    const [direct] = chains.filter(({ steps }) => steps.length === 1);
    const shown = this.first(chains.filter(({ steps }) => steps.length > 1));
    const names = this.first(distinctNames(handlers)).map((name) => name.replace(/^the (handler|listener) for /, ""));
    const others = handlers.length - names.length;
    const body = [
      this.paint(direct?.context ?? `in ${entry.function}`),
      ...this.branches(this.treeOf(shown), ""),
      ...this.rest(chains.length - shown.length - (direct ? 1 : 0), "chain"),
      ...(handlers.length > 1
        ? [this.paint(`Handlers: ${names.join(", ")}${others > 0 ? ` and ${others} more` : ""}`)]
        : []),
      this.paint(remedy, "dim"),
    ];
    const head = [
      this.paint(call, "bold"),
      this.paint(spellPlace(entry)),
      this.paint(`[${cost}]`, COST_STYLES[cost]),
      reach,
    ];
    return [`${rank}. ${head.join("  ")}`, ...body.map((line) => `   ${line}`)];
  }

  /** The blocking call is the root, and each branch ends in async code. */
  private treeOf(chains: readonly Chain[]): Tree {
    const root: Tree = new Map();
    for (const { context, steps } of chains) {
      const label = (step: ChainStep, index: number): string => {
        const name = index === 0 ? this.paint(context.replace(/^in /, ""), "yellow") : this.paint(step.function);
        const through = step.through ? this.paint(`, through ${step.through.join(" → ")}`) : "";
        return `${name}${through}  ${this.paint(spellPlace(step), "dim")}`;
      };
      const labels = steps.slice(0, -1).map(label).reverse();
      const excess = labels.length - DEEPEST_TREE;
      if (excess > 1) labels.splice(DEEPEST_TREE / 2, excess, `… ${excess} more calls`);
      labels.reduce((tree, text) => memo(tree, text, (): Tree => new Map()), root);
    }
    return root;
  }

  private branches(tree: Tree, indent: string): string[] {
    return [...tree].flatMap(([text, callers], index) => {
      const isLast = index === tree.size - 1;
      return [`${indent}${isLast ? "└─" : "├─"} ${text}`, ...this.branches(callers, indent + (isLast ? "   " : "│  "))];
    });
  }

  private sharedFile({ path, writers, readers, findings }: SharedFile): string[] {
    const users = (list: readonly FileUser[], noun: string): string[] => {
      const shown = this.first(list).map((user) => {
        const locks = user.locks.length > 0 ? this.paint(`under ${user.locks.join(", ")}`, "green") : "no lock";
        const what = this.paint(`${user.effect.padEnd(7)} ${user.call} in ${user.function}`);
        return `${what}  ${this.paint(spellPlace(user), "dim")}  ${locks}`;
      });
      return [...shown, ...this.rest(list.length - shown.length, noun)];
    };
    const races = findings.map((race) => `${this.paint(`✖ ${spellPlace(race)}`, "red")}  ${this.paint(race.message)}`);
    const body = [...users(writers, "writer"), ...users(readers, "reader"), ...races];
    return [this.paint(path, "bold"), ...body.map((line) => `   ${line}`)];
  }

  private first<T>(items: readonly T[]): readonly T[] {
    return this.all ? items : items.slice(0, FIRST_FEW);
  }

  private rest(hidden: number, noun: string): string[] {
    return hidden > 0 ? [this.paint(`… and ${count(hidden, `more ${noun}`)} (--all shows them)`, "dim")] : [];
  }

  private paint(text: string, style?: Style): string {
    return this.terminal.paint(text, style);
  }
}

function paragraphs(blocks: readonly (readonly string[])[]): string {
  return `${blocks.flatMap((lines) => (lines.length > 0 ? [lines.join("\n")] : [])).join("\n\n")}\n`;
}
