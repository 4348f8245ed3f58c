import { parseArgs } from "node:util";
import { Misuse } from "./misuse.js";
import type { SurveyOptions } from "./survey.js";

export const HELP = `Usage: interlock [folder] [options]
       interlock why FILE:LINE [options]

Reports the calls that block the event loop and the files that are written
without a lock, across a whole project. The folder defaults to the current one.
\`why\` explains the finding on one line, or why there is none.

Options:
  --format text|json|mermaid  Text by default; mermaid draws the chains
  --all                       Show everything in text, not the first of each long list
  --min-cost probe|io|stall   The cheapest blocking call that counts (probe)
  --roots async|handlers      All async code, or only what a handler reaches (async)
  --across-processes          Several processes share the disk, so in-process locks do not count
  --ignore GLOB               Leave out files, by path from the project's root; may be repeated
  -h, --help                  Show this help
  -v, --version               Show the version

Exit status: 0 when clean, 1 on findings, 2 on misuse.
`;

export type Request =
  | { readonly kind: "help" | "version" }
  | ({ readonly format: "text" | "json" | "mermaid"; readonly all: boolean; readonly options: SurveyOptions } & (
      | { readonly kind: "report"; readonly folder: string }
      | { readonly kind: "why"; readonly file: string; readonly line: number }
    ));

const FLAGS = {
  format: { type: "string", default: "text" },
  all: { type: "boolean", default: false },
  "min-cost": { type: "string", default: "probe" },
  roots: { type: "string", default: "async" },
  "across-processes": { type: "boolean", default: false },
  ignore: { type: "string", multiple: true },
  help: { type: "boolean", short: "h" },
  version: { type: "boolean", short: "v" },
} as const;

/** @throws Misuse that names the argument that is wrong. */
export function readArguments(args: readonly string[]): Request {
  const { values, positionals } = parse(args);
  if (values.help) return { kind: "help" };
  if (values.version) return { kind: "version" };
  const common = {
    format: oneOf("format", values.format, ["text", "json", "mermaid"]),
    all: values.all,
    options: {
      minCost: oneOf("min-cost", values["min-cost"], ["probe", "io", "stall"]),
      roots: oneOf("roots", values.roots, ["async", "handlers"]),
      acrossProcesses: values["across-processes"],
      ignore: values.ignore ?? [],
    },
  };
  const [first = ".", second, third] = positionals;
  if (first !== "why") {
    if (second !== undefined) throw new Misuse(`Expected one folder, but got ${positionals.join(", ")}.`);
    return { ...common, kind: "report", folder: first };
  }
  // A column may follow, as in a place copied from an editor.
  const [, file, line] = /^(.+?):([1-9]\d*)(?::\d+)?$/s.exec(second ?? "") ?? [];
  if (!file || third !== undefined)
    throw new Misuse("`why` takes one FILE:LINE, as in `interlock why src/store.js:14`.");
  return { ...common, kind: "why", file, line: Number(line) };
}

function parse(
  args: readonly string[],
): ReturnType<typeof parseArgs<{ options: typeof FLAGS; allowPositionals: true }>> {
  try {
    return parseArgs({ args: [...args], options: FLAGS, allowPositionals: true });
  } catch (error) {
    const [cause] = (error as Error).message.split(/\.\s|\.$/);
    throw new Misuse(`${cause}. See \`interlock --help\`.`);
  }
}

function oneOf<const T extends string>(flag: string, given: string, allowed: readonly T[]): T {
  const found = allowed.find((value) => value === given);
  if (!found) throw new Misuse(`--${flag} must be one of ${allowed.join(", ")}, but is "${given}".`);
  return found;
}
