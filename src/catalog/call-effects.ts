import { apiKey, type ApiName, rows, words } from "./api-name.js";
import { MUTATING_METHODS, READING_METHODS } from "./plain-calls.js";
import { isRemote } from "./remote-calls.js";

/**
 * What a library call does besides touching files and taking locks. `computes` only reads its arguments, and its
 * result shares nothing with them. `wraps` gives a new container of what they hold, and `passes` its first argument.
 * `sets-timer` runs a callback later, `clears-timer` stops that, `listens` waits for its argument's events, `pauses` gives a promise that waits for time to pass, and `exits` ends the
 * process. `changes-process` changes what every later call sees, such as the working directory.
 */
export type CallEffect =
  "computes" | "wraps" | "passes" | "sets-timer" | "clears-timer" | "listens" | "pauses" | "exits" | "changes-process";

const SCHEDULER = "eslint-plugin-interlock/scheduler";
const CONSOLE_PRINTS = words("log info warn error debug trace dir table assert")
  .map((name) => `console.${name}`)
  .join(" ");

const BY_NAME: ReadonlyMap<string, CallEffect> = new Map(
  [
    ...rows(
      "globalThis",
      `String Number Boolean BigInt Symbol RegExp URL URLSearchParams TextEncoder TextDecoder parseInt parseFloat isNaN
       isFinite structuredClone encodeURI encodeURIComponent decodeURI decodeURIComponent atob btoa Array.isArray
       Object.keys Object.hasOwn Object.is Object.getOwnPropertyNames Object.prototype.hasOwnProperty
       Object.prototype.toString process.cwd process.uptime process.hrtime process.hrtime.bigint process.memoryUsage
       process.stderr.write crypto.randomUUID
       SharedArrayBuffer ArrayBuffer Int32Array Uint8Array Response Response.json Headers Blob Promise Promise.reject
       AbortController escape unescape`,
      { effect: "computes" },
    ),
    // The order of lines in a log is not behaviour. Timers, counters, groups and marks are shared state.
    ...rows("globalThis", CONSOLE_PRINTS, { effect: "computes" }),
    ...rows("globalThis perf_hooks", "performance.now", { effect: "computes" }),
    ...rows("util", "format inspect promisify isDeepStrictEqual stripVTControlCharacters", { effect: "computes" }),
    ...rows("crypto", "createHash createHmac hash randomUUID randomBytes randomInt timingSafeEqual", {
      effect: "computes",
    }),
    ...rows("js-yaml", "load safeLoad dump safeDump", { effect: "computes" }),
    ...rows("yaml json5 toml ini jsonc-parser", "parse stringify", { effect: "computes" }),
    ...rows("sanitize-filename slugify ms bytes escape-html", ".", { effect: "computes" }),
    ...rows("jsonrepair", "jsonrepair", { effect: "computes" }),
    ...rows("jsonwebtoken", "decode", { effect: "computes" }),
    ...rows("lodash", "camelCase kebabCase snakeCase startCase capitalize escape escapeRegExp isEqual isEmpty", {
      effect: "computes",
    }),
    ...rows("next/server", "NextResponse NextResponse.json NextResponse.redirect", { effect: "computes" }),
    ...rows(
      "globalThis",
      `Array Array.from Array.of Map Set WeakMap WeakSet Object.values Object.entries Object.fromEntries Promise.all
       Promise.allSettled`,
      { effect: "wraps" },
    ),
    ...rows("globalThis", "Object.freeze Object.seal Promise.resolve", { effect: "passes" }),
    ...rows("globalThis", "setTimeout setInterval setImmediate queueMicrotask process.nextTick", {
      effect: "sets-timer",
    }),
    ...rows("globalThis", "clearTimeout clearInterval clearImmediate", { effect: "clears-timer" }),
    ...rows("events", "once on", { effect: "listens" }),
    ...rows("timers/promises", "setTimeout setImmediate scheduler.wait scheduler.yield", { effect: "pauses" }),
    ...rows(SCHEDULER, "sleep", { effect: "pauses" }),
    ...rows("globalThis", "Atomics.wait", { effect: "computes" }),
    ...rows("globalThis", "process.exit process.abort process.kill Deno.exit", { effect: "exits" }),
    ...rows("async_hooks", "AsyncLocalStorage().enterWith", { effect: "changes-process" }),
    ...rows("electron", "app.quit app.exit", { effect: "exits" }),
    ...rows("globalThis", "process.chdir process.umask process.setuid process.setgid", { effect: "changes-process" }),
  ].map((row) => [apiKey(row), row.effect]),
);

/** Globals, and then modules, all of whose members only compute. */
const COMPUTING_GLOBAL = /^(Math|JSON|Date|String|Number|Buffer|Intl|\w*Error|process\.env)(\.|$)/;
const COMPUTING_MODULES: ReadonlySet<string> = new Set(
  words(`path url os querystring buffer assert assert/strict semver mime mime-types chalk picocolors kleur
         debug uuid nanoid minimatch picomatch`),
);

