import type { ModuleIR } from "../ir/module-ir.js";

const DECODER = new TextDecoder();

/**
 * A file that was read from the disk, with its text kept as bytes. V8 lets its heap grow to several times what is live
 * in it, and bytes lie outside it. Few texts are needed again, but some fixes search them all at each keystroke, so a
 * decoded text stays until memory is next collected.
 */
export class StoredSource {
  breaks: readonly number[] | undefined = undefined;
  readonly spans: Int32Array;
  private decoded: WeakRef<{ readonly text: string }> | undefined = undefined;

  constructor(
    private readonly bytes: Uint8Array,
    readonly ir: ModuleIR,
  ) {
    this.spans = ir.spans;
  }

  get text(): string {
    let held = this.decoded?.deref();
    if (!held) this.decoded = new WeakRef((held = { text: DECODER.decode(this.bytes) }));
    return held.text;
  }
}
