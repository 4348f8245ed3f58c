import { BUSY, library, PAGE, route, type Trap } from "./trap.js";

/** Express catches what a handler throws, and hands it on like what it gives to `next`. */
const CATCHING = `module.exports = () => ({ get: (_, run) => (globalThis.send = (query) => new Promise((done) => {
  let isSent = false;
  const res = {
    status(code) { if (typeof code !== "number") throw new RangeError(); return res; },
    json(data) { if (isSent) throw new Error(); JSON.stringify(data); isSent = true; },
  };
  const next = () => done("passed on");
  process.on("unhandledRejection", () => done("crashed"));
  setTimeout(done, 300, "answered");
  try { run({ query }, res, next); } catch { next(); }
})) });`;

/** A handler that is not async, whose `catch` can itself fail. */
const caught = (attempt: string, handler: string, setup = ""): Trap => ({
  program: `${setup}\nserver.get("/", (req, res) => {\ntry { ${attempt} } catch (error) { ${handler} }\n});`,
  driver: "return send();",
  files: { "node_modules/express/index.js": CATCHING },
});
const MISSING = 'res.json(fs.readFileSync("none", "utf8"));';

/** An update of a file that a client names, by code that answers a bad name itself. */
const named = (setup: string, load: string): Trap => ({
  program: `const fileOf = (name) => name.toLowerCase() + ".txt"; ${setup}
    export async function bump(name) { ${load} await fs.promises.writeFile(fileOf(name), text + "1"); }`,
  driver: 'return [await app.bump(), await app.bump("x".repeat(300))];',
});
const READ = 'await fs.promises.readFile(fileOf(name), "utf8")';

export const FAILURE_TRAPS: Record<string, Trap> = {
  "a `catch` that gives a status which is no number": caught(MISSING, "res.status(error.code || 500).json({});"),
  "a `catch` that reads too deep": caught(MISSING, "res.status(500).json({ why: error.cause.message });"),
  "a `catch` that answers with a circular error": caught(
    `fs.statSync("page"); throw circular;`,
    "res.status(500).json({ error });",
    "const circular = new Error(); circular.request = circular;",
  ),
  "a `catch` that answers for the second time": caught(
    `res.json(${PAGE}); JSON.parse("{");`,
    "res.status(500).json({});",
  ),
  "a handler that is strict by itself": {
    program: 'import "./strict.cjs";',
    driver: "return send();",
    files: {
      "node_modules/express/index.js": CATCHING,
      "strict.cjs": `const fs = require("fs");
        require("express")().get("/", function (req, res) {
          "use strict";
          const page = ${PAGE};
          Object.freeze({}).a = 1;
          res.json(page);
        });`,
    },
  },

  "data that a client leaves out of a compression": {
    program: `import zlib from "node:zlib"; ${route('try { zlib.gzipSync(req.query.text); res.end("ok"); } catch { res.end("bad"); }')}`,
    driver: 'return send("get", {});',
  },
  "middleware that answers if nothing has": {
    program: `server.use((req, res, next) => { next(); if (!res.headersSent) res.end("none"); }); ${route(`res.end(${PAGE});`)}`,
    driver: 'return send("get");',
  },
  "middleware of Koa's that does not wait for the next": {
    program: `import Koa from "koa"; export const koa = new Koa();
      koa.use((ctx, next) => { next(); }); koa.use((ctx) => { ctx.body = ${PAGE}; });`,
    driver: "return app.koa.answer({});",
    files: library(
      "koa",
      `export default class { all = []; use(one) { this.all.push(one); }
        async answer(ctx) { const next = async () => this.all.shift()(ctx, next); await next(); return ctx.body; } }`,
    ),
  },
  "an async handler of Fastify's that ends with a call": {
    program: `import Fastify from "fastify"; async function sendPage(reply) { reply.send(${PAGE}); }
      Fastify().get("/", async (request, reply) => { sendPage(reply); });`,
    driver: "let sent; await handler({}, { send: (text) => (sent = text) }); return sent;",
    files: library("fastify", "export default () => ({ get(path, handler) { globalThis.handler = handler; } });"),
  },

  "a bad name that a `catch` answers": named("", `let text; try { text = ${READ}; } catch { return "bad"; }`),
  "a bad name that a helper forgives": named(
    `async function load(name) { try { return ${READ}; } catch { return null; } }`,
    'const text = await load(name); if (text === null) return "bad";',
  ),

  "a token that is claimed by removing it": {
    program: route('try { fs.rmSync("page"); } catch { return res.end("used"); } res.end("granted");'),
    driver: `const seen = new Set();
      for (let round = 0; round < 50; round++) { fs.writeFileSync("page", ""); seen.add(String((await both("get")).sort())); }
      return [...seen];`,
  },
  "a file that an emitter removes after its listener has read it": {
    program: `import { EventEmitter } from "node:events"; const bus = new EventEmitter();
      bus.on("upload", async (file) => { fs.readFileSync(file, "utf8"); await null; });
      export function take(file) { bus.emit("upload", file); fs.unlinkSync(file); }`,
    driver: `return new Promise((done) => {
      process.on("unhandledRejection", (error) => done(error.code));
      ${BUSY}
      app.take("page"); setTimeout(done, 300, "read");
    });`,
  },
};
