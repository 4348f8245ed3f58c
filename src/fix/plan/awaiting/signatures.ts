import { type Call, type Fn, receiverOf } from "../../../analysis/callgraph/model.js";
import { type Expr, memberOf } from "../../../analysis/ir/module-ir.js";
import { definitionOf } from "../../../analysis/ir/queries.js";
import type { ObjectValue } from "../../../analysis/points-to/values.js";
import { ancestors, descendants, type FunctionNode, is, type Node } from "../../../syntax/nodes.js";
import { FixSite } from "../../fix-site.js";
import { promise } from "../../rewrite/functions/declare-async.js";
import { refuted } from "../../safety/obligation.js";
import type { Plan } from "../plan.js";

/**
 * Changes the types that describe a function which turns async: the members of interfaces and abstract classes that
 * it implements, and `ReturnType<typeof fn>`. Gives the other functions that those members describe.
 */
export function retypeSignatures(site: FixSite, plan: Plan, fn: Fn, node: FunctionNode): Fn[] {
  const { workspace } = site;
  const { pointsTo } = workspace.analysis.graph;
  const { name } = fn.ir;
  const calls = fn.incoming.filter(({ kind }) => kind === "call").map(({ call }) => call);
  for (const module of new Set([fn.module, ...calls.map((call) => call.fn.module)])) {
    const user = workspace.view.textOf(module.file.path).includes(`ReturnType<typeof ${name}>`)
      ? FixSite.of(workspace, module)
      : undefined;
    if (user) awaitResultTypes(user, plan, name);
  }
  const siblings = calls.flatMap(({ targets }) => targets.map(({ callee }) => callee));
  if (!fn.ir.home && is(node, "FunctionDeclaration") && calls.every((call) => !ownerOf(call))) return siblings;
  const homes = fn.ir.home ? pointsTo.valuesOf(fn.module, fn.ir.home) : [];
  const declared = homes.flatMap((home) =>
    home.kind === "object" && home.allocation
      ? [...home.allocation.implemented, ...home.allocation.parents].flatMap((type) =>
          pointsTo.valuesOf(home.module, type),
        )
      : [],
  );
  const received = calls.flatMap((call) => {
    const receiver = ownerOf(call);
    return receiver ? pointsTo.valuesOf(call.fn.module, receiver) : [];
  });
  for (const type of new Set([...declared, ...received])) {
    if (type.kind !== "object" || !type.allocation) continue;
    const { allocation, module } = type;
    if (allocation.kind !== "type" && allocation.kind !== "class") continue;
    const implemented = allocation.properties.find(([key, value]) => key === name && value.kind === "function")?.[1];
    if (implemented?.kind === "function") {
      if (declared.includes(type)) siblings.push(module.functions[implemented.id]!);
      continue;
    }
    const owner = FixSite.of(workspace, module);
    const signatures = owner ? signaturesIn(owner, type, name) : [];
    if (!owner && new RegExp(`\\b${name.replace(/\W/g, "\\$&")}\\b`).test(workspace.view.textOf(module.file.path)))
      plan.require(refuted("edit", `its type is declared in ${module.file.name}`));
    for (const signature of signatures) {
      if (signature) plan.edit(owner!, module.functions[0]!, (draft) => promise(owner!.source, draft, signature.range));
      else plan.require(refuted("edit", `its type in ${module.file.name} is not written as a signature`));
    }
    const of: Expr = { kind: "allocation", id: module.ir.allocations.indexOf(allocation) };
    if (signatures.length > 0) siblings.push(...pointsTo.functionsOf(module, memberOf({ kind: "typed", of }, name)));
  }
  return siblings;
}

/** The object whose member is called, also where the member was first put in a variable. */
function ownerOf(call: Call): Expr | undefined {
  const callee = definitionOf(call.fn.module.ir, call.site.callee);
  return receiverOf(call) ?? (callee.kind === "member" ? callee.object : undefined);
}

/** The result type of each member of a type by that name. An entry is absent where the member has another form. */
function signaturesIn(
  { source, module }: FixSite,
  { allocation, instanceOf }: ObjectValue,
  name: string,
): (Node | undefined)[] {
  const isIt = (value: Expr): boolean => value.kind === "allocation" && module.ir.allocations[value.id] === allocation;
  const typeName =
    instanceOf?.ir.name ??
    module.ir.variables.find(({ assignments }) => assignments.some(({ value }) => isIt(value)))?.name;
  return descendants(source, source.ast).flatMap((member) => {
    if (!is(member, "TSMethodSignature", "TSPropertySignature", "TSAbstractMethodDefinition")) return [];
    const declaration = ancestors(member)
      .slice(0, 2)
      .find((outer) => is(outer, "TSInterfaceDeclaration", "TSTypeAliasDeclaration", "ClassDeclaration"));
    if (source.getText(member.key) !== name || declaration?.id?.name !== typeName) return [];
    if (is(member, "TSMethodSignature")) return member.returnType?.typeAnnotation ?? [];
    if (is(member, "TSAbstractMethodDefinition")) return member.value.returnType?.typeAnnotation ?? [];
    const type = member.typeAnnotation?.typeAnnotation;
    return [is(type, "TSFunctionType") ? type.returnType?.typeAnnotation : undefined];
  });
}

function awaitResultTypes(site: FixSite, plan: Plan, name: string): void {
  const { source, module } = site;
  for (const type of descendants(source, source.ast)) {
    if (!is(type, "TSTypeReference") || source.getText(type) !== `ReturnType<typeof ${name}>`) continue;
    plan.edit(site, module.functions[0]!, (draft) => {
      if (!draft.claims(type)) return;
      draft.insert(type.range[0], "Awaited<", "open-inner");
      draft.insert(type.range[1], ">", "close-inner");
    });
  }
}
