import { Project } from "../project/project.js";
import { findRoot, realPath } from "../project/root.js";

/**
 * `eslint --cache` reuses a file's results while the file and its serialised configuration are unchanged, which is
 * wrong for rules that look at other files. This setting serialises to a digest of the project.
 */
export const cacheDigest = {
  toJSON(): string {
    const cwd = realPath(process.cwd());
    return new Project(findRoot(cwd, cwd)).digest();
  },
};
