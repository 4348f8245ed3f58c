import { mkdirSync, symlinkSync } from "node:fs";
import { dirname, join } from "node:path";
import { expect, test } from "vitest";
import { lint, temporaryProject } from "../harness/lint.js";
import { callerOf, QUICK, SLOW } from "../harness/samples.js";

interface Case {
  /** What `from` imports, and the file that it must reach. */
  specifier: string;
  target: string;
  from?: string;
  /** Objects are written as JSON. */
  files?: Record<string, string | object>;
  links?: Record<string, string>;
}

const paths = { compilerOptions: { paths: { "@/*": ["./lib/*"] } } };
const aliased = { specifier: "@/slow", target: "lib/slow.ts" };
const member = { specifier: "@acme/store", from: "packages/app/main.ts", target: "packages/store/src/index.ts" };
const linked = { "node_modules/@acme/store": "packages/store" };

const svelteKit = { "package.json": { devDependencies: { "@sveltejs/kit": "2" } } };
const nuxt = { "package.json": { dependencies: { nuxt: "4" } } };
const REQUIRE_FIRST = { require: "./quick.cjs", import: "./slow.mjs" };
const IMPORT_FIRST = { import: "./quick.mjs", require: "./slow.cjs" };

function workspace(store: object, workspaces: unknown = ["packages/*"]) {
  return {
    "package.json": { workspaces },
    "packages/app/package.json": { name: "app" },
    "packages/store/package.json": { name: "@acme/store", ...store },
  };
}

function built(folder: string, files: Case["files"] = {}) {
  return { specifier: `../${folder}/slow.js`, from: "bin/main.js", files: { [`${folder}/slow.js`]: QUICK, ...files } };
}

