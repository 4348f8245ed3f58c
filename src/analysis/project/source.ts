import { readFileSync, statSync } from "node:fs";
import { extname } from "node:path";
import { type ParserOptions, parseSync, type Program } from "oxc-parser";
import type { Comment } from "../ir/builder.js";
import { lower } from "../ir/lower.js";
import type { ModuleIR } from "../ir/module-ir.js";
import { countLeading } from "../maps.js";
import { componentCode, isComponent } from "./components/scripts.js";
import { isMinified, MINIFIED } from "./minified.js";
import { nestingProblem } from "./nesting.js";
import { StoredSource } from "./stored-source.js";

export const LARGEST_FILE = 1024 * 1024;
const COMMENTS = /\/\/.*|\/\*[^]*?\*\//g;

/** One version of one file. */
export interface Source {
  /** The offsets of its line breaks, once a line has been asked for. */
  breaks?: readonly number[];
  readonly text: string;
  /** That of an empty file, when this one is skipped. */
  readonly ir: ModuleIR;
  /** The IR may be that of an earlier version, in which the code stood elsewhere. These are current. */
  readonly spans: Int32Array;
  /** Why the file could not be analysed, as a clause: "it does not parse". */
  readonly skipped?: string;
}

/** A tree that ESLint's parser made of the text. */
export interface ParsedTree {
  readonly program: Program;
  readonly comments: readonly Comment[];
}

/** Reads and summarises a file, keeping `previous` when the text is the same. Never throws for a bad file. */
export function readSource(path: string, previous?: Source): Source {
  let bytes: Uint8Array;
  try {
    const stats = statSync(path);
    if (!stats.isFile()) return skipped("", "it is not a regular file");
    if (stats.size > LARGEST_FILE) return skipped("", "it is larger than 1 MiB");
    bytes = readFileSync(path);
  } catch (error) {
    const { code } = error as NodeJS.ErrnoException;
    return skipped("", code === "ENOENT" ? "it has vanished" : `it cannot be read (${code})`);
  }
  const text = new TextDecoder().decode(bytes);
  if (previous?.text === text && text !== "") return previous;
  const source = sourceOf(path, text);
  if (source.skipped) return source;
  return isMinified(source.ir) ? skipped(text, MINIFIED) : new StoredSource(bytes, source.ir);
}

/** Summarises `text`, from `tree` when there is one. Never throws for bad text. */
export function sourceOf(path: string, text: string, tree?: ParsedTree): Source {
  // A component's own parser adds the template to its tree. oxlint hands over the script alone.
  const parsed = tree && !(isComponent(path) && /<\/script/i.test(text)) ? tree : parse(path, text);
  if (typeof parsed === "string") return skipped(text, parsed);
  try {
    const ir = lower(parsed.program, parsed.comments, text);
    return { text, ir, spans: ir.spans };
  } catch (error) {
    if (error instanceof RangeError) return skipped(text, "it nests too deeply");
    throw error;
  }
}

function skipped(text: string, reason: string): Source {
  return {
    text,
    skipped: reason,
    spans: new Int32Array(),
    ir: lower(parseSync("empty.js", "").program, [], ""),
  };
}

/** The tree of a text, or why it has none. */
export function parse(path: string, text: string, more?: ParserOptions): ParsedTree | string {
  const { code, extension } = isComponent(path) ? componentCode(path, text) : { code: text, extension: extname(path) };
  const options = { ...parserOptionsFor(path, extension), ...more };
  let problem = nestingProblem(code, options.lang === "jsx" || options.lang === "tsx");
  if (problem === undefined) {
    const { program, comments, errors } = parseSync(path, code, options);
    // The parser recovers from some errors. After the rest it gives an empty program, or only what came before.
    const [error] = errors;
    const rest = code.slice(program.body.at(-1)?.end ?? 0);
    if (!error || (program.body.length > 0 && rest.replace(COMMENTS, "").trim() === "")) return { program, comments };
    problem = `it does not parse (line ${lineAt(text, error.labels[0]?.start ?? 0)}: ${error.message})`;
  }
  return text.includes("\0") ? "it is binary" : problem;
}

export function parserOptionsFor(path: string, extension = extname(path)): ParserOptions {
  const typed = /tsx$/.test(extension) ? "tsx" : /\.d\.[cm]?ts$/.test(path) ? "dts" : "ts";
  return {
    lang: /tsx?$/.test(extension) ? typed : "jsx",
    sourceType: extension === ".cjs" ? "commonjs" : extension.startsWith(".m") ? "module" : "unambiguous",
    preserveParens: false,
  };
}

/** The 1-based line of an offset. `breaks` may be kept from an earlier call of `lineBreaks` on the same text. */
export function lineAt(text: string, offset: number, breaks: readonly number[] = lineBreaks(text)): number {
  return countLeading(breaks, (at) => at < offset) + 1;
}

export function lineBreaks(text: string): number[] {
  return Array.from(text.matchAll(/\r\n|[\r\n\u2028\u2029]/g), ({ index }) => index);
}
