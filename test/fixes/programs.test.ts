import { execFile } from "node:child_process";
import { readFileSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { afterAll, expect, test } from "vitest";
import { removeTemporaryProjects, REPOSITORY } from "../harness/lint.js";
import { projectsIn } from "../harness/marks.js";
import { fix, fixByCommand, installedProject, textsIn } from "./checks.js";

afterAll(removeTemporaryProjects);

const DRIVER = "drive.mjs";

function copyOf(program: string) {
  const root = installedProject(program);
  for (const name of ["typescript", "fs-extra", "write-file-atomic"])
    symlinkSync(join(REPOSITORY, "node_modules", name), join(root, "node_modules", name), "junction");
  return root;
}

/** What the driver complains of. It runs the program, with calls that overlap, and checks the promise on its first line. */
function drive(root: string, ...args: string[]) {
  return new Promise((resolve) =>
    execFile(process.execPath, [DRIVER, ...args], { cwd: root, timeout: 60_000 }, (error) => resolve(error?.message)),
  );
}

test.concurrent.for(projectsIn("fixes/programs"))(
  "$name keeps its promise after either kind of fix",
  async ({ name, root }, { expect }) => {
    const [byEslint, byCommand] = [copyOf(root), copyOf(root)];
    await fix(byEslint, { settings: { ignore: [DRIVER] } }, "{app,context}.*");
    fixByCommand(byCommand, "--ignore", DRIVER);
    const [original, ...results] = [root, byEslint, byCommand].map(textsIn);
    const isSafe = name.startsWith("safe-");
    for (const result of isSafe ? results : []) expect(result).not.toBe(original);
    for (const copy of results[0] === results[1] ? [byEslint] : [byEslint, byCommand]) {
      expect(await drive(copy)).toBeUndefined();
      if (readFileSync(join(root, DRIVER), "utf8").includes("drive.mjs race"))
        expect(await drive(copy, "race")).toBeUndefined();
    }
  },
);

test("a driver notices when a doubt that --unsafe overrides was right", async () => {
  const root = copyOf(projectsIn("fixes/programs").find(({ name }) => name === "late-listener")!.root);
  expect(fixByCommand(root, "--unsafe", "--ignore", DRIVER).stdout).toContain("an event could come before");
  expect(await drive(root)).toBeDefined();
});
