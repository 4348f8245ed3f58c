import { apiLabel } from "../../catalog/api-name.js";
import { COST_RANK } from "../../catalog/blocking-calls.js";
import { type BlockingSource, findBlockingSources } from "../../analysis/effects/blocking-sources.js";
import type { BlockingFinding } from "../../analysis/checks/blocking/blocking.js";
import type { FileUse } from "../../analysis/effects/file-uses.js";
import { isAllowed } from "../../analysis/callgraph/contexts/execution-contexts.js";
import { callName } from "../../analysis/checks/wording.js";
import { append } from "../../analysis/maps.js";
import { type Call, type Fn, isAsyncCode, type Spot, spotOf } from "../../analysis/callgraph/model.js";
import { lineAt } from "../../analysis/project/source.js";
import { type BlockingEntry, nameOf, rankBlockingCalls } from "../report/blocking-calls.js";
import { fileReason } from "./file-reasons.js";
import { Misuse } from "../misuse.js";
import { callerMessage, type Finding, findingsOf, racesOf } from "../report/findings.js";
import { type Outlook, outlooksIn } from "../fix/outlook.js";
import type { ReportEntry } from "../report/findings.js";
import { boundsAt, isUnresolved } from "../report/unseen.js";
import { listSharedFiles, type SharedFile } from "../report/shared-files.js";
import type { Place } from "../place.js";
import type { Survey } from "../survey.js";

/** What `interlock why` has to say about one line. */
export interface Explanation extends Place {
  readonly findings: readonly Pick<ReportEntry, "rule" | "level" | "message">[];
  /** Why the other calls on the line are not findings. */
  readonly reasons: readonly string[];
  /** What `interlock fix` would do about the findings, and what holds it back. */
  readonly repairs: readonly Outlook[];
  /** The chains that pass through the line, and the files that it uses. */
  readonly blocking: readonly BlockingEntry[];
  readonly sharedFiles: readonly SharedFile[];
}

/** @throws Misuse when the file has no such line. */
export function explain(survey: Survey, path: string, line: number): Explanation {
  const { analysis, view } = survey;
  const file = survey.nameOf(path);
  const module = analysis.graph.moduleAt(path)!;
  const only = (reason: string): Explanation => ({
    file,
    line,
    findings: [],
    reasons: [reason],
    repairs: [],
    blocking: [],
    sharedFiles: [],
  });
  if (module.file.skipped) return only(`The file was skipped because ${module.file.skipped}.`);
  const text = view.textOf(path).replace(/\r?\n$/, "");
  const lines = lineAt(text, text.length);
  if (line > lines) throw new Misuse(`${file} ends at line ${lines}.`);
  if (module.file.isTest) return only("The file is a test, and nothing in a test is reported.");

  const isHere = (spot: Spot): boolean => spot.module === module && view.locate(path, spot.point).line === line;
  const calls = new Set(module.calls.filter((call) => isHere(spotOf(call))));
  const blocked = survey.blocking.findingsIn(module).filter(({ spot }) => isHere(spot));
  const races = survey.races.findingsIn(module).filter(({ call }) => calls.has(call));
  const passes = ({ source, chain }: BlockingFinding): boolean =>
    isHere(source.spot) || chain.some(({ call }) => calls.has(call));
  const uses = new Map([...calls].map((call) => [call, survey.races.uses.through(call)]));
  const used = new Set([...uses.values()].flat());

  const sources = findBlockingSources(analysis.graph, { ...survey.blockingOptions, allow: [] });
  const why = new BlockingReasons(survey, sources);
  const reported = new Set([...blocked, ...races].map(({ call }) => call));
  const spins = sources.filter(({ call, spot }) => !call && isHere(spot) && !blocked.some((one) => one.spot === spot));
  const reports = findingsOf(survey, undefined, new Set([module])).filter((report) => report.line === line);
  const isReportedOn = (call: Call): boolean => reports.some(({ ways }) => ways[0]?.source.call === call);
  const notable = [...calls].flatMap((call) => [
    blocked.some((one) => one.call === call) || isReportedOn(call) ? undefined : why.ofCall(call),
    races.some((one) => one.call === call) ? undefined : fileReason(survey, call, uses.get(call)!),
  ]);
  const reasons = [...spins.map((spin) => why.ofSpin(spin)), ...notable].filter((reason) => reason !== undefined);
  const findings = [...reports, ...reportedBelow(survey, blocked, reports)];
  if (reported.size > findings.length) reasons.push("ESLint's configuration, or a comment, turns the rule off here.");
  const isBare = (): boolean => findings.length + reasons.length === 0;
  if (isBare()) reasons.push(...[...calls].map((call) => harmless(survey, call)));
  if (isBare()) reasons.push("There is no call on this line.");
  reasons.push(
    ...[...calls].flatMap((call) => boundsAt(survey, call).map((reason) => `At ${callName(call)}, ${reason}.`)),
  );
  const outlookOf = outlooksIn(survey);
  const repairs = [...blocked.map((way) => ({ ways: [way] })), ...races.map((race) => ({ ways: [], race }))].flatMap(
    (one) => outlookOf(one) ?? [],
  );
  const ways = survey.blocking.sources.flatMap((source) => survey.blocking.callersOf(source).filter(passes));
  const isUsed = (group: readonly FileUse[]): boolean => group.some((use) => used.has(use));
  const onUsedFiles =
    used.size > 0 ? racesOf(survey).filter(({ race }) => isUsed(survey.races.uses.sharing(race!.use))) : [];
  return {
    file,
    line,
    findings: findings.map(({ rule, level, message }) => ({ rule, level, message })),
    reasons: [...new Set(reasons)],
    repairs,
    blocking: rankBlockingCalls(ways.map((way) => ({ survey, way }))),
    sharedFiles: used.size > 0 ? listSharedFiles([survey], onUsedFiles, (_, group) => isUsed(group)) : [],
  };
}

