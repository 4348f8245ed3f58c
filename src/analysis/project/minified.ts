import type { ModuleIR } from "../ir/module-ir.js";

/** Why such a file is skipped. A folder of bundles would cost many times what the project does. */
export const MINIFIED = "it is minified";

/** A smaller file costs little, whatever it is. */
const FEWEST_CALLS = 200;
const LONGEST_MANGLED_NAME = 2;
/** People reuse a few short names. A minifier goes through the alphabet. */
const FEWEST_MANGLED_NAMES = 26;
const MANGLED_SHARE = 0.9;

/** Goes by names, since written code can hold an image in one line, and some minifiers keep line breaks. */
export function isMinified({ sites, variables }: ModuleIR): boolean {
  if (sites.length < FEWEST_CALLS) return false;
  const mangled = variables.map(({ name }) => name).filter(({ length }) => length <= LONGEST_MANGLED_NAME);
  return mangled.length >= MANGLED_SHARE * variables.length && new Set(mangled).size >= FEWEST_MANGLED_NAMES;
}
