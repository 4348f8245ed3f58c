import { isBuiltin } from "node:module";

import { symbolicOf } from "../../../analysis/effects/file-accesses.js";
import { descend, type Step } from "../../../analysis/effects/propagation.js";
import { type Call, encloses, type Fn, type Module } from "../../../analysis/callgraph/model.js";
import type { Effects } from "../../../analysis/effects/summary/effects.js";
import { definitionOf, spell } from "../../../analysis/ir/queries.js";
import { type Expr, memberOf, type MemberExpr } from "../../../analysis/ir/module-ir.js";
import type { EditSet } from "../../rewrite/edit-set.js";
import type { FixSite } from "../../fix-site.js";
import { type CallerFrame, callerFrames, selfOf } from "./caller-frames.js";
import { quoted } from "../../../syntax/layout.js";
import { descendants, is, variableAt } from "../../../syntax/nodes.js";
import { exportedAs, importOf, isAccessible, locationOf } from "../../rewrite/reachable-names.js";
import { isInside, type Span } from "../../../syntax/span.js";
import { Steadiness } from "../../safety/locking/steady-path.js";

export type Code = (draft: EditSet) => string;

export interface PathName {
  readonly code: Code;
  readonly doubt: string | undefined;
}

const DEEPEST = 24;

/**
 * An expression with no side effect that names, just before `span`, the file that `steps` use in it. `effects` are
 * those of the span: what it assigns cannot be read ahead of it.
 */
export function namePath(site: FixSite, span: Span, steps: readonly Step[], effects: Effects): PathName | undefined {
  // Bun's file objects are no paths, and Deno has to be told where to find the helpers.
  if (steps.some(({ access }) => access.operation.module === "globalThis")) return undefined;
  // Nor is a store that keeps its file's content.
  if (steps.some(({ access: { operation } }) => operation.path === "receiver" && !operation.byDescriptor))
    return undefined;
  const steady = new Steadiness(site, span, steps, effects);
  const attempts = [
    ...steps.map((step) => (by: Namer) => by.along(step) ?? by.verbatim(step)),
    (by: Namer) => by.equalTo(steps[0]!),
  ];
  let doubtful: PathName | undefined;
  for (const attempt of attempts) {
    const by = new Namer(site, span, steps[0]!.call.fn, steady);
    const code = attempt(by);
    if (!code) continue;
    const doubt = steady.isGuarded(by.mentioned) ? "the path may be unset when the lock is taken" : by.doubt;
    if (!doubt) return { code, doubt };
    doubtful ??= { code, doubt };
  }
  return doubtful;
}

class Namer {
  doubt: string | undefined;
  private readonly root: CallerFrame;
  /** The variables and members that the name is made of, as they are spelled. */
  readonly mentioned = new Set<string>();
  private depth = 0;

  constructor(
    private readonly site: FixSite,
    private readonly span: Span,
    fn: Fn,
    private readonly steady: Steadiness,
  ) {
    this.root = { fn };
  }

  /** The access's own path, with arguments put in for parameters all the way up. */
  along(step: Step): Code | undefined {
    let frame = this.root;
    for (const { edge } of descend(step)) if (edge) frame = { fn: edge.to, edge, caller: frame };
    return this.code(step.access.path, frame.fn.module, frame);
  }

  /** The path as it is written in this file, for operators that IRs do not keep. */
  verbatim({ access: { call, operation } }: Step): Code | undefined {
    const { site } = this;
    const written = operation.byDescriptor ? undefined : site.callOf(call)?.arguments[Number(operation.path)];
    const variable = is(written, "Identifier") ? variableAt(site.source, written, written.name) : undefined;
    const declarator =
      variable?.scope.variableScope.block === site.functionOf(call.fn) ? variable?.defs[0]?.node : undefined;
    const node =
      is(declarator, "VariableDeclarator") && declarator.parent.kind === "const" && is(declarator.id, "Identifier")
        ? declarator.init
        : written;
    if (!node || !this.steady.node(node, call.fn)) return undefined;
    for (const part of descendants(site.source, node)) this.mentioned.add(site.source.getText(part));
    return () => site.source.getText(node);
  }

  /** Anything else in sight that the analysis knows to have the same value. */
  equalTo(step: Step): Code | undefined {
    const { symbolic, module, workspace } = this.site;
    const edges = descend(step).flatMap(({ edge }) => edge ?? []);
    const wanted = edges.reduceRight(
      (term, edge) => symbolic.frames.lift(term, edge),
      symbolicOf(symbolic, step.access),
    );
    const receiver = step.edge?.receiver;
    const owners = receiver ? workspace.analysis.graph.pointsTo.valuesOf(module, receiver) : [];
    const members = owners.flatMap((value) => (value.kind === "object" ? (value.allocation?.properties ?? []) : []));
    const maker = receiver && definitionOf(module.ir, receiver);
    const candidates: Expr[] = [
      ...module.ir.variables.map((_, id): Expr => ({ kind: "variable", id, point: step.call.site.from })),
      ...members.map(([name]) => memberOf(receiver!, name.replace(/^get /, ""))),
      ...(maker?.kind === "result" ? module.ir.sites[maker.site]!.args : []),
    ];
    for (const candidate of candidates) {
      if (candidate.kind === "variable" && !this.isInScope(candidate.id)) continue;
      const code =
        symbolic.of(module, candidate).key === wanted.key ? this.code(candidate, module, this.root) : undefined;
      if (code) return code;
    }
    return undefined;
  }

