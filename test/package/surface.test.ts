import { readFileSync } from "node:fs";
import { join } from "node:path";
import { Linter, type Rule } from "eslint";
import { expect, test } from "vitest";
import * as entry from "../../rules/index.js";
import { REPOSITORY } from "../harness/lint.js";

const plugin = entry.default;
const RULES = [
  "consistent-lock-order",
  "no-blocking-in-async",
  "no-starving-loop",
  "no-unlocked-write",
  "require-lock-release",
  "require-runtime-dependency",
];

test("the entry exports the plugin, for import and for require", () => {
  const { version } = JSON.parse(readFileSync(join(REPOSITORY, "package.json"), "utf8")) as { version: string };
  expect({ ...entry }).toEqual({ default: plugin, "module.exports": plugin });
  expect(Object.keys(plugin).sort()).toEqual(["configs", "meta", "rules"]);
  expect(plugin.meta).toEqual({ name: "eslint-plugin-interlock", version, namespace: "interlock" });
  expect(Object.keys(plugin.rules ?? {}).sort()).toEqual(RULES);
  expect(Object.keys(plugin.configs)).toEqual(["recommended", "server", "strict"]);
});

// npm refuses the whole install over an optional peer of another version, and the command and the locks need no peer.
test("no version of a peer stands in the way of an install", () => {
  const manifest = JSON.parse(readFileSync(join(REPOSITORY, "package.json"), "utf8")) as Record<string, object>;
  expect(new Set(Object.values(manifest.peerDependencies!))).toEqual(new Set(["*"]));
  expect(Object.keys(manifest.peerDependenciesMeta!)).toEqual(Object.keys(manifest.peerDependencies!));
});

test.for(["no-blocking-in-async", "no-unlocked-write"])("%s refuses an ESLint that ignores default options", (name) => {
  const rule = plugin.rules![name] as Rule.RuleModule;
  const old = { ...rule, meta: { ...rule.meta, defaultOptions: undefined } };
  for (const entry of [2, [2, {}]] satisfies Linter.RuleEntry[]) {
    const config = { plugins: { old: { rules: { old } } }, rules: { "old/old": entry } };
    expect(() => new Linter().verify("", config)).toThrow("need ESLint 9.15 or later");
  }
});

test.for([
  ["recommended", {}],
  [
    "server",
    {
      "interlock/no-blocking-in-async": ["error", { roots: "handlers", minCost: "io", reportAt: "source" }],
    },
  ],
  ["strict", { "interlock/no-unlocked-write": ["error", { acrossProcesses: true }] }],
] as const)("%s turns on every rule, and sets no files or parser", ([name, options]) => {
  const preset = plugin.configs[name];
  expect(Object.keys(preset).sort()).toEqual(["name", "plugins", "rules", "settings"]);
  expect(preset.name).toBe(`interlock/${name}`);
  expect(preset.plugins?.interlock).toBe(plugin);
  expect(preset.rules).toEqual({
    ...Object.fromEntries(RULES.map((rule) => [`interlock/${rule}`, "error"])),
    ...options,
  });
});

test("the main rules' options and defaults", () => {
  expect(plugin.rules?.["no-blocking-in-async"]?.meta?.defaultOptions).toEqual([
    {
      roots: "auto",
      reportAt: "auto",
      unknownCalls: "ignore",
      blocking: [],
      allow: [],
      handlers: [],
    },
  ]);
  expect(plugin.rules?.["no-unlocked-write"]?.meta?.defaultOptions).toEqual([
    { acrossProcesses: false, sharedFiles: [], privateFiles: [], locks: [] },
  ]);
});
