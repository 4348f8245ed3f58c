import { afterAll, expect, test } from "vitest";
import { lint, removeTemporaryProjects, temporaryProject } from "../harness/lint.js";

afterAll(removeTemporaryProjects);

const UPDATE = 'fs.writeFileSync("n", fs.readFileSync("n") + "1");';

test.each([
  ["a script", UPDATE, "Wrap both in `withFileLockSync`."],
  ["an exit listener", `process.on("exit", () => { ${UPDATE} });`, "Wrap both in `withFileLockSync`."],
  ["a handler", `http.createServer(() => { ${UPDATE} });`, "Make the function async and wrap both in `withFileLock`."],
  [
    "a handler's helper",
    `function add() { ${UPDATE} } http.createServer(() => { add(); });`,
    "Make the function async and wrap both in `withFileLock`.",
  ],
  [
    "a file with another lock",
    `export async function a() { const free = await lockfile.lock("n"); try { ${UPDATE} } finally { await free(); } }
      export async function b() { ${UPDATE} }`,
    "The file already has a lock, `lockfile.lock()` on line 2: hold it here too.",
  ],
])("a lost update in %s has one remedy", async (_, code, remedy) => {
  const header = 'import fs from "node:fs"; import http from "node:http"; import lockfile from "proper-lockfile";\n';
  const messages = await lint(temporaryProject({ "main.mjs": header + code }));
  const { message } = messages.find(({ messageId }) => messageId === "lost-update")!;
  expect(message.split("at once. ")[1]).toBe(remedy);
});

test("a doubt names another module's state as the code does", async () => {
  const root = temporaryProject({
    "state.cjs": "exports.list = []; exports.reset = () => { exports.list = []; };",
    "main.cjs": `const fs = require("fs"); const state = require("./state.cjs");
      exports.run = async () => { const first = state.list; fs.statSync("a"); return first === state.list; };`,
  });
  const [suggestion] = (await lint(root)).flatMap(({ suggestions = [] }) => suggestions);
  expect(suggestion!.desc).toContain("`state.list`, which other code changes, is read at main.cjs:2");
});
