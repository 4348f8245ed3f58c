// A report on a caller names only its costliest chain, so the analysis is asked which other calls lie under it.
import type { Rule } from "eslint";
import { DEFAULT_BLOCKING } from "../../src/analysis/analysis.js";
import { spotOf } from "../../src/analysis/callgraph/model.js";
import { type AnyContext, lintedFile } from "../../src/eslint/linted-file.js";

/** Reports each blocking call, with the places of the async calls that wait for it, one to a line. */
export const callers: Rule.RuleModule = {
  create: (context) => ({
    "Program:exit"() {
      const { analysis, module, wording, locOf } = lintedFile(context as unknown as AnyContext);
      const blocking = analysis.blocking({ ...DEFAULT_BLOCKING, dependencies: true });
      for (const source of blocking.sourcesIn(module)) {
        const places = blocking.callersOf(source).map(({ spot }) => wording.place(spot));
        if (source.call && places.length > 0)
          context.report({ loc: locOf(spotOf(source.call)), message: places.join("\n") });
      }
    },
  }),
};