  private code(expr: Expr, module: Module, frame: CallerFrame): Code | undefined {
    if (this.depth > DEEPEST) return undefined;
    this.depth++;
    const code = this.translate(expr, module, frame);
    this.depth--;
    if (!code || (expr.kind !== "variable" && expr.kind !== "member")) return code;
    this.mentioned.add(spell(module.ir, expr));
    const { view } = this.site.workspace;
    const { end } = view.locate(module.file.path, expr.point);
    const isAsserted = this.site.isTypeScript && /^![^=]/.test(view.textOf(module.file.path).slice(end, end + 2));
    return isAsserted ? (draft) => `${code(draft)}!` : code;
  }

  private translate(expr: Expr, module: Module, frame: CallerFrame): Code | undefined {
    const { site } = this;
    switch (expr.kind) {
      case "literal": {
        const { value } = expr;
        return value === null
          ? undefined
          : () => (typeof value === "string" ? quoted(site.source, value) : String(value));
      }
      case "global": {
        if (module === site.module || !/^(__|import\.|require$|module$)/.test(expr.name)) return () => expr.name;
        const location = locationOf(site, module, expr.name);
        this.doubt ??= `it repeats a path that ${module.file.name} does not export`;
        return location === undefined ? undefined : () => location;
      }
      case "variable":
        return this.variable(expr.id, module, frame);
      case "parameter": {
        const own = callerFrames(frame).find(({ fn }) => fn === module.functions[expr.fn]);
        const given = own?.edge?.kind === "call" ? own.edge.args[expr.index] : undefined;
        return given && !own!.fn.ir.parameters[expr.index]?.rest ? this.inCaller(given, own!) : undefined;
      }
      case "this": {
        const own = callerFrames(frame).filter(({ fn }) => fn.module === module && selfOf(fn).id === expr.fn);
        const bound = own.find(({ edge }) => edge?.kind === "call" && edge.receiver);
        if (bound) return this.inCaller(bound.edge!.receiver!, bound);
        return own.includes(this.root) ? () => "this" : undefined;
      }
      case "member": {
        const isMeta = expr.object.kind === "global" && expr.object.name === "import.meta";
        return isMeta
          ? this.translate({ kind: "global", name: `import.meta.${expr.name}` }, module, frame)
          : this.member(expr, module, frame);
      }
      case "item": {
        const parts = expr.key && this.all([expr.object, expr.key], module, frame);
        return parts && ((draft) => `${parts[0]!(draft)}[${parts[1]!(draft)}]`);
      }
      case "concat":
        return this.template(expr.parts, module, frame);
      case "result":
        return this.result(module.calls[expr.site]!, frame);
      case "cast": {
        const value = this.code(expr.value, module, frame);
        return value && site.isTypeScript ? (draft) => `(${value(draft)} as string)` : value;
      }
      default:
        return undefined;
    }
  }

  private all(exprs: readonly Expr[], module: Module, frame: CallerFrame): Code[] | undefined {
    const codes = exprs.map((expr) => this.code(expr, module, frame));
    return codes.every((code) => code !== undefined) ? codes : undefined;
  }

  private inCaller(expr: Expr, { caller }: CallerFrame): Code | undefined {
    return caller && this.code(expr, caller.fn.module, caller);
  }

  private variable(id: number, module: Module, frame: CallerFrame): Code | undefined {
    const { name, assignments, owner } = module.ir.variables[id]!;
    const entered = callerFrames(frame).find(({ fn, edge }) => edge && fn === module.functions[owner]);
    const [only, second] = assignments;
    if (!this.steady.variable(module, id)) return undefined;
    const opened = only?.value.kind === "result" ? openedBy(module.calls[only.value.site]!) : undefined;
    if (opened && !second) return this.code(opened, module, frame);
    if (!entered && module === this.site.module && this.isInScope(id)) return () => name;
    const exported = owner === 0 ? exportedAs(module, id) : undefined;
    const imported = exported === undefined ? undefined : importOf(this.site, module, exported, this.span.nodes[0]!);
    if (imported) return imported;
    if (!only || second) return undefined;
    const { value } = only;
    const [parameter, fallback] = value.kind === "either" ? value.options : [];
    if (
      parameter?.kind === "parameter" &&
      entered?.edge?.kind === "call" &&
      entered.fn.ir.parameters[parameter.index]?.name === name
    ) {
      const given = entered.edge.args[parameter.index];
      const mayBeLeftOut = given && definitionOf(entered.caller!.fn.module.ir, given).kind === "parameter";
      const parts = this.all(!given ? [fallback!] : mayBeLeftOut ? [parameter, fallback!] : [parameter], module, frame);
      return (
        parts &&
        ((draft) => (parts.length > 1 ? `(${parts.map((part) => part(draft)).join(" ?? ")})` : parts[0]!(draft)))
      );
    }
    const code = this.code(value, module, frame);
    const isImport = value.kind === "member" && value.object.kind === "module";
    if (code && !entered && !isImport && !encloses(this.root.fn, module.functions[owner]!)) {
      this.doubt = `it repeats the value of \`${name}\`, which ${module.file.name} does not export`;
    }
    return code;
  }

