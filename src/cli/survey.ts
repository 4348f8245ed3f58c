import type { ApiName } from "../catalog/api-name.js";
import type { Cost } from "../catalog/blocking-calls.js";
import { Analysis, DEFAULT_BLOCKING, DEFAULT_RACES } from "../analysis/analysis.js";
import type { Blocking, BlockingOptions, ReportAt } from "../analysis/checks/blocking/blocking.js";
import { placementOf } from "../analysis/checks/blocking/findings.js";
import type { Races } from "../analysis/checks/races/races.js";
import { Wording } from "../analysis/checks/wording.js";
import type { Call, Fn, Module, Spot } from "../analysis/callgraph/model.js";
import { findRoot, isInside, relativePath } from "../analysis/project/root.js";
import type { View } from "../analysis/project/snapshot.js";
import { lineAt, lineBreaks, readSource } from "../analysis/project/source.js";
import { handlersAbove } from "../analysis/checks/blocking/handlers-above.js";
import type { FileUse } from "../analysis/effects/file-uses.js";
import { descend } from "../analysis/effects/propagation.js";
import { memo } from "../analysis/maps.js";
import { BlockingCauses } from "../baseline/blocking-causes.js";
import { RaceCauses } from "../baseline/race-causes.js";
import { readSettings, type Settings } from "../eslint/settings.js";
import { type SkippedCall, skippedCalls } from "../eslint/skipped-calls.js";
import { type CompanionFault, runCompanions } from "./companions.js";
import type { Configured, Level } from "./eslint-setup.js";
import { isCompanion, RULE_NAMES, type RuleName } from "./rule-guide.js";
import { type OpenProject, openProject } from "./open-project.js";
import { Misuse } from "./misuse.js";
import { type Place, type Range, spellPlace } from "./place.js";

/** What the flags say. One that was not given leaves the choice to ESLint's configuration, or to the default. */
export interface SurveyOptions {
  readonly minCost?: Cost;
  readonly roots?: BlockingOptions["roots"];
  readonly acrossProcesses?: boolean;
  readonly ignore: readonly string[];
  /** The companion rules, and calls into skipped files, set the exit status too. */
  readonly enforcesAll?: boolean;
}

/** The analysis of the project that a folder is in. Calls are followed everywhere, and reported on in the folder. */
export class Survey {
  readonly settings: Settings;
  readonly view: View;
  readonly analysis: Analysis;
  readonly blocking: Blocking;
  readonly races: Races;
  readonly wording: Wording;
  readonly blockingOptions: BlockingOptions;
  readonly reportAt: ReportAt;
  /** The command lists every call, unless it follows ESLint's configuration. */
  readonly groupMinor: boolean;
  readonly raceOptions: typeof DEFAULT_RACES;
  /** Analyses another version of the project in the same way. */
  readonly analyse: (view: View) => Analysis;
  readonly blockingCauses: BlockingCauses;
  readonly raceCauses: RaceCauses;
  /** Those of the folder, and those of the whole project. */
  readonly modules: ReadonlySet<Module>;
  readonly everywhere: ReadonlySet<Module>;
  /** The built or ignored folders in the folder that hold source files. */
  readonly passedOver: readonly string[];
  private knownCrowded: ReadonlySet<Call> | undefined;
  private readonly faults = new Map<Module, readonly CompanionFault[]>();
  private readonly skipped = new Map<Module, readonly (SkippedCall & { readonly rule: RuleName })[]>();
  private readonly handlers = new Map<Fn, Map<Fn, () => Call[]>>();
  private readonly breaks = new Map<string, readonly number[]>();

