// Who waits for whom in a cold start. Nodes that no taint or workload tells apart are one group.
import type { Taint, Toleration } from '../api/kubernetes.js';
import { toleratesTaint } from '../api/tolerations.js';
import { CCM, CNI, NODE_IP, TYPHA } from '../catalogue/components.js';
import { NOT_READY, type StartupTaint, UNINITIALIZED } from '../catalogue/taints.js';
import { derived } from '../cluster/derived.js';
import { type ClusterFacts, factsOf } from '../cluster/facts.js';
import { groupsOf } from '../cluster/groups/groups-of.js';
import { nodesOf } from '../cluster/groups/members.js';
import { describeGroup, type NodeGroup } from '../cluster/groups/node-group.js';
import type { NodeSet } from '../cluster/node-set.js';
import { nodesLike } from '../cluster/pools.js';
import { selectNodes } from '../cluster/select.js';
import { isPattern, startupTaintsOf } from '../cluster/startup.js';
import type { ClusterView } from '../cluster/view.js';
import type { Workload } from '../kinds/workload.js';
import { groupBy } from '../util/collections.js';
import { interner } from '../util/intern.js';
import { spend } from '../util/steps.js';

/** A startup taint, and the nodes that would start with it. */
export interface ColdTaint {
  readonly taint: Taint;
  readonly entry: StartupTaint;
  readonly nodes: NodeSet;
  /** Where Foothold has it from, such as `in the policy`. */
  readonly source: string;
  /** Whether it is only presumed. No node or group then shows it, so its value, and maybe its effect, are guesses. */
  readonly guessed: boolean;
}

function coverage({ covers }: StartupTaint, view: ClusterView, facts: ClusterFacts): NodeSet | undefined {
  if (covers === undefined) return undefined;
  return covers === 'workers' ? facts.workers : selectNodes(view.nodes, covers);
}

const entryOf = (key: string, { rules }: ClusterFacts): StartupTaint =>
  rules.taints.startupTaint(key) ?? { key };

/** A group's startup taints, as they would be on these nodes. */
export const coldTaintsOf = (
  group: NodeGroup,
  facts: ClusterFacts,
  nodes: NodeSet,
  source: string,
): ColdTaint[] =>
  startupTaintsOf(group, facts).map((taint) => ({
    taint,
    entry: entryOf(taint.key, facts),
    nodes,
    source,
    guessed: false,
  }));

/** The startup taints that a node or a group shows. */
const observedTaints = derived((view, rules): readonly ColdTaint[] => {
  const facts = factsOf(view, rules);
  const found: ColdTaint[] = [];
  for (const group of groupsOf(view, rules)) {
    const nodes = nodesOf(group, view.nodes);
    if (!nodes.isEmpty) found.push(...coldTaintsOf(group, facts, nodes, `in ${describeGroup(group)}`));
  }
  for (const { column, class: taintClass } of facts.taints) {
    // Every pod tolerates not-ready:NoExecute for long enough to start.
    if (taintClass !== 'startup' || (column.key === NOT_READY && column.effect === 'NoExecute')) continue;
    const entry = entryOf(column.key, facts);
    const [value] = column.byValue.keys();
    const likeCarriers = nodesLike(view.nodes.all.and(column.all), view, rules);
    const nodes = likeCarriers.or([coverage(entry, view, facts) ?? view.nodes.none]);
    const taint = { key: column.key, value: value === '' ? undefined : value, effect: column.effect };
    found.push({ taint, entry, nodes, source: 'on a node now', guessed: false });
  }
  return found;
});

