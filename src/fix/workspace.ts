import type { Analysis, DEFAULT_RACES } from "../analysis/analysis.js";
import type { Call, Module } from "../analysis/callgraph/model.js";
import type { Blocking, BlockingOptions } from "../analysis/checks/blocking/blocking.js";
import type { Races } from "../analysis/checks/races/races.js";
import type { Wording } from "../analysis/checks/wording.js";
import type { FileUse } from "../analysis/effects/file-uses.js";
import type { Locksets } from "../analysis/locksets/locksets.js";
import { memo } from "../analysis/maps.js";
import type { View } from "../analysis/project/snapshot.js";
import type { SourceFile } from "../syntax/source-file.js";

export interface FixOptions {
  readonly blocking: BlockingOptions;
  readonly races: typeof DEFAULT_RACES;
  /** The module prefix that fixes import `/locks` and `/scheduler` from. */
  readonly helpers: string;
  /** ESLint edits one file at a time, and must not search the project for references on a keystroke. */
  readonly scope: "file" | "project";
  /** Whether a file that was left out of the analysis seems to use a member of a module. */
  readonly isUsedOutside?: (module: Module, name: string) => boolean;
}

/** One version of a project, as repairs see it. It owns all that is worked out for them. */
export class Workspace {
  private readonly helpers = new Map<unknown, unknown>();

  /** `open` gives the modules that may be edited. */
  constructor(
    readonly analysis: Analysis,
    readonly view: View,
    readonly wording: Wording,
    readonly options: FixOptions,
    readonly open: (module: Module) => SourceFile | undefined,
  ) {}

  get races(): Races {
    return this.analysis.races(this.options.races);
  }

  get blocking(): Blocking {
    return this.analysis.blocking(this.options.blocking);
  }

  get held(): Locksets {
    return this.analysis.locksets(this.options.races.locks);
  }

  /** The one instance of a class that keeps tables about this version. */
  one<T>(Helper: new (workspace: Workspace) => T): T {
    return memo(this.helpers, Helper, () => new Helper(this)) as T;
  }

  /** The file uses that a call is on the way to, or is. */
  usesThrough(call: Call): readonly FileUse[] {
    return this.races.uses.through(call);
  }
}