  /**
   * `file` is analysed even if the project leaves it out. With `configured`, only its files are reported on.
   * @throws Misuse when the folder has no source files, or the project too many.
   */
  constructor(
    folder: string,
    private readonly cwd: string,
    readonly options: SurveyOptions,
    progress: (text: string) => void,
    file?: string,
    readonly configured?: Configured,
  ) {
    progress("Finding files…");
    const { root = findRoot(folder, cwd), settings = readSettings({}, cwd), rules, files: chosen } = configured ?? {};
    this.settings = settings;
    const ignore = [...options.ignore, ...settings.ignore];
    const open = (): OpenProject => openProject(root, folder, ignore);
    const { project, files, passedOver } = configured
      ? memo(configured.projects, JSON.stringify([root, ignore]), open)
      : open();
    progress(`Reading ${files} ${files === 1 ? "file" : "files"}…`);
    const saved = project.view();
    const isLeftOut = file !== undefined && !saved.snapshot.files.some(({ path }) => path === file);
    this.view = isLeftOut ? project.view({ path: file, text: readSource(file).text }) : saved;
    progress("Following calls…");
    const {
      handlers,
      reportAt = "auto",
      groupMinor,
      ...ofBlocking
    }: { handlers?: ApiName[]; reportAt?: ReportAt; groupMinor?: boolean } = rules?.["no-blocking-in-async"]?.options ??
    {};
    this.analyse = ({ snapshot }) => Analysis.of(snapshot, handlers, settings.helpers);
    this.analysis = this.analyse(this.view);
    this.everywhere = new Set(this.analysis.graph.modules.filter((module) => chosen?.has(module.file.path) ?? true));
    this.modules = new Set([...this.everywhere].filter((module) => isInside(folder, module.file.path)));
    this.passedOver = passedOver.map((path) => this.nameOf(path)).sort();
    if (this.modules.size === 0 && !configured) {
      const [other] = this.passedOver;
      const hint = other === undefined ? "" : ` Built and ignored folders have to be named: \`interlock ${other}\`.`;
      throw new Misuse(`There are no JavaScript or TypeScript source files in ${folder}.${hint}`);
    }
    progress("Checking…");
    const ofRules = { ...DEFAULT_BLOCKING, ...ofBlocking, ...DEFAULT_RACES, ...rules?.["no-unlocked-write"]?.options };
    const { minCost = ofRules.minCost, roots = ofRules.roots, acrossProcesses = ofRules.acrossProcesses } = options;
    this.blockingOptions = { ...ofRules, minCost, roots, dependencies: settings.dependencies };
    this.reportAt = reportAt;
    const selection = { ...ofBlocking, roots, reportAt, groupMinor, ...(options.minCost && { minCost }) };
    this.groupMinor = configured !== undefined && placementOf(selection).groupMinor;
    this.blocking = this.analysis.blocking(this.blockingOptions);
    this.raceOptions = { ...ofRules, acrossProcesses };
    this.races = this.analysis.races(this.raceOptions);
    this.blockingCauses = new BlockingCauses(this.analysis, this.blocking);
    this.raceCauses = new RaceCauses(this.analysis.graph, this.races);
    this.wording = new PlaceWording(this);
  }

  /** The calls above which some ways to a write were not followed. */
  get crowdedWrites(): ReadonlySet<Call> {
    return (this.knownCrowded ??= new Set(this.races.uses.bounds()));
  }

  /** Nothing for a rule that is off. */
  levelOf(rule: RuleName): Level | undefined {
    if (this.configured) return this.configured.rules[rule]?.level;
    return this.options.enforcesAll || !isCompanion(rule) ? "error" : "warning";
  }

  /** What the companion rules that are on report in a module. */
  faultsIn(module: Module): readonly CompanionFault[] {
    const rules = RULE_NAMES.filter(isCompanion).filter((rule) => this.levelOf(rule));
    const { settings, view, analysis, wording } = this;
    return memo(this.faults, module, () => runCompanions({ settings, view, analysis, wording, module }, rules));
  }

  /** As in ESLint, they are reports of the first main rule that is on. */
  skippedCallsIn(module: Module): readonly (SkippedCall & { readonly rule: RuleName })[] {
    return memo(this.skipped, module, () => {
      const on = this.configured ? (Object.keys(this.configured.rules) as RuleName[]) : RULE_NAMES;
      const rule = on.find((name) => !isCompanion(name));
      return rule ? skippedCalls({ analysis: this.analysis, module }).map((call) => ({ ...call, rule })) : [];
    });
  }

  handlersAbove(fn: Fn): Map<Fn, () => Call[]> {
    return memo(this.handlers, fn, () => handlersAbove(this.analysis.contexts, fn));
  }

  /** Whether any of the uses passes through the folder. */
  touches(uses: readonly FileUse[]): boolean {
    return uses.some(({ top }) => descend(top).some(({ call }) => this.modules.has(call.fn.module)));
  }

  nameOf(path: string): string {
    return relativePath(this.cwd, path) || ".";
  }

  placeOf({ module: { file }, point }: Spot): Place {
    return { file: this.nameOf(file.path), line: this.view.locate(file.path, point).line };
  }

  rangeOf({ module, point }: Spot): Range {
    const { start, end } = this.view.locate(module.file.path, point);
    return this.rangeIn(module, start, end);
  }

  rangeIn({ file: { path } }: Module, start: number, end: number): Range {
    const text = this.view.textOf(path);
    const breaks = memo(this.breaks, path, () => lineBreaks(text));
    const at = (offset: number): [number, number] => {
      const line = lineAt(text, offset, breaks);
      const before = breaks[line - 2] ?? -1;
      return [line, offset - before - (before >= 0 && text.startsWith("\r\n", before) ? 1 : 0)];
    };
    const [[line, column], [endLine, endColumn]] = [at(start), at(end)];
    return { file: this.nameOf(path), line, column, endLine, endColumn };
  }
}

/** Messages name files as the rest of the report does. */
class PlaceWording extends Wording {
  constructor(private readonly survey: Survey) {
    super(survey.view);
  }

  override place(spot: Spot): string {
    return spellPlace(this.survey.placeOf(spot));
  }
}
