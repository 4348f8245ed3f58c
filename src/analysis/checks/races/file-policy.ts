import { PER_USER_PLACE } from "../../../catalog/path-functions.js";
import type { FileUse } from "../../effects/file-uses.js";
import type { Lock } from "../../locksets/lock.js";
import { fileMatcher } from "../../paths/file-globs.js";
import { hasTrait, render, type SymbolicValue } from "../../paths/symbolic-value.js";

export interface RaceOptions {
  readonly acrossProcesses: boolean;
  readonly sharedFiles: readonly string[];
  readonly privateFiles: readonly string[];
  /** An application's races are reported without evidence of a second party. */
  readonly speculative?: boolean;
}

/** What the user's options say of a file: who else may use it, and so which locks count. */
export class FilePolicy {
  readonly isShared: (file: SymbolicValue) => boolean;
  private readonly isListedPrivate: (file: SymbolicValue) => boolean;

  constructor(private readonly options: RaceOptions) {
    this.isShared = fileMatcher(options.sharedFiles);
    this.isListedPrivate = fileMatcher(options.privateFiles);
  }

  get isSpeculative(): boolean {
    return this.options.speculative === true;
  }

  /** A made-up name is private to its invocation, but not to the parallel calls inside that. */
  isPrivate({ file, overlap }: FileUse): boolean {
    return (
      (hasTrait(file, "unique") && !overlap) || this.isListedPrivate(file) || /^\/dev\//.test(render(file, () => ""))
    );
  }

  /** Whether other processes are to be reckoned with for this file. */
  hasRivals({ file }: FileUse): boolean {
    return (this.options.acrossProcesses || this.isShared(file)) && !isOwnProcess(file);
  }

  counted(use: FileUse, locks: readonly Lock[]): Lock[] {
    return locks.filter((lock) => lock.acrossProcesses || !this.hasRivals(use));
  }

  exclusive(use: FileUse, locks: readonly Lock[]): Lock[] {
    return this.counted(use, locks).filter((lock) => !lock.shared);
  }
}

/** Whether no other process can come by the same name. */
export function isOwnProcess(file: SymbolicValue): boolean {
  return hasTrait(file, "per-process") || hasTrait(file, "unique");
}

/** Whether the file is under the user's home folder, where each of their terminals and windows finds it. */
export function isPerUser({ key }: SymbolicValue): boolean {
  return PER_USER_PLACE.test(key);
}
