import { type ChildProcess, fork } from "node:child_process";
import { once } from "node:events";
import { readdirSync, readFileSync, writeFileSync } from "node:fs";
import { readFile } from "node:fs/promises";
import { join } from "node:path";
import { buildSync } from "esbuild";
import { afterAll, beforeAll, expect, test } from "vitest";
import { removeTemporaryProjects } from "../harness/lint.js";
import { projectsIn } from "../harness/marks.js";
import { STRESS } from "../harness/stress.js";
import { ACROSS_FILES, fix, fixByCommand, installedProject } from "./checks.js";

const [PROCESSES, CALLS] = STRESS ? [4, 5] : [2, 3];
/** Their writes stay synchronous and in place. */
const SYNCHRONOUS = ["sync-script", "sync-prototype"];

let racers: ChildProcess[];
beforeAll(() => {
  racers = Array.from({ length: PROCESSES }, () => fork(join(import.meta.dirname, "racer.mjs"), { execArgv: [] }));
});
afterAll(() => {
  for (const racer of racers) racer.kill();
  removeTemporaryProjects();
});

function entryOf(root: string) {
  const entry = join(
    root,
    readdirSync(root).find((name) => /^(index|script)\./.test(name))!,
  );
  if (!entry.endsWith(".ts")) return entry;
  const outfile = join(root, "built.mjs");
  buildSync({ entryPoints: [entry], outfile, bundle: true, packages: "external", format: "esm", platform: "node" });
  return outfile;
}

/** Has every process add its own keys at once, while this one reads the file over and over. */
async function race(entry: string) {
  const file = join(entry, "../keys.json");
  writeFileSync(file, "[]");
  const keys = racers.map((_, racer) => Array.from({ length: CALLS }, (_, call) => `${racer}-${call}`));
  let isOver = false;
  const answering = Promise.all(
    racers.map((racer, index) => (racer.send({ entry, keys: keys[index] }), once(racer, "message"))),
  );
  void answering.finally(() => (isOver = true));
  let torn = 0;
  while (!isOver) if (!/^\[.*\]$/.test(await readFile(file, "utf8"))) torn++;
  const answers = (await answering).flatMap(([given]) => given as string[]);
  const text = readFileSync(file, "utf8");
  return { sent: keys.flat(), answers, torn, lost: keys.flat().filter((key) => !text.includes(`"${key}"`)) };
}

const RACY = projectsIn("fixes/racy");

// That says nothing of the fixer, only that the fixtures are fit to test it.
test.each(STRESS ? RACY : RACY.slice(0, 3))("$name loses updates as it is", async ({ root }) => {
  const faulty = entryOf(installedProject(root));
  let lost = 0;
  for (let round = 0; round < 20 && lost === 0; round++) lost = (await race(faulty)).lost.length;
  expect(lost).toBeGreaterThan(0);
});

test.each(RACY)("$name loses no update once it is repaired", async ({ name, root }) => {
  const repaired = installedProject(root);
  if (ACROSS_FILES.includes(name)) expect(fixByCommand(repaired).status).toBe(0);
  else await fix(repaired);
  const after = await race(entryOf(repaired));
  expect(after.lost).toEqual([]);
  expect(after.answers).toEqual(after.sent);
  if (!SYNCHRONOUS.includes(name)) expect(after.torn).toBe(0);
});
