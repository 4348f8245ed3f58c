// koffi's native addon has to stay in node_modules, where it can load. So no bundler may see that it is required, and
// yet every file tracer must. Tracers are shown only the addon's own package, which has all that `Koffi` needs: under
// pnpm, koffi's loader makes @vercel/nft fail.
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { codeOf } from "../errors.js";

export interface Koffi {
  load(library: null): { func<T>(prototype: string): T };
  errno(): number;
}

export const ADDON_PACKAGE = `@koromix/koffi-${process.platform}-${process.arch}`;

type Require = (name: string) => unknown;

declare const __webpack_require__: unknown;
declare const __non_webpack_require__: Require;

/** Throws why koffi would not load, or that it is nowhere to be found. */
export function loadKoffi(): Koffi {
  // Never true, but no minifier can tell.
  if (process.pid < 0) nameFilesForTracers();
  let notFound: unknown;
  for (const origin of [requireFromHere, installedPackage, pnpmStore]) {
    for (const name of ["koffi", ADDON_PACKAGE]) {
      try {
        return origin()(name) as Koffi;
      } catch (error) {
        if (codeOf(error) !== "MODULE_NOT_FOUND" && codeOf(error) !== "ENOENT") throw error;
        notFound ??= error;
      }
    }
  }
  throw notFound;
}

/** Under pnpm, an application's bundle sees this package but not this package's dependencies. */
function installedPackage(): Require {
  // webpack fixes `import.meta.url` at build time. It writes this as a plain `require`, which Next then traces.
  if (typeof __webpack_require__ === "function" && typeof __non_webpack_require__ === "function") {
    return __non_webpack_require__("eslint-plugin-interlock/addon") as Require;
  }
  return requireFromHere()("eslint-plugin-interlock/addon") as Require;
}

function requireFromHere(): Require {
  return requireFrom(here());
}

/**
 * Turbopack copies the addon's folder in pnpm's store, but not the symlinks that lead to it.
 *
 * @allowBlocking Lists one folder, once.
 */
function pnpmStore(): Require {
  const store = /^file:.*\/\.pnpm\//.exec(here())?.[0];
  const names = store ? process.getBuiltinModule("node:fs").readdirSync(new URL(store)) : [];
  const folder = names.find((name) => name.startsWith(`${ADDON_PACKAGE.replace("/", "+")}@`));
  return requireFrom(folder ? `${store}${folder}/` : here());
}

/** Bundlers follow a `createRequire` that is imported. */
function requireFrom(place: string): Require {
  return process.getBuiltinModule("node:module").createRequire(place);
}

/** A CommonJS bundle has an empty `import.meta`. */
function here(): string {
  return import.meta.url ?? __filename;
}

/** @allowBlocking It never runs. */
function nameFilesForTracers(): void {
  // nft follows both sides of this, also in a bundler's output. A bundler follows neither.
  void import(/* webpackIgnore: true */ /* @vite-ignore */ process.title || "eslint-plugin-interlock/addon");
  // Turbopack only copies what is named: the addon, where npm and pnpm put it.
  readFileSync(join(thisFolder(), "../../../../../../@koromix"));
  readFileSync(join(thisFolder(), "../../../../../../../../node_modules/@koromix"));
}

/** Turbopack knows only `__dirname`, and sees through this. nft must not, since it fails on a folder of symlinks. */
function thisFolder(): string {
  return __dirname;
}
