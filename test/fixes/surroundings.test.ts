import { afterAll, expect, test } from "vitest";
import { removeTemporaryProjects } from "../harness/lint.js";
import { decide, type Decision, exported, type Row } from "./decide.js";

afterAll(removeTemporaryProjects);

const RULE = "no-blocking-in-async";
const READ = 'fs.readFileSync("page", "utf8")';
const CHECK = `(req, res) => { if (req.url !== ${READ}) throw new Error("no"); }`;
const FRAMEWORKS = `import express from "express"; import { Hono } from "hono"; import Fastify from "fastify";
  import wrap from "wrap"; const app = express();`;

test.each<Row>([
  ["a route's handler", "fix", `app.get("/", ${CHECK});`],
  ["one in a list", "fix", `const checks = [${CHECK}]; app.get("/", checks);`],
  ["one in a list that is spread", "fix", `const checks = [${CHECK}]; app.get("/", ...checks);`],
  ["an option of a parser", "nothing", `app.use(express.json({ verify: ${CHECK} }));`],
  ["an option that is set later", "suggestion", `const options = {}; options.verify = ${CHECK}; wrap(options);`],
  ["what a package wraps", "suggestion", `app.use(wrap(${CHECK}));`],
  ["an option of a framework that awaits its handlers", "nothing", `new Hono({ getPath: (req) => ${READ} });`],
  ["a Fastify handler that gives its answer", "fix", `Fastify().get("/", (request) => ${READ});`],
  ["one that sends it", "suggestion", `Fastify().get("/", (request, reply) => { reply.send(${READ}); });`],
])("%s gets: %s", async (_, expected, code) => {
  expect(await decide(RULE, FRAMEWORKS + code)).toBe(expected);
});

const lines = (call: string) => `import { once } from "node:events"; import readline from "node:readline";
  const input = readline.createInterface(process.stdin); function listen() { input.on("line", async (name) => { ${call}; }); }`;

test.each<[string, string, Decision]>([
  ["fs.statSync(name)", "listen();", "fix"],
  ["fs.statSync(name)", "if (!process.argv[2]) process.exit(1); listen();", "fix"],
  ["fs.readFileSync(name)", "listen();", "suggestion"],
  ["fs.statSync(name)", 'listen(); await once(input, "close"); process.exit();', "suggestion"],
  ["fs.statSync(name)", 'input.on("close", () => process.exit()); listen();', "suggestion"],
])("a listener's `%s`, with `%s`, gets: %s", async (call, rest, expected) => {
  expect(await decide(RULE, lines(call) + rest)).toBe(expected);
});

test.each<[string, string, Decision]>([
  ['performance.mark("a");', 'performance.measure("b", "a");', "suggestion"],
  ['hooks.performance.mark("a");', "hooks.performance.clearMarks();", "suggestion"],
  ["console.time();", "console.timeEnd();", "suggestion"],
  ["console.group();", "console.groupEnd();", "suggestion"],
  ["process.env.TZ = arg;", "return new Date().getHours();", "suggestion"],
  ["env.TZ = arg;", "return new Date().getHours();", "suggestion"],
  ["Error.stackTraceLimit = arg;", "return new Error();", "suggestion"],
  ["const start = performance.now();", "console.error(hooks.performance.now() - start);", "fix"],
])("a read between `%s` and `%s` gets: %s", async (before, after, expected) => {
  const imports = 'import hooks from "node:perf_hooks"; import { env } from "node:process";';
  expect(await decide(RULE, imports + exported(`${before} ${READ}; ${after}`))).toBe(expected);
});

test.each<[string, Decision]>([
  ['import "../outer.mjs";', "suggestion"],
  ["", "suggestion"],
  ['import "../apart.mjs";', "fix"],
])("a call that is mocked by a test with the imports `%s` gets: %s", async (imports, expected) => {
  const others = {
    "outer.mjs": 'export * from "./main.mjs";',
    "apart.mjs": "export {};",
    "test/a.test.mjs": `import fs from "node:fs"; import { mock } from "node:test"; ${imports} mock.method(fs, "readFileSync");`,
  };
  expect(await decide(RULE, exported(`return ${READ};`), others)).toBe(expected);
});

test.each<[string, Decision]>([
  ["arg", "suggestion"],
  ["arg.body", "suggestion"],
  ["JSON.stringify(arg)", "suggestion"],
  ["JSON.stringify({ arg })", "fix"],
  ['arg ?? ""', "fix"],
  ["await fsp.readFile(arg)", "fix"],
])("the compression of `%s` gets: %s", async (data, expected) => {
  expect(await decide(RULE, `import zlib from "node:zlib"; ${exported(`return zlib.gzipSync(${data});`)}`)).toBe(
    expected,
  );
});

test("a password is compared with a stored hash, which is a text and so is read only once", async () => {
  const code = `import express from "express"; import bcrypt from "bcryptjs"; const users = new Map();
    export const add = (name, hash) => users.set(name, { hash });
    express().post("/", (req, res) => { res.json(bcrypt.compareSync(req.body.word, users.get(req.body.name).hash)); });`;
  expect(await decide(RULE, code)).toBe("fix");
});
