import { execFile } from "node:child_process";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { promisify } from "node:util";
import { afterAll, describe, expect, test } from "vitest";
import { lint, type LintOptions, removeTemporaryProjects, writeFiles } from "../harness/lint.js";
import { STRESS } from "../harness/stress.js";
import { applied, fix, installedProject } from "./checks.js";

afterAll(removeTemporaryProjects);

async function fixedText(name: string, text: string, options?: LintOptions) {
  const root = installedProject({ [name]: text });
  await fix(root, options);
  return readFileSync(join(root, name), "utf8");
}

/** Runs the program, and then many calls at once of its `work`, if it exports that. */
const DRIVER = `import("./main.mjs").then(({ work }) => work && Promise.all(Array.from({ length: ${STRESS ? 100 : 20} }, work)).then(() => console.log(fs.readFileSync("n.txt", "utf8"))))`;
const run = async (root: string) => (await promisify(execFile)(process.execPath, ["-e", DRIVER], { cwd: root })).stdout;

const UPDATE = `#!/usr/bin/env node
'use strict'
const { readFile, writeFile } = require('fs/promises')

exports.bump = async () => {
\t// Read it first.
\tconst text = await readFile('n.txt', 'utf8')
\tawait writeFile('n.txt', \`\${text}
\tmore\`) // and write
}
`;

const LOCKED = `#!/usr/bin/env node
'use strict'
const { readFile } = require('fs/promises')
const { withFileLock, writeFileAtomic } = require('eslint-plugin-interlock/locks')

exports.bump = async () => {
\tawait withFileLock('n.txt', async () => {
\t\t// Read it first.
\t\tconst text = await readFile('n.txt', 'utf8')
\t\tawait writeFileAtomic('n.txt', \`\${text}
\tmore\`) // and write
\t})
}
`;

describe("the file's own style", () => {
  test.each([
    ["as it is", (text: string) => text],
    ["with CRLF", (text: string) => text.replaceAll("\n", "\r\n")],
    ["with a BOM", (text: string) => `\uFEFF${text.replace(/^#!.*\n/, "")}`],
  ])("is kept %s", async (_, vary) => {
    expect(await fixedText("main.cjs", vary(UPDATE))).toBe(vary(LOCKED));
  });

  test("a lock is indented with the `try` around it", async () => {
    const text = await fixedText(
      "main.cjs",
      `const fs = require("fs");
const app = require("express")();
app.post("/", (req, res) => {
  const text = fs.readFileSync("n.txt", "utf8");
  fs.writeFileSync("n.txt", text + "1");
  res.end();
});
`,
    );
    expect(text).toContain(`
  try {
    await withFileLock("n.txt", async () => {
      const text = await fs.promises.readFile("n.txt", "utf8");
      await writeFileAtomic("n.txt", text + "1");
    });
    res.end();
  } catch (error) {
`);
  });

  test.each([
    ["one value", "let size: number;", "size = text.length;", "console.log(size);", "const size = await withFileLock("],
    [
      "a choice of jumps",
      "",
      'if (!text) break; if (text === "x") continue;',
      "await 0;",
      'return "break"; if (text === "x") return "continue"; await',
    ],
  ])("%s leaves a lock with no object around it", async (_, before, middle, after, expected) => {
    const text = `import fs from "node:fs/promises"; export async function run(files: string[]) { for (const file of files) {
      ${before} const text = await fs.readFile(file, "utf8"); ${middle} await fs.writeFile(file, text + 1); ${after} } }\n`;
    expect(await fixedText("main.ts", text)).toContain(expected);
  });

  test("the helpers come from the setting", async () => {
    const text = await fixedText("main.cjs", UPDATE, { settings: { helpers: "@acme/disk" } });
    expect(text).toBe(LOCKED.replace("eslint-plugin-interlock", "@acme/disk"));
  });

  const body = 'export async function put(text) { await fs.promises.writeFile("n.txt", text); return fs; }';
  const from = '"eslint-plugin-interlock/locks"';
  test.each([
    [
      "main.mjs",
      `import fs from "fs";\nimport { Mutex } from ${from};`,
      `import { Mutex, writeFileAtomic } from ${from};`,
    ],
    ["main.mjs", `import fs from "fs";\nimport * as locks from ${from};`, 'await locks.writeFileAtomic("n.txt"'],
    ["main.mjs", `import fs from "fs";\nimport { writeFileAtomic as write } from ${from};`, 'await write("n.txt"'],
    ["main.mjs", 'import fs from "fs";\nconst writeFileAtomic = 1;', "{ writeFileAtomic as writeFileAtomic2 }"],
    [
      "main.ts",
      `import fs from "fs";\nimport type { FileLock } from ${from};`,
      `\nimport { writeFileAtomic } from ${from};`,
    ],
    ["main.cts", 'import fs = require("fs");', `import locks = require(${from});`],
  ])("%s with %j is given %j", async (name, header, expected) => {
    expect(await fixedText(name, `${header}\n${body}\n`)).toContain(expected);
  });
});

