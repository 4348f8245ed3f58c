import { type ApiName, rows, words } from "./api-name.js";

/** `probe` asks about a file, `io` moves its contents or changes one entry, `stall` has no useful bound. */
export type Cost = "probe" | "io" | "stall";

export const COST_RANK: Readonly<Record<Cost, number>> = { probe: 0, io: 1, stall: 2 };

/** Fewer random bytes than this take microseconds, and are asked for synchronously everywhere. */
export const MANY_RANDOM_BYTES = 64 * 1024;

export interface BlockingCall extends ApiName {
  readonly cost: Cost;
  /** The call that does the same without blocking. It need not be a drop-in replacement. */
  readonly twin?: ApiName;
  /** What to use in its place, where that is no plain counterpart. It follows the word "Use". */
  readonly instead?: string;
  /** What the time goes on, where that decides the remedy. */
  readonly work?: "cpu" | "sleep";
  /** The call blocks only with these arguments. */
  readonly when?: "no-callback" | "large-no-callback" | "sync-option" | "has-argument" | "no-async-option";
  /** The first argument may be a descriptor: standard input stalls, and one opened with `O_NONBLOCK` does not wait. */
  readonly readsDescriptor?: boolean;
  /**
   * Why it is seldom worth a report of its own, unless its arguments make it a stall. A `brief` call changes one
   * directory entry or takes microseconds, and a `small` one moves one folder's names, one line or one buffer.
   */
  readonly minor?: "brief" | "small" | "statement";
  /** It removes a tree, or just as well one file. */
  readonly removes?: boolean;
  /** `{ recursive: true }` makes it a stall. */
  readonly walks?: boolean;
}

type Facts = Omit<BlockingCall, keyof ApiName>;

/** Rows for `nameSync`, each with `name` as its twin, in `twinModule` or else in the same module. */
function pairs(modules: string, names: string, facts: Facts, twinModule?: string): BlockingCall[] {
  return words(modules).flatMap((module) =>
    words(names).map((name) => ({
      module,
      name: `${name}Sync`,
      twin: { module: twinModule ?? module, name },
      ...facts,
    })),
  );
}

/** Rows whose twin is the module's main function. */
function besideMain(modules: string, names: string, facts: Facts): BlockingCall[] {
  return words(modules).flatMap((module) => rows(module, names, { ...facts, twin: { module, name: "" } }));
}

function fsFamily(module: string, twinModule?: string): BlockingCall[] {
  const byPath = (names: string, facts: Facts): BlockingCall[] => pairs(module, names, facts, twinModule);
  return [
    ...byPath("access lstat readlink realpath stat statfs", { cost: "probe" }),
    ...rows(module, "existsSync realpathSync.native fstatSync closeSync opendirSync().closeSync", { cost: "probe" }),
    ...byPath("copyFile writeFile", { cost: "io" }),
    ...byPath("appendFile", SMALL),
    ...byPath("chmod chown lchmod lchown link lutimes mkdir mkdtemp open opendir", BRIEF),
    ...byPath("rename symlink truncate unlink utimes", BRIEF),
    ...byPath("cp", { cost: "io", walks: true }),
    ...byPath("readdir", { ...SMALL, walks: true }),
    ...byPath("rm rmdir", { ...BRIEF, walks: true }),
    ...byPath("readFile", { cost: "io", readsDescriptor: true }),
    ...rows(module, "mkdtempDisposableSync", {
      ...BRIEF,
      instead: "`mkdtempDisposable` from node:fs/promises, with `await using`",
    }),
    ...byPath("glob", { cost: "stall" }),
    ...rows(module, "readSync readvSync", { ...SMALL, readsDescriptor: true }),
    ...rows(module, "fchmodSync fchownSync ftruncateSync futimesSync", BRIEF),
    ...rows(module, "fdatasyncSync fsyncSync", { cost: "io" }),
    ...rows(module, "writeSync writevSync opendirSync().readSync", { cost: "io" }),
  ];
}

function statements(module: string, databases: string, methods: string): BlockingCall[] {
  return words(databases).flatMap((database) =>
    words(methods).map((method): BlockingCall => ({
      module,
      name: `${database}.${method}`,
      cost: "io",
      minor: "statement",
    })),
  );
}