/** The taints in play: those on a node now, in a group, in the policy, or implied by one of the `installed` components. */
function coldTaints(view: ClusterView, facts: ClusterFacts, installed: ReadonlySet<string>): ColdTaint[] {
  const seen = observedTaints(view, facts.rules);
  const presumed = facts.rules.taints.startup.flatMap((entry): ColdTaint[] => {
    const implier = entry.impliedBy?.find((name) => installed.has(name));
    if (isPattern(entry) || entry.effect === 'PreferNoSchedule' || (!entry.declared && !implier)) return [];
    const shown = seen.filter(({ taint }) => taint.key === entry.key).map(({ nodes }) => nodes);
    const nodes = (coverage(entry, view, facts) ?? view.nodes.all).minus(shown);
    const taint = { key: entry.key, value: entry.value, effect: entry.effect ?? 'NoSchedule' };
    const source = entry.declared ? 'in the policy' : `implied by ${implier ?? ''}`;
    return [{ taint, entry, nodes, source, guessed: true }];
  });

  const merged = groupBy(seen, ({ taint }) => `${taint.key}:${taint.effect}`).map(([first, ...others]) => ({
    ...first,
    nodes: first.nodes.or(others.map(({ nodes }) => nodes)),
  }));
  return [...merged, ...presumed].filter(({ nodes }) => !nodes.isEmpty);
}

/** A workload that takes part in a cold start. */
export interface Starter {
  readonly workload: Workload;
  readonly components: readonly string[];
  readonly needs: readonly string[];
  readonly tolerations: readonly Toleration[];
  readonly hostNetwork: boolean;
  /** The nodes where it can run once the startup taints have gone. */
  readonly viable: NodeSet;
}

export type WaitReason = 'untolerated' | 'pod-network' | 'node-ip' | 'needs' | 'removed-by' | 'waits-for';

/** One thing that a vertex waits for. It is met once any one of `anyOf` has happened. */
export interface Wait {
  readonly reason: WaitReason;
  readonly anyOf: readonly Vertex[];
}

/** A pod starting, or a taint clearing, on one group of nodes. */
export interface Vertex {
  readonly actor: Starter | ColdTaint;
  readonly nodes: NodeSet;
  readonly waits: Wait[];
  /** The round in which it happens, from 1. Undefined: never. */
  round: number | undefined;
}

/** A cold start that has been played through. */
export interface ColdStart {
  readonly starters: readonly Starter[];
  readonly taints: readonly ColdTaint[];
  /** Nodes that no taint or workload tells apart. */
  readonly groups: readonly NodeSet[];
  readonly vertices: readonly Vertex[];
}

export const isStarter = (actor: Starter | ColdTaint): actor is Starter => 'workload' in actor;

/** Whether a workload serves only the node that it is on, as a daemon does. One pod of any other serves the cluster. */
export function isPerNode({ workload, components }: Pick<Starter, 'workload' | 'components'>): boolean {
  return workload.kind.shape === 'daemon' && !components.includes(CCM);
}

export function isBlocked({ tolerations }: Starter, { taint, entry, guessed }: ColdTaint): boolean {
  if (toleratesTaint(tolerations, taint)) return false;
  // Where we guessed the taint's form, an author who names its key knows better.
  const named = ({ key, effect }: Toleration): boolean =>
    key === taint.key && (!effect || !entry.effect || effect === entry.effect);
  return !(guessed && entry.value === undefined && tolerations.some(named));
}

/** The nodes in groups, each of which lies wholly inside or wholly outside every set. */
function partition(all: NodeSet, sets: readonly NodeSet[]): NodeSet[] {
  let groups = [all];
  for (const set of sets) {
    if (set.size === all.size) continue;
    groups = groups.flatMap((group) => {
      const inside = group.and(set);
      return inside.size === 0 || inside.size === group.size ? [group] : [inside, group.minus([set])];
    });
  }
  return groups;
}

/** Finds those of the pods that are one of some components. Every row asks the same, so the answers are kept. */
function providersAmong(
  pods: readonly (readonly [Starter, Vertex])[],
): (names: readonly string[]) => Vertex[] {
  const known = interner<Vertex[]>(100);
  return (names) =>
    known(names.join(), () =>
      pods
        .filter(([{ components }]) => names.some((name) => components.includes(name)))
        .map(([, pod]) => pod),
    );
}

