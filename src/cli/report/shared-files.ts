import { isWrite } from "../../analysis/effects/file-accesses.js";
import type { FileUse } from "../../analysis/effects/file-uses.js";
import type { RaceFinding } from "../../analysis/checks/races/races.js";
import { describeSymbolic, isCallersChoice, placeholder, render } from "../../analysis/paths/symbolic-value.js";
import { namingCall } from "../../baseline/race-causes.js";
import { callName, fileName, lockName } from "../../analysis/checks/wording.js";
import { append, memo } from "../../analysis/maps.js";
import { spotOf } from "../../analysis/callgraph/model.js";
import { nameOf } from "./blocking-calls.js";
import { byPlace, type Place } from "../place.js";
import type { Survey } from "../survey.js";
import type { Finding } from "./findings.js";
import { type Interleaving, interleavingOf } from "./interleaving.js";

export interface SharedFile {
  /** As far as the source tells it, with `${…}` for the rest. */
  readonly path: string;
  readonly writers: readonly FileUser[];
  readonly readers: readonly FileUser[];
  /** The handlers under which it is written. */
  readonly handlers: readonly string[];
  readonly findings: readonly Race[];
}

export interface Race extends Place {
  readonly kind: RaceFinding["kind"];
  readonly message: string;
  readonly interleaving: Interleaving;
}

/** A call that uses a file. One that is reached with different locks held is listed once for each set of them. */
export interface FileUser extends Place {
  readonly call: string;
  readonly function: string;
  readonly effect: string;
  readonly locks: readonly string[];
}

/** What one survey knows of a file. The same path can be known in several ways, or to several surveys. */
interface Sighting {
  readonly survey: Survey;
  readonly uses: readonly FileUse[];
  readonly findings: Finding[];
}

/**
 * The files that the findings are on, and then those of the `wanted` ones that are written, and used from two places or
 * by code that can overlap.
 */
export function listSharedFiles(
  surveys: readonly Survey[],
  findings: readonly Finding[],
  wanted: (survey: Survey, uses: readonly FileUse[]) => boolean,
): SharedFile[] {
  const sightings = new Map<readonly FileUse[], Sighting>();
  for (const finding of findings) {
    const { survey, race } = finding;
    const uses = race && survey.races.uses.sharing(race.use);
    if (uses) memo(sightings, uses, () => ({ survey, uses, findings: [] })).findings.push(finding);
  }
  for (const survey of surveys.filter((one) => one.levelOf("no-unlocked-write"))) {
    for (const uses of survey.races.uses.files()) {
      if (isShared(uses) && wanted(survey, uses)) memo(sightings, uses, () => ({ survey, uses, findings: [] }));
    }
  }
  const byPath = new Map<string, Sighting[]>();
  for (const sighting of sightings.values()) append(byPath, keyOf(sighting), sighting);
  const files = [...byPath.values()].map(describe);
  const counts = new Map<string, number>();
  for (const { path } of files) counts.set(path, (counts.get(path) ?? 0) + 1);
  return files
    .map((file) => (counts.get(file.path)! > 1 ? { ...file, path: `${file.path} in ${file.writers[0]?.file}` } : file))
    .sort((a, b) => b.findings.length - a.findings.length || b.writers.length - a.writers.length);
}

function isWriter({ access }: FileUse): boolean {
  return isWrite(access) || /^(append|create)$/.test(access.effect);
}

function isShared(uses: readonly FileUse[]): boolean {
  const writers = uses.filter(isWriter);
  const calls = new Set(
    uses
      .filter((use) => isWriter(use) || use.access.effect === "read")
      .map((use) => `${spotKey(use)} ${use.access.effect}`),
  );
  const isFile = writers.some(({ access }) => access.operation.effect !== "make-folder");
  return isFile && (calls.size > 1 || writers.some(({ overlap }) => overlap));
}

function spotKey(use: FileUse): string {
  const { fn, site } = namingCall(use);
  return `${fn.module.file.path}:${site.to}`;
}

/** A path that is only a variable's name means one file within one module at most. */
function keyOf({ uses }: Sighting): string {
  const use = uses.find(isWriter) ?? uses[0]!;
  const isNamed = /[\p{L}\p{N}]/u.test(render(use.file, () => "").replace(/\.\w+$/, ""));
  return isNamed ? pathOf(use) : `${pathOf(use)}\n${namingCall(use).fn.module.file.path}`;
}

function describe(sightings: readonly Sighting[]): SharedFile {
  const uses = sightings.flatMap(({ survey, uses }) => uses.map((use) => ({ survey, use })));
  const writers = uses.filter(({ use }) => isWriter(use));
  const handlers = writers.flatMap(({ use }) => (use.overlap?.kind === "handler" && use.overlap.fn.role?.label) || []);
  const races = sightings
    .flatMap(({ findings }) => findings)
    .map(({ survey, race, file, line, message }) => ({
      kind: race!.kind,
      file,
      line,
      message,
      interleaving: interleavingOf(survey, race!),
    }));
  return {
    path: pathOf((writers[0] ?? uses[0]!).use),
    writers: usersOf(writers),
    readers: usersOf(uses.filter(({ use }) => use.access.effect === "read")),
    handlers: [...new Set(handlers)],
    findings: races.sort(byPlace),
  };
}

function pathOf(use: FileUse): string {
  const path = render(use.file, (part) => placeholder(describeSymbolic(part)));
  return isCallersChoice(use.file) || /^\$\{[^}]*\}$/.test(path) ? fileName(use) : path;
}

function usersOf(uses: readonly { survey: Survey; use: FileUse }[]): FileUser[] {
  const users = new Map<string, FileUser>();
  for (const { survey, use } of uses) {
    const anchor = namingCall(use);
    const held = use.locks.filter(({ kind }) => kind !== "flag");
    const locks = [
      ...new Set(held.map((lock) => lockName(lock).replaceAll("`", "") + (lock.shared ? " (shared)" : ""))),
    ];
    const { effect } = use.access;
    memo(users, JSON.stringify([spotKey(use), effect, locks]), () => ({
      call: callName(anchor).replaceAll("`", ""),
      function: nameOf(anchor.fn),
      ...survey.placeOf(spotOf(anchor)),
      effect,
      locks,
    }));
  }
  return [...users.values()].sort(byPlace);
}
