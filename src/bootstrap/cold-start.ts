// Replays a cold start, to find the deadlocks that a healthy cluster no longer shows.
import { formatTaint } from '../api/format.js';
import type { Taint } from '../api/kubernetes.js';
import { readNode } from '../api/node.js';
import { keyedToleration } from '../api/tolerations.js';
import { AUTOSCALER, CLUSTER_DNS, CNI } from '../catalogue/components.js';
import { derived } from '../cluster/derived.js';
import { factsOf } from '../cluster/facts.js';
import { nodesOf } from '../cluster/groups/members.js';
import { describeGroup, namedValues, type NodeGroup } from '../cluster/groups/node-group.js';
import { installedOf } from '../cluster/installed.js';
import { startupTaintsOf, waitsOn } from '../cluster/startup.js';
import { ClusterView } from '../cluster/view.js';
import { describeWorkload, workloadKey } from '../kinds/workload.js';
import type { PlacementRules } from '../policy/rules.js';
import type { NewNode } from '../schedule/new-node.js';
import { isTargetGroup, type Placement, placementOf } from '../schedule/placement.js';
import { autoscalerDeadlock } from './autoscaler.js';
import {
  type Deadlock,
  deadlockOf,
  describeActor,
  describeLink,
  dnsOf,
  resolvesNames,
  withoutClusterDns,
} from './deadlock.js';
import { coldTaintsOf, isPerNode, simulate, type Starter } from './wait-graph.js';

/** Whether one of the components is the network, or something that a startup taint waits for. */
function takesPart(components: readonly string[], rules: PlacementRules): boolean {
  return components.some(
    (name) => name === CNI || rules.taints.startup.some((taint) => rules.taints.awaitedBy(taint).has(name)),
  );
}

function toStarter(pod: Placement, components = pod.source.components): Starter {
  const { workload, tolerations, viable, facts } = pod;
  const needs = facts.rules.components.needsOf(components);
  return { workload, components, needs, tolerations, hostNetwork: workload.template.hostNetwork, viable };
}

const startersOf = derived((view, rules): readonly Starter[] =>
  installedOf(view, rules)
    .filter(({ workload, components }) => workload.replicas !== 0 && takesPart(components, rules))
    .map(({ workload, components }) => toStarter(placementOf(workload, view, rules, components))),
);

/** The cold start of the cluster as it stands. */
export const coldStartOf = derived((view, rules) =>
  simulate(startersOf(view, rules), view, factsOf(view, rules)),
);

/** The cycle that appears if the starter cannot work before cluster DNS does. */
function dnsDeadlock(starter: Starter, others: readonly Starter[], pod: Placement): Deadlock | undefined {
  const { workload, components, needs } = starter;
  const { view, facts } = pod;
  if (!resolvesNames(workload, components)) return undefined;
  const needy = { ...starter, needs: [...needs, CLUSTER_DNS] };
  const dns = dnsOf(view, facts.rules).map((each) => toStarter(each, [CLUSTER_DNS]));
  const deadlock = deadlockOf(needy, simulate([...others, ...dns, needy], view, facts));
  if (!deadlock) return undefined;
  const steps = deadlock.chain.map((link) =>
    link.from.actor === needy && dns.some((each) => each === link.to.actor)
      ? `${describeWorkload(workload)} needs cluster DNS, from ${describeActor(link.to.actor)}`
      : describeLink(link),
  );
  return { ...deadlock, steps, ...withoutClusterDns(workload) };
}

/** A cluster of one node of the group, with the labels that the group fixes. */
function oneNodeOf(group: NodeGroup): ClusterView {
  const labels = group.requirements.flatMap(({ key }) => {
    const [value, another] = namedValues(group, key) ?? [];
    return value === undefined || another !== undefined ? [] : [[key, value] as const];
  });
  const alone = new ClusterView([]);
  alone.nodes.set({ ...readNode({ metadata: { name: group.name } }), labels: new Map(labels) });
  return alone;
}

