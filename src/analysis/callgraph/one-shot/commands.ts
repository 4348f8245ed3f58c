import { type CommandFramework, commandFrameworks } from "../../../catalog/programs.js";
import { derived } from "../derived.js";
import { type Call, type Edge, type Fn, methodName, type Module } from "../model.js";
import { definitionOf } from "../../ir/queries.js";

/** The frameworks that a file imports, or that its package depends on: a `program` is often handed from file to file. */
const frameworksOver = derived((module: Module): CommandFramework[] =>
  commandFrameworks.filter(
    (framework) =>
      isImported(module, framework) || framework.packages.some((name) => module.file.role.frameworks.includes(name)),
  ),
);

/** The framework that a call gives a command to. */
export function commandTaker(call: Call): CommandFramework | undefined {
  const frameworks = frameworksOver(call.fn.module);
  if (frameworks.length === 0 || call.targets.length > 0) return undefined;
  const callee = definitionOf(call.fn.module.ir, call.site.callee);
  const name = methodName(call) ?? (callee.kind === "member" ? callee.name : "");
  return frameworks.find(({ calls }) => calls?.includes(name));
}

export function isCommandAction({ kind, call, timing }: Edge): boolean {
  return kind === "callback" && timing === "later" && commandTaker(call) !== undefined;
}

/** Whether a framework runs `fn` as a command, a migration or a step of a build, for its name. */
export function isCommandByName({ module, ir, parent }: Fn): boolean {
  if (parent?.id !== 0) return false;
  return frameworksOver(module).some((framework) => {
    const { methods = [], properties = [], loaded = [], atBuild = [] } = framework;
    const has = (name: string): boolean => module.functions.some((other) => other.ir.name === name);
    if (loaded.includes(ir.name)) return loaded.every(has);
    if (atBuild.includes(ir.name)) return !hasProperty(module, "revalidate");
    // yargs takes a module with a `command` and a `handler`.
    if (properties.includes(ir.name)) return hasProperty(module, "command");
    return methods.includes(ir.name) && ir.home !== undefined && isImported(module, framework);
  });
}

export function isMigration(fn: Fn): boolean {
  return isCommandByName(fn) && frameworksOver(fn.module).some(({ loaded }) => loaded?.includes(fn.ir.name));
}

function isImported({ ir }: Module, { packages }: CommandFramework): boolean {
  return ir.specifiers.some((specifier) => packages.some((name) => `${specifier}/`.startsWith(`${name}/`)));
}

function hasProperty({ ir }: Module, wanted: string): boolean {
  return (
    ir.allocations.some(({ properties }) => properties.some(([name]) => name === wanted)) ||
    ir.stores.some(({ name, object }) => name === wanted && object.kind === "allocation")
  );
}
