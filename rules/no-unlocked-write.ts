import type { TSESLint } from "@typescript-eslint/utils";
import { DEFAULT_RACES } from "../src/analysis/analysis.js";
import { describeRace, RACE_MESSAGES } from "../src/analysis/checks/races/wording.js";
import { spotOf } from "../src/analysis/callgraph/model.js";
import { repairRace } from "../src/fix/plan/race-repairs.js";
import { SUGGESTIONS, type Suggestion } from "../src/fix/repairs.js";
import { declareFixOptions, editsFor } from "../src/eslint/repairs.js";
import { newRaces } from "../src/baseline/new-findings.js";
import { baselineOf } from "../src/eslint/baseline.js";
import { lintedFile } from "../src/eslint/linted-file.js";
import { optionsOf } from "../src/eslint/options.js";
import { functionList, globList } from "../src/eslint/schemas.js";
import { reportSkipped, SKIPPED_MESSAGE } from "../src/eslint/skipped-calls.js";

type MessageId = keyof typeof RACE_MESSAGES | Suggestion | "skipped";

const rule: TSESLint.RuleModule<MessageId, [typeof DEFAULT_RACES]> = {
  meta: {
    type: "problem",
    docs: { description: "Disallow writes to a file that another request or process can be using, with no lock" },
    fixable: "code",
    hasSuggestions: true,
    schema: [
      {
        type: "object",
        additionalProperties: false,
        properties: {
          acrossProcesses: {
            type: "boolean",
            description: "Several processes share the disk, so in-process locks do not count.",
          },
          speculative: {
            type: "boolean",
            description: "In an application, also report races for which the source shows no second party.",
          },
          sharedFiles: globList("Files of which every write, appends too, needs a lock across processes."),
          privateFiles: globList("Files that are never reported."),
          locks: functionList("The team's own lock wrappers.", {
            acrossProcesses: {
              type: "boolean",
              description: "Whether it keeps other processes out. The default is true.",
            },
          }),
        },
      },
    ],
    defaultOptions: [DEFAULT_RACES],
    messages: { ...RACE_MESSAGES, ...SUGGESTIONS, skipped: SKIPPED_MESSAGE },
  },
  create(context) {
    const options = optionsOf(context, DEFAULT_RACES);
    declareFixOptions(context, { races: options });
    return {
      "Program:exit"(): void {
        const { settings, analysis, module, wording, locOf } = lintedFile(context);
        reportSkipped(context);
        const races = analysis.races(options);
        const findings = newRaces(baselineOf(settings), analysis, races, races.findingsIn(module));
        const edits = editsFor(context, findings, repairRace);
        findings.forEach((finding, index) => {
          const data = describeRace(finding, wording);
          const { remedy = data.remedy, advice } = edits[index] ?? {};
          context.report({
            loc: locOf(spotOf(finding.call)),
            messageId: finding.kind,
            data: { ...data, remedy: [remedy, advice].filter(Boolean).join(" ") },
            fix: edits[index]?.fix,
            suggest: edits[index]?.suggest,
          });
        });
      },
    };
  },
};

export default rule;
