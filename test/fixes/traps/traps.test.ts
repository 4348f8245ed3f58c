import { execFile } from "node:child_process";
import { promisify } from "node:util";
import { afterAll, test } from "vitest";
import { removeTemporaryProjects } from "../../harness/lint.js";
import { STRESS } from "../../harness/stress.js";
import { fix, fixByCommand, installedProject, textsIn } from "../checks.js";
import { ATOMIC_TRAPS } from "./atomic-traps.js";
import { CHANGE_TRAPS } from "./change-traps.js";
import { FAILURE_TRAPS } from "./failure-traps.js";
import { FILE_TRAPS } from "./file-traps.js";
import { LOCK_TRAPS } from "./lock-traps.js";
import { MIDDLEWARE_TRAPS } from "./middleware-traps.js";
import { PRIVATE_TRAPS } from "./private-traps.js";
import { STATE_TRAPS } from "./state-traps.js";
import type { Trap } from "./trap.js";

afterAll(removeTemporaryProjects);

const TRAPS = {
  ...STATE_TRAPS,
  ...CHANGE_TRAPS,
  ...FAILURE_TRAPS,
  ...MIDDLEWARE_TRAPS,
  ...FILE_TRAPS,
  ...ATOMIC_TRAPS,
  ...LOCK_TRAPS,
  ...PRIVATE_TRAPS,
};

/** As much of Express as passes a request through its middleware to a handler. */
const EXPRESS = `const layers = [];
const add = (method) => (...args) => layers.push({ method, run: args.at(-1) });
module.exports = () => ({ use: add(), get: add("get"), post: add("post") });
globalThis.send = (method, query, base = {}) => new Promise((end) => {
  const [req, res] = [(send.last = Object.assign(base, { query })), { end }];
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

function projectOf({ program, files }: Trap) {
  const server = program.includes("server.") ? 'import express from "express";\nconst server = express();\n' : "";
  return installedProject({
    "package.json": '{ "main": "app.mjs" }',
    "node_modules/express/index.js": EXPRESS,
    "app.mjs": `import fs from "node:fs";\n${server}${program}\n`,
    page: "old",
    ...files,
  });
}

test.for(Object.entries(TRAPS))("no fix breaks %s", async ([, trap], { expect }) => {
  const [byEslint, byCommand] = [projectOf(trap), projectOf(trap)];
  const text = textsIn(byEslint);
  await fix(byEslint);
  expect(fixByCommand(byCommand).stdout).not.toContain("nothing to repair");
  const edited = new Map([byEslint, byCommand].map((root) => [textsIn(root), root]));
  edited.delete(text);
  for (const root of edited.values())
    expect(await drive(root, trap.driver)).toBe(await drive(projectOf(trap), trap.driver));
});

// A trap is real if its repair is refused, is made in a way that avoids it, or does harm when it is forced.
test.runIf(STRESS).for(Object.entries(TRAPS))("a careless repair would break %s", async ([, trap], { expect }) => {
  const [original, fixed, forced] = [projectOf(trap), projectOf(trap), projectOf(trap)];
  fixByCommand(fixed);
  const { stdout } = fixByCommand(forced, "--unsafe");
  if (textsIn(forced) === textsIn(original)) expect(stdout).toContain("Left to you");
  else if (textsIn(fixed) === textsIn(original) && !/loadAsync/.test(textsIn(forced)))
    expect(await drive(forced, trap.driver)).not.toBe(await drive(original, trap.driver));
});