/** Nothing for a call that has no row, which may then do anything. */
export function callEffectOf(api: ApiName): CallEffect | undefined {
  const computes = api.module === "globalThis" ? COMPUTING_GLOBAL.test(api.name) : COMPUTING_MODULES.has(api.module);
  return BY_NAME.get(apiKey(api)) ?? (computes ? "computes" : undefined);
}

/** Whether a function throws for any argument that is not a string. */
export function takesOnlyText({ module, name }: ApiName): boolean {
  return module === "path" && /^(join|resolve|normalize|relative|dirname|basename|extname|parse)$/.test(name);
}

/** Modules that run another program, which may change any file that it is told of. */
export const PROGRAM_MODULES: ReadonlySet<string> = new Set(words("child_process execa shelljs cross-spawn zx"));

/** What a package or its function is called that may change the file that it is given. */
export const CHANGING_NAME = /\brm|rimraf|\bdel|remove|clean|trash|write|save|extract|move|copy/i;

/** What one is called that only reads the file or the folder that it is given, and is then done with it. */
export const READING_NAME = /\bread|parse/i;

/** What one is called that sends one file, or makes a folder, and looks at nothing else there. */
export const PASSING_NAME = /sendFile|download|mkdir|make-dir/i;

/** The options under which packages take a path. */
export const PATH_OPTION =
  /^(cwd|root|src|source|target|dest|destination|in(put)?|out(put)?)$|(path|file|filename|dir|directory|folder)s?$/i;

const WAITING_MODULES: ReadonlySet<string> = new Set(
  words(`pg postgres mysql mysql2 mysql2/promise mariadb mssql mongodb mongoose sequelize knex typeorm @prisma/client redis
         ioredis sqlite3 bcrypt argon2 sharp nodemailer simple-git dns dns/promises stream/promises fs fs-extra`),
);

/** Whether an awaited call waits for another thread, program or machine. One that is answered from memory lets nothing else run. */
export function waitsOutside(api: ApiName): boolean {
  return isRemote(api) || WAITING_MODULES.has(api.module) || api.module.startsWith("@aws-sdk/client-");
}

/** What a method of the language's own types does with its receiver, for when only its name is known. */
export type MethodEffect = "computes" | "takes-item" | "wraps" | "passes";

const methods = (effect: MethodEffect, list: Iterable<string | undefined>): [string | undefined, MethodEffect][] =>
  [...list].map((name) => [name, effect]);

const BY_METHOD: ReadonlyMap<string | undefined, MethodEffect> = new Map([
  ...methods("computes", [...READING_METHODS, ...MUTATING_METHODS]),
  ...methods(
    "computes",
    Object.getOwnPropertyNames(Date.prototype).filter((name) => !name.startsWith("set")),
  ),
  ...methods("computes", words("test hasOwnProperty isFile isDirectory isSymbolicLink equals")),
  ...methods("takes-item", words("get at find findLast pop shift reduce reduceRight")),
  ...methods("wraps", words("map flatMap flat filter slice splice concat values entries toSorted toReversed with")),
  ...methods("passes", words("sort reverse fill add set then catch finally bind subarray")),
]);

export function methodEffectOf(name: string | undefined): MethodEffect | undefined {
  return BY_METHOD.get(name);
}

/** Calls that give a new response. */
export const FETCHING_CALLS: ReadonlySet<string> = new Set(
  [...rows("globalThis undici", "fetch", {}), ...rows("node-fetch cross-fetch", ".", {})].map(apiKey),
);

/** Methods that fill their first argument. */
export const FILLING_METHODS: ReadonlySet<string | undefined> = new Set(words("copy"));

/** Methods that the language calls when a value is converted or serialised. */
export const IMPLICIT_METHODS: readonly string[] = words("toString valueOf toJSON");

/** The methods of a response that send nothing yet. */
export const PREPARING_METHODS: ReadonlySet<string | undefined> = new Set(
  words(`status code set setHeader header append type contentType cookie clearCookie location vary attachment get
         getHeader removeHeader setTimeout`),
);

/** Methods that start listening to their receiver, which misses what it sent before. */
export const LISTENING_METHODS: ReadonlySet<string | undefined> = new Set(
  words("on once addListener prependListener prependOnceListener addEventListener pipe subscribe"),
);

/** What a logger is called, whose logging methods are taken to change nothing. */
export const LOGGER_NAME = /(^|\.)_?(log|logger|logging|console|\w+Logger)(\(\))?$/i;

/** What a request or its socket no longer tells once the client has gone. */
export const FLEETING_MEMBERS: ReadonlySet<string> = new Set(
  words("ip ips remoteAddress remotePort remoteFamily localAddress localPort"),
);

/** The members of a request or a response that lead to what other requests use too. */
export const SHARED_THROUGH_REQUEST: ReadonlySet<string> = new Set(words("app server socket connection"));
