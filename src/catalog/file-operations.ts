import { type ApiName, rows, words } from "./api-name.js";

/**
 * What a call does to a file. `write` changes it in place, so a reader can see half; `replace` swaps it whole;
 * `update` reads and replaces it under a lock; `open` gives a descriptor or handle and does what its flags say.
 */
export type FileEffect =
  "read" | "check" | "write" | "replace" | "append" | "update" | "open" | "remove" | "make-folder" | "list" | "watch";

export interface FileOperation extends ApiName {
  readonly effect: FileEffect;
  readonly sync: boolean;
  /** The argument that names the file, or the handle that the method is called on. */
  readonly path: number | "receiver";
  /** The argument that holds the open flags, alone or as its `flag` or `flags`. */
  readonly flags?: number;
  /** The argument that names the file that is copied or moved. */
  readonly source?: number;
  /** It acts on a descriptor, whose `open` has already counted as the write. */
  readonly byDescriptor?: boolean;
  readonly stream?: boolean;
  /** A read fills the object that it is called on, and a write saves that. */
  readonly holdsData?: boolean;
}

type Facts = Omit<FileOperation, keyof ApiName | "sync">;

/** The callback or promise form of each name, its `Sync` form, and with `promises` the form under that member. */
function forms(modules: string, names: string, facts: Facts, promises = false): FileOperation[] {
  return words(names).flatMap((name) => [
    ...rows(modules, promises ? `${name} promises.${name}` : name, { ...facts, sync: false }),
    ...rows(modules, `${name}Sync`, { ...facts, sync: true }),
  ]);
}

const FS = "fs graceful-fs fs-extra mz/fs";
const OURS = "eslint-plugin-interlock/locks";
const HANDLE = { sync: false, path: "receiver", byDescriptor: true } as const;

function onHandle(methods: string, effect: FileEffect): FileOperation[] {
  return words(methods).flatMap((method) => rows(FS, `promises.open().${method}`, { ...HANDLE, effect }));
}

const STORE = { path: "receiver", holdsData: true } as const;

/** An object that keeps a file's content, and whose adapter replaces the file whole. */
function store(module: string, objects: string, sync: boolean): FileOperation[] {
  return words(objects).flatMap((object) => [
    ...rows(module, `${object}.read`, { ...STORE, effect: "read", sync }),
    ...rows(module, `${object}.write ${object}.update`, { ...STORE, effect: "replace", sync }),
  ]);
}

const LOWDB_CHAINS = [
  "",
  ...words("set unset update assign setState").map((step) => `.${step}()`),
  ...["", ".find()", ".get()", ".find().get()"].flatMap((middle) =>
    words("push unshift remove assign merge set unset update").map((last) => `.get()${middle}.${last}()`),
  ),
];

/** Files that belong to a checkout of some project, which scripts edit and nothing keeps state in. */
export const CHECKOUT_FILE =
  /(^|\/)(package(-lock|\.\w+)?\.json|[jt]sconfig[\w.]*\.json|manifest\.json|\.\w+ignore|\.env[\w.]*|Dockerfile|README|CHANGELOG)$|\.(mdx?|[cm]?[jt]sx?|html|s?css|vue|svelte|gradle|plist|xml|svg)$/;

/** Files that hold a data structure, with their temporary forms, and the calls that turn one into text. */
export const SERIALISED_FILE = /\.(json[cl5]?|ndjson|ya?ml|toml|xml|db)(\.|$)/;
export const SERIALISER = /(stringify|dump|seriali[sz]e|encode|encrypt)\w*$/i;

