// However two modules spell one file, a removal in the one has to hold back a new `await` in the other.
import { createRequire } from "node:module";
import { join, resolve } from "node:path";
import { fileURLToPath } from "node:url";
import { afterAll, expect, test } from "vitest";
import { lint, removeTemporaryProjects, temporaryProject } from "../../harness/lint.js";
import { STRESS } from "../../harness/stress.js";

afterAll(removeTemporaryProjects);

/** Each gives `data/notes.json` beside its module, and shows its folder. Paths that have no part in common are assumed apart. */
const SPELLINGS = [
  '() => path.join(__dirname, "data", "notes.json")',
  '() => path.resolve(__dirname, "./data/notes.json")',
  '() => __dirname + "/data/notes.json"',
  "() => `${__dirname}${path.sep}data${path.sep}notes.json`",
  '() => path.join(__dirname, "data/x/../notes.json")',
  '() => path.join(__dirname, "data/./notes.json")',
  '() => path.join(path.dirname(__filename), "data", "notes" + ".json")',
  '() => path.join(__dirname, "data", "NOTES.json".toLowerCase())',
  '() => new URL("data/notes.json", require("url").pathToFileURL(__filename))',
  '() => require("url").pathToFileURL(__dirname + "/data/notes.json")',
  '() => { let all = __dirname; all += "/data"; all += "/notes.json"; return all; }',
  '(name = "notes") => path.join(__dirname, "data", `${name}.json`)',
  '() => path.join(__dirname, process.env.NO_SUCH_FOLDER ?? "data", "notes.json")',
  '() => path.join(__dirname, "data", process.env.NO_SUCH_FILE || "notes.json")',
  '() => path.join(__dirname, "data", require("./config.json").name)',
  '() => require("./paths.cjs").notes',
  '() => require("./paths.cjs").of("notes")',
  '() => new (require("./paths.cjs").Store)("notes").file',
];

const pairs = SPELLINGS.flatMap((one) => SPELLINGS.map((other) => [one, other] as const)).filter(
  (_, index) => STRESS || index % 17 === 0,
);

async function tried(one: string, other: string) {
  const header = (spelling: string) =>
    `const fs = require("fs"); const path = require("path"); const file = ${spelling}; exports.name = () => file();`;
  const root = temporaryProject({
    "package.json": "{}",
    "data/notes.json": "{}",
    "config.json": '{ "name": "notes.json" }',
    "paths.cjs": `const path = require("path"); const DATA = path.join(__dirname, "data");
      exports.notes = path.join(DATA, "notes.json"); exports.of = (name) => path.join(DATA, name + ".json");
      exports.Store = class { constructor(name) { this.name = name; } get file() { return exports.of(this.name); } };`,
    "read.cjs": `${header(one)} exports.read = async () => (fs.existsSync(file()) ? fs.readFileSync(file()) : "");`,
    "clear.cjs": `${header(other)} exports.clear = () => fs.unlinkSync(file());`,
  });
  const names = ["read.cjs", "clear.cjs"].map((name) => createRequire(import.meta.url)(join(root, name)).name());
  const [first, second] = names.map((name) => resolve(typeof name === "string" ? name : fileURLToPath(name)));
  return { isSame: first === second, isFixed: (await lint(root)).some(({ fix }) => fix) };
}

test("no read is awaited after a test for a file that another module removes", async () => {
  const missed: string[] = [];
  for (const [one, other] of pairs) {
    const { isSame, isFixed } = await tried(one, other);
    expect(isSame, `${one} and ${other}`).toBe(true);
    if (isFixed) missed.push(`${one} and ${other}`);
  }
  expect(missed).toEqual([]);
});

test("it is when the other module removes another file", async () => {
  expect(await tried(SPELLINGS[0]!, '() => path.join(__dirname, "data", "drafts.json")')).toEqual({
    isSame: false,
    isFixed: true,
  });
});
