import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { inSourceOrder, keyOf, type Place } from "./place.js";

/** The answer to one file's question about one place. Its `text` is the reason. */
export interface Label extends Place {
  verdict: boolean;
  /** Whether the place was reported when the labels were last recorded. */
  reported: boolean;
}

const COLUMNS = ["package", "file", "line", "verdict", "reported", "reason"].join("\t");
const ROW = /^([^\t]+)\t([^\t]+)\t(\d+)\t(yes|no)\t(yes|no)\t([^\t]+)$/;

/** One file of `labels/`: comment lines that state a question, the column names, and a row for each place. */
export class Labels {
  private readonly path: string;
  private readonly comments: string[] = [];
  private readonly byKey = new Map<string, Label>();

  /** @throws Error that names a row that is malformed or repeats a place. */
  constructor(name: string, folder = join(import.meta.dirname, "labels")) {
    this.path = join(folder, `${name}.tsv`);
    for (const [index, row] of readFileSync(this.path, "utf8").split(/\r?\n/).entries()) {
      if (row.startsWith("#")) this.comments.push(row);
      else if (row !== "" && row !== COLUMNS) this.add(row, `${this.path}:${index + 1}`);
    }
  }

  get all() {
    return [...this.byKey.values()];
  }

  of(place: Place) {
    return this.byKey.get(keyOf(place));
  }

  save() {
    const word = (answer: boolean) => (answer ? "yes" : "no");
    const rows = inSourceOrder(this.all).map(({ spec, file, line, verdict, reported, text }) =>
      [spec, file, line, word(verdict), word(reported), text].join("\t"),
    );
    writeFileSync(this.path, [...this.comments, COLUMNS, ...rows, ""].join("\n"));
  }

  private add(row: string, where: string) {
    const [, spec, file, line, verdict, reported, text] = ROW.exec(row) ?? [];
    if (!spec || !file || !text) throw new Error(`${where}: a label is these, with tabs between: ${COLUMNS}`);
    const label = { spec, file, line: Number(line), verdict: verdict === "yes", reported: reported === "yes", text };
    if (this.of(label)) throw new Error(`${where}: ${keyOf(label)} is labelled twice`);
    this.byKey.set(keyOf(label), label);
  }
}