const CASES: Record<string, Case> = {
  ".js for .ts": { specifier: "./slow.js", target: "slow.ts" },
  ".js for .tsx": { specifier: "./slow.js", target: "slow.tsx" },
  ".jsx for .tsx": { specifier: "./slow.jsx", target: "slow.tsx" },
  ".mjs for .mts": { specifier: "./slow.mjs", target: "slow.mts" },
  ".cjs for .cts": { specifier: "./slow.cjs", target: "slow.cts" },
  ".ts itself": { specifier: "./slow.ts", target: "slow.ts" },
  "a folder's index": { specifier: "./slow", target: "slow/index.js" },
  "a name with dots": { specifier: "./slow.service", target: "slow.service.ts" },
  "source before its output": { specifier: "./slow.js", target: "slow.ts", files: { "slow.js": QUICK } },
  "code before its declarations": { specifier: "./slow", target: "slow.js", files: { "slow.d.ts": "export {}" } },
  "a git-ignored file": { specifier: "./made/slow", target: "made/slow.ts", files: { ".gitignore": "made" } },
  "tsconfig paths": { ...aliased, files: { "tsconfig.json": paths } },
  "jsconfig paths": { ...aliased, from: "main.js", files: { "jsconfig.json": paths } },
  baseUrl: {
    specifier: "slow",
    target: "lib/slow.ts",
    files: { "tsconfig.json": { compilerOptions: { baseUrl: "lib" } } },
  },
  "paths with a BOM, comments and commas": {
    ...aliased,
    files: { "tsconfig.json": `\uFEFF{ // note\n"compilerOptions": { "paths": { "@/*": ["./lib/*"], }, }, }` },
  },
  "inherited paths": { ...aliased, files: { "tsconfig.json": { extends: "./base" }, "base.json": paths } },
  "paths in a referenced project": {
    ...aliased,
    files: {
      "tsconfig.json": { files: [], references: [{ path: "./tsconfig.app.json" }] },
      "tsconfig.app.json": paths,
    },
  },
  "paths for a file that is not included": { ...aliased, files: { "tsconfig.json": { ...paths, include: ["lib"] } } },
  "paths beside a base that is not installed": {
    ...aliased,
    files: { "tsconfig.json": { extends: "@tsconfig/absent/tsconfig.json", ...paths } },
  },
  "a broken tsconfig": { specifier: "./slow.js", target: "slow.ts", files: { "tsconfig.json": "{ oops" } },
  "#imports": {
    specifier: "#lib/slow",
    target: "lib/slow.ts",
    files: { "package.json": { imports: { "#lib/*": "./lib/*.js" } } },
  },
  "#imports of unbuilt output": {
    specifier: "#slow",
    target: "src/slow.ts",
    files: { "package.json": { imports: { "#slow": { types: "./dist/slow.d.ts", default: "./dist/slow.js" } } } },
  },
  "the `import` condition, listed last": {
    specifier: "#slow",
    target: "slow.mjs",
    files: { "package.json": { imports: { "#slow": REQUIRE_FIRST } }, "quick.cjs": QUICK },
  },
  "the `import` condition of an unbuilt workspace": {
    ...member,
    files: {
      ...workspace({ exports: { require: "./dist/quick.cjs", import: "./dist/index.js" } }),
      "packages/store/src/quick.ts": QUICK,
    },
  },
  "the `require` condition where TypeScript compiles to it": {
    specifier: "#slow",
    target: "slow.cjs",
    files: {
      "package.json": { imports: { "#slow": IMPORT_FIRST } },
      "tsconfig.json": { compilerOptions: { module: "NodeNext" } },
      "quick.mjs": QUICK,
    },
  },
  "module-sync": {
    specifier: "#slow",
    target: "slow.mjs",
    files: {
      "package.json": { imports: { "#slow": { "module-sync": "./slow.mjs", default: "./quick.js" } } },
      "quick.js": QUICK,
    },
  },
  "a query": { specifier: "./slow.js?v=2", target: "slow.ts" },
  "a fragment": { specifier: "./slow.js#again", target: "slow.js" },
  "a # in a file's name": { specifier: "./c#/slow.js", target: "c#/slow.js" },
  "SvelteKit's $lib itself": { specifier: "$lib", target: "src/lib/index.ts", files: svelteKit },
  "an alias in svelte.config.js": {
    specifier: "$db/slow",
    target: "src/db/slow.ts",
    files: { ...svelteKit, "svelte.config.js": `export default { kit: { alias: { "$db/*": "src/db/*" } } };` },
  },
  "Nuxt's ~ in app/": { specifier: "~/lib/slow", target: "app/lib/slow.ts", files: nuxt },
  "Nuxt's ~~": { specifier: "~~/server/slow", target: "server/slow.ts", files: nuxt },
  "Nuxt's @ with srcDir": {
    specifier: "@/slow",
    target: "client/slow.ts",
    files: { ...nuxt, "nuxt.config.ts": `export default defineNuxtConfig({ srcDir: "client/" });` },
  },
  "an alias in vite.config.ts": {
    specifier: "@/slow",
    target: "src/slow.ts",
    files: {
      "vite.config.ts": `export default { resolve: { alias: [{ find: "@", replacement: fileURLToPath(new URL("./src", import.meta.url)) }] } };`,
    },
  },
  "an alias in webpack.config.js": {
    specifier: "utils/slow",
    target: "src/utils/slow.js",
    files: {
      "webpack.config.js": `module.exports = { resolve: { alias: { utils: path.resolve(__dirname, "src", "utils") } } };`,
    },
  },
  "the package's own name": {
    specifier: "app/slow",
    target: "slow.ts",
    files: { "package.json": { name: "app", exports: { "./slow": "./slow.js" } } },
  },
  "a relative import of unbuilt output": { specifier: "../dist/slow.js", from: "bin/main.js", target: "src/slow.ts" },
  "a linked file": { specifier: "./link.ts", target: "real/slow.ts", links: { "link.ts": "real/slow.ts" } },
  "a linked folder": { specifier: "./link/slow", target: "real/slow.ts", links: { link: "real" } },
  "a workspace": { ...member, files: workspace({ main: "src/index.ts" }), links: linked },
  "a workspace before install": { ...member, files: workspace({ main: "src/index.ts" }) },
  "a workspace listed with ./": { ...member, files: workspace({ main: "src/index.ts" }, ["./packages/*/"]) },
  "a workspace listed as Yarn allows": {
    ...member,
    files: workspace({ main: "src/index.ts" }, { packages: ["packages/**"] }),
  },
  "an unbuilt workspace": { ...member, files: workspace({ main: "dist/index.js" }), links: linked },
  "a workspace built long ago": {
    ...member,
    files: {
      ...workspace({ exports: { import: "./dist/esm/index.mjs" } }),
      "packages/store/dist/esm/index.mjs": QUICK,
    },
    links: linked,
  },
  "an unbuilt subpath": {
    ...member,
    specifier: "@acme/store/index",
    files: workspace({ exports: { "./*": "./build/*.js" } }),
    links: linked,
  },
  "an unbuilt workspace with its sources at the top": {
    ...member,
    target: "packages/store/index.ts",
    files: workspace({ main: "dist/index.js" }),
  },
  "an unbuilt workspace with folders of its own naming": {
    ...member,
    target: "packages/store/code/index.ts",
    files: {
      ...workspace({ main: "compiled/index.js" }),
      "packages/store/tsconfig.json": { compilerOptions: { rootDir: "./code", outDir: "compiled/" } },
    },
  },
  "the package's own build output": { ...built("dist"), target: "src/slow.ts" },
  "its own build output that git ignores": {
    ...built("lib", { ".gitignore": "lib" }),
    target: "src/slow.js",
  },
  "its own build output that is committed": {
    ...built("compiled", { "tsconfig.json": { compilerOptions: { rootDir: "code", outDir: "compiled" } } }),
    target: "code/slow.ts",
  },
  "a `lib` that is written by hand": {
    specifier: "./lib/slow.js",
    target: "lib/slow.js",
    files: { "src/slow.js": QUICK },
  },
  "build output behind a stub of its name": {
    specifier: "./dist/slow.js",
    target: "dist/slow.js",
    files: { "slow.js": QUICK },
  },
  "build output, from other output": {
    specifier: "./slow.js",
    from: "dist/main.js",
    target: "dist/slow.js",
    files: { "src/slow.ts": QUICK },
  },
  "a workspace, from under a manifest that only sets `type`": {
    ...member,
    from: "packages/app/esm/main.ts",
    files: { ...workspace({ main: "src/index.ts" }), "packages/app/esm/package.json": { type: "module" } },
  },
};

