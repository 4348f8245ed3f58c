import { type Module, spotOf } from "../../analysis/callgraph/model.js";
import type { BlockingFinding } from "../../analysis/checks/blocking/blocking.js";
import type { RaceFinding } from "../../analysis/checks/races/races.js";
import { describeRace, RACE_MESSAGES } from "../../analysis/checks/races/wording.js";
import { BLOCKING_MESSAGES, describeBlocking } from "../../analysis/checks/blocking/wording.js";
import type { Baseline } from "../../baseline/baseline.js";
import type { LiveCause } from "../../baseline/cause.js";
import { isNewCall, newBlocking } from "../../baseline/new-findings.js";
import { SKIPPED_MESSAGE } from "../../eslint/skipped-calls.js";
import { fillIn } from "../companions.js";
import type { Level } from "../eslint-setup.js";
import { byPlace, type Range } from "../place.js";
import { isCompanion, type RuleName } from "../rule-guide.js";
import type { Survey } from "../survey.js";

export interface ReportEntry extends Range {
  readonly rule: RuleName;
  /** Only an error sets the exit status. */
  readonly level: Level;
  readonly message: string;
  /** Set if it tells of code that was not checked. */
  readonly notice?: "skipped";
}

/** Neither a blocking call nor a race. */
export function isOther({ rule, notice }: ReportEntry): boolean {
  return notice !== undefined || isCompanion(rule);
}

/** One report of one rule, where ESLint would put it, with what lies behind it. */
export interface Finding extends ReportEntry {
  readonly survey: Survey;
  /** For a blocking finding: every chain that it stands for, the one in its message first. */
  readonly ways: readonly BlockingFinding[];
  readonly race?: RaceFinding;
  readonly causes: () => readonly LiveCause[];
  /** The baseline has nothing of the blocking call of the first way. */
  readonly isNewCall?: boolean;
}

/** The findings for the survey's folder. With a baseline, only those that have a new cause. */
export function findingsOf(survey: Survey, baseline?: Baseline, modules = survey.modules): Finding[] {
  // The folder's findings are those of its async code, wherever their report stands. ESLint goes by the report.
  const narrowed = !survey.configured && modules === survey.modules;
  const visited = narrowed ? survey.everywhere : modules;
  const findings = [...visited].flatMap((module) => {
    const own = modules.has(module)
      ? [...racesIn(survey, module), ...faultsIn(survey, module), ...skippedIn(survey, module)]
      : [];
    const found = [
      ...blockingIn(survey, module, baseline, narrowed),
      ...own.filter(({ causes }) => !baseline || causes().some((cause) => baseline.isNew(cause))),
    ];
    return survey.configured?.heard(module.file.path, found) ?? found;
  });
  return findings.sort(byPlace);
}

function blockingIn(survey: Survey, module: Module, baseline: Baseline | undefined, narrowed: boolean): Finding[] {
  const rule = "no-blocking-in-async";
  const level = survey.levelOf(rule);
  if (!level) return [];
  const { analysis, blocking, blockingCauses, reportAt, groupMinor, modules } = survey;
  const isNew = (cause: LiveCause): boolean => baseline?.isNew(cause) ?? true;
  const isShown = (way: BlockingFinding): boolean =>
    (!narrowed || modules.has(way.fn.module)) && (!baseline || blockingCauses.of(way).some(isNew));
  const isAtSource = ({ source }: BlockingFinding): boolean =>
    reportAt === "auto" && blocking.isShared(source) && (!baseline || isNewCall(baseline, blockingCauses, source));
  const reports = newBlocking(baseline, analysis, blocking, module, { reportAt, groupMinor });
  const reported = new Set(reports.map(({ at, findings }) => at === "source" && findings[0]!.source));
  return reports.flatMap((report): Finding[] => {
    const first = report.findings[0]!;
    // A report on a shared read also stands for the `existsSync` before it.
    const folded = (): BlockingFinding[] =>
      blocking
        .sourcesIn(module)
        .filter((source) => source.fn === first.source.fn && !reported.has(source) && blocking.isShared(source))
        .flatMap((source) => blocking.callersOf(source).filter(isAtSource));
    const all =
      report.at === "source"
        ? [...report.findings, ...folded()]
        : blockingCauses.under(first).filter((way) => !isAtSource(way));
    const ways = all.filter(isShown);
    if (ways.length === 0) return [];
    const { spot, messageId, data } = describeBlocking(report, survey.wording);
    return [
      {
        rule,
        level,
        ...survey.rangeOf(spot),
        message: fillIn(BLOCKING_MESSAGES[messageId], data),
        survey,
        ways,
        causes: () => ways.flatMap((way) => blockingCauses.of(way)).filter(isNew),
        isNewCall: baseline && isNewCall(baseline, blockingCauses, first.source),
      },
    ];
  });
}

export function callerMessage({ wording }: Survey, finding: BlockingFinding): string {
  const { messageId, data } = describeBlocking({ at: "caller", findings: [finding] }, wording);
  return fillIn(BLOCKING_MESSAGES[messageId], data);
}

/** The races of the whole project. */
export function racesOf(survey: Survey): Finding[] {
  return [...survey.everywhere].flatMap((module) => {
    const found = racesIn(survey, module);
    return survey.configured?.heard(module.file.path, found) ?? found;
  });
}

function racesIn(survey: Survey, module: Module): Finding[] {
  const rule = "no-unlocked-write";
  const level = survey.levelOf(rule);
  if (!level) return [];
  return survey.races.findingsIn(module).map((race) => ({
    rule,
    level,
    ...survey.rangeOf(spotOf(race.call)),
    message: fillIn(RACE_MESSAGES[race.kind], describeRace(race, survey.wording)),
    survey,
    ways: [],
    race,
    causes: () => survey.raceCauses.of(race),
  }));
}

function faultsIn(survey: Survey, module: Module): Finding[] {
  return survey.faultsIn(module).map(({ rule, start, end, message, cause }) => ({
    rule,
    level: survey.levelOf(rule)!,
    ...survey.rangeIn(module, start, end),
    message,
    survey,
    ways: [],
    causes: () => [cause],
  }));
}

function skippedIn(survey: Survey, module: Module): Finding[] {
  return survey.skippedCallsIn(module).map(({ rule, spot, data, cause }) => ({
    rule,
    level: survey.configured || survey.options.enforcesAll ? survey.levelOf(rule)! : "warning",
    ...survey.rangeOf(spot),
    message: fillIn(SKIPPED_MESSAGE, data),
    notice: "skipped",
    survey,
    ways: [],
    causes: () => [cause],
  }));
}
