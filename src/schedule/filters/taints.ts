// Taints that the pod does not tolerate.
import type { Toleration } from '../../api/kubernetes.js';
import { isAllowed, type Namespace } from '../../api/namespace.js';
import {
  acceptsValue,
  addresses,
  exactToleration,
  keyedToleration,
  toleratesTaint,
} from '../../api/tolerations.js';
import type { TaintClass } from '../../catalogue/taints.js';
import type { NodeIndex } from '../../cluster/node-index.js';
import type { NodeSet } from '../../cluster/node-set.js';
import type { Posting } from '../../cluster/posting.js';
import { waitsOn } from '../../cluster/startup.js';
import { type ClusterTaint, nodesWith, unbundled } from '../../cluster/taints.js';
import { spend } from '../../util/steps.js';
import type { Rule } from '../filter.js';
import { type Cause, freeOf, type Obstacle, type TaintObstacle } from '../obstacle.js';
import type { IncomingPod } from '../pod.js';

/** Picks some of the taints that a pod does not tolerate. */
export type TaintTest = (taint: ClusterTaint) => boolean;

export const isDurable: TaintTest = (taint) => taint.class === 'durable';
export const isForbidden: TaintTest = ({ forbidden }) => forbidden;

/** Whether a taint will not go by itself: it is durable, or its removal waits for this very workload. */
export function isLasting({ workload, source }: IncomingPod, lasts: TaintClass, key: string): boolean {
  return lasts === 'startup' ? waitsOn(key, workload, source.components, source.policy) : lasts === 'durable';
}

/** Every taint of the cluster that would keep the pod off a node, narrowed to the values that do. */
export function untoleratedTaints(pod: IncomingPod): ClusterTaint[] {
  const { tolerations, late, namespace, skipsScheduler, facts } = pod;
  // A namespace's whitelist goes by each taint's key and value, so no taints are alike to it.
  const whitelisted = namespace?.tolerationsWhitelist.length ?? 0;
  const restricted = whitelisted > 0;
  const taints = restricted
    ? facts.taints
    : facts.taintBundles.apartFor([...tolerations, ...late.maybeTolerations]);
  spend(taints.length * (2 + tolerations.length / 2 + 2 * whitelisted));
  const found: ClusterTaint[] = [];
  for (const taint of taints) {
    const { key, effect } = taint.column;
    // The kubelet enforces only NoExecute.
    if (skipsScheduler && effect !== 'NoExecute') continue;
    const relevant = tolerations.filter((toleration) => addresses(toleration, key, effect));
    if (relevant.some(({ operator }) => operator === 'Exists')) continue;
    const anyValue =
      !restricted || taint.class === 'passing' || isAllowed(keyedToleration(taint.column), namespace);
    if (anyValue && relevant.length === 0) found.push(taint);
    else if (anyValue && relevant.every(isExact)) found.push(...lessValues(pod.view.nodes, taint, relevant));
    else found.push(...byValue(taint, relevant, anyValue ? undefined : namespace));
  }
  return found;
}

const isExact = ({ operator }: Toleration): boolean => !operator || operator === 'Equal';

/** What is left of a taint whose tolerations name their values. It makes no pass over the values, of which there may be many. */
function lessValues(
  index: NodeIndex,
  taint: ClusterTaint,
  tolerations: readonly Toleration[],
): ClusterTaint[] {
  const tolerated = taint.column.postingsOf(tolerations.map(({ value = '' }) => value));
  if (tolerated.length === 0) return [taint];
  const left = index.of(taint.column.all).minus(tolerated);
  return left.isEmpty ? [] : [{ ...taint, postings: [left] }];
}

/** What is left of a taint that is tolerated for some values. It has two parts if `namespace` allows tolerating only some. */
function byValue(
  taint: ClusterTaint,
  tolerations: readonly Toleration[],
  namespace: Namespace | undefined,
): ClusterTaint[] {
  const { key, effect } = taint.column;
  spend(
    taint.column.byValue.size *
      (5 + (tolerations.length + (namespace?.tolerationsWhitelist.length ?? 0)) / 4),
  );
  const open: Posting[] = [];
  const forbidden: Posting[] = [];
  for (const [value, posting] of taint.column.byValue) {
    if (tolerations.some((toleration) => acceptsValue(toleration, value))) continue;
    const allowed = !namespace || isAllowed(exactToleration({ key, value, effect }), namespace);
    (allowed && !taint.forbidden ? open : forbidden).push(posting);
  }
  if (open.length === taint.column.byValue.size) return [taint];
  return [
    { ...taint, postings: open },
    { ...taint, postings: forbidden, forbidden: true },
  ].filter(({ postings }) => postings.length > 0);
}

/** Those of `taints` that stand on any of the nodes, the widest first. Of many rare taints it names only some. */
export function taintObstacles(
  pod: IncomingPod,
  within: NodeSet,
  taints: readonly ClusterTaint[],
): TaintObstacle[] {
  const found: TaintObstacle[] = [];
  for (const each of unbundled(taints, within)) {
    const nodes = nodesWith(each, within);
    if (nodes.isEmpty) continue;
    const { column, forbidden, class: lasts } = each;
    const taint = { key: column.key, effect: column.effect };
    found.push({
      type: 'taint',
      lasts,
      nodes,
      column,
      taint,
      forbidden,
      lasting: isLasting(pod, lasts, column.key),
    });
  }
  return found.sort((a, b) => b.nodes.size - a.nodes.size);
}

export const taintRule: Rule = {
  onNodes(pod, within) {
    const taints = untoleratedTaints(pod);
    const named = taintObstacles(pod, within, taints);
    const unnamed = taints.map((taint): Obstacle => {
      const { effect } = taint.column;
      const alike = named.filter((each) => each.lasts === taint.class && each.taint.effect === effect);
      return { type: 'taints', lasts: taint.class, effect, nodes: freeOf(alike, nodesWith(taint, within)) };
    });
    return [...named, ...unnamed.filter(({ nodes }) => !nodes.isEmpty)];
  },
  // Only the taints that will not go by themselves count.
  onGroup(pod, { group }) {
    const { tolerations, namespace, facts } = pod;
    // Karpenter makes no node for a pod that does not tolerate `taints`, even if something would remove one.
    const literal = group.scaledBy === 'karpenter' && !pod.perNode;
    const found: Cause[] = [];
    for (const taint of group.startupTaints.length > 0
      ? [...group.taints, ...group.startupTaints]
      : group.taints) {
      if (taint.effect === 'PreferNoSchedule' || toleratesTaint(tolerations, taint)) continue;
      const durable = group.taints.includes(taint) && (literal || facts.classOf(taint.key) === 'durable');
      const lasts = durable ? 'durable' : 'startup';
      if (!isLasting(pod, lasts, taint.key)) continue;
      const forbidden = facts.isProtected(taint.key) || !isAllowed(exactToleration(taint), namespace);
      found.push({ type: 'taint', lasts, taint, lasting: true, forbidden });
    }
    return found;
  },
};
