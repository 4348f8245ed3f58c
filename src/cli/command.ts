import { statSync } from "node:fs";
import { createRequire } from "node:module";
import { dirname, resolve } from "node:path";
import { isInside, realPath, relativePath } from "../analysis/project/root.js";
import { SOURCE_FILE } from "../analysis/project/walk.js";
import { BaselineError, readBaseline } from "../baseline/baseline-file.js";
import {
  type FixRequest,
  HELP,
  readArguments,
  type ReportRequest,
  type Request,
  type WhyRequest,
} from "./arguments.js";
import { type Configured, readEslintSetup } from "./eslint-setup.js";
import { fix } from "./fix/fix.js";
import { htmlPage } from "./formats/html/page.js";
import { drawChains } from "./formats/mermaid.js";
import { sarifLog } from "./formats/sarif.js";
import { TextReport } from "./formats/text.js";
import { Misuse } from "./misuse.js";
import { baselineToUpdate, compare, update } from "./report/against-baseline.js";
import { findingsOf } from "./report/findings.js";
import { buildReport } from "./report/report.js";
import { byPlace } from "./place.js";
import { Survey } from "./survey.js";
import { count, printable, type Streams, Terminal } from "./terminal.js";
import { explain } from "./why/explain.js";

type Status = 0 | 1 | 2;

interface Answer {
  readonly output: string;
  /** For standard error, so that the output can be piped. */
  readonly aside?: string;
  readonly fails: boolean;
}

/** Runs the `interlock` command, and gives its exit status. Reading ESLint's set-up is its one asynchronous step. */
export async function main(args: readonly string[], cwd: string, streams: Streams): Promise<Status> {
  try {
    const request = readArguments(args);
    if (!("options" in request && request.eslintConfig)) return runCommand(args, cwd, streams);
    const file = request.kind === "why" ? existing(cwd, request.file, "file") : undefined;
    const folder = request.kind === "why" ? dirname(file!) : existing(cwd, request.folder, "folder");
    return runCommand(args, cwd, streams, await readEslintSetup(realPath(cwd), folder, request.options.ignore, file));
  } catch (error) {
    return fail(error, streams);
  }
}

/** The rest of `main`. `setup` is what `--eslint-config` has read. */
export function runCommand(
  args: readonly string[],
  cwd: string,
  streams: Streams,
  setup?: readonly Configured[],
): Status {
  const terminal = new Terminal(streams);
  try {
    const { output, aside, fails } = answer(readArguments(args), realPath(cwd), terminal, setup);
    terminal.progress();
    streams.stdout.write(output);
    if (aside) streams.stderr.write(aside);
    return fails ? 1 : 0;
  } catch (error) {
    terminal.progress();
    return fail(error, streams);
  }
}

/** A fault of our own must not pass for a finding, so it too exits with 2. */
function fail(error: unknown, streams: Streams): Status {
  const isForUser = error instanceof Misuse || error instanceof BaselineError;
  streams.stderr.write(
    `interlock: ${isForUser ? printable(error.message) : ((error as Error).stack ?? String(error))}\n`,
  );
  return 2;
}

function answer(request: Request, cwd: string, terminal: Terminal, setup?: readonly Configured[]): Answer {
  switch (request.kind) {
    case "help":
      return { output: HELP, fails: false };
    case "version":
      return { output: `${version()}\n`, fails: false };
    case "report":
      return report(request, cwd, terminal, setup);
    case "fix":
      return repair(request, cwd, terminal, setup);
    case "why":
      return why(request, cwd, terminal, setup);
  }
}

function report(request: ReportRequest, cwd: string, terminal: Terminal, setup?: readonly Configured[]): Answer {
  const folder = existing(cwd, request.folder, "folder");
  const inFolder = setup?.filter(({ files }) => [...files].some((file) => isInside(folder, file)));
  const path = request.baseline === undefined ? baselineNamedBy(inFolder) : realPath(resolve(cwd, request.baseline));
  const survey = (groups: readonly (Configured | undefined)[] = [undefined]): Survey[] =>
    groups.map(
      (group) => new Survey(folder, cwd, request.options, (text) => terminal.progress(text), undefined, group),
    );
  if (request.updateBaseline) {
    if (path === undefined) throw new Misuse("--update-baseline needs --baseline FILE.");
    const { total, added, removed } = update(path, baselineToUpdate(path), survey(setup));
    const name = printable(relativePath(cwd, path));
    return { output: `${name} records ${count(total, "cause")}: ${added} added, ${removed} removed.\n`, fails: false };
  }
  const baseline = path === undefined ? undefined : readBaseline(path);
  const surveys = survey(baseline ? setup : inFolder);
  const findings = surveys.flatMap((one) => findingsOf(one, baseline)).sort(byPlace);
  const found = buildReport(surveys, findings, baseline && compare(baseline, surveys, cwd));
  const formats = {
    text: () => new TextReport(terminal, request.all).report(found),
    json: () => json(found),
    mermaid: () => drawChains(found),
    sarif: () => json(sarifLog(found, findings, cwd, version())),
    html: () => htmlPage(found, findings, folder, cwd),
  };
  return { output: formats[request.format](), fails: findings.some(({ level }) => level === "error") };
}

function repair(request: FixRequest, cwd: string, terminal: Terminal, setup?: readonly Configured[]): Answer {
  const folder = existing(cwd, request.folder, "folder");
  const [group, other] = setup?.filter(({ files }) => [...files].some((file) => isInside(folder, file))) ?? [];
  if (other || (setup && !group))
    throw new Misuse("`fix --eslint-config` needs a folder whose files all have the same options.");
  return fix(
    new Survey(folder, cwd, request.options, (text) => terminal.progress(text), undefined, group),
    request,
    terminal,
  );
}

function baselineNamedBy(groups: readonly Configured[] = []): string | undefined {
  const paths = new Set(groups.map(({ settings }) => settings.baseline));
  if (paths.size <= 1) return [...paths][0];
  throw new Misuse("settings.interlock.baseline is not the same for all files. Name one folder, or give --baseline.");
}

function why(request: WhyRequest, cwd: string, terminal: Terminal, setup?: readonly Configured[]): Answer {
  const file = existing(cwd, request.file, "file");
  if (!SOURCE_FILE.test(file)) throw new Misuse(`${request.file} is not a JavaScript or TypeScript file.`);
  const group = setup?.find(({ files }) => files.has(file));
  const survey = new Survey(dirname(file), cwd, request.options, (text) => terminal.progress(text), file, group);
  const found = explain(survey, file, request.line);
  const formats = { json, mermaid: drawChains, text: () => new TextReport(terminal, request.all).explanation(found) };
  return { output: formats[request.format](found), fails: found.findings.some(({ level }) => level === "error") };
}

function json(value: object): string {
  return `${JSON.stringify(value, undefined, 2)}\n`;
}

function version(): string {
  return (createRequire(import.meta.url)("eslint-plugin-interlock/package.json") as { version: string }).version;
}

function existing(cwd: string, given: string, wanted: "file" | "folder"): string {
  const path = realPath(resolve(cwd, given));
  let isFolder: boolean;
  try {
    isFolder = statSync(path).isDirectory();
  } catch (error) {
    const { code } = error as NodeJS.ErrnoException;
    throw new Misuse(
      `${given} ${code === "ENOENT" || code === "ENOTDIR" ? "does not exist" : `cannot be read (${code})`}.`,
    );
  }
  if (isFolder === (wanted === "folder")) return path;
  throw new Misuse(`${given} is not a ${wanted}. Use \`interlock FOLDER\` or \`interlock why FILE:LINE\`.`);
}
