import type { Report } from "../report/report.js";
import { type Place, spellPlace } from "../place.js";
import { printable } from "../terminal.js";

/** Mermaid refuses by default to draw more than 500 edges or 50,000 characters. */
const MOST_EDGES = 450;
const MOST_CHARACTERS = 45_000;
const LONGEST_LABEL = 120;
const LONGEST_CHAIN = 24;
const SHAPES = { caller: ["[", "]"], async: ["([", "])"], blocking: ["{{", "}}"], file: ["[(", ")]"] } as const;

interface Box {
  readonly shape: keyof typeof SHAPES;
  readonly text: string;
  readonly place?: Place;
}

/** A flowchart of the blocking chains, from async code to the call that blocks, and of the files with races. */
export function drawChains({ blocking, sharedFiles }: Pick<Report, "blocking" | "sharedFiles">): string {
  const chains = blocking.flatMap((entry) =>
    entry.chains.map(({ context, steps }): Box[] => {
      const boxes = steps.map((step, index): Box =>
        index === 0
          ? { shape: "async", text: context.replace(/^in /, ""), place: step }
          : { shape: "caller", text: step.function, place: step },
      );
      const excess = boxes.length - LONGEST_CHAIN;
      if (excess > 1) boxes.splice(LONGEST_CHAIN / 2, excess, { shape: "caller", text: `${excess} more calls` });
      return [...boxes, { shape: "blocking", text: `${entry.call} (${entry.cost})`, place: entry }];
    }),
  );
  const races = sharedFiles.flatMap(({ path, findings }) =>
    findings.map((race): Box[] => [
      { shape: "async", text: race.kind.replace("-", " "), place: race },
      { shape: "file", text: path },
    ]),
  );
  const paths = [...races, ...chains];
  const chart = new Chart();
  const drawn = paths.filter((path) => chart.add(path)).length;
  const note = paths.length === 0 ? "No findings" : `${paths.length - drawn} more chains do not fit`;
  const footer = drawn > 0 && drawn === paths.length ? [] : [`note["${note}"]`];
  return ["flowchart LR", ...[...chart.lines, ...footer].map((line) => `  ${line}`), ""].join("\n");
}

class Chart {
  readonly lines = new Set<string>();
  private readonly ids = new Map<string, string>();
  private size = 0;

  /** Whether there was room for the path. */
  add(path: readonly Box[]): boolean {
    const nodes = path.map(({ shape, text, place }) => {
      const label = place ? `${escaped(text)}<br>${escaped(place.file)}:${place.line}` : escaped(text);
      return {
        key: JSON.stringify([shape, text, place && spellPlace(place)]),
        body: `${SHAPES[shape][0]}"${label}"${SHAPES[shape][1]}`,
      };
    });
    const growth = nodes.reduce((sum, { key, body }) => sum + 32 + (this.ids.has(key) ? 0 : body.length), 0);
    const edges = this.lines.size - this.ids.size;
    if (this.size + growth > MOST_CHARACTERS || edges + path.length > MOST_EDGES) return false;
    let previous: string | undefined;
    for (const { key, body } of nodes) {
      const id = this.ids.get(key) ?? `n${this.ids.size}`;
      this.ids.set(key, id);
      for (const line of previous ? [id + body, `${previous} --> ${id}`] : [id + body]) {
        if (!this.lines.has(line)) this.size += line.length + 3;
        this.lines.add(line);
      }
      previous = id;
    }
    return true;
  }
}

/**
 * A label is read as Mermaid, then as Markdown, then as HTML, so all but plain characters become numeric entities.
 * So do the plain ones that would start a list or a link, and the space in `direction TB`, which is a keyword even
 * inside quotes. A few pairs are acted on even after entities are decoded, and an invisible joiner parts those.
 */
function escaped(text: string): string {
  const characters = [...printable(text.replaceAll("`", ""))];
  const short = characters.length > LONGEST_LABEL ? ["…", ...characters.slice(-LONGEST_LABEL)] : characters;
  return short
    .join("")
    .replace(/\$(?=\$)|%(?=%)|\\(?=n)|ﬂ(?=°)|¶(?=ß)|:(?=fa-)/g, "$&\u2060")
    .replace(/[^\p{L}\p{N} ./,-]|^[ -]|(?<=^\d+|www)\.|(?<=direction) /giu, (one) => `#${one.codePointAt(0)};`);
}
