// A graph and its findings as lines of text, which are equal for two graphs that say the same.
import { type Analysis, DEFAULT_BLOCKING, DEFAULT_RACES } from "../../src/analysis/analysis.js";
import type { Graph } from "../../src/analysis/callgraph/graph.js";
import type { Call, Edge, Fn, Module } from "../../src/analysis/callgraph/model.js";
import { contactsOf, type FileContact } from "../../src/analysis/effects/summary/library-calls.js";
import { spellPlace } from "../../src/analysis/effects/summary/place.js";
import { describeSymbolic, render } from "../../src/analysis/paths/symbolic-value.js";
import type { FixSite } from "../../src/fix/fix-site.js";
import { folderUseOf } from "../../src/fix/safety/files/directory-observers.js";
import { SharedFiles } from "../../src/fix/safety/files/shared-files.js";
import type { Workspace } from "../../src/fix/workspace.js";

const fnText = (fn: Fn | undefined) => fn && `${fn.module.file.name}#${fn.id}`;
const callText = (call: Call | undefined) => call && `${fnText(call.fn)}@${call.site.to}`;
const edgeText = ({ call, to, kind, timing, blocks, carries, through }: Edge) =>
  [callText(call), fnText(to), kind, timing, blocks, carries, callText(through?.invocation.call)].join(" ");

export function graphText({ modules }: Graph) {
  return modules.flatMap(({ functions, calls }) => [
    ...calls.map((call) =>
      JSON.stringify([
        callText(call),
        call.targets.map(({ callee, args, deferred }) => [fnText(callee), args.length, deferred]),
        call.apis.map(({ callee }) => `${callee.module}:${callee.name}`),
        call.edges.map(edgeText),
        [call.skipped?.name, call.onCollection, call.bounded],
      ]),
    ),
    ...functions.map((fn) =>
      JSON.stringify([
        fnText(fn),
        fn.role,
        fn.calls.map(({ site }) => site.to),
        fn.incoming.map(edgeText),
        fn.invocations.map(({ index, path, call, immediate }) => [index, path, callText(call), immediate]),
      ]),
    ),
  ]);
}

export function findingsText(analysis: Analysis, module: Module) {
  const { contexts } = analysis;
  return [
    ...module.functions.map((fn) =>
      [fnText(fn), fnText(contexts.handlerOf(fn)), contexts.mayStallLoop(fn), contexts.testOnly.has(fn)].join(" "),
    ),
    ...analysis
      .blocking(DEFAULT_BLOCKING)
      .findingsIn(module)
      .map(({ call, chain, handler }) => ["blocks", callText(call), fnText(handler), ...chain.map(edgeText)].join(" ")),
    ...analysis
      .races(DEFAULT_RACES)
      .findingsIn(module)
      .map(({ kind, call }) => `races ${kind} ${callText(call)}`),
    ...sharersText(analysis),
    ...rivalsText(analysis, module),
    ...keptText(analysis, module),
  ];
}

/** What rests on answers that are kept from edit to edit: each path, and which of a module's reads see a change. */
function keptText({ graph, symbolic, effects }: Analysis, module: Module) {
  const paths = graph.calls
    .flatMap((call) => contactsOf(call))
    .map(({ call, path }) => symbolic.of(call.fn.module, path));
  const reads = module.functions.flatMap((fn) => [...effects.bodies.of(fn, () => true).reads.values()]);
  return [
    ...paths.map((path) => `${render(path, describeSymbolic)} ${path.size} ${path.traits}`),
    ...reads.map(({ place }) => `${spellPlace(place)} ${effects.mutations.mayChange(place)}`),
  ];
}

/** For each use of a file in the project, the calls that use the same file. */
function sharersText(analysis: Analysis) {
  const { uses } = analysis.races(DEFAULT_RACES);
  return uses.all.map((use) => [use, ...uses.sharing(use)].map(({ access }) => callText(access.call)).join(" "));
}

/** What the proof of a fix is told of who else touches each file, and of who lists or removes its folder. */
function rivalsText(analysis: Analysis, module: Module) {
  const races = analysis.races(DEFAULT_RACES);
  const workspace = { analysis } as Workspace;
  const shared = new SharedFiles(analysis);
  const touching = (contact: FileContact) => shared.touching(shared.filesOf(contact), contact.effect, "all");
  const site = { workspace, module, races, symbolic: analysis.symbolic } as FixSite;
  const contacts = analysis.graph.calls.flatMap((call) => contactsOf(call));
  return [
    ...contacts.map((contact) => [contact, ...touching(contact)].map(({ call }) => callText(call)).join(" ")),
    ...races.uses.all.map((use) => callText(folderUseOf(site, use)?.access.call)),
  ];
}

/** The lines at which two texts first differ. Comparing the whole of them would print thousands. */
export function firstDifference(a: readonly string[], b: readonly string[]) {
  const at = a.findIndex((line, index) => line !== b[index]);
  return at < 0 && a.length === b.length ? undefined : [a.at(at), b.at(at)];
}
