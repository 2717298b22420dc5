// How a patch keeps a pod off the nodes where it would do harm: by a `NotIn`, or by leaving out a taint.
import { foundIn, NOTHING } from '../additions/additions.js';
import { MOST_TOLERATIONS } from '../additions/record.js';
import type { Requirement, Taint } from '../api/kubernetes.js';
import { blockingTaints } from '../api/node.js';
import { toleratesTaint } from '../api/tolerations.js';
import { GKE_AUTOPILOT } from '../catalogue/control-planes.js';
import { HOSTNAME_LABEL, PLATFORM_LABELS } from '../catalogue/labels.js';
import type { Label } from '../cluster/groups/node-group.js';
import type { NodeSet } from '../cluster/node-set.js';
import { poolsOf } from '../cluster/pools.js';
import { PODS } from '../cluster/resources.js';
import { selectNodes, setOf } from '../cluster/select.js';
import type { Subject } from '../roles/subject.js';
import { isExclusion, nodesWithTaints } from '../schedule/withheld.js';
import { groupBy, includes } from '../util/collections.js';
import { spend } from '../util/steps.js';
import { count } from '../util/text.js';
import { applyResetsAffinity, harmsOf } from './harm.js';
import { either, type Harm, type Reach, reaches, reachOf } from './reach.js';

/** Each name is stored twice, in the template and in the record. */
const MOST_NAMES = 200;

export interface Exclusions {
  readonly required: readonly Requirement[];
  /** The taints to leave out. */
  readonly withheld: readonly Taint[];
  /** Why the nodes cannot be left out, so that the whole patch must wait. */
  readonly impossible?: string;
}

const NONE: Exclusions = { required: [], withheld: [] };

/** Whether the harm falls on another workload. The way of withholding must then outlast an apply. */
export const hurtsOthers = ({ effect }: Harm): boolean => effect === 'preempts' || effect === 'starves';

/** Whether the harm would come back on a node's replacement, so that no list of names can prevent it. */
export const starvesPool = ({ effect, lasting }: Harm): boolean => effect === 'starves' && lasting === true;

const nodesIn = ({ view }: Subject, harms: readonly Harm[]): NodeSet =>
  view.nodes.none.or(harms.map(({ nodes }) => nodes));

const labelled = ({ view }: Subject, { key, value }: Label): NodeSet =>
  selectNodes(view.nodes, [{ key, operator: 'In', values: [value] }]);

function isAutopilot({ view: { nodes } }: Subject): boolean {
  const pooled = nodes.label(GKE_AUTOPILOT.nodeLabel)?.all;
  const [first] = pooled ? nodes.of(pooled).nodes(1) : [];
  return first?.name.startsWith(GKE_AUTOPILOT.nodePrefix) ?? false;
}

/** The nodes of every pool that has one of these. */
function wholePools({ view, policy }: Subject, some: NodeSet): NodeSet {
  if (some.isEmpty) return some;
  const pools = poolsOf(view, policy).filter(({ nodes }) =>
    nodes.some((node) => view.nodes.isIn(node, some)),
  );
  return setOf(
    view.nodes,
    pools.flatMap(({ nodes }) => nodes),
  );
}

/** The labels of the pools that lie wholly within these nodes. */
function poolLabels(subject: Subject, nodes: NodeSet): Label[] {
  const { view, policy, placement } = subject;
  if (nodes.isEmpty) return [];
  return poolsOf(view, policy).flatMap(({ label, taints, nodes: [first] }) => {
    if (!first || !view.nodes.isIn(first, nodes)) return [];
    // Pools that are made by hand often repeat their taint as a label.
    const key = label ?? taints.find((taint) => first.labels.has(taint.key))?.key;
    const value = key && first.labels.get(key);
    // Karpenter picks each node's size, so those that exist say nothing of the next.
    if (!key || !value || key.startsWith('karpenter.sh/') || PLATFORM_LABELS.has(key)) return [];
    return labelled(subject, { key, value }).and(placement.matched).minus([nodes]).isEmpty
      ? [{ key, value }]
      : [];
  });
}

/** A `NotIn` for the labels and pools on which the harm lasts, those that `isUsable` accepts. */
export function byLabel(
  subject: Subject,
  harms: readonly Harm[],
  isUsable: (label: Label) => boolean,
): Requirement[] {
  const marks = harms.flatMap(({ label, group }) => label ?? group?.poolLabel ?? []).filter(isUsable);
  const lasting = nodesIn(
    subject,
    harms.filter((harm) => harm.lasting),
  );
  const starved = wholePools(subject, nodesIn(subject, harms.filter(starvesPool)));
  const unmarked = lasting.or([starved]).minus(marks.map((label) => labelled(subject, label)));
  return (
    groupBy([...marks, ...poolLabels(subject, unmarked).filter(isUsable)], ({ key }) => key)
      .map((same) => ({
        key: same[0].key,
        operator: 'NotIn',
        values: [...new Set(same.map(({ value }) => value))].sort(),
      }))
      .sort((a, b) => (a.key < b.key ? -1 : 1))
      // A requirement that one of the author's terms has already would be taken for ours, and removed with them.
      .filter((each) => !subject.authored.required?.some((term) => includes(term.matchExpressions, each)))
  );
}

