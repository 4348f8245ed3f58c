// A rule cannot choose a report's severity, and unchecked code may hide no fault. So ESLint's user hears of it through
// a warning of the process, which fails no run. The command lists the same under "Not seen".
import type { Blocking } from "../analysis/checks/blocking/blocking.js";
import { unfollowedImports } from "../analysis/checks/unfollowed-imports.js";
import { memo } from "../analysis/maps.js";
import { isComponent } from "../analysis/project/components/scripts.js";
import { reasonOf } from "../analysis/project/resolution/unresolved.js";
import { relativePath } from "../analysis/project/root.js";
import type { LintedFile } from "./linted-file.js";

const MOST_WARNINGS = 10;
/** What each project, by its root, has been warned of. */
const warnings = new Map<string, Set<string>>();

/** Tells, once each, of broken tsconfigs, skipped components and imports that the file calls into to no avail. */
export function warnOfUnchecked({ view, module }: LintedFile): void {
  const { path, name, isTest } = module.file;
  if (isTest) return;
  const { root } = view.snapshot;
  const nameOf = (file: string): string => relativePath(root, file);
  for (const config of view.unresolved.brokenConfigsOf(path)) {
    warn(root, config.path, `${nameOf(config.path)} ${config.problem}, so its \`paths\` are not followed.`);
  }
  for (const file of [module.file, ...module.calls.flatMap(({ skipped }) => skipped ?? [])]) {
    if (file.skipped && isComponent(file.path))
      warn(root, file.path, `${file.name} was skipped because ${file.skipped}, so what it does is not checked.`);
  }
  for (const { specifier, why, call } of unfollowedImports(view, module)) {
    if (!call || why.cause === "generated") continue;
    const isAlias = why.cause === "alias" || why.cause === "tsconfig";
    const key = `import ${isAlias ? specifier.split("/")[0] : specifier}`;
    if (warnings.get(root)?.has(key) || !view.unresolved.isSaved(path, specifier)) continue;
    const reason = reasonOf(why, nameOf);
    warn(root, key, `${name} imports ${JSON.stringify(specifier)}, but ${reason}, so what it does is not checked.`);
  }
}

export function warnOfNoHandler({ view, module }: LintedFile, blocking: Blocking): void {
  if (!blocking.lackOfHandlersIn(module)) return;
  warn(
    view.snapshot.root,
    "no handler",
    `No handler was found in ${view.snapshot.root}, so \`roots: "handlers"\` checks none of its async code. List the ` +
      'functions that register handlers in the `handlers` option, or use `roots: "auto"`.',
  );
}

function warn(root: string, key: string, text: string): void {
  const warned = memo(warnings, root, () => new Set<string>());
  if (warned.has(key) || warned.size >= MOST_WARNINGS) return;
  warned.add(key);
  const more = warned.size === MOST_WARNINGS ? ' The `interlock` command lists any others under "Not seen".' : "";
  process.emitWarning(text + more, "InterlockWarning");
}
