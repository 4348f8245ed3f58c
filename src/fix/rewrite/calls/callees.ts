import { loadedModule } from "../../../syntax/module-system.js";
import { is, type Node, type NodeOf, variableAt } from "../../../syntax/nodes.js";
import type { FixSite } from "../../fix-site.js";
import type { Change, EditSet } from "../edit-set.js";

type CallNode = NodeOf<"CallExpression">;

/** Replaces a callee, together with the parentheses of a compiled `(0, fs.writeFile)`. */
export function replaceCallee({ source }: FixSite, draft: EditSet, node: CallNode, text: string): void {
  const open = source.getTokenAfter(node.typeArguments ?? node.callee, { filter: ({ value }) => value === "(" })!;
  draft.replace([node.range[0], open.range[0]], text + (node.typeArguments ? source.getText(node.typeArguments) : ""));
}

/** Has a call go to another function, and awaits it. `name` gives that function, and may import it. */
export function awaitInstead(site: FixSite, node: CallNode, name: (draft: EditSet) => string, more?: Change): Change {
  return (draft) => {
    if (!draft.claims(node)) return;
    replaceCallee(site, draft, node, name(draft));
    more?.(draft);
    draft.await(node);
  };
}

/** Names a function of `module`, through the object that the callee is a member of if it can. That comes from `origin`. */
export function sibling(
  site: FixSite,
  draft: EditSet,
  node: CallNode,
  module: string,
  name: string,
  origin = module,
): string {
  const { source, module: own } = site;
  const callee = is(node.callee, "SequenceExpression") ? node.callee.expressions.at(-1)! : node.callee;
  const { specifiers } = own.ir;
  const isPromises = module === "fs/promises";
  // Electron's `fs` reads into archives, and its `original-fs` does not.
  const isOriginal = isPromises && specifiers.includes("original-fs");
  const isLoaded = !isOriginal && specifiers.some((specifier) => specifier.replace(/^node:/, "") === module);
  const hasPromises = /^(graceful-)?fs$/.test(origin) && !(isLoaded && own.ir.format !== "compiled");
  if (is(callee, "MemberExpression") && (!isPromises || hasPromises)) {
    const dot = source.getTokenAfter(callee.object, { filter: ({ value }) => value !== ")" })!;
    return `${source.text.slice(callee.range[0], dot.range[0])}.${isPromises ? "promises." : ""}${name}`;
  }
  if (isOriginal && originOf(site, callee) === "original-fs")
    return `${draft.imports.name({ module: "original-fs" }, "promises", node, "originalFs")}.${name}`;
  if (module.endsWith("interlock/locks")) return draft.imports.name("locks", name, node);
  const alias = `${/^[a-z]+/.exec(module)?.[0] ?? "async"}${name[0]!.toUpperCase()}${name.slice(1)}`;
  const isCore = /^(fs\/promises|crypto|zlib|child_process)$/.test(module);
  const written = specifiers.find((specifier) => specifier === `${module}/esm`) ?? module;
  return draft.imports.name({ module: isCore ? builtIn(site, module) : written }, name, node, alias);
}

export function promisify(site: FixSite, draft: EditSet, node: CallNode, module: string, name: string): void {
  const wrapper = draft.imports.name({ module: builtIn(site, "util") }, "promisify", node);
  replaceCallee(site, draft, node, `${wrapper}(${sibling(site, draft, node, module, name)})`);
}

/** The specifier of one of Node's modules, with `node:` unless the file does without. */
function builtIn({ module: { ir } }: FixSite, module: string): string {
  const isBare = ir.specifiers.some((specifier) => /^(fs|path|os|util|crypto|zlib|child_process)$/.test(specifier));
  return isBare && !ir.specifiers.some((specifier) => specifier.startsWith("node:")) ? module : `node:${module}`;
}

/** The module that a name is imported from. */
function originOf({ source }: FixSite, callee: Node): string | undefined {
  const statement = is(callee, "Identifier") ? variableAt(source, callee, callee.name)?.defs[0]?.parent : undefined;
  return statement ? loadedModule(statement) : undefined;
}
