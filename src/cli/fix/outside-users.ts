import { basename, dirname, join } from "node:path";
import type { Module } from "../../analysis/callgraph/model.js";
import { entriesOf, textOf } from "../../analysis/project/disk.js";
import { isLeftOut } from "../../analysis/project/walk.js";
import { listFiles } from "../open-project.js";
import type { Survey } from "../survey.js";

const RELATIVE_SPECIFIER = /(?<=["'`])\.\.?\/[^"'`\n]*/g;

interface OutsideFile {
  readonly text: string;
  /** For a file in a hidden or built folder, what it loads. A build's copy of a module has that module's name too. */
  readonly loads?: ReadonlySet<string>;
}

/** The files that the analysis leaves out, which may call a function and would not be given an `await`. */
export class OutsideUsers {
  private files: readonly OutsideFile[] | undefined;

  constructor(private readonly survey: Survey) {}

  /** Whether one of them names both a module and one of its members. */
  mayUse({ file }: Module, name: string): boolean {
    const stem = stemOf(file.path);
    return (this.files ??= this.read()).some(
      ({ text, loads }) =>
        (loads ? loads.has(stem) : text.includes(`/${basename(stem)}`)) && text.split(/[^\w$]+/).includes(name),
    );
  }

  private read(): OutsideFile[] {
    const { root, files } = this.survey.view.snapshot;
    const analysed = new Set(files.flatMap(({ path, skipped }) => (skipped ? [] : path)));
    const listing = listFiles(root, root, []);
    const ignored = [...listing.files.filter((path) => !analysed.has(path)), ...scriptsIn(root)];
    const passedOver = [...listing.passedOver]
      .filter((folder) => !/^(node_modules|\.git)$/.test(basename(folder)) && !isLeftOut(listing, folder))
      .flatMap((folder) => listFiles(folder, root, []).files.filter((path) => !analysed.has(path)));
    return [
      ...ignored.map((path) => ({ text: textOf(path) })),
      ...passedOver.map((path) => {
        const text = textOf(path);
        const specifiers = text.match(RELATIVE_SPECIFIER) ?? [];
        return { text, loads: new Set(specifiers.map((specifier) => stemOf(join(dirname(path), specifier)))) };
      }),
    ];
  }
}

function stemOf(path: string): string {
  return path.replace(/([\\/]index)?\.[cm]?[jt]sx?$/, "");
}

/** The executables of a package that have no extension, and that the analysis therefore does not find. */
function scriptsIn(root: string): string[] {
  return ["bin", "scripts"].flatMap((folder) =>
    entriesOf(join(root, folder)).flatMap((entry) =>
      entry.isFile() && !entry.name.includes(".") ? join(root, folder, entry.name) : [],
    ),
  );
}
