import { memo } from "../maps.js";
import { type Installed, treeOf } from "../project/resolution/installed.js";
import { Lookups } from "../project/resolution/lookups.js";
import { effectOf, mayBlock, type PackageEffect, type WrittenCall } from "./package-effects.js";
import { PackageGraph } from "./package-graph.js";
import { type ScannedFile, Scanner } from "./scan.js";

/** Graphs are kept for this much source. The rest are built again if a new question needs them. */
const MOST_KEPT_BYTES = 1024 * 1024;
/** Each way of writing a call is a question, and typing makes many. */
const MOST_ANSWERS = 500;

/** What is known of one entry point of an installed package. */
interface Known {
  readonly installed: Installed;
  /** Empty once it is known that nothing in it blocks. */
  files: readonly ScannedFile[];
  readonly suspects: Map<string, boolean>;
  readonly effects: Map<string, PackageEffect | undefined>;
}

/** The effects of installed packages. It holds nothing of any project's graph, and so outlives every edit. */
export class PackageCache {
  private readonly known = new Map<string, Known>();
  /** The least lately used first. */
  private readonly graphs = new Map<Known, PackageGraph>();
  /** One for each state of each `node_modules`, as packages share most of what they import. */
  private scanner: { readonly install: string; readonly scanner: Scanner } | undefined;

  /** Whether a call of an API blocks for any arguments at all. Most are ruled out here. */
  mayBlock(installed: Installed, name: string): boolean {
    const known = this.knownOf(installed);
    return known.files.length > 0 && memo(known.suspects, name, () => mayBlock(this.graphOf(known), name));
  }

  effectOf(installed: Installed, name: string, calls: readonly WrittenCall[]): PackageEffect | undefined {
    const known = this.knownOf(installed);
    if (known.effects.size >= MOST_ANSWERS) known.effects.clear();
    return memo(known.effects, JSON.stringify([name, calls]), () => effectOf(this.graphOf(known), name, calls));
  }

  private knownOf(installed: Installed): Known {
    const old = this.known.get(installed.entry);
    if (old?.installed.version === installed.version && old.installed.install === installed.install) return old;
    if (old) this.graphs.delete(old);
    if (old || this.scanner?.install !== installed.install)
      this.scanner = { install: installed.install, scanner: new Scanner(new Lookups(treeOf(installed.entry).stamps)) };
    const files = this.scanner.scanner.scan(installed.entry);
    const known: Known = { installed, files, suspects: new Map(), effects: new Map() };
    this.known.set(installed.entry, known);
    return known;
  }

  private graphOf(known: Known): PackageGraph {
    const graph = this.graphs.get(known) ?? new PackageGraph(known.installed.entry, known.files);
    this.graphs.delete(known);
    if (graph.blockers.size === 0) known.files = [];
    else this.graphs.set(known, graph);
    let bytes = [...this.graphs.values()].reduce((sum, kept) => sum + kept.bytes, 0);
    for (const [other, kept] of this.graphs) {
      if (bytes <= MOST_KEPT_BYTES || kept === graph) break;
      this.graphs.delete(other);
      bytes -= kept.bytes;
    }
    return graph;
  }
}
