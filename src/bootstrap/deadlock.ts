// A wait that never ends, and what would end it.
import { formatTaint } from '../api/format.js';
import type { Toleration } from '../api/kubernetes.js';
import { keyedToleration } from '../api/tolerations.js';
import { AUTOSCALER, AZURE_CCM, CCM, CLUSTER_DNS } from '../catalogue/components.js';
import { installedOf } from '../cluster/installed.js';
import type { ClusterView } from '../cluster/view.js';
import { addTolerations, podSetting } from '../kinds/setting.js';
import { describeWorkload, type Workload } from '../kinds/workload.js';
import type { PlacementRules } from '../policy/rules.js';
import { type Placement, placementOf } from '../schedule/placement.js';
import {
  type ColdStart,
  cycleThrough,
  isBlocked,
  isStarter,
  type Link,
  play,
  type Starter,
  type Vertex,
} from './wait-graph.js';

export interface Deadlock {
  /** The workload from which the cycle is told. */
  readonly workload: Workload;
  /** Who waits for whom, a line each. */
  readonly steps: readonly string[];
  /** The steps as links of the wait graph, from the workload back to itself. Empty if the graph does not show it. */
  readonly chain: readonly Link[];
  /** The fewest tolerations that break it, on this workload if that works. Undefined if none does. */
  readonly fix: { readonly workload: Workload; readonly tolerations: readonly Toleration[] } | undefined;
  /** What is wrong in `workload` and how to change it, where that is no toleration. `field` is in the pod's spec. */
  readonly advice?: { readonly cause: string; readonly field: string; readonly text: string };
  /** Why it might not happen. */
  readonly doubt?: string;
}

const stuckPods = (starter: Starter, vertices: readonly Vertex[]): Vertex[] =>
  vertices.filter(({ actor, round }) => actor === starter && round === undefined);

function chainOf(starter: Starter, vertices: readonly Vertex[]): Link[] | undefined {
  const chains = stuckPods(starter, vertices)
    .map(cycleThrough)
    .filter((chain) => chain !== undefined);
  return chains.sort((a, b) => a.length - b.length)[0];
}

/** Whether the starter is on no cycle once it has this change. */
function isFreedBy(
  change: Partial<Starter>,
  starter: Starter,
  { starters, taints, groups }: ColdStart,
): boolean {
  const changed = { ...starter, ...change };
  const all = starters.map((each) => (each === starter ? changed : each));
  return !stuckPods(changed, play(all, taints, groups)).some(cycleThrough);
}

/** The fewest tolerations that take the starter off every cycle. Undefined if none do. */
function tolerationsToUnblock(
  starter: Starter,
  start: ColdStart,
  hostNetwork = starter.hostNetwork,
): Toleration[] | undefined {
  const works = (extra: readonly Toleration[]): boolean =>
    isFreedBy({ hostNetwork, tolerations: [...starter.tolerations, ...extra] }, starter, start);
  let needed = start.taints
    .filter((taint) => isBlocked(starter, taint) && taint.nodes.intersects(starter.viable))
    .map(({ taint, entry }) => keyedToleration({ key: taint.key, effect: entry.effect && taint.effect }));
  if (!works(needed)) return undefined;
  // Each try is a whole replay, and few are needed as a rule, so they are dropped by halves.
  const tryWithout = (some: readonly Toleration[]): void => {
    const fewer = needed.filter((each) => !some.includes(each));
    if (works(fewer)) needed = fewer;
    else if (some.length > 1)
      [some.slice(0, some.length >> 1), some.slice(some.length >> 1)].forEach(tryWithout);
  };
  tryWithout(needed);
  return needed;
}

/** The advice to leave the pod network, if that takes the starter off every cycle, with any tolerations that it lacks. */
function hostNetworkAdvice(starter: Starter, start: ColdStart): Deadlock['advice'] {
  const tolerations = starter.hostNetwork ? undefined : tolerationsToUnblock(starter, start, true);
  if (!tolerations) return undefined;
  const { workload } = starter;
  const added = `, and ${addTolerations(workload, tolerations)}`;
  return {
    cause: 'it needs the pod network',
    field: 'hostNetwork',
    text: `set ${podSetting(workload, 'hostNetwork')}: true${tolerations.length > 0 ? added : ''}`,
  };
}

/** The cycle through the starter, if there is one. Tolerations on any member are a lesser change than the host's network. */
export function deadlockOf(starter: Starter, start: ColdStart): Deadlock | undefined {
  const chain = chainOf(starter, start.vertices);
  if (!chain) return undefined;
  const cycle = { workload: starter.workload, steps: chain.map(describeLink), chain };
  for (const member of new Set(chain.map(({ from }) => from.actor).filter(isStarter))) {
    const tolerations = tolerationsToUnblock(member, start);
    if (tolerations) return { ...cycle, fix: { workload: member.workload, tolerations } };
  }
  return { ...cycle, fix: undefined, advice: hostNetworkAdvice(starter, start) };
}

export function describeActor(actor: Vertex['actor']): string {
  return isStarter(actor) ? describeWorkload(actor.workload) : formatTaint(actor.taint);
}

export function describeLink({ from, reason, to }: Link): string {
  const [waiter, awaited] = [describeActor(from.actor), describeActor(to.actor)];
  switch (reason) {
    case 'untolerated':
      return `${waiter} does not tolerate ${awaited}`;
    case 'pod-network':
      return `${waiter} needs the pod network, from ${awaited}`;
    case 'node-ip':
      return `${waiter} needs the node IP, which is set when ${awaited} clears`;
    case 'needs':
      return `${waiter} needs ${awaited}`;
    case 'removed-by':
    case 'waits-for':
      return `${waiter} stays until ${awaited} has started`;
  }
}

export function chainLines({ steps }: Deadlock): string[] {
  return steps.map((step, index) => (index === 0 ? '' : '-> ') + step);
}

/** The components that call a cloud's API by name. The others speak only to the API server, whose address every pod is given. */
const CALL_THE_CLOUD = [CCM, AZURE_CCM, AUTOSCALER];

/** Whether the workload cannot work until cluster DNS does. */
export function resolvesNames({ template }: Workload, components: readonly string[]): boolean {
  return template.clusterDns && components.some((name) => CALL_THE_CLOUD.includes(name));
}

/** The placements of the cluster's DNS servers. */
export function dnsOf(view: ClusterView, rules: PlacementRules): Placement[] {
  return installedOf(view, rules)
    .filter(({ workload, components }) => workload.replicas !== 0 && components.includes(CLUSTER_DNS))
    .map(({ workload, components }) => placementOf(workload, view, rules, components));
}

/** The advice for a deadlock on cluster DNS. */
export function withoutClusterDns(workload: Workload): Pick<Deadlock, 'fix' | 'advice' | 'doubt'> {
  return {
    fix: undefined,
    advice: {
      cause: 'it uses cluster DNS',
      field: 'dnsPolicy',
      text: `set ${podSetting(workload, 'dnsPolicy')}: Default`,
    },
    doubt: 'it may not need to resolve a name',
  };
}
