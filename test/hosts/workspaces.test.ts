import { realpathSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { CONFIG, eslintCommand, linkPackages, succeed } from "../harness/command.js";
import { REPOSITORY, temporaryProject } from "../harness/lint.js";
import { callerOf, SLOW } from "../harness/samples.js";

const PNPM = join(REPOSITORY, "node_modules/pnpm/bin/pnpm.cjs");

test.for([
  {
    manager: "npm",
    top: { "package.json": '{ "workspaces": ["packages/*"] }' },
    range: "*",
    install: ["npm", "install", "--offline", "--no-audit"],
    link: "node_modules/@acme/store",
  },
  {
    manager: "pnpm",
    top: { "package.json": "{}", "pnpm-workspace.yaml": "packages:\n  - packages/*\n" },
    range: "workspace:*",
    install: [process.execPath, PNPM, "install", "--offline", "--no-frozen-lockfile", "--store-dir=.store"],
    link: "packages/app/node_modules/@acme/store",
  },
])(
  "$manager: calls are followed into an unbuilt package, and back out of it",
  async ({ top, range, install, link }) => {
    const root = temporaryProject({
      ...top,
      "eslint.config.mjs": CONFIG,
      "packages/app/package.json": JSON.stringify({
        name: "app",
        version: "1.0.0",
        dependencies: { "@acme/store": range },
      }),
      "packages/app/main.js": `${callerOf("@acme/store")}import { save } from "@acme/store";\nprocess.on("message", save);\n`,
      "packages/store/package.json": JSON.stringify({
        name: "@acme/store",
        version: "1.0.0",
        exports: "./dist/index.js",
      }),
      "packages/store/src/index.js": `${SLOW}export function save() {\n  fs.mkdirSync("saved");\n}\n`,
    });
    await succeed(root, install[0]!, ...install.slice(1));
    expect(realpathSync(join(root, link))).toBe(join(root, "packages/store"));
    linkPackages(root);
    expect(await eslintCommand(join(root, "packages/app"))).toEqual([
      expect.stringMatching(/^main\.js:3:.*packages\/store\/src\/index\.js:3/),
    ]);
    expect(await eslintCommand(join(root, "packages/store"))).toEqual([
      expect.stringMatching(/^src\/index\.js:6:.*message/),
    ]);
  },
);
