import { join, posix } from "node:path";
import { textOf } from "../disk.js";

const OUTPUT_FOLDER = /^(?:dist|build|out|lib)\/(?:(?:esm|cjs|src)\/)*/;

/** Where one package keeps what it builds, by its tsconfig or by convention. Paths are from the package's folder. */
export class BuildOutput {
  private readonly outDir: string | undefined;
  private readonly rootDir: string;

  constructor(folder: string) {
    const lines = textOf(join(folder, "tsconfig.json")).matchAll(/^(?!\s*\/[/*]).*/gm);
    const pairs = [...lines].flatMap(([line]) => [...line.matchAll(/"(outDir|rootDir)"\s*:\s*"([^"]*)"/g)]);
    const folders = new Map(pairs.map(([, name, path = ""]) => [name, posix.join(path, ".").replace(/\/$/, "")]));
    this.outDir = folders.get("outDir");
    this.rootDir = folders.get("rootDir") ?? "src";
  }

  /** Where the source of `target` may be, if that is output. */
  sourcesOf(target: string): string[] | undefined {
    const [output, inner] = this.split(target) ?? [];
    if (output === undefined || inner === undefined) return undefined;
    // `lib` is as often written by hand, and then a file of the same name at the top is another module.
    return [...this.inSourceFolders(inner), ...(output.startsWith("lib/") ? [] : [inner])];
  }

  /**
   * The same for a file that is there, as `importer` sees it. Output keeps to itself, and a file of the same name at the
   * top may be a stub that loads it. One that `isListed` among the project's files is output only by the tsconfig's word.
   */
  sourcesBehind(target: string, importer: string, isListed: boolean): string[] {
    const [output, inner] = this.split(target) ?? [];
    if (output === undefined || inner === undefined || (isListed && output !== `${this.outDir}/`)) return [];
    const isAlongside = this.split(importer)?.[0].split("/")[0] === output.split("/")[0];
    return isAlongside ? [] : this.inSourceFolders(inner);
  }

  private inSourceFolders(inner: string): string[] {
    return [`${this.rootDir}/${inner}`, `src/${inner}`];
  }

  /** The output folder that `target` is in, and the rest without its extension. */
  private split(target: string): [output: string, inner: string] | undefined {
    const { outDir } = this;
    const stem = posix.normalize(target).replace(/\.[cm]?js$/, "");
    const output = outDir !== undefined && stem.startsWith(`${outDir}/`) ? `${outDir}/` : OUTPUT_FOLDER.exec(stem)?.[0];
    return output === undefined ? undefined : [output, stem.slice(output.length)];
  }
}
