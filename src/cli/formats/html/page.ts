import { createHash } from "node:crypto";
import { basename } from "node:path";
import { COST_RANK } from "../../../catalog/blocking-calls.js";
import { describeCause } from "../../report/against-baseline.js";
import type { BlockingEntry } from "../../report/blocking-calls.js";
import { type Finding, isOther } from "../../report/findings.js";
import type { Report } from "../../report/report.js";
import { unseenLines } from "../../report/unseen.js";
import { RULE_NAMES } from "../../rule-guide.js";
import { count } from "../../terminal.js";
import { SCRIPT, STYLE } from "./assets.js";
import { handlerName, Items } from "./items.js";
import { type Content, Markup, markup, prose } from "./markup.js";
import { Excerpts } from "./excerpts.js";
import { Outlooks } from "./outlooks.js";

interface Section {
  readonly id: string;
  readonly title: string;
  readonly size?: number;
  readonly content: Content;
}

/** The report as one page, whose policy lets it load nothing and run no script but its own. */
export function htmlPage(report: Report, findings: readonly Finding[], folder: string, cwd: string): string {
  const { summary, blocking, reports, baseline } = report;
  const items = new Items(new Excerpts(cwd), new Outlooks(findings));
  const others = reports.filter(isOther);
  const racy = report.sharedFiles.filter(({ findings }) => findings.length > 0);
  const calm = report.sharedFiles.filter(({ findings }) => findings.length === 0);
  const listed = (id: string, title: string, content: Content[]): Section[] =>
    content.length > 0 ? [{ id, title, size: content.length, content }] : [];
  const bullets = (lines: readonly string[]): Markup =>
    markup`<ul>${lines.map((line) => markup`<li>${prose(line)}</li>`)}</ul>`;
  const gone = baseline?.gone.map(describeCause) ?? [];
  const sections: Section[] = [
    ...listed(
      "races",
      "Files with races",
      racy.map((file, index) => items.sharedFile(file, index === 0)),
    ),
    ...listed(
      "blocking",
      "Blocking calls",
      blocking.toSorted((a, b) => harmOf(b) - harmOf(a)).map((entry, index) => items.blockingCall(entry, index === 0)),
    ),
    ...listed(
      "others",
      "Other findings",
      others.map((entry) => items.other(entry)),
    ),
    ...listed(
      "shared",
      "Other shared files",
      calm.map((file) => items.sharedFile(file, false)),
    ),
    ...(gone.length > 0
      ? [{ id: "gone", title: "Gone from the code", size: gone.length, content: bullets(gone) }]
      : []),
    { id: "unseen", title: "Not seen", content: bullets(unseenLines(report.unseen)) },
  ];
  const heading = ({ title, size }: Section): string => (size === undefined ? title : `${title} (${size})`);
  const total = summary.findings + others.length;
  const verdict = `${count(total, baseline ? "new finding" : "finding")} in ${count(summary.files, "file")}.`;
  const policy = `default-src 'none'; style-src '${hashOf(STYLE)}'; script-src '${hashOf(SCRIPT)}'`;
  const page = markup`<!doctype html>
    <html lang="en">
    <head>
      <meta charset="utf-8">
      <meta http-equiv="Content-Security-Policy" content="${policy}">
      <meta name="viewport" content="width=device-width, initial-scale=1">
      <title>${basename(folder)}: interlock</title>
      <style>${new Markup(STYLE)}</style>
    </head>
    <body>
      <header>
        <h1>${basename(folder)} <span class="soft">interlock</span></h1>
        <p>${verdict} ${baseline && `The baseline holds ${count(baseline.known, "known cause")}.`}
          ${total > 0 && "The most harmful come first."}</p>
        <nav aria-label="Sections">${sections.map((one) => markup`<a href="#${one.id}">${heading(one)}</a>`)}</nav>
      </header>
      ${filters(report)}
      <main>${sections.map((one) => markup`<section id="${one.id}"><h2>${heading(one)}</h2>${one.content}</section>`)}</main>
      <script>${new Markup(SCRIPT)}</script>
    </body>
    </html>`;
  return `${page.source}\n`;
}

/** A call that no handler is known to reach ranks below the next cheaper kind that one does reach. */
function harmOf({ cost, handlers }: BlockingEntry): number {
  return COST_RANK[cost] - (handlers.length > 0 ? 0 : 1.5);
}

function filters({ blocking, sharedFiles }: Report): Markup {
  const labels = [
    ...blocking.flatMap(({ handlers }) => handlers.map(({ name }) => name)),
    ...sharedFiles.flatMap(({ handlers }) => handlers),
  ];
  const options = (values: readonly string[]): Content => values.map((value) => markup`<option>${value}</option>`);
  return markup`<form role="search" hidden>
    <label>Rule <select name="rule"><option value="">all</option>${options(RULE_NAMES)}</select></label>
    <label>Cost <select name="cost"><option value="">all</option>${options(["stall", "io", "probe"])}</select></label>
    <label>Handler <input name="handler" type="search" list="handlers" autocomplete="off"></label>
    <label>Path <input name="path" type="search" placeholder="Press /" autocomplete="off"></label>
    <button type="reset">Clear</button>
    <output name="count"></output>
    <datalist id="handlers">${options([...new Set(labels.map(handlerName))].sort())}</datalist>
  </form>`;
}

function hashOf(text: string): string {
  return `sha256-${createHash("sha256").update(text).digest("base64")}`;
}
