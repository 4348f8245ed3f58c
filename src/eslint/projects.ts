import { dirname } from "node:path";
import { Analysis } from "../analysis/analysis.js";
import { LiveAnalysis } from "../analysis/incremental/live-analysis.js";
import { memo } from "../analysis/maps.js";
import { type Buffer, Project } from "../analysis/project/project.js";
import { findRoot, realPath } from "../analysis/project/root.js";
import type { Snapshot } from "../analysis/project/snapshot.js";
import type { ApiName } from "../catalog/api-name.js";
import type { Settings } from "./settings.js";

/** An editor with many folders open keeps this many projects in memory. */
const MOST_PROJECTS = 16;
/** The flags with which editors start a language server. */
const IN_EDITOR = process.argv.some((flag) => flag === "--node-ipc" || flag === "--stdio" || flag === "--lsp");
const projects = new Map<string, OpenProject>();

let latest: { readonly key: string; readonly project: OpenProject } | undefined;

/** The project of a linted file. A typist moves no manifest without a pause, so a burst of typing looks for it once. */
export function projectOf(buffer: Buffer, cwd: string, { root, ignore }: Settings): OpenProject {
  const key = JSON.stringify([cwd, root, ignore]);
  if (latest?.key !== key || !latest.project.isTyping(buffer))
    latest = { key, project: projectAt(root ?? findRoot(dirname(buffer.path), realPath(cwd)), ignore) };
  return latest.project;
}

/** The one project that this thread keeps for a root. */
export function projectAt(root: string, ignore: readonly string[]): OpenProject {
  const key = JSON.stringify([root, ignore]);
  const project = projects.get(key) ?? new OpenProject(root, ignore);
  projects.delete(key);
  projects.set(key, project);
  for (const oldest of projects.keys()) if (projects.size > MOST_PROJECTS) projects.delete(oldest);
  return project;
}

/** A project together with the graphs that follow it from lint to lint. */
export class OpenProject extends Project {
  private readonly analyses = new Map<string, LiveAnalysis>();

  analysisOf(snapshot: Snapshot, registrars: readonly ApiName[] = [], helpers?: string): Analysis {
    if (snapshot.top === undefined) return Analysis.of(snapshot, registrars, helpers);
    const key = JSON.stringify([snapshot.top, registrars, helpers]);
    return memo(this.analyses, key, () => new LiveAnalysis(registrars, helpers, IN_EDITOR)).at(snapshot);
  }
}
