/** What a run of first-time lints may spend on sweeps at once, and then as a share of its time. */
const BURST_MS = 100;
const SHARE = 1 / 100;
/** A pause this long between two lints is a person's, not a batch's or a typist's. */
const PAUSE_MS = 1000;

interface Linted {
  readonly path: string;
  readonly text: string;
}

/**
 * Decides where to check the disk for changes before a lint. Checking everywhere before every file would make a batch
 * run quadratic, and only a batch run lints many files, each for the first time, with no pause between them. Doing so
 * at every keystroke would cost more than the lint, and a typist changes no other file without a pause.
 */
export class SweepBudget {
  private readonly linted = new Set<string>();
  private last: Linted | undefined;
  private credit = BURST_MS;
  private lastAsked = performance.now();

  /** `unsaved` says that the file's text is not that of the disk. */
  ask(file: Linted | undefined, unsaved: boolean): "everywhere" | "nearby" | "nowhere" {
    const now = performance.now();
    const waited = now - this.lastAsked;
    const isKeystroke = unsaved && file !== undefined && this.continuesBurst(file);
    this.lastAsked = now;
    this.last = file && { path: file.path, text: file.text };
    if (isKeystroke) return "nearby";
    const again = file === undefined || this.linted.has(file.path);
    if (again) this.linted.clear();
    if (file) this.linted.add(file.path);
    this.credit = again || waited > PAUSE_MS ? BURST_MS : Math.min(BURST_MS, this.credit + waited * SHARE);
    return this.credit > 0 || unsaved ? "everywhere" : "nowhere";
  }

  /** Whether the last lint was just now, and of another text of this file. */
  continuesBurst({ path, text }: Linted): boolean {
    return path === this.last?.path && text !== this.last.text && performance.now() - this.lastAsked < PAUSE_MS;
  }

  /** Runs a sweep, and charges its time. */
  spend(sweep: () => void): void {
    const began = performance.now();
    sweep();
    this.lastAsked = performance.now();
    this.credit -= this.lastAsked - began;
  }
}
