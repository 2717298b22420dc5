// The nodes that a group has already, and what they show of those to come.
import type { Node } from '../../api/node.js';
import { NO_RESOURCES, type Resources } from '../../api/quantity.js';
import { raiseResources } from '../../api/resources.js';
import { INSTANCE_TYPE_LABEL, PLATFORM_LABELS } from '../../catalogue/labels.js';
import { sumBy } from '../../util/collections.js';
import { memoized } from '../../util/intern.js';
import { isEqual } from '../../util/json.js';
import type { NodeIndex } from '../node-index.js';
import type { Members, NodeSet } from '../node-set.js';
import { selectNodes } from '../select.js';
import type { ClusterView } from '../view.js';
import { MACHINE_DEPLOYMENTS, MACHINE_POOLS } from './cluster-api.js';
import { namedValues, type NodeGroup } from './node-group.js';
import { MACHINE_SETS } from './openshift.js';

const OF_MACHINES = [MACHINE_SETS, MACHINE_DEPLOYMENTS, MACHINE_POOLS];

/** Whether it is a group of OpenShift or Cluster API. */
export const isOfMachines = ({ kind }: NodeGroup): boolean => OF_MACHINES.some((each) => each.kind === kind);

/** Whether it is for another cluster than the one that the nodes name. */
export function isForeign({ cluster }: NodeGroup, view: Pick<ClusterView, 'nodes'>): boolean {
  if (cluster === undefined) return false;
  const clusterOf = ({ annotations }: Node) => annotations.get('cluster.x-k8s.io/cluster-name');
  const named = view.nodes.all.find((node) => clusterOf(node) !== undefined);
  return named !== undefined && clusterOf(named) !== cluster;
}

export const nodesOf = (group: NodeGroup, index: NodeIndex): NodeSet => index.of(membersOf(group, index));

/** The nodes that belong to the group. */
export function membersOf(group: NodeGroup, index: NodeIndex): Members {
  const { kind, name, poolLabel, requirements } = group;
  if (poolLabel) return index.label(poolLabel.key)?.byValue.get(poolLabel.value) ?? index.none;
  if (isOfMachines(group)) return index.madeBy(kind, name);
  // A group with no label of its own cannot be told from the other nodes.
  return requirements.some(({ key }) => !PLATFORM_LABELS.has(key))
    ? selectNodes(index, requirements)
    : index.none;
}

/** Existing nodes of every size that the group can make. It is empty if some size has not been seen. */
function samplesOf(group: NodeGroup, index: NodeIndex): NodeSet {
  const own = nodesOf(group, index);
  const types = namedValues(group, INSTANCE_TYPE_LABEL);
  if (!types) return group.scaledBy === 'karpenter' ? index.none : own;
  const samples = types.map((type) => {
    const alike = index.label(INSTANCE_TYPE_LABEL)?.byValue.get(type) ?? index.none;
    return own.intersects(alike) ? own.and(alike) : index.of(alike);
  });
  return samples.some(({ isEmpty }) => isEmpty) ? index.none : index.none.or(samples);
}

/** The most that any of the nodes reports of each resource. */
export function largestOf(nodes: NodeSet): Resources {
  const sizes = new Set(nodes.unordered().map(({ allocatable = NO_RESOURCES }) => allocatable));
  return [...sizes].reduce(raiseResources, new Map<string, number>());
}

/** The last size found for each group, and what from. Most changes to nodes leave it as it is. */
const lastSizes = memoized<NodeIndex, WeakMap<NodeGroup, { from: unknown; size: Resources }>>(
  () => new WeakMap(),
);

/** The most that one of its nodes offers of each resource. It is empty where that is not known. */
export function sizeOf(group: NodeGroup, index: NodeIndex): Resources {
  if (group.allocatable) return group.allocatable;
  const samples = samplesOf(group, index);
  const from = [index.sizeRevision, ...samples.words];
  const known = lastSizes(index);
  const last = known.get(group);
  if (last && isEqual(last.from, from)) return last.size;
  const size = samples.unordered().every(({ allocatable }) => allocatable)
    ? largestOf(samples)
    : NO_RESOURCES;
  known.set(group, { from, size });
  return size;
}

/** How much of a resource counts against the group's limits. Without a report, its nodes give a lower bound. */
export function usedBy(group: NodeGroup, resource: string, index: NodeIndex): number {
  if (group.used) return group.used.get(resource) ?? 0;
  const nodes = nodesOf(group, index);
  if (resource === 'nodes') return nodes.size;
  return sumBy(nodes.unordered(), ({ allocatable }) => allocatable?.get(resource) ?? 0);
}
