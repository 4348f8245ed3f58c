import { apiLabel } from "../../catalog/api-name.js";
import { type Call, type Fn, type Module, type Spot, spotOf } from "../callgraph/model.js";
import { spell } from "../ir/queries.js";
import type { View } from "../project/snapshot.js";
import type { BlockingSource } from "../effects/blocking-sources.js";
import { type BlockingFinding, functionsThrough } from "./blocking/blocking.js";
import type { FileUse } from "../effects/file-uses.js";
import type { Lock } from "../locksets/lock.js";
import type { Overlap } from "../effects/overlap.js";
import { describeSymbolic } from "../paths/symbolic-value.js";
import { descend, type Step } from "../effects/propagation.js";

/** A longer chain is shown by its two ends. */
const LONGEST_CHAIN = 8;
/** Every router has a `/` and a `/:id`, so only its file tells which is meant. */
const BARE_ROUTE = / (?:\/(?::\w+\??)?)+`$/;

/** Puts findings into words, for a reader who is looking at the module `here`. */
export class Wording {
  constructor(
    private readonly view: View,
    private readonly here?: Module,
  ) {}

  /** `src/config.ts:12` */
  place({ module, point }: Spot): string {
    return `${module.file.name}:${this.view.locate(module.file.path, point).line}`;
  }

  /** "on line 14", or in another file "at src/store.ts:14". */
  where(call: Call): string {
    const spot = spotOf(call);
    return spot.module === this.here
      ? `on line ${this.view.locate(spot.module.file.path, spot.point).line}`
      : `at ${this.place(spot)}`;
  }

  /** "`save()` on line 14" */
  cite(call: Call): string {
    return `${callName(call)} ${this.where(call)}`;
  }

  /** `loadConfig → readJson → fs.readFileSync (src/config.ts:12)` */
  chain({ chain, source }: BlockingFinding): string {
    const names = chain.flatMap((edge) => [...functionsThrough(edge), edge.to]).map(functionName);
    const shown =
      names.length > LONGEST_CHAIN ? [...names.slice(0, 4), `… ${names.length - 7} more`, ...names.slice(-3)] : names;
    return `${[...shown, source.name].join(" → ")} (${this.place(source.spot)})`;
  }

  /** "in the handler for `GET /users`" */
  context({ fn, handler }: BlockingFinding): string {
    const own =
      fn.role && (fn === handler || !fn.ir.async)
        ? fn.role.label
        : fn.ir.name === "default"
          ? "the async default export"
          : fn.ir.name
            ? `async \`${fn.ir.name}\``
            : "an async function";
    if (!handler?.role || handler === fn) return `in ${own}`;
    const isVague = BARE_ROUTE.test(handler.role.label) && handler.module !== fn.module;
    return `in ${own}, which ${handler.role.label}${isVague ? ` in ${handler.module.file.name}` : ""} reaches`;
  }

  /** Why the code can run twice at once, as a clause. */
  overlap(overlap: Overlap | undefined): string {
    switch (overlap?.kind) {
      case "handler":
        return `${overlap.fn.role?.label ?? "a handler"} can run twice at once`;
      case "exported":
        return `the callers of \`${functionName(overlap.fn)}\` can run it twice at once`;
      case "parallel":
        return `${this.cite(overlap.call)} runs it in parallel`;
      case undefined:
        return "two processes can run this at once";
    }
  }
}

export function functionName({ ir, parent, incoming, module }: Fn): string {
  if (ir.name === "default") return module.file.name;
  return ir.name || (parent?.id === 0 && incoming.length === 0 ? module.file.name : "(callback)");
}

/** `` `loadConfig()` ``, `` `new Store()` `` or `` `flags.table` `` */
export function callName({ fn, site }: Call): string {
  const callee = spell(fn.module.ir, site.callee);
  if (site.kind === "super") return "`super()`";
  return site.kind === "new" ? `\`new ${callee}()\`` : site.kind === "call" ? `\`${callee}()\`` : `\`${callee}\``;
}

export function fileName({ file, top }: FileUse): string {
  const names = [file, ...descend(top).map((step) => step.file)].map(describeSymbolic);
  // What an index or a chain of calls gave has a better name nearer to the access.
  const isPlain = (name: string): boolean => !/…|\(\)\.|\[\d+\]|\bitem\b/.test(name);
  return names.find(isPlain) ?? spelledPath(descend(top).at(-1)!) ?? describeSymbolic(file);
}

function spelledPath({ access: { call, path } }: Step): string | undefined {
  const name = spell(call.fn.module.ir, path);
  return /^[\w$.#]+$/.test(name) ? name : undefined;
}

export function lockName({ call, kind, key }: Lock): string {
  return kind === "home-made"
    ? `\`${describeSymbolic(key)}\``
    : callName(call) +
        (key.kind === "apply" && key.name === "keyed" ? ` on \`${describeSymbolic(key.parts[1]!)}\`` : "");
}

/** What to do about a blocking source, as a sentence. `elsewhere` is true when the reader is not looking at it. */
export function remedy({ kind, row, cost }: BlockingSource, elsewhere: boolean): string {
  const there = elsewhere ? " there" : "";
  if (kind === "spin" || row?.work === "sleep")
    return `Wait${there} with \`await sleep(ms)\` from eslint-plugin-interlock/scheduler.`;
  if (kind === "package")
    return `Use an async form${there} if the package has one, or call it once at start-up or in a worker thread.`;
  if (kind === "unknown") return "Await it, or list it in the `allow` option if it does not block.";
  if (row?.readsDescriptor && cost === "stall") return `Read \`process.stdin\` as a stream${there}.`;
  if (row?.instead) return elsewhere ? `There, use ${row.instead}.` : `Use ${row.instead}.`;
  if (row?.twin) {
    const { module, name } = row.twin;
    if (module === "child_process" || module === "crypto" || module === "zlib")
      return `Use the promisified \`${name}\` from node:${module}${there}.`;
    return name
      ? `Use \`${name}\` from ${module === "fs/promises" ? "node:" : ""}${module}${there}.`
      : `Use the async form of ${apiLabel(row.twin)}${there}.`;
  }
  if (row?.name === "existsSync")
    return `Use \`access\` from node:fs/promises${there}, or try the operation and catch \`ENOENT\`.`;
  if (row?.name === "realpathSync.native") return `Use \`realpath\` from node:fs/promises${there}.`;
  if (row?.when?.includes("no-")) return `Pass it a callback${there}.`;
  if (row?.when === "sync-option") return `Drop \`sync: true\`${there} and await it.`;
  if (row?.module.includes("sqlite"))
    return "Keep such queries short and indexed, or run the database in a worker thread.";
  if (row && /fs/.test(row.module)) return `Use a \`FileHandle\` or \`Dir\` from node:fs/promises${there}.`;
  return "Move the work to a worker thread with `offload` from eslint-plugin-interlock/scheduler.";
}
