import { resolve } from "node:path";
import { memo } from "../../../analysis/maps.js";
import { textOf } from "../../../analysis/project/disk.js";
import type { Range } from "../../place.js";
import { type Markup, markup } from "./markup.js";

/** How much of a very long line is shown on each side of the mark. */
const WIDEST = 140;

/** Lines of the source, to show beside the places that name them. */
export class Excerpts {
  private readonly files = new Map<string, readonly string[]>();

  constructor(private readonly cwd: string) {}

  /** The line on which a range starts, with the range marked. */
  of({ file, line, column, endLine, endColumn }: Range): Markup {
    const lines = memo(this.files, file, () => textOf(resolve(this.cwd, file)).split(/\r\n|[\r\n\u2028\u2029]/));
    const text = lines[line - 1] ?? "";
    const start = column - 1;
    const end = Math.min(endLine === line ? endColumn - 1 : text.length, start + WIDEST);
    const [from, to] = [Math.max(0, start - WIDEST), end + WIDEST];
    const piece = (first: number, last: number): string => text.slice(first, last).replaceAll("\t", "  ");
    const before = (from > 0 ? "…" : "") + piece(from, start).trimStart();
    return markup`<pre>${before}<mark>${piece(start, end)}</mark>${piece(end, to)}${to < text.length && "…"}</pre>`;
  }
}