  private isInScope(id: number): boolean {
    const { site, span } = this;
    const { variables, mentionAt } = site.module.ir;
    const variable = variableAt(site.source, span.nodes[0]!, variables[id]!.name);
    const [declared] = variable?.identifiers ?? [];
    const mention = mentionAt.indexOf(id);
    if (!variable || !declared || mention < 0) return false;
    const { start } = site.workspace.view.locate(site.module.file.path, mention);
    const isHoisted =
      variable.scope.variableScope.block !== span.owner || /Function|Import/.test(variable.defs[0]!.type);
    return (
      (isHoisted || declared.range[0] < span.range[0]) &&
      variable.references.some(({ identifier }) => identifier.range[0] === start) &&
      !variable.references.some((reference) => reference.isWrite() && isInside(span, reference.identifier))
    );
  }

  private member(expr: MemberExpr, module: Module, frame: CallerFrame): Code | undefined {
    const { object, name, point } = expr;
    const { site } = this;
    const { pointsTo } = site.workspace.analysis.graph;
    if (!this.steady.member(module, expr)) return undefined;
    const code = this.code(object, module, frame);
    const access = /^#?[\p{ID_Start}_$][\p{ID_Continue}$]*$/u.test(name)
      ? `.${name}`
      : `[${quoted(site.source, name)}]`;
    if (code) {
      const viaThis = callerFrames(frame).every(({ edge }) => !edge?.receiver || edge.receiver.kind === "this");
      const borrowed = { name, from: frame.fn, viaThis, receiver: callerFrames(frame).at(-2)?.edge?.receiver };
      const isWritten = point >= 0 && encloses(this.root.fn, frame.fn);
      return isWritten || isAccessible(site, this.root.fn, borrowed) ? (draft) => code(draft) + access : undefined;
    }
    const whole = definitionOf(module.ir, object);
    const loaded = whole.kind === "member" && whole.name === "default" ? whole.object : whole;
    const at = this.span.nodes[0]!;
    if (loaded.kind === "allocation" && loaded.id === 0) return importOf(site, module, name, at);
    if (loaded.kind !== "module" || name === "default") return undefined;
    if (isBuiltin(loaded.specifier)) return (draft) => draft.imports.name({ module: loaded.specifier }, name, at);
    const target = whole === loaded ? pointsTo.moduleOf(module, loaded.specifier) : undefined;
    return target && importOf(site, target, name, at);
  }

  private template(parts: readonly Expr[], module: Module, frame: CallerFrame): Code | undefined {
    const flat = (part: Expr): readonly Expr[] =>
      part.kind === "concat" && isText(part) ? part.parts.flatMap(flat) : [part];
    const pieces = parts.flatMap(flat);
    // Without a string in it, `a + b` may be a sum.
    const codes = isText({ kind: "concat", parts }) ? this.all(pieces, module, frame) : undefined;
    const write = (piece: Expr, code: Code, draft: EditSet): string =>
      piece.kind === "literal"
        ? JSON.stringify(String(piece.value)).slice(1, -1).replace(/`|\$/g, "\\$&")
        : `\${${code(draft)}}`;
    return codes && ((draft) => `\`${pieces.map((piece, index) => write(piece, codes[index]!, draft)).join("")}\``);
  }

  private result(call: Call, frame: CallerFrame): Code | undefined {
    const { module } = call.fn;
    const { site } = call;
    const parts =
      this.steady.call(call) && site.use !== "awaited"
        ? this.all([site.callee, ...site.args], module, frame)
        : undefined;
    if (parts) {
      const [callee, ...args] = parts;
      return (draft) =>
        `${site.kind === "new" ? "new " : ""}${callee!(draft)}(${args.map((arg) => arg(draft)).join(", ")})`;
    }
    const [edge, second] = call.edges;
    const returns = edge?.to.ir.returns.filter((expr) => expr.kind !== "cast" || expr.value.kind !== "unknown");
    if (edge?.kind !== "call" || second || returns?.length !== 1) return undefined;
    return this.code(returns[0]!, edge.to.module, { fn: edge.to, edge, caller: frame });
  }
}

function isText(expr: Expr): boolean {
  return expr.kind === "concat" ? expr.parts.some(isText) : expr.kind === "literal" && typeof expr.value === "string";
}

/** The path of the file that a call opens, so that a descriptor can stand for it. */
function openedBy(call: Call): Expr | undefined {
  const opens = call.apis.some(({ callee }) => /^(promises\.)?open(Sync)?$/.test(callee.name));
  return opens ? call.site.args[0] : undefined;
}
