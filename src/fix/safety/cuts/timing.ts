import { FLEETING_MEMBERS } from "../../../catalog/call-effects.js";
import type { Effects, Start } from "../../../analysis/effects/summary/effects.js";
import { changesFile } from "../../../analysis/effects/summary/library-calls.js";
import { CLOCK, spellPlace } from "../../../analysis/effects/summary/place.js";
import { textOf } from "../../../analysis/ir/queries.js";
import type { Workspace } from "../../workspace.js";
import { cite, describeSpot } from "../doubts.js";
import { type Objection, refuted, unknown } from "../obligation.js";
import { mayAnswer } from "./entries.js";
import type { Stretch } from "./stretches.js";

/** What must not come late, by the call that does it. */
const LATE: Partial<Record<Start["kind"], (cited: string) => string>> = {
  listener: (cited) => `an event could come before ${cited} listens for it`,
  clearing: (cited) => `the timer could fire before ${cited} clears it`,
  exit: (cited) => `other code would run before ${cited} ends the process`,
};

const TRANSACTION = /^\s*(begin|savepoint|start\s*transaction)/i;

/** What in a stretch has to happen in the same turn as the rest. `stays` tells whether a part is no mover. */
export function judgeTiming(
  workspace: Workspace,
  { before, during, after }: Stretch,
  stays: (part: Effects) => boolean,
): Objection | undefined {
  for (const { call } of before.unknown.values()) {
    const [text] = call?.site.args ?? [];
    const begins = text ? TRANSACTION.test(textOf(call!.fn.module.ir, text)) : false;
    if (begins && call!.site.use !== "awaited") return refuted("timing", "a transaction is open");
  }
  for (const start of after.starts.values()) {
    const late = LATE[start.kind];
    if (late) return unknown("timing", late(cite(workspace, start)));
  }
  for (const start of before.starts.values()) {
    if (start.kind === "callback" || start.kind === "promise")
      return unknown("timing", `what ${cite(workspace, start)} starts could now finish first`);
  }
  const answer = [...before.unknown.values()].find(mayAnswer);
  const changes = (part: Effects): boolean =>
    [...part.files.values()].some(({ contact }) => contact.sync && changesFile(contact)) || stays(part);
  if (answer && (changes(during) || changes(after)))
    return unknown("timing", `the client could act on ${cite(workspace, answer)} before the rest is done`);
  const match = [...after.reads.values()].find(({ place }) => place.key.startsWith("g:RegExp."));
  if (match) return unknown("isolation", `other calls could use \`${spellPlace(match.place)}\` in between`);
  const fleeting = [...after.reads.values()].find(
    ({ place }) => place.root.kind === "parameter" && place.path.some((step) => FLEETING_MEMBERS.has(step)),
  );
  if (fleeting) return unknown("timing", `\`${spellPlace(fleeting.place)}\` is lost if the client goes away first`);
  const time = during.reads.has(CLOCK.key) ? (before.reads.get(CLOCK.key) ?? after.reads.get(CLOCK.key)) : undefined;
  if (time) return unknown("timing", `two calls could read the same time ${describeSpot(workspace, time.spot)}`);
  // The runtime reads its own globals, the environment and the working directory unseen. The exit code can wait.
  const global =
    [...before.writes.values()].find(({ place }) => place.root.kind === "global" && place.path.at(-1) !== "exitCode") ??
    [...after.writes.values()].find(({ place }) => /^g:(global(This)?\.|process\.\[)/.test(place.key));
  return global && unknown("isolation", `other calls could use \`${spellPlace(global.place)}\` in between`);
}
