import { type Spot, spotOf } from "../../callgraph/model.js";
import { callName, remedy, type Wording } from "../wording.js";
import type { BlockingReport } from "./findings.js";

/** The message for each kind of report, with `{{name}}` for the values that `describeBlocking` gives. */
export const BLOCKING_MESSAGES = {
  direct: "{{call}} blocks the event loop {{context}}. {{remedy}}",
  indirect: "{{call}} blocks the event loop {{context}}: {{chain}}. {{remedy}}",
  source:
    "{{call}} blocks the event loop for {{callers}} in async code, the nearest at {{place}} {{context}}. {{remedy}}",
  unknown: "{{call}} is not known to be safe {{context}}: {{chain}}. {{remedy}}",
  minor:
    "{{call}} blocks the event loop {{context}}. This one report stands for all the calls that move no file's contents, or that run only at launch, at exit or on a slow timer. Set `groupMinor: false` to have each reported.",
  statement:
    "{{call}} blocks the event loop {{context}}. This one report stands for all the statements of a synchronous database. {{remedy}} Set `groupMinor: false` to have each reported.",
  store:
    "{{call}} blocks the event loop {{context}}: {{chain}}. This one report stands for all the calls of that package's objects. Keep their data in memory, or use an async store. Set `groupMinor: false` to have each reported.",
} as const;

export interface BlockingDescription {
  /** Where the report stands. */
  readonly spot: Spot;
  readonly messageId: keyof typeof BLOCKING_MESSAGES;
  readonly data: Record<string, string>;
}

export function describeBlocking({ at, findings, group }: BlockingReport, wording: Wording): BlockingDescription {
  const atSource = at === "source";
  const finding = findings[0]!;
  const { source, chain } = finding;
  const { call, spot } = atSource ? source : finding;
  const isDirect = chain.length === 0 && (source.kind !== "package" || atSource);
  return {
    spot: call ? spotOf(call) : spot,
    messageId:
      group ?? (source.kind === "unknown" ? "unknown" : isDirect ? "direct" : atSource ? "source" : "indirect"),
    data: {
      call: call ? callName(call) : "This loop spins on the clock and",
      context: wording.context(finding),
      chain: wording.chain(finding),
      callers: findings.length === 1 ? "1 call" : `${findings.length} calls`,
      place: wording.place(finding.spot),
      remedy: remedy(source, chain.length > 0 && !atSource),
    },
  };
}
