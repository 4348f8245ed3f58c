import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { Project } from "../../src/analysis/project/project.js";
import { findRoot } from "../../src/analysis/project/root.js";
import { lint, temporaryProject, writeFiles } from "../harness/lint.js";
import { callerOf, MANGLED, namesLike, QUICK, SLOW } from "../harness/samples.js";

function emptyFiles(...names: string[]) {
  return Object.fromEntries(names.map((name) => [name, ""]));
}

function namesIn(root: string, ignore?: string[]) {
  return new Project(root, ignore).view().snapshot.files.map(({ name }) => name);
}

describe("the root", () => {
  const manifest = '{ "name": "a" }';
  test.for<[string, Record<string, string>, string]>([
    ["the nearest package", { "package.json": manifest, "a/b/package.json": manifest }, "a/b"],
    ["an npm workspace", { "package.json": '{ "workspaces": ["a/*"] }', "a/b/package.json": manifest }, "."],
    [
      "a package that is not a member",
      { "package.json": '{ "workspaces": ["x/*"] }', "a/b/package.json": manifest },
      "a/b",
    ],
    ["a pnpm workspace", { "pnpm-workspace.yaml": "", "a/b/package.json": manifest }, "."],
    ["never above the repository", { "pnpm-workspace.yaml": "", "a/.git": "" }, "a"],
    ["the working directory", {}, "."],
  ])("%s", ([, files, expected]) => {
    const top = temporaryProject({ ...files, "a/b/c/main.js": "" });
    expect(findRoot(join(top, "a/b/c"), top)).toBe(join(top, expected));
  });
});

describe("the files", () => {
  test("leave out packages, dot folders, build output, declarations and bundles", () => {
    const others = ["node_modules/a/i.js", ".cache/a.js", "dist/a.js", "a.d.ts", "a.min.js", "a.json"];
    expect(namesIn(temporaryProject(emptyFiles("a.ts", "b.vue", "src/build/c.cjs", ...others)))).toEqual([
      "a.ts",
      "b.vue",
      "src/build/c.cjs",
    ]);
  });

  describe("that are minified", () => {
    test("are skipped, unlike code that only has long lines or a few short names", () => {
      const root = temporaryProject({
        "chunk.js": MANGLED,
        "formatted.js": MANGLED.replaceAll("}", "}\n"),
        "image.js": `export const e = "${"A".repeat(50_000)}";`,
        "packed.js": namesLike((index) => `time${index}`),
        "terse.js": namesLike((index) => "ijk"[index % 3]!),
      });
      const { files } = new Project(root).view().snapshot;
      expect(files.flatMap(({ name, skipped }) => (skipped ? `${name}: ${skipped}` : []))).toEqual([
        "chunk.js: it is minified",
        "formatted.js: it is minified",
      ]);
    });

    test("cause no report in their callers, and are analysed when they are linted", async () => {
      const caller = callerOf("./slow.js");
      const lintMain = (main: string, slow: string) =>
        lint(temporaryProject({ "main.js": main, "slow.js": slow }), {}, "main.js");
      expect(await lintMain(caller, SLOW + MANGLED)).toEqual([]);
      expect(await lintMain(caller + MANGLED, SLOW)).toMatchObject([{ line: 3 }]);
    });

    test("are analysed with their imports alone, so the project's graph stays as it is", () => {
      const text = callerOf("./slow.js") + MANGLED;
      const root = temporaryProject({ "chunk.js": text, "other.js": "", "slow.js": SLOW });
      const { top, files } = new Project(root).view({ path: join(root, "chunk.js"), text }).snapshot;
      expect([top, ...files.map(({ name }) => name)]).toEqual([undefined, "chunk.js", "slow.js"]);
    });
  });

  test("honour .gitignore, above the root and below it", () => {
    const ignores = {
      ".git": "",
      ".gitignore": "\uFEFF*.made.js\r\n/app/tmp\r\n",
      "app/sub/.gitignore": "!kept.made.js\n",
    };
    const files = emptyFiles("app/a.js", "app/a.made.js", "app/tmp/b.js", "app/sub/kept.made.js");
    expect(namesIn(join(temporaryProject({ ...ignores, ...files }), "app"))).toEqual(["a.js", "sub/kept.made.js"]);
  });

  test("of a root that is itself git-ignored are all there", () => {
    const top = temporaryProject({ ".git": "", ".gitignore": "vendor", "vendor/app/a.js": "" });
    expect(namesIn(join(top, "vendor/app"))).toEqual(["a.js"]);
  });

  test.for(["old", "old/", "./old", "old/**", "**/b.js"])("leave out %s, even when imported", (glob) => {
    expect(namesIn(temporaryProject({ "a.js": callerOf("./old/b.js"), "old/b.js": SLOW }), [glob])).toEqual(["a.js"]);
  });

  test.for(["dist", ".github/scripts", "made", "."])("include any that ESLint lints, in %s", async (folder) => {
    const sources = { [`${folder}/main.js`]: callerOf("./slow.js"), [`${folder}/slow.js`]: SLOW };
    const root = temporaryProject({ ".gitignore": "made\n/*.js", ...sources });
    expect(await lint(root, {}, `${folder}/main.js`)).toMatchObject([{ line: 3 }]);
  });

  test("include a linted file outside the root", async () => {
    const top = temporaryProject({ "app/slow.js": SLOW, "main.js": callerOf("./app/slow.js") });
    expect(await lint(top, { settings: { root: "app" } }, "main.js")).toMatchObject([{ line: 3 }]);
  });
});

describe("the snapshot, and so the graph, is kept", () => {
  function opened() {
    const root = temporaryProject({ "main.js": callerOf("./slow.js"), "slow.js": SLOW });
    const project = new Project(root);
    const path = join(root, "slow.js");
    return { root, project, path, typed: (text: string) => project.view({ path, text }) };
  }

  test("when code only moves, in the buffer or on disk", () => {
    const { root, project, path, typed } = opened();
    const before = project.view();
    const line = before.locate(path, 1).line;
    const moved = typed(`\n\n${SLOW}`);
    expect(moved.snapshot).toBe(before.snapshot);
    expect(moved.locate(path, 1).line).toBe(line + 2);
    writeFiles(root, { "slow.js": `\n${SLOW}`, "notes.txt": "" });
    expect(project.view().snapshot).toBe(before.snapshot);
    expect(project.view().locate(path, 1).line).toBe(line + 1);
  });

  test("when a changed buffer is saved", () => {
    const { root, project, typed } = opened();
    const { snapshot } = typed(QUICK);
    expect(snapshot).not.toBe(project.view().snapshot);
    expect(typed(`${QUICK}// more`).snapshot).toBe(snapshot);
    writeFiles(root, { "slow.js": QUICK });
    expect(typed(QUICK).snapshot).toBe(snapshot);
  });
});
