import { mkdirSync, rmSync, symlinkSync } from "node:fs";
import { dirname, join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { expect, test, vi } from "vitest";
import { digestOf } from "../../src/analysis/project/digest.js";
import { Project } from "../../src/analysis/project/project.js";
import { Stamps } from "../../src/analysis/project/stamps.js";
import { lint, temporaryProject, writeFiles } from "../harness/lint.js";
import { callerOf, QUICK, SLOW } from "../harness/samples.js";

/** An object is written as JSON. */
type Files = Record<string, string | object>;

/** A change on disk after which the call of `load` blocks. */
interface Change {
  readonly specifier: string;
  readonly linted?: string;
  readonly root?: string;
  readonly before?: Files;
  /** From the link to its target. */
  readonly links?: Record<string, string>;
  readonly after: Files;
}

function texts(files: Files) {
  return Object.fromEntries(
    Object.entries(files).map(([name, value]) => [name, typeof value === "string" ? value : JSON.stringify(value)]),
  );
}

function installed(name: string, code: string, version = "1.0.0", under = "") {
  const folder = `${under}node_modules/${name}`;
  return { [`${folder}/package.json`]: { name, version }, [`${folder}/index.js`]: code };
}

/** Whatever has just changed is always looked at again, which would hide a path that is not watched. */
const settle = () => sleep(40);
const aliases = (paths: Record<string, string[]>) => ({ compilerOptions: { allowJs: true, paths } });
const inApp = { root: "app", linted: "app/main.js" };
const wrapper = installed("dep", `export * from "inner";`);
const twoEntries = { "lib/old.js": QUICK, "lib/new.js": SLOW };

const CHANGES: Record<string, Change> = {
  "a package that is installed above the root": {
    ...inApp,
    specifier: "dep",
    before: installed("other", QUICK),
    after: installed("dep", SLOW),
  },
  "the first install above the root": { ...inApp, specifier: "dep", after: installed("dep", SLOW) },
  "a second package of a scope": {
    specifier: "@s/dep",
    before: installed("@s/other", QUICK),
    after: installed("@s/dep", SLOW),
  },
  "the rest of a package that had no manifest": {
    specifier: "dep",
    before: { "node_modules/dep/LICENSE": "" },
    after: installed("dep", SLOW),
  },
  "the rest of a package that had no entry": {
    specifier: "dep",
    before: { "node_modules/dep/package.json": { exports: "./lib/a.js" }, "node_modules/dep/lib/b.js": "" },
    after: { "node_modules/dep/lib/a.js": SLOW },
  },
  "the rest of a package that had only its entry": {
    specifier: "dep",
    before: installed("dep", `export * from "./a.js";`),
    after: { "node_modules/dep/a.js": SLOW },
  },
  "a nearer copy of a package": {
    ...inApp,
    specifier: "@s/dep",
    before: { ...installed("@s/dep", QUICK), ...installed("@s/other", QUICK, "1.0.0", "app/") },
    after: installed("@s/dep", SLOW, "2.0.0", "app/"),
  },
  "an alias's target in an ignored folder": {
    specifier: "@/made/client/a.js",
    before: { ".gitignore": "made", "src/made/client/b.js": "", "tsconfig.json": aliases({ "@/*": ["./src/*"] }) },
    after: { "src/made/client/a.js": SLOW },
  },
  "an alias's target outside the root": {
    ...inApp,
    specifier: "@common/a.js",
    before: { "common/b.js": "", "app/tsconfig.json": aliases({ "@common/*": ["../common/*"] }) },
    after: { "common/a.js": SLOW },
  },
  "an alias's first choice": {
    specifier: "@/a.js",
    before: { "src/a.js": QUICK, ".made/b.js": "", "tsconfig.json": aliases({ "@/*": ["./.made/*", "./src/*"] }) },
    after: { ".made/a.js": SLOW },
  },
  "a file under baseUrl": {
    specifier: "a",
    before: { ".made/b.js": "", "jsconfig.json": { compilerOptions: { baseUrl: ".made" } } },
    after: { ".made/a.js": SLOW },
  },
  "a file under rootDirs": {
    specifier: "./a.js",
    before: { ".made/b.js": "", "jsconfig.json": { compilerOptions: { rootDirs: [".", ".made"] } } },
    after: { ".made/a.js": SLOW },
  },
  "a target of `imports` in a dot folder": {
    specifier: "#made/a.js",
    before: { "package.json": { imports: { "#made/*": "./.made/*" } }, ".made/b.js": "" },
    after: { ".made/a.js": SLOW },
  },
  "the target of a bundler's alias": {
    specifier: "@/a.js",
    before: { "vite.config.js": `export default { resolve: { alias: { "@": "./.made" } } };`, ".made/b.js": "" },
    after: { ".made/a.js": SLOW },
  },
  "a tsconfig's base in a linked package": {
    specifier: "@/a.js",
    before: { "tsconfig.json": { extends: "@s/config/base.json" }, "config/base.json": {}, "src/a.js": SLOW },
    links: { "node_modules/@s/config": "config" },
    after: { "config/base.json": aliases({ "@/*": ["${configDir}/src/*"] }) },
  },
  "a tsconfig's base that was broken": {
    specifier: "@/a.js",
    before: { "tsconfig.json": { extends: "config" }, "node_modules/config/tsconfig.json": "{", "src/a.js": SLOW },
    after: { "node_modules/config/tsconfig.json": aliases({ "@/*": ["${configDir}/src/*"] }) },
  },
  "the tsconfig of an imported file outside the root": {
    ...inApp,
    specifier: "../lib/src/a.js",
    before: { "lib/src/a.js": `export * from "@new";`, "lib/tsconfig.json": {}, ...twoEntries },
    after: { "lib/tsconfig.json": aliases({ "@new": ["./new.js"] }) },
  },
  "`exports` of a package outside the root": {
    ...inApp,
    specifier: "lib",
    before: { "lib/package.json": { exports: "./old.js" }, ...twoEntries },
    links: { "node_modules/lib": "lib" },
    after: { "lib/package.json": { exports: "./new.js" } },
  },
  "`main` of a folder outside the root": {
    ...inApp,
    specifier: "../lib",
    before: { "lib/package.json": { main: "old.js" }, ...twoEntries },
    after: { "lib/package.json": { main: "new.js" } },
  },
  "the root's jsconfig, from a dot folder": {
    specifier: "@/a.js",
    linted: ".tools/main.js",
    before: { "jsconfig.json": {}, "src/a.js": SLOW },
    after: { "jsconfig.json": aliases({ "@/*": ["./src/*"] }) },
  },
  "a new workspace package, from a dot folder": {
    specifier: "lib",
    linted: ".tools/main.js",
    before: { "packages/other/package.json": { name: "other" } },
    after: { "packages/lib/package.json": { name: "lib" }, "packages/lib/index.js": SLOW },
  },
  "an inner dependency's new version, with no record of the install": {
    specifier: "dep",
    before: { ...wrapper, ...installed("inner", QUICK) },
    after: installed("inner", SLOW, "2.0.0"),
  },
  "an inner dependency that was missing": { specifier: "dep", before: wrapper, after: installed("inner", SLOW) },
  "a nearer copy of an inner dependency": {
    specifier: "dep",
    before: { ...wrapper, ...installed("inner", QUICK) },
    after: installed("inner", SLOW, "2.0.0", "node_modules/dep/"),
  },
};

test.for(Object.entries(CHANGES))("the next lint sees %s", async ([, change]) => {
  const { specifier, linted = "main.js", root = ".", before, links = {}, after } = change;
  const folder = temporaryProject(texts({ "package.json": {}, [linted]: callerOf(specifier), ...before }));
  for (const [link, target] of Object.entries(links)) {
    mkdirSync(dirname(join(folder, link)), { recursive: true });
    symlinkSync(join(folder, target), join(folder, link), "junction");
  }
  const messages = async () =>
    (await lint(folder, { settings: { root: join(folder, root) } }, linted)).map(({ message }) => message);
  await settle();
  expect(await messages()).toEqual([]);
  writeFiles(folder, texts(after));
  expect(await messages()).toEqual([expect.stringContaining("fs.readFileSync")]);
});

test("Nuxt's files have the built-in globals, whether or not anything is auto-imported", async () => {
  const root = temporaryProject({
    "package.json": JSON.stringify({ dependencies: { nuxt: "4" } }),
    "server/api/a.js": "export default defineEventHandler(async () => Atomics.wait(shared, 0, 0, 500));",
  });
  const first = await lint(root, {}, "server/api/a.js");
  expect(first).toHaveLength(1);
  writeFiles(root, { "server/utils/b.js": QUICK });
  expect(await lint(root, {}, "server/api/a.js")).toEqual(first);
  rmSync(join(root, "server/utils/b.js"));
  expect(await lint(root, {}, "server/api/a.js")).toEqual(first);
});

test("the digest of a root inside a workspace follows the workspace's lock file", () => {
  const folder = temporaryProject({ "bun.lock": "1", "app/main.js": callerOf("dep") });
  const digest = () => digestOf(new Project(join(folder, "app")).view());
  const before = digest();
  writeFiles(folder, { "bun.lock": "2" });
  expect(digest()).not.toBe(before);
});

test("imports that lead nowhere do not add a watched path each", () => {
  const watchedWith = (count: number) => {
    const imports = Array.from({ length: count }, (_, i) => [`p${i}/a`, `@s${i}/p`, `@/f${i}/a`, `./f${i}/a`]).flat();
    const main = imports.map((specifier) => `import "${specifier}";\n`).join("");
    const config = { compilerOptions: { baseUrl: ".", paths: { "@/*": ["./.made/*"] } } };
    const root = temporaryProject(texts({ "main.js": main, "jsconfig.json": config, ...installed("other", QUICK) }));
    const watch = vi.spyOn(Stamps.prototype, "watch");
    new Project(root).view();
    const paths = new Set(watch.mock.calls.flat());
    watch.mockRestore();
    return [...paths].filter((path) => path.startsWith(root)).length;
  };
  expect(watchedWith(50)).toBe(watchedWith(1));
});
