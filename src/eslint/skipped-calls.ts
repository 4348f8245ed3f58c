import { type Spot, spotOf } from "../analysis/callgraph/model.js";
import { isComponent } from "../analysis/project/components/scripts.js";
import { MINIFIED } from "../analysis/project/minified.js";
import { type LiveCause, named } from "../baseline/cause.js";
import { baselineOf } from "./baseline.js";
import { type AnyContext, isFirstToAsk, type LintedFile, lintedFile } from "./linted-file.js";
import { warnOfUnchecked } from "./warnings.js";

export const SKIPPED_MESSAGE = "{{file}} was skipped because {{reason}}, so what it does is not checked.";

/** A module's first call into a file that was skipped. */
export interface SkippedCall {
  readonly spot: Spot;
  readonly data: { readonly file: string; readonly reason: string };
  readonly cause: LiveCause;
}

type File = Pick<LintedFile, "analysis" | "module">;

/**
 * What the main rules and the command report. A skipped component is only a warning of the process, and
 * minified code is somebody else's, like a package.
 */
export function skippedCalls(of: File): SkippedCall[] {
  const { file, calls } = of.module;
  if (file.isTest) return [];
  const lost = calls.filter(
    ({ skipped, targets }) =>
      skipped && targets.length === 0 && !isComponent(skipped.path) && skipped.skipped !== MINIFIED,
  );
  const firstCalls = new Map(lost.reverse().map((call) => [call.skipped!, spotOf(call)]));
  return [...firstCalls].map(([skipped, spot]) => describe(of, spot, skipped));
}

/** Reports those that the baseline lacks, and warns of other unchecked code. Only the first rule to call this does. */
export function reportSkipped(context: AnyContext): void {
  if (!isFirstToAsk(context)) return;
  const linted = lintedFile(context);
  const { settings, module, locOf } = linted;
  const { file } = module;
  warnOfUnchecked(linted);
  const isLost = file.skipped && !file.isTest && !isComponent(file.path);
  const all = isLost ? [describe(linted, { module, point: 0 }, file)] : skippedCalls(linted);
  for (const { spot, data, cause } of all) {
    if (baselineOf(settings)?.isNew(cause) ?? true) context.report({ loc: locOf(spot), messageId: "skipped", data });
  }
}

function describe({ analysis: { graph }, module }: File, spot: Spot, skipped: File["module"]["file"]): SkippedCall {
  const peers: LiveCause[] = [];
  // It names no rule of ours, since either main rule may report it.
  const cause = {
    rule: "not-seen",
    subject: `skipped ${skipped.name}`,
    holder: named(module.functions[0]!),
    graph,
    peers,
  };
  peers.push(cause);
  return { spot, data: { file: skipped.name, reason: skipped.skipped ?? "" }, cause };
}
