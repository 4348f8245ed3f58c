import type { Outlook } from "../../fix/outlook.js";
import { type BlockingEntry, type Chain, type ChainStep, distinctNames } from "../../report/blocking-calls.js";
import type { ReportEntry } from "../../report/findings.js";
import type { FileUser, Race, SharedFile } from "../../report/shared-files.js";
import { type RuleName, RULES } from "../../rule-guide.js";
import { type Place, spellPlace } from "../../place.js";
import { count } from "../../terminal.js";
import type { Excerpts } from "./excerpts.js";
import { type Content, type Markup, markup, prose } from "./markup.js";
import type { Outlooks } from "./outlooks.js";

/** Past these, the callers of one call are only listed, and the middle of a chain is left out. */
const MOST_DRAWN_CHAINS = 10;
const LONGEST_CHAIN = 24;
const MOST_NAMED_HANDLERS = 12;

/** What the filters look at. */
interface Facets {
  readonly rule: RuleName;
  readonly cost?: string;
  readonly handlers: readonly string[];
  readonly paths: readonly string[];
}

/** `GET /users`, for "the handler for `GET /users`". */
export function handlerName(label: string): string {
  return label.replace(/^the (handler|listener) for /, "").replaceAll("`", "");
}

/** The entries of the page, each of which folds to one line. */
export class Items {
  constructor(
    private readonly excerpts: Excerpts,
    private readonly outlooks: Outlooks,
  ) {}

  blockingCall(entry: BlockingEntry, isOpen: boolean): Markup {
    const { call, cost, remedy, chains } = entry;
    const handlers = distinctNames(entry.handlers).map(handlerName);
    const paths = chains.flatMap(({ approach = [], steps }) => [...approach, ...steps].map(({ file }) => file));
    const reach = handlers.length > 0 ? `stalls ${count(handlers.length, "handler")}` : "no handler known";
    const outlook = this.outlooks.ofCall(entry);
    const [first, ...rest] = chains;
    const drawn = rest.slice(0, MOST_DRAWN_CHAINS - 1);
    const caller = ({ context, steps }: Chain): Content =>
      markup`${prose(context.replace(/^in /, ""))} ${place(steps[0]!)}`;
    return item(
      { rule: "no-blocking-in-async", cost, handlers, paths },
      isOpen,
      markup`<span class="tag ${cost}">${cost}</span> <strong><code>${call}</code></strong> in ${prose(entry.function)} ${place(entry)}
        ${fixTag([outlook])} <span class="soft">${reach}</span>`,
      markup`<p>Blocks the event loop ${prose(first!.context)}. ${prose(remedy)}</p>
        ${this.chain(first!, call)}
        ${fixNote(outlook)}
        ${rest.length > 0 && markup`<h3>${count(rest.length, "more caller")}</h3>`}
        ${drawn.map((chain) => markup`<details><summary>${caller(chain)}</summary>${this.chain(chain, call)}</details>`)}
        ${rest.length > drawn.length && markup`<ul>${rest.slice(drawn.length).map((chain) => markup`<li>${caller(chain)}</li>`)}</ul>`}
        ${handlers.length > 1 && handlerList(handlers)}`,
    );
  }

  sharedFile({ path, writers, readers, findings, ...file }: SharedFile, isOpen: boolean): Markup {
    const users = [...writers, ...readers];
    const handlers = file.handlers.map(handlerName);
    const outlooks = findings.map((race) => this.outlooks.ofRace(race));
    const tag = findings.length > 0 && markup`<span class="tag race">${count(findings.length, "race")}</span>`;
    return item(
      { rule: "no-unlocked-write", handlers, paths: [path, ...[...users, ...findings].map((one) => one.file)] },
      isOpen,
      markup`${tag} <strong><code>${path}</code></strong> ${fixTag(outlooks)}
        <span class="soft">${count(writers.length, "writer")}, ${count(readers.length, "reader")}</span>`,
      markup`<table>
          <tr><th>Use</th><th>Call</th><th>Place</th><th>Lock</th></tr>
          ${users.map(userRow)}
        </table>
        ${handlers.length > 0 && handlerList(handlers)}
        ${findings.map((race, index) => this.race(race, outlooks[index], index === 0))}`,
    );
  }

