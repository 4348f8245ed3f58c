import { createRequire } from "node:module";
import type { ESLint, Linter } from "eslint";
import { withBaseline } from "../src/eslint/baseline.js";
import { cacheDigest } from "../src/eslint/cache-digest.js";
import consistentLockOrder from "./consistent-lock-order.js";
import noBlockingInAsync from "./no-blocking-in-async.js";
import noStarvingLoop from "./no-starving-loop.js";
import noUnlockedWrite from "./no-unlocked-write.js";
import requireLockRelease from "./require-lock-release.js";
import requireRuntimeDependency from "./require-runtime-dependency.js";

type PresetName = "recommended" | "server" | "strict";

const { name, version } = createRequire(import.meta.url)("eslint-plugin-interlock/package.json") as Record<
  string,
  string
>;

const rules = {
  "no-blocking-in-async": noBlockingInAsync,
  "no-unlocked-write": noUnlockedWrite,
  "no-starving-loop": withBaseline("no-starving-loop", noStarvingLoop),
  "require-lock-release": withBaseline("require-lock-release", requireLockRelease),
  "consistent-lock-order": withBaseline("consistent-lock-order", consistentLockOrder),
  "require-runtime-dependency": withBaseline("require-runtime-dependency", requireRuntimeDependency),
};

const configs = {} as Record<PresetName, Linter.Config>;

const plugin: ESLint.Plugin & { configs: Record<PresetName, Linter.Config> } = {
  meta: { name, version, namespace: "interlock" },
  // typescript-eslint's rule type and ESLint's own describe the same objects, but are not assignable to each other.
  rules: rules as unknown as ESLint.Plugin["rules"],
  configs,
};

function addPreset(preset: PresetName, options: Partial<Record<keyof typeof rules, object>>): void {
  const entries = Object.keys(rules).map((rule): [string, Linter.RuleEntry] => {
    const given = options[rule as keyof typeof rules];
    return [`interlock/${rule}`, given ? ["error", given] : "error"];
  });
  configs[preset] = {
    name: `interlock/${preset}`,
    plugins: { interlock: plugin },
    rules: Object.fromEntries(entries),
    settings: cacheDigest,
  };
}

addPreset("recommended", {});
addPreset("server", {
  "no-blocking-in-async": { roots: "handlers", minCost: "io", reportAt: "source" },
});
addPreset("strict", { "no-unlocked-write": { acrossProcesses: true } });

export default plugin;
export { plugin as "module.exports" };
