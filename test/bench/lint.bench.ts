// The plugin, with all rules on, against its peers. Every figure comes from a child process, and times are CPU times
// unless they are called elapsed.
// ROWS=full,cold selects rows. ROUNDS=3 takes medians. PROFILE=folder writes CPU profiles of the plugin's side.
// DEPENDENCIES=1 installs Ghost's dependencies, so that calls into them are followed.
import { execFileSync } from "node:child_process";
import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { memo } from "../../src/analysis/maps.js";
import { FIXTURES, temporaryProject, writeFiles } from "../harness/lint.js";
import { filesBySize, fixableProject, ghost, hardhat, shapedProject, SHAPES, signalK } from "./lint-projects.js";
import { statementsToType, type Typing } from "./lint-typing.js";

type Side = "interlock" | "no-op" | "typed" | "no-sync";

interface Job {
  task: "lint" | "fix" | "type" | "edits";
  root: string;
  files: string[];
  typings?: Typing[];
}

interface Figures {
  cpu: number;
  memory: number;
  findings?: number;
  fixed?: number;
  samples?: number[];
  keystrokes?: { elapsed: number; cpu: number }[];
}

const { ROWS, ROUNDS = "1", PROFILE } = process.env;
const EVERYTHING = ["**/*.{ts,js}"];

function quantile(values: number[], q: number) {
  return values.toSorted((a, b) => a - b)[Math.floor((values.length - 1) * q)] ?? NaN;
}

function runOnce(side: Side, job: Job) {
  const profile = PROFILE && side === "interlock" ? ["--cpu-prof", `--cpu-prof-dir=${PROFILE}`] : [];
  const args = [
    "--expose-gc",
    "--max-old-space-size=8000",
    ...profile,
    join(import.meta.dirname, "lint-worker.mjs"),
    JSON.stringify({ side, ...job }),
  ];
  const figures = JSON.parse(execFileSync(process.execPath, args, { encoding: "utf8", timeout: 1_200_000 })) as Figures;
  if (side === "interlock" && (job.files === EVERYTHING || job.typings) && figures.findings === 0)
    throw new Error("It found nothing.");
  if (figures.fixed === 0) throw new Error("It fixed nothing.");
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
      keystrokes: rounds.flatMap(({ keystrokes }) => keystrokes ?? []),
    });
  }
  return measured.get(key)!;
}

function report(title: string, ours: number, peer: number, unit: string) {
  const [a, b] = [ours, peer].map((value) => `${value.toFixed(unit === "MB" ? 0 : 1)} ${unit}`);
  console.log(`| ${title} | ${a} | ${b} | ${(ours / peer).toFixed(2)}x |`);
}

function compare(title: string, ours: Figures, peer: Figures, withMemory = false) {
  report(`${title}: CPU`, ours.cpu, peer.cpu, "s");
  if (withMemory) report(`${title}: peak memory`, ours.memory, peer.memory, "MB");
}

function compareKeystrokes(title: string, ours: Figures, peer: Figures) {
  for (const clock of ["elapsed", "cpu"] as const) {
    const [a, b] = [ours, peer].map(({ keystrokes }) => keystrokes!.map((times) => times[clock]));
    const name = `${title}: ${clock === "cpu" ? "CPU" : clock}`;
    report(`${name}, median`, quantile(a!, 0.5), quantile(b!, 0.5), "ms");
    report(`${name}, p95`, quantile(a!, 0.95), quantile(b!, 0.95), "ms");
  }
}

const PROJECTS = { hardhat, Ghost: ghost };
const NAMES = Object.keys(PROJECTS) as (keyof typeof PROJECTS)[];
const roots = new Map<string, string>();

function whole(name: keyof typeof PROJECTS, copies = 1): Job {
  return { task: "lint", root: memo(roots, name + copies, () => PROJECTS[name](copies)), files: EVERYTHING };
}

function typing(name: keyof typeof PROJECTS, copies = 1): Job {
  const { root } = whole(name, copies);
  return { task: "type", root, files: [], typings: statementsToType(root, filesBySize(root), 40) };
}

