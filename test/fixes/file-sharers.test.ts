import { afterAll, describe, expect, test } from "vitest";
import { removeTemporaryProjects } from "../harness/lint.js";
import { decide, type Decision, exported, update } from "./decide.js";

afterAll(removeTemporaryProjects);

const IMPORTS = `import cp from "node:child_process"; import path from "node:path"; import pack from "pack";
  import { readTree } from "tree";\n`;
const beside = (work: string) => `${IMPORTS}export const other = (arg) => { ${work} };\n`;

describe("a lock", () => {
  test.each<[string, Decision]>([
    ['cp.execSync("echo 1 >>data/n.txt");', "suggestion"],
    ["cp.execSync(`du -s data | head -${arg}`);", "suggestion"],
    ['cp.execSync(["du", "data"].join(" "));', "suggestion"],
    ['cp.spawn("zip", ["-r", arg, "data"]);', "suggestion"],
    ['cp.exec("ls", { cwd: "data" }, (error, text) => arg(text));', "suggestion"],
    ['const shell = (line) => cp.execSync(line); shell("du data");', "suggestion"],
    ['pack(process.env.DATA ?? "data");', "suggestion"],
    ['pack({ inputDir: "data" });', "suggestion"],
    ['pack("data/**/*");', "suggestion"],
    ['readTree("data");', "suggestion"],
    ['readTree("data/n.txt");', "fix"],
    ['cp.execSync("du -s logs > size.txt");', "fix"],
    ['pack("/data", { title: "data" }, arg);', "fix"],
    ['pack.on("data", () => arg());', "fix"],
  ])("beside `%s` gets: %s", async (work, expected) => {
    expect(await decide("no-unlocked-write", beside(work) + exported(update()))).toBe(expected);
  });

  const TEXT = 'name.endsWith(".txt")';
  const filter = (test: string) => `return fs.readdirSync("data").filter((name) => ${test});`;
  const loop = (body: string) => `const all = []; for (const name of fs.readdirSync("data")) { ${body} } return all;`;

  test.each<[string, Decision]>([
    [filter(`arg || ${TEXT}`), "suggestion"],
    [filter(`{ if (arg) return true; return ${TEXT}; }`), "suggestion"],
    [filter(`${TEXT} ? arg : true`), "suggestion"],
    [loop(`const row = { name }; if (${TEXT}) row.isText = true; all.push(row);`), "suggestion"],
    [loop(`if (!${TEXT} && arg) continue; all.push(name);`), "suggestion"],
    [loop(`all.push(name); if (!${TEXT}) continue; arg(name);`), "suggestion"],
    [`return [fs.readdirSync("data"), arg.filter((name) => ${TEXT})];`, "suggestion"],
    [filter(`${TEXT} && name !== arg`), "fix"],
    [filter(`name.endsWith(".md") || ${TEXT}`), "fix"],
    [filter('path.extname(name).toLowerCase() === ".txt"'), "fix"],
    [filter(`{ if (!${TEXT}) return false; return true; }`), "fix"],
    [loop(`const full = path.join("data", name); if (${TEXT}) all.push(full);`), "fix"],
    [loop(`if (!${TEXT} || arg) continue; all.push(name);`), "fix"],
    [loop('if (path.extname(name) !== ".txt") continue; all.push(name);'), "fix"],
  ])("beside the listing `%s` gets: %s", async (work, expected) => {
    expect(await decide("no-unlocked-write", beside(work) + exported(update()))).toBe(expected);
  });
});

describe("an awaited call", () => {
  const READ = 'return fs.readFileSync("data/n.txt");';
  const WRITE = 'fs.writeFileSync("data/n.txt", `${arg}`);';

  test.each<[string, string, Decision]>([
    [READ, 'cp.execSync("date > data/n.txt");', "suggestion"],
    [READ, 'pack().writeTo("data/n.txt");', "suggestion"],
    [READ, 'readTree("data/n.txt");', "fix"],
    [READ, 'pack("data");', "fix"],
    [READ, 'fs.writeFileSync(path.format({ dir: "data", name: "n", ext: ".txt" }), arg);', "suggestion"],
    [WRITE, 'cp.spawn("tail", ["-f", "data/n.txt"]);', "suggestion"],
    [WRITE, 'cp.spawn("ls", ["-A", "data"]);', "suggestion"],
    [WRITE, 'pack("data");', "suggestion"],
    [WRITE, 'cp.spawn("ls", ["logs"]);', "fix"],
  ])("`%s` beside `%s` gets: %s", async (call, work, expected) => {
    const code = `import "./other.mjs"; ${exported(call)}`;
    const other = `import fs from "node:fs"; ${beside(work)}`;
    expect(await decide("no-blocking-in-async", code, { "other.mjs": other })).toBe(expected);
  });

  const NAME = "`out/${crypto.randomUUID()}`";
  const use = (file: string) => `fs.writeFileSync(${file}, \`\${arg}\`); return fs.readFileSync(${file}, "utf8");`;

  test.each<[string, Decision, string]>([
    ["its own call", "fix", exported(`const file = ${NAME}; ${use("file")}`)],
    ["a helper", "fix", `const fresh = () => ${NAME}; ${exported(`const file = fresh(); ${use("file")}`)}`],
    [
      "a constructor",
      "suggestion",
      `export class A { constructor() { this.file = ${NAME}; } async run(arg) { ${use("this.file")} } }`,
    ],
    ["a field", "suggestion", `export class A { file = ${NAME}; async run(arg) { ${use("this.file")} } }`],
    [
      "a factory",
      "suggestion",
      `export function make() { const file = ${NAME}; return async (arg) => { ${use("file")} }; }`,
    ],
    [
      "a factory's counter",
      "suggestion",
      `let n = 0; export const make = () => ({ file: "f" + n++, async run(arg) { ${use("this.file")} } });`,
    ],
    [
      "a call whose timer writes there too",
      "suggestion",
      exported(`const file = ${NAME}; setInterval(() => fsp.writeFile(file, "")); await fsp.stat("x"); ${use("file")}`),
    ],
  ])("on a name that is made up by %s gets: %s", async (_, expected, code) => {
    expect(await decide("no-blocking-in-async", code)).toBe(expected);
  });
});

test.each<[string, Decision]>([
  ['await fsp.unlink("n.tmp");', "suggestion"],
  ['return fs.existsSync("n.tmp");', "suggestion"],
  ['await fsp.rm("n.tmp", { force: true });', "fix"],
])("a write and its rename that fail into `%s` get: %s", async (handler, expected) => {
  const code = `import http from "node:http"; http.createServer(async (req) => {
    try { await fsp.writeFile("n.tmp", req.url); await fsp.rename("n.tmp", "n.txt"); } catch { ${handler} } });`;
  expect(await decide("no-unlocked-write", code)).toBe(expected);
});
