import {
  CONTEXT_PARAMETER,
  HOOK_METHODS,
  HOOK_REGISTRARS,
  REQUEST_PARAMETER,
} from "../../../catalog/handler-contracts.js";
import type { Analysis } from "../../../analysis/analysis.js";
import { type Call, type Fn, methodName, type Module } from "../../../analysis/callgraph/model.js";
import { addEffects, type Effects, noEffects } from "../../../analysis/effects/summary/effects.js";
import { changesFile } from "../../../analysis/effects/summary/library-calls.js";
import type { Expr } from "../../../analysis/ir/module-ir.js";
import { definitionOf } from "../../../analysis/ir/queries.js";
import { regionsAt } from "./control-flow.js";
import { mayAnswer } from "./entries.js";
import { Stretches } from "./stretches.js";

/** Where a request is passed on: at a call of `next`, or at the end of a hook. */
type Exit = readonly [fn: Fn, next?: Call];

export interface Passing {
  readonly fn: Fn;
  /** What runs around the passing in the same turn. */
  readonly effects: Effects;
  /** It answers as soon as `next` returns. */
  readonly answers: boolean;
  /** It changes something as soon as `next` returns. */
  readonly tidies: boolean;
}

/** The places where the project's middleware passes a request on. */
export class Passings {
  readonly all: readonly Passing[];

  constructor(analysis: Analysis) {
    const stretches = analysis.one(Stretches);
    this.all = analysis.graph
      .index(exitsIn)
      .get("")
      .map(([fn, next]) => {
        const point = next?.site.to ?? fn.ir.to + 1;
        const after = next ? stretches.after(fn, point).effects : noEffects();
        const helper = analysis.effects.bodies.of(fn, (at) => at === point && (next?.site.args.length ?? 0) > 0);
        const isInCatch = (at: number): boolean => regionsAt(fn, at).some(({ kind }) => kind === "catch");
        // Koa answers when its middleware has returned.
        const answers =
          next?.site.use === "discarded" &&
          (CONTEXT_PARAMETER.test(fn.ir.parameters[0]?.name ?? "") ||
            [...after.unknown.values()].some(
              (entry) => mayAnswer(entry) && entry.call?.fn === fn && !isInCatch(entry.spot.point),
            ));
        return {
          fn,
          answers,
          tidies: (next?.site.use === "discarded" || next?.site.use === "returned") && changesAnything(after),
          effects: [stretches.before(fn, point).effects, helper, after].reduce(addEffects, noEffects()),
        };
      });
  }
}

function changesAnything({ writes, files }: Effects): boolean {
  return writes.size > 0 || [...files.values()].some(({ contact }) => changesFile(contact));
}

function exitsIn({ calls, functions, file }: Module): [string, Exit][] {
  const exits = (file.isTest ? [] : calls).flatMap((call): Exit[] => {
    if (HOOK_REGISTRARS.has(methodName(call))) return call.edges.map(({ to }) => [to]);
    return passesOn(call) ? [[call.fn, call]] : [];
  });
  const hooks = (file.isTest ? [] : functions).filter(({ ir }) => HOOK_METHODS.has(ir.name)).map((fn): Exit => [fn]);
  return [...exits, ...hooks].map((exit) => ["", exit]);
}

/** Whether a call is that of a handler's `next`, with nothing to say, or hands that to a helper. */
function passesOn({ fn: { module }, site, targets }: Call): boolean {
  const isNext = (expr: Expr, isCalled: boolean): boolean => {
    const given = definitionOf(module.ir, expr);
    if (given.kind !== "parameter" || given.index === 0) return false;
    const { ir, role, incoming } = module.functions[given.fn]!;
    const isHandler =
      role?.timing === "handler" ||
      incoming.some(({ call }) => methodName(call) === "use") ||
      REQUEST_PARAMETER.test(ir.parameters[0]?.name ?? "");
    // What is read from `arguments` need not be declared.
    const name = ir.parameters[given.index]?.name;
    return isHandler && (name === "next" || (given.index >= ir.parameters.length - 1 && isCalled));
  };
  const isSilent = site.args.every((arg) => arg.kind === "literal" && arg.value === null);
  return (isSilent && isNext(site.callee, true)) || (targets.length > 0 && site.args.some((arg) => isNext(arg, false)));
}