export const fileOperations: readonly FileOperation[] = [
  ...forms(FS, "readFile", { effect: "read", path: 0 }, true),
  ...forms(FS, "read readv", { effect: "read", path: 0, byDescriptor: true }),
  ...rows(FS, "createReadStream", { effect: "read", path: 0, sync: false, stream: true }),
  ...forms(FS, "exists access stat lstat", { effect: "check", path: 0 }, true),
  ...forms(FS, "writeFile", { effect: "write", path: 0, flags: 2 }, true),
  ...forms(FS, "write writev", { effect: "write", path: 0, byDescriptor: true }),
  ...rows(FS, "createWriteStream", { effect: "write", path: 0, flags: 1, sync: false, stream: true }),
  ...forms(FS, "copyFile", { effect: "write", path: 1, source: 0, flags: 2 }, true),
  ...forms(FS, "rename", { effect: "replace", path: 1, source: 0 }, true),
  ...forms(FS, "appendFile", { effect: "append", path: 0, flags: 2 }, true),
  ...forms(FS, "open", { effect: "open", path: 0, flags: 1 }, true),
  ...forms(FS, "rm rmdir unlink", { effect: "remove", path: 0 }, true),
  ...forms(FS, "mkdir", { effect: "make-folder", path: 0, flags: 1 }, true),
  ...forms(FS, "readdir opendir", { effect: "list", path: 0 }, true),
  ...rows(FS, "watch promises.watch", { effect: "watch", path: 0, sync: false }),
  ...onHandle("readFile read readv readLines createReadStream", "read"),
  ...onHandle("writeFile write writev createWriteStream", "write"),
  ...onHandle("appendFile", "append"),

  ...forms("globalThis", "Deno.readFile Deno.readTextFile", { effect: "read", path: 0 }),
  ...forms("globalThis", "Deno.stat Deno.lstat", { effect: "check", path: 0 }),
  ...forms("globalThis", "Deno.writeFile Deno.writeTextFile", { effect: "write", path: 0, flags: 2 }),
  ...forms("globalThis", "Deno.copyFile", { effect: "write", path: 1, source: 0 }),
  ...forms("globalThis", "Deno.rename", { effect: "replace", path: 1, source: 0 }),
  ...forms("globalThis", "Deno.remove", { effect: "remove", path: 0 }),
  ...forms("globalThis", "Deno.mkdir", { effect: "make-folder", path: 0, flags: 1 }),
  ...forms("globalThis", "Deno.open", { effect: "open", path: 0, flags: 1 }),
  ...forms("globalThis", "Deno.create", { effect: "write", path: 0, stream: true }),
  ...forms("globalThis", "Deno.readDir", { effect: "list", path: 0 }),
  ...rows("globalThis", "Deno.watchFs", { effect: "watch", path: 0, sync: false }),
  ...rows("globalThis", "Bun.file().stream", { effect: "read", path: "receiver", sync: false, stream: true }),
  ...rows("globalThis", "Bun.file().writer", { effect: "write", path: "receiver", sync: false, stream: true }),
  ...rows("globalThis", "Bun.write", { effect: "write", path: 0, sync: false }),
  ...rows("globalThis", "Bun.file().text Bun.file().json Bun.file().bytes Bun.file().arrayBuffer", {
    effect: "read",
    path: "receiver",
    sync: false,
  }),
  ...rows("globalThis", "Bun.file().exists", { effect: "check", path: "receiver", sync: false }),
  ...rows("globalThis", "Bun.file().write", { effect: "write", path: "receiver", sync: false }),
  ...rows("globalThis", "Bun.file().delete Bun.file().unlink", { effect: "remove", path: "receiver", sync: false }),

  ...forms("fs-extra", "readJson readJSON", { effect: "read", path: 0 }),
  ...forms("fs-extra", "pathExists", { effect: "check", path: 0 }),
  ...forms("fs-extra", "writeJson writeJSON outputFile outputJson outputJSON", { effect: "write", path: 0, flags: 2 }),
  ...forms("fs-extra", "copy", { effect: "write", path: 1, source: 0 }),
  ...forms("fs-extra", "move", { effect: "replace", path: 1, source: 0 }),
  ...forms("fs-extra", "remove emptyDir", { effect: "remove", path: 0 }),
  ...forms("jsonfile", "readFile", { effect: "read", path: 0 }),
  ...forms("jsonfile", "writeFile", { effect: "write", path: 0, flags: 2 }),
  ...rows("write-file-atomic", ".", { effect: "replace", path: 0, sync: false }),
  ...rows("write-file-atomic", "sync", { effect: "replace", path: 0, sync: true }),
  ...forms("atomically", "readFile", { effect: "read", path: 0 }),
  ...forms("atomically", "writeFile", { effect: "replace", path: 0 }),
  ...forms("load-json-file", "loadJsonFile", { effect: "read", path: 0 }),
  ...forms("write-json-file", "writeJsonFile", { effect: "replace", path: 0 }),
  // Their CommonJS versions are functions.
  ...rows("load-json-file", ".", { effect: "read", path: 0, sync: false }),
  ...rows("load-json-file", "sync", { effect: "read", path: 0, sync: true }),
  ...rows("write-json-file", ".", { effect: "replace", path: 0, sync: false }),
  ...rows("write-json-file", "sync", { effect: "replace", path: 0, sync: true }),
  ...rows("exceljs", "Workbook().xlsx.readFile", { effect: "read", path: 0, sync: false, holdsData: true }),
  ...rows("exceljs", "Workbook().xlsx.writeFile", { effect: "write", path: 0, sync: false, holdsData: true }),
  ...rows("xlsx", "readFile", { effect: "read", path: 0, sync: true }),
  ...rows("xlsx", "writeFile writeFileXLSX", { effect: "write", path: 1, sync: true }),
  ...rows("xlsx", "writeFileAsync", { effect: "write", path: 0, sync: false }),

  ...store("lowdb", "Low()", false),
  ...store("lowdb", "LowSync()", true),
  ...store("lowdb/node", "JSONFilePreset() JSONPreset()", false),
  ...store("lowdb/node", "JSONFileSyncPreset() JSONSyncPreset()", true),
  ...rows("lowdb/node", "JSONFilePreset JSONPreset", { effect: "read", path: 0, sync: false }),
  ...rows("lowdb/node", "JSONFileSyncPreset JSONSyncPreset", { effect: "read", path: 0, sync: true }),
  // lowdb 1 reads as it opens, and ends a chain of lodash calls with `write`.
  ...rows("lowdb", ".", { effect: "read", path: 0, sync: true }),
  ...rows("lowdb", "().read", { ...STORE, effect: "read", sync: true }),
  ...LOWDB_CHAINS.flatMap((chain) => rows("lowdb", `()${chain}.write`, { ...STORE, effect: "replace", sync: true })),

  ...forms(OURS, "writeFileAtomic", { effect: "replace", path: 0 }),
  ...rows(OURS, "updateFile", { effect: "update", path: 0, sync: false }),
];
