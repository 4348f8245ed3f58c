import { clearTimeout, setTimeout } from "node:timers";
import { inspect } from "node:util";
import type { Failure, Supervisor } from "./scope.js";

const WARN_AFTER_MS = 1000;

/**
 * The supervisor of `run`. A failed task may yet be awaited, so its error is held to the end. In a server that can be
 * months away, hence the warning.
 */
export class UnawaitedFailures implements Supervisor {
  private readonly warnings = new Map<Failure, NodeJS.Timeout>();

  report(failure: Failure): void {
    this.warnings.set(failure, setTimeout(warn, WARN_AFTER_MS, failure).unref());
  }

  retract(failure: Failure): void {
    clearTimeout(this.warnings.get(failure));
    this.warnings.delete(failure);
  }

  /** The errors so far, for which the caller now answers. */
  takeErrors(): unknown[] {
    const failures = [...this.warnings.keys()];
    for (const failure of failures) this.retract(failure);
    return failures.map((failure) => failure.error);
  }
}

function warn({ label, error }: Failure): void {
  process.emitWarning(
    `${label} failed and nobody has awaited it. Unless somebody does, run() will reject with its error.`,
    {
      type: "UnawaitedTaskWarning",
      detail: inspect(error),
    },
  );
}