async function messagesOf({ specifier, target, from = "main.ts", files, links = {} }: Case) {
  const all = Object.entries({ "package.json": "{}", [from]: callerOf(specifier), [target]: SLOW, ...files });
  const root = temporaryProject(
    Object.fromEntries(all.map(([name, value]) => [name, typeof value === "string" ? value : JSON.stringify(value)])),
  );
  for (const [link, real] of Object.entries(links)) {
    mkdirSync(dirname(join(root, link)), { recursive: true });
    symlinkSync(join(root, real), join(root, link));
  }
  return (await lint(root, { settings: { root: undefined } }, from)).map(({ message }) => message);
}

test.for(Object.entries(CASES))("%s", async ([, given]) => {
  expect(await messagesOf(given)).toEqual([expect.stringContaining(`(${given.target}:3)`)]);
});

test("$lib is no alias without SvelteKit", async () => {
  expect(await messagesOf({ specifier: "$lib/slow", target: "src/lib/slow.ts" })).toEqual([]);
});

test("an installed package wins over a folder of the same name", async () => {
  const files = { "vendor/package.json": { name: "slow" }, "node_modules/slow/index.js": QUICK };
  expect(await messagesOf({ specifier: "slow", target: "vendor/index.js", files })).toEqual([]);
});

test.for(["./data.json", "./style.css", "./addon.node", "./slow.js?worker", "./+types/route", "virtual:routes", ""])(
  "an import of %j is not code, and is not reported",
  async (specifier) => {
    expect(await messagesOf({ specifier, target: "slow.js", files: { "data.json": "{}" } })).toEqual([]);
  },
);
