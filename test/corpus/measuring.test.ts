import { mkdirSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { afterAll, expect, test } from "vitest";
import { changesIn, isLoss, LABEL_FILES, measure, reportsOf } from "./figures.js";
import { Labels } from "./labels.js";
import { lintPackage } from "./lint-package.js";
import { PACKAGES } from "./packages.js";
import { sample } from "./place.js";

const scratch = mkdtempSync(join(tmpdir(), "interlock-corpus-"));
afterAll(() => rmSync(scratch, { recursive: true }));

function folderWith(files: Record<string, string>) {
  const folder = mkdtempSync(join(scratch, "case-"));
  mkdirSync(join(folder, "lib"));
  for (const [name, text] of Object.entries(files)) writeFileSync(join(folder, name), text);
  return folder;
}

const SERVER = `/* eslint-disable */
const fs = require("fs");
require("http").createServer((req, res) => {
  res.end((0, fs.readFileSync)("page.html"));
  fs.existsSync("flag");
  globalThis[req.url].unlinkSync("old");
  fs
    .writeFileSync("seen", "yes");
});
fs.mkdirSync("cache");
`;

test("counts misses that the analysis cannot see, and never counts an unlabelled report as right", async () => {
  const root = folderWith({ "package.json": "{}", "lib/server.js": SERVER });
  const reports = [
    ...(await lintPackage({ spec: "demo@1", folder: "lib" }, root, "recommended")),
    ...(await lintPackage({ spec: "demo@1", folder: "lib" }, root, "server")),
    ...(await lintPackage({ spec: "demo@1", folder: "lib" }, root, "everywhere")),
  ];
  const lines = (rule: string) => reportsOf(reports, "recommended", rule).map(({ line }) => line);
  expect(lines("population/blocking-call")).toEqual([4, 6, 8, 10]);
  expect(lines("population/file-write")).toEqual([8]);

  const verdicts = { 4: "yes", 6: "yes", 8: "yes", 10: "no" };
  const rows = Object.entries(verdicts).map(([line, verdict]) => `demo@1\tlib/server.js\t${line}\t${verdict}\tno\twhy`);
  const folder = folderWith(
    Object.fromEntries(LABEL_FILES.map((name) => [`${name}.tsv`, name === "serving" ? rows.join("\r\n") : ""])),
  );
  const labels = Object.fromEntries(LABEL_FILES.map((name) => [name, new Labels(name, folder)]));
  const figures = measure(reports, labels as Parameters<typeof measure>[1], ["demo@1"]);
  expect(figures.slice(0, 3).map((figure) => [figure.right.length, figure.sampled.length])).toEqual([
    [0, 3],
    [2, 2],
    [2, 3],
  ]);
}, 60_000);

test("counts a call as shown at itself or at a caller, and never by its group", async () => {
  const routes = Array.from({ length: 21 }, (_, index) => `app.get("/${index}", (req, res) => res.end());`);
  const server = `const fs = require("fs");
const load = () => fs.readFileSync("page.html");
const app = require("express")();
app.get("/page", (req, res) => res.end(load()));
app.post("/folder", (req) => fs.mkdirSync(req.body.path));
${routes.join("\n")}`;
  const root = folderWith({ "package.json": "{}", "lib/server.js": server });
  const reports = [];
  for (const run of ["recommended", "server"] as const)
    reports.push(...(await lintPackage({ spec: "demo@1", folder: "lib" }, root, run)));
  const rows = [2, 5].map((line) => `demo@1\tlib/server.js\t${line}\tyes\tyes\twhy`);
  const folder = folderWith(
    Object.fromEntries(LABEL_FILES.map((name) => [`${name}.tsv`, name === "serving" ? rows.join("\n") : ""])),
  );
  const labels = Object.fromEntries(LABEL_FILES.map((name) => [name, new Labels(name, folder)]));
  const recalls = measure(reports, labels as Parameters<typeof measure>[1], ["demo@1"]).slice(2, 6);
  expect(recalls.map(({ right, sampled }) => [right.map(({ line }) => line).sort(), sampled.length])).toEqual([
    [[2, 5], 2],
    [[2], 2],
    [[2], 1],
    [[2], 1],
  ]);
}, 60_000);

test("a sample does not depend on order, and loses only what leaves the population", () => {
  const places = Array.from({ length: 400 }, (_, line) => ({ spec: "demo@1", file: "a.js", line, text: "" }));
  const drawn = sample(places);
  expect(drawn).toHaveLength(100);
  expect(sample(places.toReversed())).toEqual(drawn);
  const stays = ({ line }: { line: number }) => line % 10 !== 0;
  expect(sample(places.filter(stays))).toEqual(expect.arrayContaining(drawn.filter(stays)));
});

test("a true report that is gone and a false alarm that is new are losses, and a known fault is no change", () => {
  const recorded = ["yes\tyes", "no\tno", "yes\tno", "no\tyes", "yes\tno", "no\tyes"];
  const rows = recorded.map((answers, index) => `demo@1\ta.js\t${index + 1}\t${answers}\twhy`);
  const text = [...rows, "unlinted@1\ta.js\t1\tyes\tyes\twhy"].join("\n");
  const labels = new Labels("some", folderWith({ "some.tsv": text }));
  const now = [2, 3, 6].map((line) => ({ spec: "demo@1", file: "a.js", line, text: "" }));
  expect(changesIn(labels, now, ["demo@1"]).map((label) => [label.line, isLoss(label)])).toEqual([
    [1, true],
    [2, true],
    [3, false],
    [4, false],
  ]);
});

test("saving labels keeps their comments and sorts their rows", () => {
  const row = (line: number) => `demo@1\ta.js\t${line}\tyes\tno\twhy\n`;
  const folder = folderWith({ "some.tsv": `# A question?\n${row(10)}${row(9)}` });
  new Labels("some", folder).save();
  expect(readFileSync(join(folder, "some.tsv"), "utf8")).toBe(
    `# A question?\npackage\tfile\tline\tverdict\treported\treason\n${row(9)}${row(10)}`,
  );
});

test.each([
  ["demo@1\ta.js\t1\tmaybe\tno\twhy", /some\.tsv:1: a label is/],
  ["demo@1\ta.js\t1\tyes\tno\twhy\ndemo@1\ta.js\t1\tno\tno\twhy", /some\.tsv:2: demo@1 a\.js:1 is labelled twice/],
])("names a bad row", (text, error) => {
  expect(() => new Labels("some", folderWith({ "some.tsv": text }))).toThrow(error);
});

test.each(LABEL_FILES)("the labels in %s are of pinned packages", (name) => {
  const pinned = new Set(PACKAGES.map(({ spec }) => spec));
  expect(new Labels(name).all.filter(({ spec }) => !pinned.has(spec))).toEqual([]);
});
