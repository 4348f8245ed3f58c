import { execFile } from "node:child_process";
import { promisify } from "node:util";
import { afterAll, test } from "vitest";
import { removeTemporaryProjects } from "../../harness/lint.js";
import { fix, fixByCommand, installedProject, textsIn } from "../checks.js";
import { TRAPS } from "./traps.js";

afterAll(removeTemporaryProjects);

/** As much of Express as passes a request through its middleware to a handler. */
const EXPRESS = `const layers = [];
const add = (method) => (...args) => layers.push({ method, run: args.at(-1) });
module.exports = () => ({ use: add(), get: add("get"), post: add("post") });
globalThis.send = (method, query) => new Promise((end) => {
  const [req, res] = [(send.last = { query }), { end }];
  const chain = layers.filter((layer) => (layer.method ?? method) === method);
  const next = () => chain.shift().run(req, res, next);
  next();
});
globalThis.both = (method) => Promise.all([send(method, "a"), send(method, "b")]);`;

async function drive(cwd: string, driver: string) {
  const script = `import("./app.mjs").then(async (app) => { ${driver} })
    .catch((error) => error.code ?? error.name).then((result) => console.log(JSON.stringify(result)))`;
  return (await promisify(execFile)(process.execPath, ["-e", script], { cwd })).stdout;
}

test.for(Object.entries(TRAPS))("no fix breaks %s", async ([, { program, driver }], { expect }) => {
  const server = program.includes("server.") ? 'import express from "express";\nconst server = express();\n' : "";
  const [original, fixed, forced] = [1, 2, 3].map(() =>
    installedProject({
      "package.json": '{ "main": "app.mjs" }',
      "node_modules/express/index.js": EXPRESS,
      "app.mjs": `import fs from "node:fs";\n${server}${program}\n`,
      page: "old",
    }),
  ) as [string, string, string];
  await fix(fixed);
  fixByCommand(fixed);
  const { stdout } = fixByCommand(forced, "--unsafe");
  const isEdited = (root: string) => textsIn(root) !== textsIn(original);
  const [before, after, unsafe] = await Promise.all(
    [original, fixed, forced].map((root) => (root === original || isEdited(root) ? drive(root, driver) : undefined)),
  );
  expect(after ?? before).toBe(before);
  // The trap is real: the repair is refused, is made in a way that avoids it, or does harm when it is forced.
  if (unsafe === undefined) expect(stdout).toContain("Left to you");
  else if (after === undefined && !/loadAsync/.test(textsIn(forced))) expect(unsafe).not.toBe(before);
});