/** The deadlock on the first node of a group, which starts cold every time. Only daemons are sure to be on it. */
function deadlockInGroups(
  starter: Starter,
  others: readonly Starter[],
  { view, facts }: Placement,
): Deadlock | undefined {
  if (!isPerNode(starter)) return undefined;
  const { rules } = facts;
  const { workload, components } = starter;
  const name = describeWorkload(workload);
  const placed = ({ workload, components }: Starter): Placement =>
    placementOf(workload, view, rules, components);
  const pod = placed(starter);
  const daemons = others.filter(isPerNode).map((each) => ({ starter: each, pod: placed(each) }));

  for (const access of pod.targetGroups) {
    const { group } = access;
    const startup = startupTaintsOf(group, facts);
    if (startup.length === 0) continue;
    const durable = ({ taints }: NewNode): Taint[] =>
      taints.map(({ taint }) => taint).filter((taint) => !startup.includes(taint));
    const closed = durable(access);
    if (closed.length === 0 && !nodesOf(group, view.nodes).isEmpty) continue;
    const present = daemons.filter((daemon) => {
      const node = daemon.pod.onGroup(group);
      return isTargetGroup(node) && durable(node).length === 0;
    });
    const where = `on a new node of ${describeGroup(group)}`;

    if (closed.length > 0) {
      // Another edition of the component may serve this group.
      const alone = components.filter(
        (name) => !present.some((each) => each.starter.components.includes(name)),
      );
      const held = startup.find(({ key }) => waitsOn(key, workload, alone, rules));
      if (!held) continue;
      const steps = [
        `${where}, ${name} does not tolerate ${closed.map(formatTaint).join(', ')}`,
        `${formatTaint(held)} stays there until ${name} has started`,
      ];
      const missing = access.taints.map(({ taint }) => keyedToleration(taint));
      return { workload, steps, chain: [], fix: { workload, tolerations: missing } };
    }

    const alone = oneNodeOf(group);
    const nodes = alone.nodes.all;
    const own = { ...starter, viable: nodes };
    const taints = coldTaintsOf(group, facts, nodes, where);
    const starters = [own, ...present.map((each) => ({ ...each.starter, viable: nodes }))];
    const cycle = deadlockOf(own, simulate(starters, alone, factsOf(alone, rules), taints));
    if (cycle)
      return {
        ...cycle,
        chain: [],
        steps: cycle.steps.map((step, index) => (index === 0 ? `${where}, ${step}` : step)),
      };
  }
  return undefined;
}

/** The deadlock that would stop a cold start at this workload, which takes the place of its stored version. */
export function findDeadlock(placement: Placement): Deadlock | undefined {
  const { workload, view, facts } = placement;
  const { components } = placement.source;
  if (workload.replicas === 0) return undefined;
  if (components.includes(AUTOSCALER)) return autoscalerDeadlock(placement, components);
  if (!takesPart(components, facts.rules)) return undefined;
  const starters = startersOf(view, facts.rules);
  const stored = starters.find((each) => each.workload === workload);
  const starter = stored ?? toStarter(placement);
  const others = starters.filter((each) => workloadKey(each.workload) !== workloadKey(workload));
  const unstoppable =
    workload.template.hostNetwork &&
    starter.needs.length === 0 &&
    starter.tolerations.some(({ key, operator, effect }) => !key && !effect && operator === 'Exists');
  const onNodes = (): Deadlock | undefined =>
    deadlockOf(
      starter,
      stored ? coldStartOf(view, facts.rules) : simulate([...others, starter], view, facts),
    );
  return (
    (unstoppable ? undefined : (onNodes() ?? deadlockInGroups(starter, others, placement))) ??
    dnsDeadlock(starter, others, placement)
  );
}

/** Every deadlock of the cluster as it stands. Each member of a cycle reports it. */
export function allDeadlocks(view: ClusterView, rules: PlacementRules): Deadlock[] {
  return installedOf(view, rules).flatMap(
    ({ workload, components }) => findDeadlock(placementOf(workload, view, rules, components)) ?? [],
  );
}
