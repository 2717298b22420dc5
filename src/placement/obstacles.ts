import type { Taint, Toleration } from '../model/kubernetes.js';
import { blockingTaints } from '../model/node.js';
import type { Namespace } from '../model/surroundings.js';
import type { TaintClass } from '../model/taints.js';
import type { ClusterFacts, ClusterTaint } from './facts.js';
import type { NodeSet } from './node-set.js';
import type { Posting, TaintColumn } from './posting.js';
import { acceptsValue, addresses, exactToleration, keyedToleration, subsumes } from './tolerations.js';

/** A taint of the cluster that a pod does not tolerate. */
export interface Obstacle {
  readonly column: TaintColumn;
  readonly class: TaintClass;
  /** The nodes whose value of the taint is not tolerated. */
  readonly postings: readonly Posting[];
  /** The policy or the namespace forbids tolerating it. */
  readonly forbidden: boolean;
}

export function isAllowed(toleration: Toleration, namespace: Namespace | undefined): boolean {
  const allowed = namespace?.tolerationsWhitelist ?? [];
  return allowed.length === 0 || allowed.some((each) => subsumes(each, toleration));
}

const acceptsAnyValue = ({ operator }: Toleration): boolean => operator === 'Exists';

export function findObstacles(
  tolerations: readonly Toleration[],
  facts: ClusterFacts,
  namespace: Namespace | undefined,
): Obstacle[] {
  const obstacles: Obstacle[] = [];
  for (const taint of facts.taints) {
    const { key, effect } = taint.column;
    const relevant = tolerations.filter((toleration) => addresses(toleration, key, effect));
    if (!relevant.some(acceptsAnyValue)) obstacles.push(...byValue(taint, relevant, namespace));
  }
  return obstacles;
}

/** One obstacle, or two where a namespace allows only some values of the taint. */
function byValue(
  taint: ClusterTaint,
  tolerations: readonly Toleration[],
  namespace: Namespace | undefined,
): Obstacle[] {
  const { column } = taint;
  const obstacle = (postings: Posting[], forbidden: boolean): Obstacle => ({
    column,
    class: taint.class,
    postings,
    forbidden,
  });
  const anyValue = taint.class === 'passing' || isAllowed(keyedToleration(column), namespace);
  if (tolerations.length === 0 && anyValue) return [obstacle([column.all], taint.protected)];

  const open: Posting[] = [];
  const forbidden: Posting[] = [];
  for (const [value, posting] of column.byValue) {
    if (tolerations.some((toleration) => acceptsValue(toleration, value))) continue;
    const allowed =
      anyValue || isAllowed(exactToleration({ key: column.key, value, effect: column.effect }), namespace);
    (allowed && !taint.protected ? open : forbidden).push(posting);
  }
  return [obstacle(open, false), obstacle(forbidden, true)].filter(({ postings }) => postings.length > 0);
}

export function postingsOf(obstacles: readonly Obstacle[]): Posting[] {
  const postings: Posting[] = [];
  for (const obstacle of obstacles) for (const posting of obstacle.postings) postings.push(posting);
  return postings;
}

/** An obstacle as it stands on some nodes. */
export interface Blockage {
  readonly obstacle: Obstacle;
  /** Without a value where the nodes differ in it. */
  readonly taint: Taint;
  readonly nodes: NodeSet;
}

/** The obstacles that stand on any of `within`, the widest first. */
export function blockages(obstacles: readonly Obstacle[], within: NodeSet): Blockage[] {
  const found: Blockage[] = [];
  for (const obstacle of obstacles) {
    const { column, postings } = obstacle;
    const [only] = postings;
    const nodes = only && postings.length === 1 ? within.and(only) : within.minus([within.minus(postings)]);
    if (nodes.isEmpty) continue;
    found.push({
      obstacle,
      taint: { key: column.key, value: sharedValue(column, nodes), effect: column.effect },
      nodes,
    });
  }
  return found.sort((a, b) => b.nodes.size - a.nodes.size);
}

function sharedValue(column: TaintColumn, nodes: NodeSet): string | undefined {
  const [first] = nodes.nodes(1);
  const value =
    first &&
    blockingTaints(first).find(({ key, effect }) => key === column.key && effect === column.effect)?.value;
  if (column.byValue.size === 1) return value;
  const posting = column.byValue.get(value ?? '');
  return posting && posting.size >= nodes.size && nodes.minus([posting]).isEmpty ? value : undefined;
}
