// What a group's next node has before any replica comes: its size, and the daemons that get a pod there.
import type { Requirement } from '../api/kubernetes.js';
import { isExtended } from '../api/quantity.js';
import { Values } from '../api/requirements.js';
import {
  ACCELERATORS,
  GPU_COUNT,
  KNOWN_RESOURCES,
  LARGEST_MACHINE,
  PLAIN_CATEGORIES,
  SIZE_LABELS,
} from '../catalogue/providers.js';
import { derived } from '../cluster/derived.js';
import { isOfMachines, largestOf, nodesOf, sizeOf } from '../cluster/groups/members.js';
import { type NodeGroup, sizeByLabels } from '../cluster/groups/node-group.js';
import { type Workload, workloadKey } from '../kinds/workload.js';
import { sortBy, sumBy } from '../util/collections.js';
import { memoized } from '../util/intern.js';
import { editDistance } from '../util/text.js';
import { selectorRule } from './filters/selectors.js';
import { taintRule } from './filters/taints.js';
import { NewNode } from './new-node.js';
import type { SizeCause } from './obstacle.js';
import { NOW } from './occupancy.js';
import { IncomingPod, sourceOf } from './pod.js';

/** The stored daemons that are not being deleted, by key. */
export const storedDaemons = derived(({ workloads }): readonly Workload[] =>
  sortBy(
    [...workloads.values()].filter(({ kind, deleting }) => kind.shape === 'daemon' && !deleting),
    workloadKey,
  ),
);

/** The most that one node of a group offers of each resource. It is empty where that is not known. */
export const groupSizes = derived(({ nodes }) => memoized((group: NodeGroup) => sizeOf(group, nodes)));

const daemonsByGroup = derived((view, rules) => {
  const daemons = storedDaemons(view, rules).map(
    (workload) => new IncomingPod(sourceOf(workload, view, rules)),
  );
  return memoized((group: NodeGroup) =>
    daemons.filter((daemon) => {
      const node = new NewNode(group, view);
      const causes = [selectorRule, taintRule].flatMap((rule) => rule.onGroup(daemon, node, NOW));
      return causes.length === 0 && node.match === 'yes';
    }),
  );
});

/** The stored daemons that get a pod on every new node of the group. */
export const daemonsOn = (group: NodeGroup, { view, facts }: IncomingPod): readonly IncomingPod[] =>
  daemonsByGroup(view.real, facts.rules)(group);

/** Whether two names differ by one letter, or by a swap of two adjacent ones. */
function isOneEditApart(a: string, b: string): boolean {
  const distance = editDistance(a, b);
  if (distance !== 2) return distance === 1;
  const at = a.split('').findIndex((letter, index) => letter !== b[index]);
  return a.slice(0, at) + a.charAt(at + 1) + a.charAt(at) + a.slice(at + 2) === b;
}

/** The known resource that this name is a slip for: one edit off, or under a mistaken domain. */
export function meantBy(resource: string): string | undefined {
  if (!isExtended(resource) || KNOWN_RESOURCES.includes(resource)) return undefined;
  const vendorAndName = (name: string): string => name.replace(/\..*\//, '/');
  const written = resource.toLowerCase();
  return KNOWN_RESOURCES.find(
    (known) => isOneEditApart(written, known) || vendorAndName(written) === vendorAndName(known),
  );
}

const largestNode = derived(({ nodes }) => largestOf(nodes.all));
const memberSizes = derived(({ nodes }) => memoized((group: NodeGroup) => largestOf(nodesOf(group, nodes))));

/** The most of a resource that an existing node of the group has. */
const mostOnMembers = ({ view, facts }: IncomingPod, group: NodeGroup, resource: string): number =>
  memberSizes(view.real, facts.rules)(group).get(resource) ?? 0;

/** Whether it is an accelerator that the group's annotated size leaves out. Its infrastructure template may still give it. */
export const mayLack = (pod: IncomingPod, { group }: NewNode, resource: string): boolean =>
  ACCELERATORS.includes(resource) &&
  isOfMachines(group) &&
  group.allocatable?.has(resource) === false &&
  mostOnMembers(pod, group, resource) === 0;

/** The most of an accelerator that a machine with these labels may have: none for a plain category, or its count of GPUs. */
function acceleratorsWith(labels: readonly Requirement[], resource: string): number {
  const { key, values } = PLAIN_CATEGORIES;
  const { listed } = new Values(
    'category',
    labels.filter((each) => key.test(each.key)),
  );
  if (listed?.every((each) => values.includes(each))) return 0;
  if (!GPU_COUNT.resources.includes(resource)) return Infinity;
  const hasNone = labels.some((each) => GPU_COUNT.key.test(each.key) && each.operator === 'DoesNotExist');
  return hasNone ? 0 : sizeByLabels(labels, resource, GPU_COUNT)[1];
}

function mostOffered(
  pod: IncomingPod,
  node: NewNode,
  resource: string,
): Pick<SizeCause, 'offered' | 'by' | 'meant'> {
  const { view, facts, requests } = pod;
  const size = groupSizes(view.real, facts.rules)(node.group).get(resource);
  // Huge pages are a part of the machine's memory.
  const whole = resource.startsWith('hugepages-') ? 'memory' : resource;
  const labelled = SIZE_LABELS.has(whole) ? node.most((labels) => sizeByLabels(labels, whole)[1]) : Infinity;
  if (labelled < Infinity && labelled <= (size ?? Infinity)) return { offered: labelled, by: 'labels' };
  if (ACCELERATORS.includes(resource)) {
    const most = size ?? node.most((labels) => acceleratorsWith(labels, resource));
    // A node that shares its GPUs out by time offers more than it has.
    if (most < Infinity) return { offered: most && Math.max(most, mostOnMembers(pod, node.group, resource)) };
  }
  if (size !== undefined) return { offered: size };

  // The cluster's own nodes overrule what is known of names and of machines.
  const amount = requests.get(resource) ?? 0;
  const meant = meantBy(resource);
  const sold = meant ? 0 : (LARGEST_MACHINE.get(whole) ?? Infinity);
  const seen = amount > sold && (largestNode(view.real, facts.rules).get(resource) ?? 0) > sold;
  return amount > sold && !seen ? { offered: sold, by: 'market', meant } : { offered: Infinity };
}

/** What a group's next node has of a resource. Undefined where that is not known: something may supply it later. */
export function offerOf(pod: IncomingPod, node: NewNode, resource: string): SizeCause | undefined {
  const most = mostOffered(pod, node, resource);
  if (most.offered === Infinity) return undefined;
  const others = most.by === 'market' ? [] : daemonsOn(node.group, pod).filter(({ key }) => key !== pod.key);
  const daemons = sumBy(others, ({ requests }) => requests.get(resource) ?? 0);
  return { type: 'size', resource, daemons, ...most };
}

/** The most that is left for other pods. How much a node reserves is not known, only that it is something. */
export const leftOf = ({ offered, daemons, by }: SizeCause): number =>
  offered - daemons - Number(by === 'labels');
