import { type ApiName, byApi, words } from "./api-name.js";

/** The async form of a blocking call, as far as it is the same call with the same result. */
export interface Counterpart extends ApiName {
  /**
   * `promises` is the function of that name in Node's `fs/promises`, `sibling` the one without `Sync` in the same module,
   * and `callback` that one promisified.
   */
  readonly form: "promises" | "sibling" | "callback";
  readonly twin: string;
  /** Options, given as the argument at `optionsAt`, with which the two forms differ. */
  readonly differsWith?: readonly string[];
  readonly optionsAt?: number;
  /** How it always differs, as a clause. */
  readonly differs?: string;
  /** What the synchronous form takes for a second argument that is left out, and the async one does not. */
  readonly secondArgument?: string;
  /** Only the synchronous form refuses a first argument that is `undefined` or `null`. */
  readonly takesNothing?: boolean;
}

type Facts = Omit<Counterpart, keyof ApiName | "twin">;

function twins(modules: string, names: string, facts: Facts): Counterpart[] {
  return words(modules).flatMap((module) =>
    words(names).map((twin) => ({ module, name: `${twin}Sync`, twin, ...facts })),
  );
}

function fsFamily(modules: string, form: Facts["form"]): Counterpart[] {
  return [
    ...twins(modules, "access appendFile chmod chown copyFile lchown link mkdir mkdtemp readFile readlink", { form }),
    ...twins(modules, "rename rmdir symlink truncate unlink utimes writeFile", { form }),
    ...twins(modules, "stat lstat", { form, optionsAt: 1, differsWith: ["throwIfNoEntry"] }),
    // The async form lists in another order, and treats links to folders differently.
    ...twins(modules, "readdir", { form, optionsAt: 1, differsWith: ["recursive"] }),
    ...twins(modules, "realpath", { form, differs: "it resolves `..` after a symbolic link differently" }),
    // mz/fs, and fs-extra before version 11, give no promise for some of these.
    ...twins(modules, "rm lutimes statfs", { form: "promises" }),
    ...twins(modules, "cp", { form: "promises", differs: "it reports a wrong source or target with other errors" }),
  ];
}

export const counterparts: ReadonlyMap<string, Counterpart> = byApi([
  ...fsFamily("fs graceful-fs", "promises"),
  ...fsFamily("fs-extra mz/fs", "sibling"),
  ...twins("fs-extra", "pathExists remove ensureDir mkdirp mkdirs outputFile", { form: "sibling" }),
  ...twins(
    "fs-extra",
    "move emptyDir emptydir ensureFile createFile ensureLink ensureSymlink createLink createSymlink",
    { form: "sibling", differs: "it looks before it acts, and other calls could come in between" },
  ),
  ...twins("fs-extra", "writeJson writeJSON outputJson outputJSON", { form: "sibling" }),
  ...twins("fs-extra", "copy", { form: "sibling", optionsAt: 2, differsWith: ["filter"] }),
  // With `throws: false` only the synchronous form also swallows a missing file.
  ...twins("fs-extra", "readJson readJSON", { form: "sibling", optionsAt: 1, differsWith: ["throws"] }),
  ...twins("jsonfile", "readFile", { form: "sibling", optionsAt: 1, differsWith: ["throws"] }),
  ...twins("jsonfile", "writeFile", { form: "sibling" }),
  ...twins("bcrypt bcryptjs", "hash compare genSalt", { form: "sibling" }),
  ...twins("bcryptjs", "hash", { form: "sibling", secondArgument: "10" }),
  ...twins("globby", "globby", { form: "sibling", differs: "it lists the files in no fixed order" }),
  ...twins("tinyglobby", "glob", { form: "sibling", differs: "it lists the files in no fixed order" }),
  ...twins("eslint-plugin-interlock/locks", "writeFileAtomic", { form: "sibling" }),
  ...twins("crypto", "pbkdf2 scrypt hkdf generateKey generatePrime checkPrime", { form: "callback" }),
  ...twins("zlib", "deflate deflateRaw inflate inflateRaw gzip gunzip unzip", { form: "callback", takesNothing: true }),
  ...twins("zlib", "brotliCompress brotliDecompress zstdCompress zstdDecompress", {
    form: "callback",
    takesNothing: true,
  }),
]);

/** The options that mean the same to `exec` as to `execSync`. */
export const SAME_EXEC_OPTIONS: ReadonlySet<string | undefined> = new Set(
  words("cwd env encoding timeout maxBuffer shell killSignal windowsHide uid gid"),
);
