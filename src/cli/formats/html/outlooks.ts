import { memo } from "../../../analysis/maps.js";
import { type Outlook, outlooksIn } from "../../fix/outlook.js";
import type { BlockingEntry } from "../../report/blocking-calls.js";
import type { Finding } from "../../report/findings.js";
import type { Race } from "../../report/shared-files.js";
import { type Range, spellPlace } from "../../place.js";
import type { Survey } from "../../survey.js";

type Subject = Pick<Finding, "survey" | "ways" | "race">;

/** What `interlock fix` would do about the entries of a report. */
export class Outlooks {
  private readonly subjects = new Map<string, Subject>();
  private readonly judges = new Map<Survey, ReturnType<typeof outlooksIn>>();

  constructor(findings: readonly Finding[]) {
    for (const finding of findings) {
      const { survey, ways, race, message } = finding;
      if (race) this.subjects.set(spellPlace(finding) + message, finding);
      for (const way of ways) {
        this.subjects.set(keyOf(survey.rangeOf(way.spot), survey.rangeOf(way.source.spot)), { survey, ways: [way] });
      }
    }
  }

  /** For the chain that the entry leads with. */
  ofCall({ chains }: BlockingEntry): Outlook | undefined {
    const { steps } = chains[0]!;
    return this.of(keyOf(steps[0]!, steps.at(-1)!));
  }

  ofRace(race: Race): Outlook | undefined {
    return this.of(spellPlace(race) + race.message);
  }

  private of(key: string): Outlook | undefined {
    const subject = this.subjects.get(key);
    return subject && memo(this.judges, subject.survey, () => outlooksIn(subject.survey))(subject);
  }
}

function keyOf(...ranges: Range[]): string {
  return ranges.map((range) => `${spellPlace(range)}:${range.endColumn}`).join();
}