/** Rows for `nameSync` on a global such as `Deno`, which has `name` beside it. */
function globalPairs(owner: string, names: string, facts: Facts): BlockingCall[] {
  return words(names).flatMap((name) =>
    rows("globalThis", `${owner}.${name}Sync`, {
      ...facts,
      instead: `\`${(owner + name).includes("(") ? name.split(".").at(-1) : `${owner}.${name}`}\``,
    }),
  );
}

const BRIEF: Facts = { cost: "io", minor: "brief" };
const SMALL: Facts = { cost: "io", minor: "small" };
const CPU: Facts = { cost: "stall", work: "cpu" };
const STATEMENT = "prepare().run prepare().get prepare().all prepare().iterate";
const TRANSACTION =
  "transaction() transaction().default transaction().deferred transaction().immediate transaction().exclusive";
const BETTER_SQLITE = "() Database()";
/** The methods that change how a statement gives its rows, and return it. */
const MODES = "pluck() raw() expand() safeIntegers()";
const membersOf = (owners: string, members: string): string =>
  words(owners)
    .flatMap((owner) => words(members).map((member) => `${owner}.${member}`))
    .join(" ");
const BUN_SQLITE = "() Database() Database.open() open()";
const BUN_STATEMENTS = `Statement() ${membersOf(BUN_SQLITE, "query() prepare()")}`;