  other(entry: ReportEntry): Markup {
    const { rule, level, message, file, notice } = entry;
    return item(
      { rule, handlers: [], paths: [file] },
      false,
      markup`<span class="tag ${level}">${level}</span> <strong>${notice ? "Some code was not checked" : RULES[rule].title}</strong> ${place(entry)}
        <span class="soft">${rule}</span>`,
      markup`<p>${prose(message)}</p>${this.excerpts.of(entry)}`,
    );
  }

  private chain({ approach = [], steps }: Chain, call: string): Markup {
    const all = [...approach, ...steps];
    const draw = (step: ChainStep): Markup =>
      markup`<li><div><strong>${prose(step.function)}</strong> ${place(step)}
        ${step.through && markup`<span class="soft">through ${step.through.join(" → ")}</span>`}
        ${step === all.at(-1) && markup`<span class="stall">blocks in <code>${call}</code></span>`}</div>
        ${this.excerpts.of(step)}</li>`;
    const half = LONGEST_CHAIN / 2;
    const gap = markup`<li><div class="soft">${count(all.length - LONGEST_CHAIN, "more call")}</div></li>`;
    const shown =
      all.length > LONGEST_CHAIN ? [all.slice(0, half).map(draw), gap, all.slice(-half).map(draw)] : all.map(draw);
    return markup`<ol class="chain">${shown}</ol>`;
  }

  private race(race: Race, outlook: Outlook | undefined, isOpen: boolean): Markup {
    const { turns, outcome } = race.interleaving;
    const rows = turns.map((turn, index) => {
      const cell = (run: string): Markup =>
        markup`<td>${turn.run === run && markup`${turn.action} ${place(turn)}${this.excerpts.of(turn)}`}</td>`;
      return markup`<tr><td class="soft">${index + 1}</td>${cell("A")}${cell("B")}</tr>`;
    });
    return markup`<details ${isOpen && "open"}><summary><strong class="race">${race.kind.replaceAll("-", " ")}</strong> ${place(race)}</summary>
      <p>${prose(race.message)}</p>
      <table class="turns"><tr><th>#</th><th>Run A</th><th>Run B</th></tr>${rows}</table>
      <p class="race">${outcome}</p>${fixNote(outlook)}</details>`;
  }
}

function item({ rule, cost = "", handlers, paths }: Facets, isOpen: boolean, summary: Content, body: Content): Markup {
  const words = (values: readonly string[]): string => [...new Set(values)].join(" | ").toLowerCase();
  return markup`<details class="item" data-rule="${rule}" data-cost="${cost}" data-handlers="${words(handlers)}"
    data-paths="${words(paths)}" ${isOpen && "open"}><summary>${summary}</summary><div class="body">${body}</div></details>`;
}

function fixTag(outlooks: readonly (Outlook | undefined)[]): Content {
  const actions = new Set(outlooks.map((outlook) => outlook?.action));
  if (actions.has("fix"))
    return markup`<span class="tag safe">${actions.size > 1 ? "partly fixable" : "fixable"}</span>`;
  return actions.has("unsafe") && markup`<span class="tag unsafe">--unsafe</span>`;
}

function fixNote(outlook: Outlook | undefined): Markup {
  return markup`<p class="outlook">${prose(outlook?.text ?? "`interlock fix` has no repair for it.")}</p>`;
}

function userRow(user: FileUser): Markup {
  const { effect, call, locks } = user;
  return markup`<tr><td>${effect}</td><td><code>${call}</code> in ${prose(user.function)}</td><td>${place(user)}</td>
    <td class="${locks.length > 0 ? "safe" : "soft"}">${locks.join(", ") || "none"}</td></tr>`;
}

function handlerList(names: readonly string[]): Markup {
  const list = (some: readonly string[]): Content =>
    some.map((name, index) => markup`${index > 0 && ", "}<code>${name}</code>`);
  return names.length > MOST_NAMED_HANDLERS
    ? markup`<details><summary>${count(names.length, "handler")}</summary>${list(names)}</details>`
    : markup`<p><span class="soft">Handlers:</span> ${list(names)}</p>`;
}

function place(at: Place): Markup {
  return markup`<span class="place">${spellPlace(at)}</span>`;
}
