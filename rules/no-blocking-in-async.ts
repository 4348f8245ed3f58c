import type { TSESLint } from "@typescript-eslint/utils";
import type { ApiName } from "../src/catalog/api-name.js";
import { DEFAULT_BLOCKING } from "../src/analysis/analysis.js";
import type { BlockingOptions } from "../src/analysis/checks/blocking/blocking.js";
import { placementOf, type Selection } from "../src/analysis/checks/blocking/findings.js";
import { BLOCKING_MESSAGES, describeBlocking } from "../src/analysis/checks/blocking/wording.js";
import { repairBlocking } from "../src/fix/plan/blocking-repairs.js";
import { SUGGESTIONS, type Suggestion } from "../src/fix/repairs.js";
import { declareFixOptions, editsFor } from "../src/eslint/repairs.js";
import { newBlocking } from "../src/baseline/new-findings.js";
import { baselineOf } from "../src/eslint/baseline.js";
import { declareRegistrars, lintedFile } from "../src/eslint/linted-file.js";
import { optionsOf } from "../src/eslint/options.js";
import { functionList } from "../src/eslint/schemas.js";
import { reportSkipped, SKIPPED_MESSAGE } from "../src/eslint/skipped-calls.js";
import { warnOfNoHandler } from "../src/eslint/warnings.js";

interface Options extends Omit<BlockingOptions, "minCost">, Omit<Selection, "roots"> {
  readonly handlers: readonly ApiName[];
}

type MessageId = keyof typeof BLOCKING_MESSAGES | "skipped" | Suggestion;

// ESLint would merge a default cost in, and it could then not be told from one that the user chose.
const { minCost: DEFAULT_COST, ...DEFAULTS } = DEFAULT_BLOCKING;

const COSTS = ["probe", "io", "stall"];

const rule: TSESLint.RuleModule<MessageId, [Options]> = {
  meta: {
    type: "problem",
    docs: { description: "Disallow calls that block the event loop in async code, however many helpers deep" },
    fixable: "code",
    hasSuggestions: true,
    schema: [
      {
        type: "object",
        additionalProperties: false,
        properties: {
          roots: {
            type: "string",
            enum: ["auto", "async", "handlers"],
            description: "Async code that is not one-shot, all async code, or only what a handler reaches.",
          },
          minCost: {
            type: "string",
            enum: COSTS,
            description: "The cheapest call that is reported. The default is `probe`.",
          },
          reportAt: {
            type: "string",
            enum: ["auto", "caller", "source"],
            description:
              "At each call in async code, or once at the blocking call. `auto` is once for over five calls.",
          },
          groupMinor: {
            type: "boolean",
            description:
              "One report for all of an application's minor calls of a kind. On unless the roots, cost or place are chosen.",
          },
          unknownCalls: {
            type: "string",
            enum: ["ignore", "report"],
            description: "Whether calls not known to be safe are reported.",
          },
          blocking: functionList("More functions that block.", {
            cost: { type: "string", enum: COSTS, description: "How long it blocks. The default is `stall`." },
          }),
          allow: functionList("Functions whose calls are never reported."),
          handlers: functionList("More functions that register handlers."),
        },
      },
    ],
    defaultOptions: [{ ...DEFAULTS, reportAt: "auto", handlers: [] }],
    messages: {
      ...BLOCKING_MESSAGES,
      skipped: SKIPPED_MESSAGE,
      ...SUGGESTIONS,
    },
  },
  create(context) {
    const given = optionsOf(context, DEFAULTS);
    const options = { minCost: DEFAULT_COST, ...given };
    declareRegistrars(context, options.handlers);
    declareFixOptions(context, { blocking: options });
    return {
      "Program:exit"(): void {
        const { analysis, settings, module, wording, locOf } = lintedFile(context);
        const blocking = analysis.blocking({ ...options, dependencies: settings.dependencies });
        reportSkipped(context);
        warnOfNoHandler(lintedFile(context), blocking);
        const reports = newBlocking(baselineOf(settings), analysis, blocking, module, placementOf(given));
        const edits = editsFor(
          context,
          reports.map(({ findings }) => findings[0]!),
          repairBlocking,
        );
        for (const [index, report] of reports.entries()) {
          const { spot, messageId, data } = describeBlocking(report, wording);
          context.report({
            loc: locOf(spot),
            messageId,
            data: { ...data, remedy: [data.remedy, edits[index]?.advice].filter(Boolean).join(" ") },
            fix: edits[index]?.fix,
            suggest: edits[index]?.suggest,
          });
        }
      },
    };
  },
};

export default rule;
