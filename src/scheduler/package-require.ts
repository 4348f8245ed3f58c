import { createRequire } from "node:module";

/**
 * A `require` rooted at the installed package. It is found by name, so that
 * this works from the ESM build, the CommonJS build and a bundle of either.
 */
export function packageRequire(): NodeJS.Require {
  const here = typeof __filename === "string" ? __filename : import.meta.url;
  return createRequire(createRequire(here).resolve("eslint-plugin-interlock/package.json"));
}
