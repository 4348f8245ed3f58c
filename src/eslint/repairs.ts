import type { TSESLint } from "@typescript-eslint/utils";
import { DEFAULT_BLOCKING, DEFAULT_RACES } from "../analysis/analysis.js";
import { memo } from "../analysis/maps.js";
import { compatible, type Plan, writeEdits } from "../fix/plan/plan.js";
import { judge, type Repair } from "../fix/repairs.js";
import { FixSite } from "../fix/fix-site.js";
import { type FixOptions, Workspace } from "../fix/workspace.js";
import { type AnyContext, lintedFile } from "./linted-file.js";
import { sourceFileOf } from "./source-file.js";

type RuleOptions = Partial<Pick<FixOptions, "blocking" | "races">>;

/** What a report carries. `advice` and `remedy` are sentences for its message. */
export interface Edits<MessageId extends string> extends Pick<Repair<MessageId>, "remedy"> {
  readonly advice?: string | undefined;
  readonly fix?: TSESLint.ReportFixFunction | undefined;
  readonly suggest?: TSESLint.SuggestionReportDescriptor<MessageId>[];
}

/** Our fixes overlap at the imports, and ESLint takes one of those a pass, for ten passes. */
const MOST_SEPARATE_FIXES = 2;

/** Each suggestion holds most of the file's text, so past this many findings a file gets no more edits in one pass. */
const MOST_REPAIRS = 250;

const declared = new WeakMap<object, RuleOptions>();

/**
 * Call it from `create`. A repair of either kind of finding has to know the options of both rules. ESLint creates
 * every rule before it runs a listener, and only listeners read these, so the order of the rules does not matter.
 */
export function declareFixOptions(context: AnyContext, options: RuleOptions): void {
  const { ast } = context.sourceCode;
  declared.set(ast, { ...declared.get(ast), ...options });
}

/** The `fix` and `suggest` of each finding's report. In a file with many fixes, each one makes them all. */
export function editsFor<Finding, MessageId extends string>(
  context: AnyContext,
  findings: readonly Finding[],
  repair: (workspace: Workspace, finding: Finding) => Repair<MessageId>,
): Edits<MessageId>[] {
  if (findings.length === 0) return [];
  const { analysis, view, wording, module, settings } = lintedFile(context);
  const { blocking = DEFAULT_BLOCKING, races = DEFAULT_RACES } = declared.get(context.sourceCode.ast) ?? {};
  const options = {
    blocking: { ...blocking, dependencies: settings.dependencies },
    races,
    helpers: settings.helpers,
    scope: "file",
  } as const;
  const workspace = new Workspace(analysis, view, wording, options, (wanted) =>
    wanted === module ? sourceFileOf(context) : undefined,
  );
  const repairs = findings.slice(0, MOST_REPAIRS).map((finding) => repair(workspace, finding));
  const proved = [...new Set(repairs.flatMap(({ plan }) => (plan && judge(plan).kind === "fix" ? plan : [])))];
  const written = new Map<Plan | undefined, TSESLint.RuleFix>();
  const writer =
    (plan?: Plan): TSESLint.ReportFixFunction =>
    () =>
      memo(written, plan, () => writeEdits(FixSite.of(workspace, module)!, plan ? [plan] : compatible(proved)));
  return repairs.map(({ plan, label, remedy }): Edits<MessageId> => {
    const verdict = plan && judge(plan);
    if (!plan || !verdict) return { remedy };
    if (verdict.kind === "fix") return { fix: writer(proved.length > MOST_SEPARATE_FIXES ? undefined : plan) };
    if (verdict.kind === "none") return { remedy, advice: verdict.advice };
    const data = { ...label!.data, doubt: verdict.held.reason };
    return { suggest: [{ messageId: label!.messageId, data, fix: writer(plan) }] };
  });
}
