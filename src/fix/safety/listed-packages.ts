import { dirname } from "node:path";
import { readManifest } from "../../analysis/project/root.js";

/** The versions of a package that a production install brings for a file, by the nearest `package.json` that lists it. */
export function listedRange(file: string, name: string): string | undefined {
  for (let folder = dirname(file); ; folder = dirname(folder)) {
    const { dependencies, optionalDependencies, peerDependencies } = readManifest(folder) ?? {};
    const range = dependencies?.[name] ?? optionalDependencies?.[name] ?? peerDependencies?.[name];
    if (typeof range === "string") return range;
    if (dirname(folder) === folder) return undefined;
  }
}
