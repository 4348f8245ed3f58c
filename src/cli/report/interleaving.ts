import type { Call } from "../../analysis/callgraph/model.js";
import { spotOf } from "../../analysis/callgraph/model.js";
import type { RaceFinding } from "../../analysis/checks/races/races.js";
import type { Range } from "../place.js";
import type { Survey } from "../survey.js";

/** An order of two runs, A and B, in which a race does its harm. */
export interface Interleaving {
  readonly turns: readonly (Range & { readonly run: "A" | "B"; readonly action: string })[];
  readonly outcome: string;
}

export function interleavingOf(survey: Survey, finding: RaceFinding): Interleaving {
  const turn = (run: "A" | "B", call: Call, action: string): Interleaving["turns"][number] => ({
    run,
    action,
    ...survey.rangeOf(spotOf(call)),
  });
  const write = finding.call;
  switch (finding.kind) {
    case "lost-update": {
      const read = finding.pair.first.anchor;
      return {
        turns: [
          turn("A", read, "reads the file"),
          turn("B", read, "reads the same content"),
          turn("A", write, "writes its change"),
          turn("B", write, "writes the old content with its own change"),
        ],
        outcome: "A's change is lost.",
      };
    }
    case "create-race": {
      const check = finding.pair.first.anchor;
      return {
        turns: [
          turn("A", check, "finds the file absent"),
          turn("B", check, "finds it absent too"),
          turn("A", write, "creates it"),
          turn("B", write, "creates it again"),
        ],
        outcome: "What A wrote is lost, and both take the file for their own.",
      };
    }
    case "stale-snapshot":
      return {
        turns: [
          turn("A", finding.load, "loads the file"),
          turn("B", finding.other?.pair?.write.anchor ?? write, "saves a change"),
          turn("A", write, "saves the copy that it loaded"),
        ],
        outcome: "B's change is lost.",
      };
    case "mismatched-lock":
      return {
        turns: [
          turn("A", finding.lock.call, "takes the lock"),
          turn("B", write, "writes, as that lock does not stop it"),
          turn("A", finding.other.access.call, "uses the file as if it were alone"),
        ],
        outcome: "A overwrites B's change, or sees it half made.",
      };
    case "overlapping-write": {
      const { reader } = finding;
      return {
        turns: [
          turn("A", write, "empties the file and starts to write"),
          reader ? turn("B", reader.access.call, "reads the file") : turn("B", write, "empties it and writes"),
          turn("A", write, "writes the rest"),
        ],
        outcome: reader ? "B has read an empty or half-written file." : "The file holds parts of both.",
      };
    }
    case "shared-file":
      return {
        turns: [turn("A", write, "writes"), turn("B", write, "writes from another process")],
        outcome: "Nothing orders the two, so one can overwrite the other.",
      };
  }
}
