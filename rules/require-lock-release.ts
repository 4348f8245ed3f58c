import type { TSESLint } from "@typescript-eslint/utils";
import {
  type Acquisition,
  acquisitionsIn,
  givesPromise,
  isReleasedByName,
} from "../src/analysis/locksets/acquisitions.js";
import { unawaitedWritesIn } from "../src/analysis/checks/lock-release/unawaited-writes.js";
import { callName, lockName } from "../src/analysis/checks/wording.js";
import { spotOf } from "../src/analysis/callgraph/model.js";
import { CallNodes } from "../src/syntax/call-nodes.js";
import { lintedFile } from "../src/eslint/linted-file.js";
import { sourceFileOf } from "../src/eslint/source-file.js";
import type { SourceFile } from "../src/syntax/source-file.js";
import { handleOf, isDisposedAfter, isNotAwaited, isUnchecked } from "../src/syntax/lock-handle.js";
import { leakOf } from "../src/syntax/lock-paths.js";
import { addAwait, releaseInFinally, wrapInFileLock } from "../src/fix/rewrite/locking/lock-release-edits.js";

const MESSAGES = {
  never: "The lock that {{call}} takes is never released, so everyone else who wants it waits. {{remedy}}",
  leaks: "The lock that {{call}} takes is not released {{when}}, so everyone else who wants it waits. {{remedy}}",
  unchecked:
    "{{call}} gives `null` when the lock is busy, and this code goes ahead without checking. Test the result, or wait for the lock with `withFileLock`.",
  unawaited:
    "{{call}} starts a write that is not awaited, so the lock of {{lock}} {{where}} is released while the write is under way. {{remedy}}",
  pending: "{{call}} is not awaited, so this code goes ahead without the lock. Await it.",
  wrap: "Hold the lock with `withFileLock`.",
  finally: "Release the lock in a `finally` block.",
  await: "Add the missing `await`.",
};

const WHEN = {
  return: "at the `return` on line",
  throw: "at the `throw` on line",
  failure: "if there is an error on line",
  end: "on a path to the function's end on line",
};

const rule: TSESLint.RuleModule<keyof typeof MESSAGES> = {
  meta: {
    type: "problem",
    docs: { description: "Require a lock to be released on every path, and only after its writes have finished" },
    hasSuggestions: true,
    schema: [],
    messages: MESSAGES,
  },
  create(context) {
    function checkRelease(source: SourceFile, nodes: CallNodes, acquisition: Acquisition): void {
      const { call, row } = acquisition;
      const { analysis, settings, locOf } = lintedFile(context);
      const loc = locOf(spotOf(call));
      const node = nodes.nodeOf(call);
      if (node && givesPromise(acquisition) && isNotAwaited(source, node)) {
        const suggest = [{ messageId: "await", fix: () => addAwait(node, false) }] as const;
        context.report({ loc, messageId: "pending", data: { call: callName(call) }, suggest });
        return;
      }
      const handle = handleOf(source, nodes, acquisition);
      if (!handle) return;
      const isOurs = row.family === "interlock" && call.targets.length === 0;
      const wrap = { messageId: "wrap", fix: () => wrapInFileLock(source, settings.helpers, handle) } as const;
      if (row.neverWaits && isUnchecked(source, handle)) {
        context.report({ loc, messageId: "unchecked", data: { call: callName(call) }, suggest: isOurs ? [wrap] : [] });
        return;
      }
      const leak = handle.escapes || handle.isDisposed ? undefined : leakOf(source, nodes, handle);
      const isNever = handle.releases.length === 0;
      if (!leak || (isNever && isForWholeProcess(acquisition))) return;
      if (isNever && !handle.binding && isReleasedByName(analysis.graph, row)) return;
      const waits = isOurs && !row.neverWaits;
      context.report({
        loc,
        messageId: isNever ? "never" : "leaks",
        data: {
          call: callName(call),
          when: `${WHEN[leak.how]} ${leak.node.loc[leak.how === "end" ? "end" : "start"].line}`,
          remedy: waits ? "Use `withFileLock`, which always releases." : "Release it in a `finally` block.",
        },
        suggest: [...(waits ? [wrap] : []), { messageId: "finally", fix: () => releaseInFinally(source, handle, row) }],
      });
    }

    return {
      "Program:exit"(): void {
        const file = lintedFile(context);
        const { analysis, module, wording, locOf } = file;
        if (module.file.isTest) return;
        const acquisitions = acquisitionsIn(module);
        const writes = unawaitedWritesIn(analysis, module);
        if (acquisitions.length + writes.length === 0) return;
        const source = sourceFileOf(context);
        const nodes = new CallNodes(source, file);
        for (const acquisition of acquisitions) checkRelease(source, nodes, acquisition);
        for (const write of writes) {
          const { call, start, lock, awaitable } = write;
          const node = nodes.nodeOf(call);
          if (write.endsWithBlock && !isDisposedAfter(nodes.nodeOf(lock.call), node)) continue;
          context.report({
            loc: locOf(spotOf(start)),
            messageId: "unawaited",
            data: {
              call: callName(start),
              lock: lockName(lock),
              where: wording.where(lock.call),
              remedy: awaitable
                ? "Await it before the release."
                : "Make it a promise and await that before the release.",
            },
            suggest:
              node && awaitable && call.site.use !== "value"
                ? [{ messageId: "await", fix: () => addAwait(node, write.mayTurnAsync) }]
                : [],
          });
        }
      },
    };
  },
};

/** A program's `main` that tries a lock and keeps it is making sure that it is the only copy running. */
function isForWholeProcess({ call: { fn }, row }: Acquisition): boolean {
  return row.neverWaits === true && fn.incoming.length === 1 && fn.incoming[0]!.call.fn.id === 0;
}

export default rule;