const ALL_ROWS: Record<string, () => void> = {
  keystroke() {
    for (const name of NAMES) {
      const job = typing(name);
      compareKeystrokes(`Keystroke in ${name}, against a no-op rule`, run("interlock", job), run("no-op", job));
    }
  },
  "keystroke-copies"() {
    const [ten, one] = [10, 1].map((copies) => run("interlock", typing("Ghost", copies)));
    compareKeystrokes("Keystroke in ten copies of Ghost, against one", ten!, one!);
  },
  findings() {
    const root = signalK();
    const files = filesBySize(root).filter((file) => readFileSync(join(root, file), "utf8").includes("Sync("));
    const typed: Job = { task: "type", root, files: [], typings: statementsToType(root, files, 40) };
    const title = "Keystroke in Signal K's files that block, against a no-op rule";
    compareKeystrokes(title, run("interlock", typed), run("no-op", typed));
    const job: Job = { task: "lint", root, files: EVERYTHING };
    compare("Full run of Signal K, against a no-op rule", run("interlock", job), run("no-op", job), true);
  },
  full() {
    for (const name of NAMES) {
      const job = whole(name);
      compare(`Full run of ${name}, against a no-op rule`, run("interlock", job), run("no-op", job), true);
    }
  },
  "full-copies"() {
    const job = whole("Ghost", 3);
    compare("Full run of three copies of Ghost, against a no-op rule", run("interlock", job), run("no-op", job), true);
  },
  "no-sync"() {
    const job = whole("hardhat");
    compare("Full run of hardhat, against typed `n/no-sync`", run("interlock", job), run("no-sync", job), true);
  },
  cold() {
    for (const name of NAMES) {
      const { root } = whole(name);
      const files = filesBySize(root);
      const job: Job = { task: "lint", root, files: [files[files.length >> 1]!] };
      compare(`One file of ${name} from cold, against typed linting`, run("interlock", job), run("typed", job));
    }
  },
  fix() {
    const [small, large] = [100, 400].map((count): Job => ({
      task: "fix",
      root: fixableProject(count),
      files: EVERYTHING,
    }));
    const fixing = run("interlock", large!);
    compare("`--fix` on 400 files, against linting them", fixing, run("interlock", { ...large!, task: "lint" }));
    compare("`--fix` on 400 files, against 100", fixing, run("interlock", small!));
  },
  shapes() {
    for (const [title, code] of Object.entries(SHAPES)) {
      const job: Job = { task: "lint", root: shapedProject(code()), files: EVERYTHING };
      compare(
        `${title[0]!.toUpperCase()}${title.slice(1)}, against a no-op rule`,
        run("interlock", job),
        run("no-op", job),
      );
    }
  },
  edits() {
    // A leak grows with the edits whatever the project's size, and a small project shows it soonest.
    const root = temporaryProject(join(FIXTURES, "cases"));
    const files = readdirSync(root, { recursive: true, encoding: "utf8" }).filter((file) => file.endsWith(".ts"));
    writeFiles(root, { "package.json": JSON.stringify({ workspaces: ["*"] }) });
    const samples = runOnce("interlock", { task: "edits", root, files }).samples!;
    report("Live heap after 5,000 edits, against 1,000", samples.at(-1)!, samples[0]!, "MB");
  },
};

const wanted = ROWS?.split(",") ?? Object.keys(ALL_ROWS);
const unknown = wanted.find((name) => !(name in ALL_ROWS));
if (unknown !== undefined)
  throw new Error(`There is no row "${unknown}". There are: ${Object.keys(ALL_ROWS).join(", ")}.`);
console.log("| Linting | Ours | Peer | Ratio |\n|---|---|---|---|");
for (const name of wanted) {
  try {
    ALL_ROWS[name]!();
  } catch (error) {
    console.error(`The row "${name}" failed.`, error instanceof Error ? error.message : error);
    process.exitCode = 1;
  }
}
