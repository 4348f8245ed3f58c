import { isUtf8 } from "node:buffer";
import { readFileSync } from "node:fs";
import type { Analysis } from "../../analysis/analysis.js";
import type { Fn, Module, Spot } from "../../analysis/callgraph/model.js";
import type { BlockingFinding } from "../../analysis/checks/blocking/blocking.js";
import type { RaceFinding } from "../../analysis/checks/races/races.js";
import { callName, Wording } from "../../analysis/checks/wording.js";
import { memo } from "../../analysis/maps.js";
import type { View } from "../../analysis/project/snapshot.js";
import { lineAt, lineBreaks, type Source, sourceOf } from "../../analysis/project/source.js";
import { PACKAGE_NAME } from "../../eslint/settings.js";
import { repairBlocking } from "../../fix/plan/blocking-repairs.js";
import { repairRace } from "../../fix/plan/race-repairs.js";
import type { Repair } from "../../fix/repairs.js";
import { Workspace } from "../../fix/workspace.js";
import { ParsedFile } from "../../syntax/parsed-file.js";
import type { Place } from "../place.js";
import type { Survey } from "../survey.js";
import { OutsideUsers } from "./outside-users.js";

/** A finding that has a repair or could have one. */
export interface Fault {
  /** What it is known by in the next revision, where its lines have moved and it may be inside a new callback. */
  readonly key: string;
  readonly fn: Fn;
  readonly spot: Spot;
  readonly summary: string;
  readonly repair: () => Repair;
}

/** The project with some files' texts replaced in memory, analysed afresh. */
export class Revision {
  readonly workspace: Workspace;
  private knownFaults: readonly Fault[] | undefined;

  private constructor(
    private readonly survey: Survey,
    /** The new text of each file that differs from the disk. */
    readonly texts: ReadonlyMap<string, string>,
    readonly view: View,
    analysis: Analysis,
    private readonly files: Files,
  ) {
    const { blockingOptions: blocking, raceOptions: races, configured } = survey;
    const helpers = configured?.settings.helpers ?? PACKAGE_NAME;
    const isUsedOutside = (module: Module, name: string): boolean => files.outside.mayUse(module, name);
    const options = { blocking, races, helpers, scope: "project", isUsedOutside } as const;
    const wording = Object.assign(new Wording(view), { place: (spot: Spot) => spell(this.placeOf(spot)) });
    this.workspace = new Workspace(analysis, view, wording, options, ({ file }) =>
      files.open(file.path, view.textOf(file.path), file.skipped),
    );
  }

  /** The project as it is on disk. */
  static of(survey: Survey): Revision {
    return new Revision(survey, new Map(), survey.view, survey.analysis, new Files(survey));
  }

  with(texts: ReadonlyMap<string, string>): Revision {
    const view = revised(this.view, new Map([...texts].map(([path, text]) => [path, sourceOf(path, text)])));
    return new Revision(this.survey, new Map([...this.texts, ...texts]), view, this.survey.analyse(view), this.files);
  }

  /** The findings of the two main rules in the whole project. */
  get faults(): readonly Fault[] {
    const { analysis, blocking, races } = this.workspace;
    const isOn = (rule: "no-blocking-in-async" | "no-unlocked-write"): boolean =>
      this.survey.levelOf(rule) !== undefined;
    return (this.knownFaults ??= analysis.graph.modules.flatMap((module) => [
      ...(isOn("no-unlocked-write") ? races.findingsIn(module).map((finding) => this.ofRace(finding)) : []),
      ...(isOn("no-blocking-in-async") ? blocking.findingsIn(module).map((finding) => this.ofBlocking(finding)) : []),
    ]));
  }

  ofBlocking(finding: BlockingFinding): Fault {
    const { fn, call, spot } = finding;
    const summary = `${call ? callName(call) : "A loop"} blocks`;
    return { key: `${keyOf(fn)} ${summary}`, fn, spot, summary, repair: () => repairBlocking(this.workspace, finding) };
  }

  ofRace(finding: RaceFinding): Fault {
    const { call, kind } = finding;
    const spot = { module: call.fn.module, point: call.site.to };
    const summary = `${callName(call)} races (${kind.replaceAll("-", " ")})`;
    return {
      key: `${keyOf(call.fn)} ${kind}`,
      fn: call.fn,
      spot,
      summary,
      repair: () => repairRace(this.workspace, finding),
    };
  }

  placeOf({ module: { file }, point }: Spot): Place {
    return { file: this.survey.nameOf(file.path), line: this.view.locate(file.path, point).line };
  }
}

/** A function by its file and the nearest name around it. */
export function keyOf(fn: Fn): string {
  let named = fn;
  while (!named.ir.name && named.parent) named = named.parent;
  return `${fn.module.file.path} ${named.ir.name}`;
}

function spell({ file, line }: Place): string {
  return `${file}:${line}`;
}

/** What the revisions of one run share. */
class Files {
  private readonly parsed = new Map<string, ParsedFile | undefined>();
  readonly outside: OutsideUsers;

  constructor(survey: Survey) {
    this.outside = new OutsideUsers(survey);
  }

  /** Nothing for a file that the command does not edit: a component, or one whose bytes its text does not stand for. */
  open(path: string, text: string, skipped: string | undefined): ParsedFile | undefined {
    if (this.parsed.get(path)?.text !== text) this.parsed.delete(path);
    return memo(this.parsed, path, () =>
      skipped === undefined && /\.[cm]?[jt]sx?$/.test(path) && isUtf8(readFileSync(path))
        ? ParsedFile.of(path, text)
        : undefined,
    );
  }
}

function revised(view: View, sources: ReadonlyMap<string, Source>): View {
  const files = view.snapshot.files.map((file) => {
    const { ir, skipped } = sources.get(file.path) ?? {};
    if (!ir) return file;
    const added = ir.specifiers.filter((specifier) => !file.imports.has(specifier));
    const imports = new Map([
      ...file.imports,
      ...added.map((specifier) => [specifier, view.resolve(file.path, specifier)] as const),
    ]);
    return { ...file, ir, skipped, imports };
  });
  return {
    ...view,
    snapshot: { ...view.snapshot, files },
    textOf: (path) => sources.get(path)?.text ?? view.textOf(path),
    locate(path, point) {
      const source = sources.get(path);
      if (!source) return view.locate(path, point);
      const [start = 0, end = 0] = source.spans.subarray(2 * point);
      return {
        start,
        end,
        get line(): number {
          return lineAt(source.text, start, (source.breaks ??= lineBreaks(source.text)));
        },
      };
    },
  };
}
