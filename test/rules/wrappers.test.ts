import { expect, test } from "vitest";
import { lint, temporaryProject } from "../harness/lint.js";

test.for([
  "Promise.resolve(fn(req, res)).catch(next)",
  "Promise.resolve().then(async () => fn(req, res)).catch(next)",
  "Promise.try(() => fn(req, res)).catch(next)",
  "new Promise((resolve) => resolve(fn(req, res))).catch(next)",
  "(async () => { try { await fn(req, res); } catch (error) { next(error); } })()",
])("routes behind one wrapper are told apart: %s", async (body) => {
  const root = temporaryProject({
    "app.js": `import fs from "node:fs";
      import express from "express";
      const wrap = (fn) => (req, res, next) => { ${body}; };
      express()
        .get("/quick", wrap(async () => "ok"))
        .post("/slow", wrap(async () => fs.readFileSync("a.json")));`,
  });
  expect((await lint(root)).map(({ message }) => message)).toEqual([
    expect.stringContaining("in the handler for `POST /slow`"),
  ]);
});
