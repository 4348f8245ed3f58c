import { EventEmitter } from "node:events";
import fs from "node:fs";
import { createRequire } from "node:module";
import { join } from "node:path";
import { transformSync } from "esbuild";
import * as locks from "../../../src/runtime/locks/index.js";
import { sleep } from "../../../src/runtime/scheduler/index.js";
import { explore, simulate } from "../../../src/runtime/testing/index.js";
import type { Recipe } from "./generate.js";

type Exports = Record<string, (...args: unknown[]) => unknown> & { emitter: EventEmitter };

const require = createRequire(import.meta.url);
const RIVAL = 0;
/** In waits for the disk. */
const MOST_LAG = 16;
const DATA_FILE = /"((?:page|missing|data|copy|claim|other)\.\w+|notes)"|`(own-|notes\/)/g;

let lastWrite: Promise<unknown> = Promise.resolve();
/** The steps of write-file-atomic, which takes writes in turn. A simulation cannot schedule its own callbacks. */
const ATOMIC_PACKAGE = Object.assign(
  (file: string, text: string) =>
    (lastWrite = lastWrite.then(async () => {
      await fs.promises.writeFile(`${file}.1`, text);
      await fs.promises.rename(`${file}.1`, file);
    })),
  { sync: (file: string, text: string) => fs.writeFileSync(file, text) },
);

/** A program whose modules are evaluated afresh for each run, with its data files in `folder`. */
export class Program {
  private readonly modules: Map<string, (...args: unknown[]) => void>;

  constructor(
    private readonly recipe: Recipe,
    files: Record<string, string>,
    private readonly folder: string,
  ) {
    const sources = Object.entries(files).filter(([name]) => name.endsWith(".mjs"));
    this.modules = new Map(
      sources.map(([name, text]) => {
        const placed = text.replace(DATA_FILE, (_, whole, start) =>
          whole ? JSON.stringify(join(folder, whole)) : `\`${folder}/${start}`,
        );
        const { code } = transformSync(placed, { format: "cjs" });
        return [`./${name}`, new Function("module", "require", "process", code) as () => void];
      }),
    );
  }

  /**
   * What the program may do. Requests come in any order, and so do calls that already waited for something. Other
   * calls take effect in the order in which they are made, and the rival's at any point among them.
   */
  async allowedOutcomes() {
    const { origin, wait, lock, rival } = this.recipe;
    const isOrdered = origin !== "request" && wait !== "real" && lock === "none";
    const calls = isOrdered ? [[1, 2, 3]] : permutations([1, 2, 3]);
    const orders =
      rival === "none" ? calls : calls.flatMap((order) => [0, 1, 2, 3].map((at) => order.toSpliced(at, 0, RIVAL)));
    const outcomes = new Set<string>();
    for (const order of orders) outcomes.add(await simulate(() => this.run(order, 1)));
    return outcomes;
  }

  /** The outcomes of calls that overlap, under `runs` schedules. If it `lags`, the rival comes at any time from then on. */
  async outcomes(runs: number, lags = false) {
    const order = this.recipe.rival === "none" ? [1, 2, 3] : [1, RIVAL, 2, 3];
    const outcomes = new Set<string>();
    let round = 0;
    await explore(async () => void outcomes.add(await this.run(order, 0, lags ? round++ % MOST_LAG : 0)), { runs });
    return outcomes;
  }

  /** Starts each call `gap` after the one before, and gives the answers, the state and the files at the end. */
  private async run(order: number[], gap: number, lag = 0) {
    this.resetFiles();
    let held = 0;
    const shared = { count: 0, read: () => held, write: (value: number) => (held = value) };
    let atExit: unknown;
    const load = this.loader(() => (atExit ??= [app.peek!(shared), this.files()]));
    const app = load("./app.mjs");
    const answers: Record<number, unknown> = {};
    for (const id of order) {
      const reply = (answer: unknown) => void (answers[id] = answer);
      const attempt = async (work: () => unknown) => work();
      const settle = (work: () => unknown) =>
        void attempt(work).then(reply, (error) => reply(error.code ?? error.message));
      const { origin, rivalIsApart } = this.recipe;
      if (id === RIVAL)
        settle(async () => {
          for (let waits = 0; waits < lag; waits++) await fs.promises.access(this.folder);
          return (rivalIsApart ? load("./rival.mjs") : app).rival!();
        });
      else if (origin === "request") app.emitter.emit("request", { id, app: shared }, { end: reply });
      else if (origin === "listener") app.emitter.emit("job", { id, shared, reply });
      else if (origin === "late-listener") {
        const socket = Object.assign(new EventEmitter(), { id, shared, reply });
        app.emitter.emit("connection", socket);
        await sleep(gap);
        socket.emit("message");
      } else settle(() => app.start!(id, shared));
      await sleep(gap);
    }
    // The simulated clock moves only once nothing else can.
    await sleep(60_000);
    return JSON.stringify(atExit ?? [answers, app.peek!(shared), this.files()]).replaceAll(this.folder, "");
  }

  private loader(exit: () => void) {
    const loaded = new Map<string, { exports: Exports }>();
    const load = (name: string): Exports => {
      const evaluate = this.modules.get(name);
      if (name === "write-file-atomic") return ATOMIC_PACKAGE as never;
      if (!evaluate) return name.endsWith("/locks") ? locks : require(name);
      if (!loaded.has(name)) {
        loaded.set(name, { exports: {} as Exports });
        evaluate(loaded.get(name), load, { exit });
      }
      return loaded.get(name)!.exports;
    };
    return load;
  }

  private resetFiles() {
    fs.rmSync(this.folder, { recursive: true, force: true });
    fs.mkdirSync(join(this.folder, "notes"), { recursive: true });
    for (const [name, text] of Object.entries({ "page.txt": "page", "data.txt": "", "copy.txt": "" }))
      fs.writeFileSync(join(this.folder, name), text);
  }

  private files() {
    const names = fs
      .readdirSync(this.folder, { recursive: true, encoding: "utf8" })
      .filter((name) => /\.txt$|note-\d+$/.test(name));
    // Its two updates a call could always come in any order among the others', so all that counts is which are kept.
    const seen = (text: string) => (this.recipe.operation === "skipping" ? [...text].sort().join("") : text);
    return names.sort().map((name) => `${name}=${seen(fs.readFileSync(join(this.folder, name), "utf8"))}`);
  }
}

function permutations(items: number[]): number[][] {
  if (items.length <= 1) return [items];
  return items.flatMap((item, at) => permutations(items.toSpliced(at, 1)).map((rest) => [item, ...rest]));
}
