import { createHash } from "node:crypto";
import type * as Sarif from "sarif";
import { storedForm } from "../../baseline/baseline-file.js";
import { append } from "../../analysis/maps.js";
import { type Chain, chainOf } from "../report/blocking-calls.js";
import type { Finding } from "../report/findings.js";
import { type Interleaving, interleavingOf } from "../report/interleaving.js";
import type { Report } from "../report/report.js";
import { unseenLines } from "../report/unseen.js";
import { RULE_NAMES, RULES } from "../rule-guide.js";
import type { Range } from "../place.js";

/** GitHub's code scanning rejects a run with more results, and shows no more steps for one result. */
const MOST_RESULTS = 25_000;
const MOST_STEPS = 1000;
/** The rest add size, of which GitHub takes 10 MB after compression, and tell nothing new. */
const MOST_FLOWS = 10;

/** A SARIF 2.1.0 log. Places and fingerprints start from `cwd`. */
export function sarifLog(report: Report, findings: readonly Finding[], cwd: string, version: string): Sarif.Log {
  const seen = new Map<string, number>();
  const results = atNewCalls(findings).map((finding): Sarif.Result => {
    const { rule, level, message, survey, ways, race, causes } = finding;
    const chains = ways.slice(0, MOST_FLOWS).map((way) => chainOf({ survey, way }));
    const keys = causes().map((cause) => storedForm(cause, cwd));
    const hash = createHash("sha256").update(JSON.stringify(keys[0])).digest("hex").slice(0, 32);
    seen.set(hash, (seen.get(hash) ?? 0) + 1);
    return {
      ruleId: `interlock/${rule}`,
      ruleIndex: RULE_NAMES.indexOf(rule),
      level,
      message: plain(message),
      locations: [locationOf(finding)],
      // GitHub's own key, `primaryLocationLineHash`, is left to its upload action, which warns of any other value.
      partialFingerprints: { "interlockCause/v1": `${hash}:${seen.get(hash)}` },
      ...(chains.length > 0 && { codeFlows: chainFlows(chains) }),
      ...(race && { codeFlows: [raceFlow(interleavingOf(survey, race))] }),
      ...(report.baseline && { baselineState: "new" }),
      properties: { cause: keys[0] },
    };
  });
  const dropped = results.splice(MOST_RESULTS).length;
  const notes = [...unseenLines(report.unseen), ...(dropped > 0 ? [`${dropped} more results do not fit.`] : [])];
  return {
    $schema: "https://json.schemastore.org/sarif-2.1.0.json",
    version: "2.1.0",
    runs: [
      {
        tool: { driver: { name: "interlock", semanticVersion: version, rules: RULE_NAMES.map(describeRule) } },
        invocations: [
          {
            executionSuccessful: true,
            toolExecutionNotifications: notes.map((note) => ({ level: "note", message: plain(note) })),
          },
        ],
        columnKind: "utf16CodeUnits",
        results,
      },
    ],
  };
}

/**
 * A pull request shows only the results that stand on its own lines. So a blocking call that the baseline does not
 * have at all gets one result, where it is, and not one in each of its old callers.
 */
function atNewCalls(findings: readonly Finding[]): Finding[] {
  const groups = new Map<unknown, Finding[]>();
  for (const finding of findings) append(groups, finding.isNewCall ? finding.ways[0]!.source : finding, finding);
  return [...groups.values()].map((group) => {
    const first = group[0]!;
    if (!first.isNewCall) return first;
    return { ...first, ...first.survey.rangeOf(first.ways[0]!.source.spot), ways: group.flatMap(({ ways }) => ways) };
  });
}

function describeRule(name: (typeof RULE_NAMES)[number]): Sarif.ReportingDescriptor {
  const { title, harm, cure } = RULES[name];
  return {
    id: `interlock/${name}`,
    name,
    shortDescription: { text: title },
    fullDescription: { text: harm },
    help: { text: `${harm} ${cure}`, markdown: `${harm}\n\n${cure}` },
    defaultConfiguration: { level: "error" },
    properties: { tags: ["reliability", "concurrency"], "problem.severity": "error" },
  };
}

function chainFlows(chains: readonly Chain[]): Sarif.CodeFlow[] {
  const half = Math.floor(MOST_STEPS / chains.length / 2);
  return chains.map(({ context, approach = [], steps }) => {
    const all = [...approach, ...steps];
    const kept = all.length > 2 * half ? [...all.slice(0, half), ...all.slice(-half)] : all;
    const locations = kept.map((step, index) => ({
      location: {
        ...locationOf(step),
        message: plain(index < kept.length - 1 ? `${step.function} makes this call.` : `${step.function} blocks here.`),
      },
    }));
    return { message: plain(`Blocks ${context}.`), threadFlows: [{ locations }] };
  });
}

/** One flow in the order of events, since viewers show the threads of a flow one after the other. */
function raceFlow({ turns, outcome }: Interleaving): Sarif.CodeFlow {
  const locations = turns.map((turn) => ({
    location: { ...locationOf(turn), message: plain(`Run ${turn.run} ${turn.action}.`) },
  }));
  return { message: plain(outcome), threadFlows: [{ locations }] };
}

function locationOf({ file, line, column, endLine, endColumn }: Range): Sarif.Location {
  return {
    physicalLocation: {
      artifactLocation: { uri: file.split("/").map(encodeURIComponent).join("/"), uriBaseId: "%SRCROOT%" },
      region: { startLine: line, startColumn: column, endLine, endColumn },
    },
  };
}

/** In SARIF's plain text, `[text](target)` is a link and `{0}` a placeholder. Names from the code must be neither. */
function plain(text: string): Sarif.Message {
  return { text: text.replace(/\](?=\()/g, "]\u2060").replace(/\{(?=\d+\})/g, "{\u2060") };
}
