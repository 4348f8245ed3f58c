/** How a module is asked for. Each has a condition of its name in `exports` and `imports`. */
export type Loader = "import" | "require";

/** The conditions that Node matches, in whatever order a package lists them. */
export function conditionsOf(loader: Loader): string[] {
  return ["node", "module-sync", loader, "default"];
}

/** The name of the package that a bare specifier leads into. */
export function packageNameOf(specifier: string): string {
  return /^(?:@[^/]+\/)?[^/]*/.exec(specifier)?.[0] ?? "";
}

/** Every path in a field of a manifest. With `loader`, those that Node would pick for it come first. */
export function targetsIn(value: unknown, loader?: Loader): string[] {
  if (typeof value === "string") return [value];
  if (typeof value !== "object" || !value) return [];
  const wanted = loader ? conditionsOf(loader) : [];
  return Object.entries(value)
    .sort(([a], [b]) => Number(wanted.includes(b)) - Number(wanted.includes(a)))
    .flatMap(([, inner]) => targetsIn(inner, loader));
}

/** The targets that an `exports` or `imports` field gives for a subpath, under any condition, the likeliest first. */
export function mapped(field: unknown, subpath: string, loader: Loader): string[] {
  const entries = typeof field === "object" && field ? Object.entries(field) : [];
  if (!entries.some(([key]) => /^[.#]/.test(key))) return subpath === "." ? targetsIn(field, loader) : [];
  const fixedLength = (key: string): number => (key.includes("*") ? key.indexOf("*") : subpath.length + 1);
  return entries
    .sort(([a], [b]) => fixedLength(b) - fixedLength(a))
    .flatMap(([key, value]) => substituted(key, subpath, targetsIn(value, loader)));
}

/** The `targets` with their `*` filled in, if `name` matches `pattern`. */
export function substituted(pattern: string, name: string, targets: readonly string[]): readonly string[] {
  const [head = "", tail] = pattern.split("*");
  if (tail === undefined) return pattern === name ? targets : [];
  if (!name.startsWith(head) || !name.endsWith(tail)) return [];
  const star = name.slice(head.length, name.length - tail.length);
  return targets.map((target) => target.replaceAll("*", () => star));
}
