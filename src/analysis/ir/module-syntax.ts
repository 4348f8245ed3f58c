import type { ExportNamedDeclaration, ModuleExportName, Node, TSModuleDeclaration } from "oxc-parser";
import type { Builder } from "./builder.js";
import { hoistVars, keyOf, namesIn } from "./declarations.js";
import { type Expr, memberOf, UNKNOWN } from "./module-ir.js";
import { entity } from "./types.js";

/** Imports, exports, namespaces and enums. Any other statement is ignored. */
export function walkModuleSyntax(b: Builder, node: Node): void {
  const exports = b.allocationAt(b.place.exports);
  const define = (name: string, value: Expr): void => b.assign(b.lookUp(name) ?? b.declare(name), value, b.now, true);
  if (node.type.startsWith("Export") && b.place.exports === 0) b.ir.format = "esm";
  switch (node.type) {
    case "ImportDeclaration": {
      const module = b.module(node.source.value, "namespace");
      for (const specifier of node.specifiers) {
        const name = specifier.type === "ImportSpecifier" ? nameOf(specifier.imported) : "default";
        define(specifier.local.name, specifier.type === "ImportNamespaceSpecifier" ? module : memberOf(module, name));
      }
      return;
    }
    case "ExportNamedDeclaration":
      return walkNamedExport(b, node);
    case "ExportDefaultDeclaration": {
      const { declaration } = node;
      const value = b.walk.declared(b, declaration, "default");
      if (declaration.type.endsWith("Declaration") && "id" in declaration && declaration.id) {
        define(declaration.id.name, value);
      }
      exports.properties.push(["default", value]);
      return;
    }
    case "ExportAllDeclaration": {
      const module = b.module(node.source.value, "namespace");
      if (node.exported) exports.properties.push([nameOf(node.exported), module]);
      else exports.parents.push(module);
      return;
    }
    case "TSImportEqualsDeclaration": {
      const reference = node.moduleReference;
      const external = reference.type === "TSExternalModuleReference";
      return define(node.id.name, external ? b.module(reference.expression.value, "require") : entity(b, reference));
    }
    case "TSExportAssignment":
      b.ir.moduleValues.push(b.walk.expression(b, node.expression));
      return;
    case "TSModuleDeclaration":
      if (node.id.type === "Identifier" && node.kind !== "global") define(node.id.name, walkNamespace(b, node));
      return;
    case "TSEnumDeclaration": {
      const id = b.addAllocation("object");
      for (const member of node.body.members) {
        const key = keyOf(b, member.id, false);
        const value = member.initializer ? b.walk.expression(b, member.initializer) : UNKNOWN;
        if (typeof key === "string") b.allocationAt(id).properties.push([key, value]);
      }
      return define(node.id.name, { kind: "allocation", id });
    }
    default:
  }
}

function nameOf(node: ModuleExportName): string {
  return node.type === "Identifier" ? node.name : node.value;
}

function walkNamedExport(b: Builder, { declaration, source, specifiers }: ExportNamedDeclaration): void {
  const { properties } = b.allocationAt(b.place.exports);
  if (declaration) {
    b.walk.statement(b, declaration);
    const patterns = declaration.type === "VariableDeclaration" ? declaration.declarations : [declaration];
    const isMember = b.place.exports > 0 && declaration.type === "VariableDeclaration" && declaration.kind !== "const";
    for (const name of patterns.flatMap(({ id }) => namesIn(id))) {
      const value = b.named(name);
      properties.push([name, value]);
      if (isMember && value.kind === "variable") b.ir.variables[value.id]!.isMember = true;
    }
  }
  const module = source && b.module(source.value, "namespace");
  for (const { local, exported } of specifiers) {
    properties.push([nameOf(exported), module ? memberOf(module, nameOf(local)) : b.named(nameOf(local))]);
  }
}

function walkNamespace(b: Builder, node: TSModuleDeclaration): Expr {
  const id = b.addAllocation("object");
  const outer = b.place.exports;
  b.place.exports = id;
  b.openScope();
  const body = node.body?.body ?? [];
  hoistVars(b, body);
  b.walk.body(b, body);
  b.closeScope();
  b.place.exports = outer;
  return { kind: "allocation", id };
}