/** A `NotIn` on the hostname label, which takes a list where the field `metadata.name` takes one value. */
function byName(subject: Subject, nodes: NodeSet): Exclusions {
  if (nodes.isEmpty) return NONE;
  if (isAutopilot(subject))
    return { ...NONE, impossible: 'it would have to name nodes, which GKE Autopilot refuses' };
  if (nodes.size > MOST_NAMES)
    return {
      ...NONE,
      impossible: `it would have to name ${count(nodes.size, 'node')}, and the limit is ${MOST_NAMES}`,
    };
  const values = [...new Set(nodes.nodes().flatMap(({ labels }) => labels.get(HOSTNAME_LABEL) ?? []))].sort();
  const named = selectNodes(subject.view.nodes, [{ key: HOSTNAME_LABEL, operator: 'In', values }]);
  if (named.size !== nodes.size || !named.minus([nodes]).isEmpty)
    return { ...NONE, impossible: `${HOSTNAME_LABEL} does not tell those nodes from the others` };
  return { ...NONE, required: [{ key: HOSTNAME_LABEL, operator: 'NotIn', values }] };
}

const asRecorded = ({ key, value, effect }: Taint): Taint => ({ key, value: value || undefined, effect });

/** One durable taint of each harmed node and group: the one that closes the fewest nodes, of those that `kept` does not tolerate. */
function byTaint(kept: Subject, harms: readonly Harm[]): Taint[] {
  const { view, placement } = kept;
  const isUsable = (taint: Taint): boolean =>
    taint.effect !== 'PreferNoSchedule' &&
    placement.facts.classOf(taint.key) === 'durable' &&
    !toleratesTaint(placement.tolerations, taint);
  const cost = (taint: Taint): number => nodesWithTaints(view.nodes, [taint]).size;
  const nodes = nodesIn(kept, harms).nodes();
  const chosen: Taint[] = [];
  for (const taints of [
    ...nodes.map(blockingTaints),
    ...harms.map(({ group, taint }) => group?.taints ?? (taint ? [taint] : [])),
  ]) {
    if (chosen.length > MOST_TOLERATIONS) break;
    spend(20 + 3 * chosen.length);
    const usable = taints.filter(isUsable).map(asRecorded);
    if (usable.some((taint) => includes(chosen, taint))) continue;
    chosen.push(...usable.sort((a, b) => cost(a) - cost(b)).slice(0, 1));
  }
  return chosen;
}

/**
 * The exclusions that keep the patched workload from these harms, and take nothing from `reached`. No taint is left
 * out that `kept` tolerates, which is the workload with only the tolerations that it must keep.
 */
export function exclude(patched: Subject, kept: Subject, harms: readonly Harm[], reached: Reach): Exclusions {
  if (harms.length === 0) return NONE;
  const unknown = harms.find(({ effect }) => effect === 'unknown');
  if (unknown) return { ...NONE, impossible: unknown.describe(unknown.nodes) };
  const index = patched.view.nodes;
  const open = reachOf(patched);
  const isUsable = (label: Label): boolean =>
    !reaches(reached, index, label) && (PLATFORM_LABELS.has(label.key) || !isAutopilot(patched));

  /** Leaves out the taints of some harms, and closes the rest by node affinity. */
  const leavingOut = (some: readonly Harm[]): Exclusions => {
    const withheld = byTaint(kept, some);
    if (withheld.length > MOST_TOLERATIONS)
      return { ...NONE, impossible: `it would have to leave out more than ${MOST_TOLERATIONS} taints` };
    const left = open.nodes.minus([nodesWithTaints(index, withheld)]);
    const rest = harms
      .filter(({ group }) => !group || open.groups.includes(group))
      .filter(({ group }) => !group?.taints.some((taint) => includes(withheld, asRecorded(taint))))
      .map((harm) => ({ ...harm, nodes: harm.nodes.and(left) }));
    const required = byLabel(patched, rest, isUsable);
    const names = byName(patched, selectNodes(index, required, nodesIn(patched, rest)));
    return names.impossible ? names : { required: [...required, ...names.required], withheld };
  };

  if (!applyResetsAffinity(patched)) {
    // A name does not outlast its node, so a pool that would starve goes by its label or else by its taint.
    const labels = byLabel(patched, harms, isUsable);
    const unlabelled = harms
      .filter((harm) => starvesPool(harm) && !(harm.group?.poolLabel && isUsable(harm.group.poolLabel)))
      .map((harm) => ({ ...harm, nodes: selectNodes(index, labels, harm.nodes) }));
    const exclusions = leavingOut(unlabelled);
    if (!exclusions.impossible) return exclusions;
  }
  return leavingOut(harms.filter(hurtsOthers));
}

/** Where the pod goes without a fresh patch: what the author's template and the stored one reach, and where it has a pod. */
export function reachedBefore(patched: Subject, stored: Subject | undefined): Reach {
  const authored = reachOf(patched.unpatched);
  if (!stored) return authored;
  // A pod outlasts a NoSchedule taint that came after it, but not an affinity that leaves its node out.
  const occupied = stored.view.pods.nodesOf(stored.placement.ownPods, ({ terminating }) => !terminating);
  // An exclusion that an apply has dropped gave it no node, unless it has a pod there by now.
  const recorded = {
    ...NOTHING,
    required: stored.record.required.filter((each) => isExclusion(each, stored.policy)),
  };
  const whole = stored.view.holds(PODS)
    ? stored.with(foundIn(stored.workload.template, recorded, false))
    : stored;
  return either(either(authored, reachOf(whole)), { nodes: occupied, groups: [] });
}

/** What a fresh patch must leave out. Harm is judged only where the pod does not go already. */
export function withholding(patched: Subject, kept: Subject, stored: Subject | undefined): Exclusions {
  const reached = reachedBefore(patched, stored);
  return exclude(patched, kept, harmsOf(patched, reached, stored), reached);
}
