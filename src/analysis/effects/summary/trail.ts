import type { Module } from "../../callgraph/model.js";
import type { Expr } from "../../ir/module-ir.js";
import { memo } from "../../maps.js";

const MOST_EXPRESSIONS = 300;

/** An expression on the way back to where a value is made, and the `question` that is asked of it. */
export interface Lead<Question> {
  readonly module: Module;
  readonly expr: Expr;
  readonly question: Question;
  /** Whether this question meets `key` for the first time. */
  readonly isNew: (key: unknown) => boolean;
  /** Asks the same of another expression, of this module unless another is given. */
  readonly follow: (value: Expr | undefined, from?: Module) => void;
}

/** A backward search that itself passes through variables, choices and casts, and yields all else. */
export class Trail<Question> {
  private readonly pending: [Module, Expr, Question][] = [];
  private readonly seen = new Map<Question, Set<unknown>>();

  /** It stopped at its bound, so that the answer is not known. */
  get isCutShort(): boolean {
    return this.pending.length > MOST_EXPRESSIONS;
  }

  add(module: Module, expr: Expr | undefined, question: Question): void {
    if (expr) this.pending.push([module, expr, question]);
  }

  *leads(): Generator<Lead<Question>> {
    for (const [module, expr, question] of this.pending) {
      if (this.isCutShort) return;
      const visited = memo(this.seen, question, () => new Set());
      const isNew = (key: unknown): boolean => !visited.has(key) && Boolean(visited.add(key));
      const follow = (value: Expr | undefined, from = module): void => this.add(from, value, question);
      if (expr.kind === "variable") {
        const variable = module.ir.variables[expr.id]!;
        if (isNew(variable)) for (const { value } of variable.assignments) follow(value);
      } else if (expr.kind === "either") for (const option of expr.options) follow(option);
      else if (expr.kind === "cast") follow(expr.value);
      else yield { module, expr, question, isNew, follow };
    }
  }
}
