import type { TSESLint } from "@typescript-eslint/utils";

/**
 * A rule's options. The package installs beside any ESLint, since the command and the locks need none.
 * @throws Error under an ESLint that is too old to merge in the rule's `defaults`.
 */
export function optionsOf<T extends object>(context: Readonly<TSESLint.RuleContext<string, [T]>>, defaults: object): T {
  const [options] = context.options;
  if (Object.keys(defaults).every((name) => name in Object(options))) return options;
  throw new Error("These rules need ESLint 9.15 or later. The `interlock` command runs them without ESLint.");
}