/** Every call known to block the event loop. Calls are matched by where they were imported from, never by name. */
export const blockingCalls: readonly BlockingCall[] = [
  ...fsFamily("fs", "fs/promises"),
  ...pairs("child_process", "exec execFile", { cost: "stall" }),
  ...pairs("child_process", "spawn", {
    cost: "stall",
    instead: "`spawn` from node:child_process and wait for its `close` event, or the promisified `execFile`",
  }),
  ...pairs("crypto", "pbkdf2 scrypt argon2 generateKeyPair generatePrime checkPrime", CPU),
  ...pairs("crypto", "hkdf generateKey", { ...CPU, minor: "brief" }),
  ...pairs("crypto", "randomFill", { cost: "probe", work: "cpu" }),
  ...rows("crypto", "randomBytes", { cost: "io", work: "cpu", when: "large-no-callback" }),
  ...pairs("zlib", "deflate deflateRaw inflate inflateRaw gzip gunzip unzip", CPU),
  ...pairs("zlib", "brotliCompress brotliDecompress zstdCompress zstdDecompress", CPU),
  ...rows("sqlite", "DatabaseSync", { cost: "io", minor: "statement" }),
  ...statements("sqlite", "DatabaseSync()", `exec ${STATEMENT}`),
  ...statements("sqlite", "StatementSync()", "run get all iterate"),
  ...statements("sqlite", "DatabaseSync().createTagStore() SQLTagStore()", "run get all iterate"),
  ...rows("globalThis", "Atomics.wait", { cost: "stall", work: "sleep" }),
  ...rows("v8", "writeHeapSnapshot getHeapSnapshot", { cost: "stall" }),

  ...globalPairs("Deno", "stat lstat readLink realPath", { cost: "probe" }),
  ...globalPairs("Deno", "readFile readTextFile readDir writeFile writeTextFile copyFile create open", { cost: "io" }),
  ...globalPairs("Deno", "chmod chown link symlink mkdir makeTempDir makeTempFile rename truncate utime", BRIEF),
  ...globalPairs("Deno", "remove", { ...BRIEF, walks: true }),
  ...words("open() openSync() create() createSync() FsFile()").flatMap((file) => [
    ...globalPairs(`Deno.${file}`, "read write sync syncData truncate", { cost: "io" }),
    ...globalPairs(`Deno.${file}`, "lock", { cost: "stall" }),
  ]),
  ...globalPairs("Deno", "stdin.read spawnAndWait Command().output", { cost: "stall" }),
  ...rows("globalThis", "Bun.spawnSync", { cost: "stall", instead: "`Bun.spawn`, and await its `exited`" }),
  ...rows("globalThis", "Bun.sleepSync", { cost: "stall", instead: "`await Bun.sleep(ms)`" }),
  ...rows("globalThis", "Bun.password.hashSync", { ...CPU, instead: "`Bun.password.hash`" }),
  ...rows("globalThis", "Bun.password.verifySync", { ...CPU, instead: "`Bun.password.verify`" }),
  ...rows("globalThis", "Bun.gzipSync Bun.gunzipSync Bun.deflateSync Bun.inflateSync", {
    ...CPU,
    instead: "the promisified functions of node:zlib",
  }),
  ...rows("globalThis", "Bun.zstdCompressSync Bun.zstdDecompressSync Bun.Transpiler().transformSync", {
    ...CPU,
    instead: "the form without `Sync`",
  }),
  ...rows("globalThis", "Bun.Glob().scanSync", { cost: "stall", instead: "`scan`" }),
  ...rows("globalThis", "Bun.resolveSync", { cost: "probe", instead: "`Bun.resolve`" }),
  ...rows("bun:sqlite", ". Database Database.open", { cost: "io", minor: "statement" }),
  ...statements("bun:sqlite", BUN_SQLITE, `run exec serialize ${TRANSACTION}`),
  ...statements(
    "bun:sqlite",
    `${BUN_STATEMENTS} ${membersOf(BUN_STATEMENTS, "as()")}`,
    "run get all values raw iterate",
  ),
  ...rows("electron", "ipcRenderer.sendSync", {
    cost: "stall",
    instead: "`ipcRenderer.invoke`, with `ipcMain.handle`",
  }),
  ...words("showMessageBox showOpenDialog showSaveDialog").flatMap((name) =>
    rows("electron @electron/remote", `dialog.${name}Sync`, { cost: "stall", instead: `\`dialog.${name}\`` }),
  ),

  ...fsFamily("graceful-fs", "fs/promises"),
  ...fsFamily("mz/fs"),
  ...fsFamily("fs-extra"),
  ...pairs("fs-extra", "pathExists", { cost: "probe" }),
  ...pairs("fs-extra", "remove", { cost: "stall", removes: true }),
  ...pairs("fs-extra", "copy move emptyDir emptydir", { cost: "stall" }),
  ...pairs(
    "fs-extra",
    "ensureDir ensureFile ensureLink ensureSymlink createFile createLink createSymlink mkdirp mkdirs",
    BRIEF,
  ),
  ...pairs("fs-extra", "outputFile outputJson outputJSON readJson readJSON writeJson writeJSON", {
    cost: "io",
  }),
  ...pairs("jsonfile", "readFile writeFile", { cost: "io" }),
  ...besideMain("write-file-atomic", "sync", { cost: "io" }),
  ...rows("glob", "sync globSync glob.sync globIterateSync", { cost: "stall", twin: { module: "glob", name: "glob" } }),
  ...besideMain("fast-glob", "sync globSync", { cost: "stall" }),
  ...pairs("globby", "globby", { cost: "stall" }),
  ...besideMain("globby", "sync", { cost: "stall" }),
  ...pairs("tinyglobby", "glob", { cost: "stall" }),
  ...besideMain("which resolve", "sync", { cost: "io" }),
  ...besideMain("cross-spawn execa", "sync", { cost: "stall" }),
  ...pairs("execa", "execa execaCommand command", { cost: "stall" }),
  ...rows("execa", "$.sync $.s", { cost: "stall", twin: { module: "execa", name: "$" } }),
  ...pairs("find-up", "findUp findUpMultiple", { cost: "io" }),
  ...besideMain("find-up load-json-file write-json-file read-pkg", "sync", { cost: "io" }),
  ...besideMain("mkdirp make-dir", "sync", BRIEF),
  ...pairs("mkdirp", "mkdirp", BRIEF),
  ...pairs("make-dir", "makeDirectory", BRIEF),
  ...pairs("load-json-file", "loadJsonFile", { cost: "io" }),
  ...pairs("write-json-file", "writeJsonFile", { cost: "io" }),
  ...pairs("atomically", "readFile writeFile", { cost: "io" }),
  ...pairs("read-pkg", "readPackage", { cost: "io" }),
  ...pairs("path-exists", "pathExists", { cost: "probe" }),
  ...besideMain("command-exists", "sync", { cost: "stall" }),
  ...rows("del", "deleteSync", { cost: "stall", twin: { module: "del", name: "deleteAsync" } }),
  ...rows("klaw-sync", ".", { cost: "stall" }),
  ...rows("lilconfig", "lilconfigSync().search lilconfigSync().load", {
    cost: "io",
    twin: { module: "lilconfig", name: "lilconfig" },
  }),
  ...rows("sass", "compile compileString", CPU),
  ...rows("pako", "deflate deflateRaw gzip inflate inflateRaw ungzip", CPU),
  ...rows("readline-sync", "question prompt keyIn keyInYN keyInSelect keyInPause", { cost: "stall" }),
  ...rows("synckit", "createSyncFn()", { cost: "stall" }),
  ...rows("mkdirp", "mkdirp.sync", BRIEF),
  ...pairs("rimraf", "rimraf", { cost: "stall" }),
  ...rows("rimraf", "sync rimraf.sync", { cost: "stall" }),
  ...pairs("tmp", "file dir tmpName", BRIEF),
  ...pairs("fflate", "deflate inflate gzip gunzip zlib unzlib zip unzip compress decompress", CPU),
  ...rows("cosmiconfig", "cosmiconfigSync().search cosmiconfigSync().load", {
    cost: "io",
    twin: { module: "cosmiconfig", name: "cosmiconfig" },
  }),
  ...rows("tar", "c create x extract t list r replace u update", { cost: "stall", when: "sync-option" }),
  ...rows("adm-zip", ".", { cost: "io", when: "has-argument" }),
  ...rows("adm-zip", "().extractAllTo ().addLocalFolder ().writeZip", { cost: "stall" }),
  ...rows("adm-zip", "().toBuffer", { ...CPU, when: "no-callback" }),
  ...rows("shelljs", "exec", { cost: "stall", when: "no-async-option" }),
  ...rows("shelljs", "cmd find", { cost: "stall" }),
  ...rows("shelljs", "cat chmod cp grep head ln ls mkdir mv rm sed sort tail touch uniq which", { cost: "io" }),
  ...rows("shelljs", "test", { cost: "probe" }),
  ...pairs("proper-lockfile lockfile", "lock unlock check", { cost: "io" }),
  ...pairs("bcrypt bcryptjs", "hash compare", CPU),
  ...pairs("bcrypt bcryptjs", "genSalt", { cost: "probe", work: "cpu" }),
  ...rows("better-sqlite3", ".", { cost: "io", minor: "statement" }),
  ...statements("better-sqlite3", BETTER_SQLITE, `exec pragma serialize ${TRANSACTION} ${STATEMENT}`),
  ...statements(
    "better-sqlite3",
    `Statement() ${membersOf(`Statement() ${membersOf(BETTER_SQLITE, "prepare()")}`, MODES)}`,
    "run get all iterate",
  ),
  ...rows("xlsx xlsx-js-style @e965/xlsx", "read readFile write writeXLSX writeFile writeFileXLSX writeFileAsync", CPU),
  ...rows("node-xlsx", "parse parseMetadata build", CPU),
  ...pairs("esbuild", "build transform", { cost: "stall" }),
  ...pairs("@babel/core @swc/core", "transform transformFile parse", CPU),
  ...rows("sync-request", ".", { cost: "stall" }),
  ...rows("atomic-sleep", ".", { cost: "stall", work: "sleep" }),
  ...rows("eslint-plugin-interlock/locks", "withFileLockSync", {
    cost: "stall",
    twin: { module: "eslint-plugin-interlock/locks", name: "withFileLock" },
  }),
  ...pairs("eslint-plugin-interlock/locks", "writeFileAtomic", { cost: "io" }),
];

/** Calls that read the clock. A loop that does nothing but wait on one is a sleep that blocks. */
export const clockCalls: readonly ApiName[] = [
  ...rows("globalThis", "Date Date.now performance.now process.hrtime process.hrtime.bigint process.uptime", {}),
  ...rows("perf_hooks", "performance.now", {}),
];
