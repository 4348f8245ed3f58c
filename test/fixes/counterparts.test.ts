import { execFile } from "node:child_process";
import { readdirSync, readFileSync, symlinkSync } from "node:fs";
import { readdir } from "node:fs/promises";
import { createRequire } from "node:module";
import { join } from "node:path";
import { promisify } from "node:util";
import { afterAll, expect, test } from "vitest";
import { removeTemporaryProjects, REPOSITORY, temporaryProject } from "../harness/lint.js";
import { fixByCommand, installedProject } from "./checks.js";

afterAll(removeTemporaryProjects);

const extra = createRequire(import.meta.url)("fs-extra");

/** Each is run in this order, in one folder. */
const CONVERTED = [
  'fs.mkdirSync("made/deep", { recursive: true })?.length > 0',
  'fs.writeFileSync("made/a.txt", "a")',
  'fs.writeFileSync("no/folder.txt", "a")',
  'fs.appendFileSync("made/a.txt", "b")',
  'fs.readFileSync("made/a.txt", "utf8")',
  'fs.readdirSync("made")',
  'fs.statSync("absent")',
  '[fs.existsSync(undefined), fs.existsSync("made")]',
  'extra.writeJsonSync("kept.json", [1], { spaces: 1 })',
  'extra.writeJsonSync("kept.json", ["é"], { encoding: "utf8" })',
  'extra.writeJsonSync("kept.json", nothing)',
  'extra.readJsonSync("kept.json")',
  'extra.cpSync("made/a.txt", "made/c.txt")',
  'extra.existsSync("made/c.txt")',
  'mz.rmSync("made/c.txt")',
  'mz.readdirSync("made")',
  'bcrypt.hashSync("word").slice(0, 7)',
  'bcrypt.compareSync("word", "$2b$04$" + "a".repeat(53))',
  'zlib.inflateSync(Buffer.from("not zlib"))',
  'execSync("cat").length',
];

const LEFT = [
  'extra.readJsonSync("absent.json", { throws: false })',
  'fs.readdirSync("made", { recursive: true })',
  'fs.statSync("absent", { throwIfNoEntry: false })',
];

const PROGRAM = `const fs = require("node:fs");
const zlib = require("node:zlib");
const { execSync } = require("node:child_process");
const bcrypt = require("bcryptjs");
const extra = require("fs-extra");
const mz = require("mz/fs");
${[...CONVERTED, ...LEFT].map((call, index) => `exports.step${index} = async (nothing) => { return ${call}; };`).join("\n")}
`;

const DRIVER = `(async () => { for (const step of Object.values(require("./main.cjs")))
  console.log(JSON.stringify(await step().catch((error) => error.code ?? error.name))); })()`;

test("each async form gives what its synchronous form gave, and one that would not is left alone", async () => {
  const [before, after] = [1, 2].map(() => installedProject({ "main.cjs": PROGRAM })) as [string, string];
  for (const root of [before, after])
    for (const name of ["bcryptjs", "fs-extra", "mz"])
      symlinkSync(join(REPOSITORY, "node_modules", name), join(root, "node_modules", name), "junction");
  fixByCommand(after, "--unsafe");
  expect(readFileSync(join(after, "main.cjs"), "utf8").match(/(?<=return )[^;]*Sync\([^;]*/g)).toEqual(LEFT);
  const [old, now] = await Promise.all(
    [before, after].map((cwd) => promisify(execFile)(process.execPath, ["-e", DRIVER], { cwd })),
  );
  expect(now!.stdout.split("\n")).toEqual(old!.stdout.split("\n"));
});

test("Electron's original-fs is not swapped for the fs that reads into archives", async () => {
  const root = installedProject({
    "main.mjs":
      'import { readFileSync } from "original-fs";\nexport const read = async () => readFileSync("app.asar");\n',
    "node_modules/original-fs/index.js":
      'exports.readFileSync = () => "archive"; exports.promises = { readFile: async () => "archive" };',
  });
  fixByCommand(root);
  expect(readFileSync(join(root, "main.mjs"), "utf8")).toMatch(
    /import \{ promises \} from "original-fs";[^]*await promises\.readFile\(/,
  );
  const script = 'import("./main.mjs").then(({ read }) => read()).then(console.log)';
  expect((await promisify(execFile)(process.execPath, ["-e", script], { cwd: root })).stdout).toBe("archive\n");
});

/** What a script prints, in a folder with `main.cjs`, before `interlock fix` and after. */
async function printedAround(main: string, script: string, ...args: string[]) {
  const roots = [1, 2].map(() => installedProject({ "main.cjs": `const fs = require("node:fs");\n${main}\n` }));
  fixByCommand(roots[1]!, ...args);
  const run = (cwd: string) => promisify(execFile)(process.execPath, ["-e", `(async () => { ${script} })()`], { cwd });
  return (await Promise.all(roots.map(run))).map(({ stdout }) => stdout.trim());
}

test("a file gets the mode of the temporary file that replaces it, even with --unsafe", async () => {
  const printed = await printedAround(
    'exports.save = async (text) => { fs.writeFileSync("key.tmp", text, { mode: 0o600 }); fs.renameSync("key.tmp", "key"); };',
    `fs.writeFileSync("key", ""); fs.chmodSync("key", 0o644); await require("./main.cjs").save("a");
      console.log(fs.statSync("key").mode.toString(8));`,
    "--unsafe",
  );
  expect(printed[1]).toBe(printed[0]);
});

test("large appends stay whole, which their async form would not", async () => {
  const main = 'exports.add = async (text) => { fs.appendFileSync("log", text); };';
  const script = `await Promise.all([..."abcd"].map((letter) => require("./main.cjs").add(letter.repeat(2 ** 21))));
    console.log(fs.readFileSync("log", "utf8").match(/a+|b+|c+|d+/g).length);`;
  expect(await printedAround(main, script)).toEqual(["4", "4"]);
  expect(Number((await printedAround(main, script, "--unsafe"))[1])).toBeGreaterThan(4);
});

test("the two forms differ where a call is left alone", async () => {
  const root = temporaryProject({ "a/inner/1": "", "b/inner/2": "" });
  const absent = join(root, "absent.json");
  expect(extra.readJsonSync(absent, { throws: false })).toBeNull();
  await expect(extra.readJson(absent, { throws: false })).rejects.toThrow("ENOENT");
  expect(await readdir(root, { recursive: true })).not.toEqual(readdirSync(root, { recursive: true }));
});
