// The plugin, with all rules on, against its peers. Every figure comes from a child process, and times are CPU times.
// ROWS=full,cold selects rows. ROUNDS=3 takes medians. PROFILE=folder writes CPU profiles of the plugin's side.
import { execFileSync } from "node:child_process";
import { readdirSync } from "node:fs";
import { join } from "node:path";
import { FIXTURES, temporaryProject, writeFiles } from "../harness/lint.js";
import { filesBySize, hardhat, shapedProject, SHAPES } from "./lint-projects.js";

type Side = "interlock" | "no-op" | "typed" | "no-sync";

interface Job {
  task: "lint" | "comment" | "statement" | "edits";
  root: string;
  files: string[];
}

interface Figures {
  cpu: number;
  memory: number;
  findings?: number;
  samples?: number[];
}

const { ROWS, ROUNDS = "1", PROFILE } = process.env;
const EVERYTHING = ["**/*.ts"];

function quantile(values: number[], q: number) {
  return values.toSorted((a, b) => a - b)[Math.floor((values.length - 1) * q)] ?? NaN;
}

function runOnce(side: Side, job: Job) {
  const profile = PROFILE && side === "interlock" ? ["--cpu-prof", `--cpu-prof-dir=${PROFILE}`] : [];
  const args = [
    "--expose-gc",
    ...profile,
    join(import.meta.dirname, "lint-worker.mjs"),
    JSON.stringify({ side, ...job }),
  ];
  const figures = JSON.parse(execFileSync(process.execPath, args, { encoding: "utf8", timeout: 1_200_000 })) as Figures;
  if (side === "interlock" && job.files === EVERYTHING && figures.findings === 0) throw new Error("It found nothing.");
  return figures;
}

const measured = new Map<string, Figures>();

/** The medians over the rounds. Rows that need the same run share it. */
function run(side: Side, job: Job) {
  const key = JSON.stringify([side, job]);
  if (!measured.has(key)) {
    const rounds = Array.from({ length: Number(ROUNDS) }, () => runOnce(side, job));
    const median = (name: "cpu" | "memory") =>
      quantile(
        rounds.map((figures) => figures[name]),
        0.5,
      );
    measured.set(key, {
      cpu: median("cpu"),
      memory: median("memory"),
      samples: rounds.flatMap(({ samples }) => samples ?? []),
    });
  }
  return measured.get(key)!;
}

function report(title: string, ours: number, peer: number, unit: string, bar: number) {
  const [a, b] = [ours, peer].map((value) => `${value.toFixed(unit === "MB" ? 0 : 1)} ${unit}`);
  const ratio = ours / peer;
  console.log(`| ${title} | ${a} | ${b} | ${ratio.toFixed(2)}x | ${bar}x | ${ratio <= bar ? "met" : "missed"} |`);
}

function compare(title: string, ours: Figures, peer: Figures, cpuBar: number, memoryBar?: number) {
  report(`${title}: CPU`, ours.cpu, peer.cpu, "s", cpuBar);
  if (memoryBar) report(`${title}: peak memory`, ours.memory, peer.memory, "MB", memoryBar);
}

let corpus: string | undefined;

function onCorpus(task: Job["task"], fileCount?: number): Job {
  corpus ??= hardhat(1);
  return { task, root: corpus, files: fileCount ? filesBySize(corpus, fileCount) : EVERYTHING };
}

function keystroke(title: string, task: Job["task"]) {
  const [ours, peer] = (["interlock", "no-op"] as const).map((side) => run(side, onCorpus(task, 8)).samples!);
  report(`${title}, against a no-op rule: median`, quantile(ours!, 0.5), quantile(peer!, 0.5), "ms", 1.25);
  report(`${title}, against a no-op rule: p95`, quantile(ours!, 0.95), quantile(peer!, 0.95), "ms", 1.25);
}

const ALL_ROWS: Record<string, () => void> = {
  full() {
    const job = onCorpus("lint");
    compare("Full run, against a no-op rule", run("interlock", job), run("no-op", job), 1.3, 1.3);
  },
  "no-sync"() {
    const job = onCorpus("lint");
    compare("Full run, against typed `n/no-sync`", run("interlock", job), run("no-sync", job), 0.7, 0.5);
  },
  comment: () => keystroke("Keystroke in a comment", "comment"),
  statement: () => keystroke("Keystroke in a statement", "statement"),
  cold() {
    const job = onCorpus("lint", 1);
    compare("One file from cold, against typed linting", run("interlock", job), run("typed", job), 0.5);
  },
  copies() {
    const ten = run("interlock", { task: "lint", root: hardhat(10), files: EVERYTHING });
    compare("Ten copies, against one", ten, run("interlock", onCorpus("lint")), 11, 11);
  },
  shapes() {
    for (const [title, code] of Object.entries(SHAPES)) {
      const job: Job = { task: "lint", root: shapedProject(code()), files: EVERYTHING };
      compare(
        `${title[0]!.toUpperCase()}${title.slice(1)}, against a no-op rule`,
        run("interlock", job),
        run("no-op", job),
        2,
      );
    }
  },
  edits() {
    // A leak grows with the edits whatever the project's size, and a small project shows it soonest.
    const root = temporaryProject(join(FIXTURES, "cases"));
    const files = readdirSync(root, { recursive: true, encoding: "utf8" }).filter((file) => file.endsWith(".ts"));
    writeFiles(root, { "package.json": JSON.stringify({ workspaces: ["*"] }) });
    const samples = runOnce("interlock", { task: "edits", root, files }).samples!;
    report("Live heap after 5,000 edits, against 1,000", samples.at(-1)!, samples[0]!, "MB", 1.05);
  },
};

const wanted = ROWS?.split(",") ?? Object.keys(ALL_ROWS);
const unknown = wanted.find((name) => !(name in ALL_ROWS));
if (unknown !== undefined)
  throw new Error(`There is no row "${unknown}". There are: ${Object.keys(ALL_ROWS).join(", ")}.`);
console.log("| Linting | Ours | Peer | Ratio | At most | |\n|---|---|---|---|---|---|");
for (const name of wanted) {
  try {
    ALL_ROWS[name]!();
  } catch (error) {
    console.error(`The row "${name}" failed.`, error instanceof Error ? error.message : error);
    process.exitCode = 1;
  }
}
