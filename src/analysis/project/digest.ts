import { createHash } from "node:crypto";
import { existsSync, statSync } from "node:fs";
import { dirname, join } from "node:path";
import { entriesOf, textOf } from "./disk.js";
import type { View } from "./snapshot.js";
import { MOST_FILES, SOURCE_FILE } from "./walk.js";

const CONFIGURATION = /^(?:package\.json|[jt]sconfig.*\.json|pnpm-workspace\.yaml|\.gitignore)$/;
const LOCK_FILE = /^(?:(?:package-lock|npm-shrinkwrap)\.json|yarn\.lock|bun\.lockb?|pnpm-lock\.yaml)$/;

/**
 * A value that changes whenever a finding under the project's root can, or nothing if there are too many files to
 * tell. The project's own files count by content, so that a fresh checkout keeps it.
 */
export function digestOf(view: View): string | undefined {
  const hash = createHash("sha256");
  const { root, files } = view.snapshot;
  for (const { path, skipped, imports } of files) {
    hash.update(JSON.stringify([path, skipped, [...imports], view.textOf(path)], withoutInstallTime));
  }
  // The packages of a root inside a workspace are installed from the workspace's lock file.
  for (let folder = root; dirname(folder) !== folder && !existsSync(join(folder, ".git"));) {
    folder = dirname(folder);
    for (const { name } of entriesOf(folder)) if (LOCK_FILE.test(name)) hash.update(textOf(join(folder, name)));
  }
  // ESLint can also be asked to lint what the project passes over, such as `dist`.
  const own = new Set(files.map(({ path }) => path));
  const folders = [root];
  let others = 0;
  for (const folder of folders) {
    for (const entry of entriesOf(folder)) {
      const path = join(folder, entry.name);
      if (entry.isDirectory()) {
        if (entry.name !== "node_modules" && entry.name !== ".git") folders.push(path);
      } else if (CONFIGURATION.test(entry.name) || LOCK_FILE.test(entry.name))
        hash.update(JSON.stringify([path, textOf(path)]));
      else if (SOURCE_FILE.test(entry.name) && !own.has(path)) {
        hash.update(JSON.stringify([path, changeTime(path)]));
        if (++others > MOST_FILES) return undefined;
      }
    }
  }
  return hash.digest("hex");
}

/** An installed package counts by its version and by the lock file, which a fresh install keeps. */
function withoutInstallTime(key: string, value: unknown): unknown {
  return key === "install" ? undefined : value;
}

function changeTime(path: string): number | undefined {
  try {
    return statSync(path).ctimeMs;
  } catch {
    return undefined;
  }
}
