import type { Survey } from "../survey.js";
import type { Comparison } from "./against-baseline.js";
import { type BlockingEntry, rankBlockingCalls } from "./blocking-calls.js";
import type { Finding, ReportEntry } from "./findings.js";
import { listSharedFiles, type SharedFile } from "./shared-files.js";
import { type Unseen, unseenBy } from "./unseen.js";

/** What `--format json` prints. */
export interface Report {
  /** `blocking` counts the calls in async code that block, and `findings` is `blocking` and `races` together. */
  readonly summary: Readonly<Record<"files" | "findings" | "blocking" | "races", number>>;
  readonly blocking: readonly BlockingEntry[];
  readonly sharedFiles: readonly SharedFile[];
  /** What ESLint reports, for all six rules. */
  readonly reports: readonly ReportEntry[];
  readonly baseline?: Comparison;
  readonly unseen: Unseen;
}

/** With a `baseline`, the findings are the new ones, and files without one are left out. */
export function buildReport(surveys: readonly Survey[], findings: readonly Finding[], baseline?: Comparison): Report {
  const ways = findings.flatMap(({ survey, ways }) => ways.map((way) => ({ survey, way })));
  const blocking = new Set(ways.map(({ way }) => way.call ?? way.source)).size;
  const races = findings.filter(({ race }) => race).length;
  const files = surveys.reduce((sum, { modules }) => sum + modules.size, 0);
  return {
    summary: { files, findings: blocking + races, blocking, races },
    blocking: rankBlockingCalls(ways),
    sharedFiles: listSharedFiles(surveys, findings, (survey, uses) => !baseline && survey.touches(uses)),
    reports: findings.map(({ rule, level, file, line, column, endLine, endColumn, message, notice }) => ({
      rule,
      level,
      file,
      line,
      column,
      endLine,
      endColumn,
      message,
      ...(notice && { notice }),
    })),
    baseline,
    unseen: unseenBy(surveys),
  };
}