describe("a file with many findings", () => {
  const calls = "access exists lstat mkdtemp readdir readlink stat statfs".split(" ");
  const many = [
    `import { ${calls.map((name) => `${name}Sync`).join(", ")} } from "node:fs";`,
    'import { readFile, writeFile } from "node:fs/promises";',
    ...["It", "Again"].flatMap((word) =>
      calls.map((name) => `export async function ${name}${word}(path) { return ${name}Sync(path); }`),
    ),
    ...Array.from(
      { length: 30 },
      (_, n) => `export async function bump${n}() { await writeFile("${n}.txt", (await readFile("${n}.txt")) + "1"); }`,
    ),
  ].join("\n");

  test("is repaired by one run", async () => {
    const root = installedProject({ "main.mjs": many });
    const [result] = await fix(root);
    expect(await lint(root)).toEqual([]);
    expect(result?.output).not.toContain('"node:fs"');
  });

  test("keeps the lines on which a rule is turned off", async () => {
    const kept = many.split("\n").filter((line) => /statIt|bump7\(/.test(line));
    const text = kept.reduce((all, line) => all.replace(line, `// eslint-disable-next-line\n${line}`), many);
    const output = await fixedText("main.mjs", text);
    for (const line of kept) expect(output).toContain(line);
    expect(output.match(/withFileLock\(/g)).toHaveLength(29);
  });
});

test("an update that is allowed to block is locked but not converted", async () => {
  const update = 'fs.writeFileSync("n.txt", fs.readFileSync("n.txt") + "1");';
  const text = `import fs from "fs";\n/** @allowBlocking It is small. */\nexport async function bump() {\n  ${update}\n}\n`;
  expect(await fixedText("main.mjs", text)).toContain(`await withFileLock("n.txt", async () => {\n    ${update}`);
});

test("a helper that is made async has its documented result changed too", async () => {
  const helper =
    "/** @returns {{ size: number }} Its {@link size}. */\nfunction info(path) { return fs.statSync(path); }";
  const text = `import fs from "fs";\n${helper}\nexport const size = async (path) => info(path).size;\n`;
  expect(await fixedText("main.mjs", text)).toContain(
    "{Promise<{ size: number }>} Its {@link size}. */\nasync function",
  );
});

describe("converted code prints what it printed before", () => {
  const header = `import fs from "node:fs"
import { scryptSync } from "node:crypto"
import { execSync } from "node:child_process"
import zlib from "node:zlib"
`;
  const many = "export { work }";

  async function compare(code: string, edit: (root: string) => Promise<unknown>) {
    const root = installedProject({ "main.mjs": header + code, "n.txt": "0" });
    const before = await run(root);
    await edit(root);
    const text = readFileSync(join(root, "main.mjs"), "utf8");
    expect(text.replace(/^console.*/gm, "")).not.toMatch(/Sync\(|Atomics|while/);
    writeFiles(root, { "n.txt": "0" });
    expect(await run(root)).toBe(before);
  }

  test.each([
    [
      "twins",
      `async function work() {
  const { size } = fs.statSync("main.mjs")
  fs.readdirSync(".").includes("n.txt") || console.log("missing")
  const packed = zlib.gzipSync(fs.readFileSync("n.txt"))
  return [size > 0, zlib.gunzipSync(packed).toString(), scryptSync("a", "b", 4).toString("hex")]
}
console.log(await work())`,
    ],
    [
      "sleeps",
      `async function work(ms) {
  const began = performance.now()
  Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, ms)
  const end = Date.now() + ms
  while (Date.now() < end) {}
  const start = Date.now()
  while (Date.now() - start < ms - 100);
  return performance.now() - began >= 2 * ms - 2
}
console.log(await work(20))`,
    ],
    [
      "many updates",
      `async function work() {\n  const n = Number(fs.readFileSync("n.txt", "utf8"))\n  fs.writeFileSync("n.txt", String(n + 1))\n}\n${many}`,
    ],
    [
      "many writes, of which the last must win",
      `async function work(_, n) {\n  fs.writeFileSync("n.txt", "x".repeat(100 - n))\n}\n${many}`,
    ],
    [
      "an existence check",
      'async function work(name) {\n  return !fs.existsSync(name)\n}\nconsole.log(await work("n.txt"), await work("x"))',
    ],
    [
      "many updates through helpers",
      `const load = () => Number(fs.readFileSync("n.txt", "utf8"))
function save(n) { fs.writeFileSync("n.txt", String(n)) }
function bump() { save(load() + 1) }
async function work() { bump() }
${many}`,
    ],
  ])("with --fix: %s", (_, code) => compare(code, fix));

  async function acceptSuggestion(root: string) {
    const [suggestion] = (await lint(root)).flatMap(({ suggestions = [] }) => suggestions);
    writeFiles(root, { "main.mjs": applied(readFileSync(join(root, "main.mjs"), "utf8"), suggestion!.fix) });
  }

  test.each([
    ["a subprocess", 'async function work() {\n  return execSync("echo hi").toString()\n}\nconsole.log(await work())'],
    [
      "a subprocess that reads its input",
      'async function work() {\n  return execSync("cat", { stdio: "pipe" }).length\n}\nconsole.log(await work())',
    ],
  ])("with the suggestion: %s", (_, code) => compare(code, acceptSuggestion));

  test("with the suggestion: a create race, which still leaves an existing file alone", async () => {
    const code =
      'if (!fs.existsSync("n.txt")) fs.writeFileSync("n.txt", process.platform, "utf8")\nconsole.log(fs.readFileSync("n.txt", "utf8"))';
    const root = installedProject({ "main.mjs": header + code });
    await acceptSuggestion(root);
    expect(await run(root)).toBe(`${process.platform}\n`);
    // The other process creates the file just after the check.
    const raced = readFileSync(join(root, "main.mjs"), "utf8").replace('!fs.existsSync("n.txt")', "true");
    writeFiles(root, { "main.mjs": raced, "n.txt": "theirs" });
    expect(await run(root)).toBe("theirs\n");
  });
});

test.each([
  ["a package's promise", 'import { send } from "mailer";', "return send(arg);"],
  ["listeners", "", 'arg.emit("added");'],
])("the lock ends before %s", async (_, header, tail) => {
  const text = await fixedText(
    "main.mjs",
    `import fs from "node:fs/promises"; ${header}\nexport async function add(arg) {
  const text = await fs.readFile("n.txt", "utf8");
  if (!text) return;
  await fs.writeFile("n.txt", text + 1);
  ${tail}\n}\n`,
  );
  expect(text).toContain("withFileLock(");
  expect(text).toContain(`\n  ${tail}\n}`);
});

test("a path whose type admits a descriptor is not given to a promise form", async () => {
  const text =
    'import fs from "node:fs";\nexport const read = async (from: string | number) => fs.readFileSync(from);\n';
  expect(await fixedText("main.ts", text)).toBe(text);
  expect(await fixedText("main.ts", text.replace(" | number", ""))).toContain("await fs.promises.readFile(from)");
});

test.each([
  ["let", false],
  ["const", true],
])("a namespace's `export %s` is read on both sides of a call", async (keyword, isFixed) => {
  const text = `import fs from "node:fs";
    export namespace State {
      export ${keyword} mode = "a";
      export const current = () => mode;
    }
    export async function run() { const first = State.current(); fs.statSync("a"); return first === State.current(); }`;
  expect((await fixedText("main.mts", text)) !== text).toBe(isFixed);
});

test("a name that is kept out of a rest element stays", async () => {
  const imports = 'const { readFileSync, ...others } = require("fs");';
  const text = await fixedText("main.cjs", `${imports}\nexports.run = async () => readFileSync("a");\n`);
  expect(text).toContain("await readFile(");
  expect(text).toContain(imports);
});

test.each([
  'console.error("Failed:", error); res.status(500).json({ error: error.message });',
  "return res.status(500).send(`Failed: ${error instanceof Error ? error.message : error}`);",
  "next(error);",
])("a handler whose `catch` is `%s` needs no second `try`", async (handler) => {
  const text = `import fs from "node:fs"; import express from "express";
    express().get("/", (req, res, next) => {
      try { res.status(200).send(fs.readFileSync("a")); } catch (error) { ${handler} }
    });`;
  expect(await fixedText("main.mjs", text)).toBe(
    text.replace("(req", "async (req").replace("fs.readFileSync", "await fs.promises.readFile"),
  );
});