/** The calls that block although their report stands at the blocking call, which many share. */
function reportedBelow(
  survey: Survey,
  blocked: readonly BlockingFinding[],
  reports: readonly Finding[],
): Explanation["findings"] {
  const rule = "no-blocking-in-async";
  const level = survey.levelOf(rule);
  return blocked.flatMap((finding) => {
    if (!level || reports.some(({ ways }) => ways.some((way) => way.call === finding.call))) return [];
    const below = findingsOf(survey, undefined, new Set([finding.source.fn.module]));
    const isReported = below.some(({ ways }) => ways.some((way) => way.call === finding.call));
    return isReported ? [{ rule, level, message: callerMessage(survey, finding) }] : [];
  });
}

function harmless(survey: Survey, call: Call): string {
  const name = callName(call);
  const [target] = call.targets;
  const [api] = call.apis;
  if (call.skipped)
    return `${name} leads into ${call.skipped.name}, which was skipped because ${call.skipped.skipped}.`;
  if (isUnresolved(call)) return `${name} could not be resolved, so what it does is not checked.`;
  if (target) {
    const place = survey.wording.place({ module: target.callee.module, point: target.callee.ir.from });
    return `${name} leads to \`${nameOf(target.callee)}\` (${place}), in which no blocking call or shared write was found.`;
  }
  if (!api) return `${name} is taken for a built-in method, which neither blocks nor writes.`;
  return `${name} calls ${apiLabel(api.callee)}, which the catalogue does not list as blocking or writing a file.`;
}

/** Says why code that leads to a blocking call has no finding. */
class BlockingReasons {
  private readonly byFunction = new Map<Fn, BlockingSource[]>();

  constructor(
    private readonly survey: Survey,
    sources: readonly BlockingSource[],
  ) {
    for (const source of sources) append(this.byFunction, source.fn, source);
  }

  ofSpin(spin: BlockingSource): string {
    return `This loop spins on the clock, but ${this.excuse([spin.fn], [], spin)}.`;
  }

  ofCall(start: Call): string | undefined {
    const own = this.byFunction.get(start.fn)?.find(({ call }) => call === start);
    if (own) return `${callName(start)} blocks, but ${this.excuse([start.fn], [start], own)}.`;
    const ways = new Map<Fn, { call: Call; from: Fn | undefined }>();
    const follow = (call: Call, from?: Fn): void => {
      for (const { to, blocks } of call.edges) if (blocks && !ways.has(to)) ways.set(to, { call, from });
    };
    follow(start);
    for (const fn of ways.keys()) {
      const [source] = this.byFunction.get(fn) ?? [];
      for (const call of source ? [] : fn.calls) follow(call, fn);
      if (!source) continue;
      const calls = source.call ? [source.call] : [];
      for (let way = ways.get(fn); way; way = way.from && ways.get(way.from)) calls.push(way.call);
      const excuse = this.excuse([fn, ...calls.map((call) => call.fn)], calls, source);
      return `${callName(start)} leads to ${source.name} (${this.survey.wording.place(source.spot)}), but ${excuse}.`;
    }
    return undefined;
  }

  /** `functions` and `calls` are the way to the source, from the source up. */
  private excuse(functions: readonly Fn[], calls: readonly Call[], source: BlockingSource): string {
    const { analysis, blocking, blockingOptions: options, wording } = this.survey;
    const { contexts } = analysis;
    if (calls.some(analysis.graph.matcher(options.allow))) return "the `allow` option lists a call on the way";
    const allowed = functions.find(isAllowed);
    if (allowed) return `\`${nameOf(allowed)}\` is under an \`@allowBlocking\` tag`;
    const guarded = calls.find((call) => contexts.runsOnce(call));
    if (guarded) return `a guard lets ${callName(guarded)} run only once`;
    if (calls.some((call) => contexts.isExcused(call))) return "it runs in a worker thread";
    if (COST_RANK[source.cost] < COST_RANK[options.minCost]) return `its cost, ${source.cost}, is below --min-cost`;
    const counted = blocking.sources.find(
      ({ spot }) => spot.module === source.spot.module && spot.point === source.spot.point,
    );
    const top = functions.at(-1)!;
    const findings = (counted ? blocking.callersOf(counted) : []).filter(
      ({ fn, chain }) => functions.includes(fn) || chain.some(({ to }) => to === top),
    );
    const [first] = findings;
    if (first) {
      const more = findings.length > 1 ? ` and ${findings.length - 1} more` : "";
      return `a finding stands in the innermost async code, which is at ${wording.place(first.spot)}${more}`;
    }
    if (contexts.testOnly.has(top)) return "only tests reach it";
    if (!contexts.mayStallLoop(top))
      return "it runs only once, at exit, in a worker thread or under `@allowBlocking`, where it stalls nobody";
    if (options.roots === "handlers" && !contexts.handlerOf(top))
      return "no handler reaches it, and --roots is handlers";
    const asyncCall = calls.find(({ fn }) => isAsyncCode(fn));
    const oneShot = options.roots === "auto" && asyncCall && analysis.oneShot.kindAt(spotOf(asyncCall));
    if (oneShot === "program") return "only a one-shot program runs it, and --roots is auto";
    if (oneShot === "start-up") return "it is over before the program begins to serve, and --roots is auto";
    if (top.id === 0) return "a module's top level is not async code";
    const isReached = functions.some(isAsyncCode) || contexts.handlerOf(top) !== undefined;
    return isReached
      ? "the async code that leads here is reported by another way"
      : `no async code is known to call \`${nameOf(top)}\``;
  }
}