/** The vertices of the graph, each with the round in which it happens. */
export function play(
  starters: readonly Starter[],
  taints: readonly ColdTaint[],
  groups: readonly NodeSet[],
): Vertex[] {
  const vertex = (actor: Vertex['actor'], nodes: NodeSet): Vertex => ({
    actor,
    nodes,
    waits: [],
    round: undefined,
  });
  spend(5 * groups.length * (starters.length + taints.length));
  const rows = groups.map((nodes) => ({
    pods: starters
      .filter(({ viable }) => viable.intersects(nodes))
      .map((starter) => [starter, vertex(starter, nodes)] as const),
    taints: taints
      .filter((taint) => taint.nodes.intersects(nodes))
      .map((taint) => [taint, vertex(taint, nodes)] as const),
  }));
  const clusterWide = providersAmong(rows.flatMap(({ pods }) => pods.filter(([each]) => !isPerNode(each))));

  for (const row of rows) {
    spend(row.pods.length * (50 + 10 * row.taints.length));
    const local = providersAmong(row.pods.filter(([starter]) => isPerNode(starter)));
    const providers = (names: readonly string[]): Vertex[] => local(names).concat(clusterWide(names));
    // What is absent may be outside the cluster, or yet to be installed, so it counts as started.
    const wait = (waiter: Vertex, reason: WaitReason, anyOf: Vertex[]): void => {
      if (anyOf.length > 0) waiter.waits.push({ reason, anyOf });
    };

    for (const [starter, pod] of row.pods) {
      for (const [taint, cleared] of row.taints) {
        if (isBlocked(starter, taint)) wait(pod, 'untolerated', [cleared]);
        if (taint.taint.key === UNINITIALIZED && starter.needs.includes(NODE_IP))
          wait(pod, 'node-ip', [cleared]);
      }
      if (!starter.hostNetwork && !starter.components.includes(CNI)) {
        wait(pod, 'pod-network', providers([CNI]));
        if (!starter.components.includes(TYPHA)) wait(pod, 'pod-network', providers([TYPHA]));
      }
      for (const need of starter.needs)
        if (need !== TYPHA && !starter.components.includes(need)) wait(pod, 'needs', providers([need]));
    }
    for (const [{ entry }, cleared] of row.taints) {
      if (!entry.gated) wait(cleared, 'removed-by', providers(entry.removedBy ?? []));
      for (const name of entry.waitsFor ?? []) wait(cleared, 'waits-for', providers([name]));
    }
  }

  const vertices = rows.flatMap((row) => [...row.pods, ...row.taints].map(([, each]) => each));
  for (let round = 1; ; round++) {
    const ready = vertices.filter((each) => each.round === undefined && each.waits.every(isMet));
    if (ready.length === 0) return vertices;
    for (const each of ready) each.round = round;
  }
}

export function isMet({ anyOf }: Wait): boolean {
  spend(1 + anyOf.length / 4);
  return anyOf.some(({ round }) => round !== undefined);
}

/** One edge of the graph: `from` waits for `to`. */
export interface Link {
  readonly from: Vertex;
  readonly reason: WaitReason;
  readonly to: Vertex;
}

/** The shortest chain of unmet waits from a vertex back to itself. */
export function cycleThrough(start: Vertex): Link[] | undefined {
  const paths = new Map<Vertex, Link[]>([[start, []]]);
  for (const [from, path] of paths) {
    for (const { reason, anyOf } of from.waits.filter((wait) => !isMet(wait))) {
      spend(2 * anyOf.length);
      for (const to of anyOf) {
        if (to === start) return [...path, { from, reason, to }];
        if (!paths.has(to)) paths.set(to, [...path, { from, reason, to }]);
      }
    }
  }
  return undefined;
}

/** The cold start of these starters on the view's nodes. `more` are taints that the view does not show. */
export function simulate(
  starters: readonly Starter[],
  view: ClusterView,
  facts: ClusterFacts,
  more: readonly ColdTaint[] = [],
): ColdStart {
  const found = coldTaints(view, facts, new Set(starters.flatMap(({ components }) => components)));
  const taints = [
    ...more,
    ...found.filter(({ taint }) => !more.some((each) => each.taint.key === taint.key)),
  ];
  const groups = partition(view.nodes.all, [
    ...taints.map(({ nodes }) => nodes),
    ...starters.map(({ viable }) => viable),
  ]);
  return { starters, taints, groups, vertices: play(starters, taints, groups) };
}
