// The cluster's taints, as the filter asks about them.
import { blockingTaints, type Node } from '../api/node.js';
import type { TaintClass } from '../catalogue/taints.js';
import { flatMap, groupBy } from '../util/collections.js';
import { spend } from '../util/steps.js';
import type { NodeIndex } from './node-index.js';
import type { Members, NodeSet } from './node-set.js';
import { Column } from './posting.js';

/** One key and effect, on the nodes where it keeps a pod off. */
export interface ClusterTaint {
  readonly column: Column;
  readonly class: TaintClass;
  /** The nodes whose value of the taint is not tolerated. */
  readonly postings: readonly Members[];
  /** The policy or the namespace forbids tolerating it. */
  readonly forbidden: boolean;
  /** For a bundle, whose own column is empty: the taints that it stands for on one node. */
  readonly membersOn?: (node: Node) => ClusterTaint[];
}

/** The most taints that a cluster may have before its rare ones are bundled. */
const MOST_APART = 100;
const RARE_UP_TO_NODES = 32;
/** A bundle's taints are named for this many of its nodes. */
const MOST_NAMED_NODES = 20;

/**
 * With a taint key for each node, asking every workload about every taint would take time with the square of the
 * cluster's size. So rare taints of one class and effect are bundled: to a pod that names none of them they are all alike.
 */
export class TaintBundles {
  readonly #common: readonly ClusterTaint[];
  readonly #bundles: readonly { first: ClusterTaint; byKey: Map<string, ClusterTaint>; nodes: NodeSet }[];

  constructor(
    private readonly index: NodeIndex,
    taints: readonly ClusterTaint[],
  ) {
    // What a startup taint waits for goes by its key.
    const isRare = (taint: ClusterTaint): boolean =>
      taints.length > MOST_APART && taint.class !== 'startup' && taint.column.all.size <= RARE_UP_TO_NODES;
    this.#common = taints.filter((taint) => !isRare(taint));
    this.#bundles = groupBy(
      taints.filter(isRare),
      (taint) => `${taint.class} ${taint.column.effect} ${taint.forbidden}`,
    ).map((alike) => ({
      first: alike[0],
      byKey: new Map(alike.map((taint) => [taint.column.key, taint])),
      nodes: index.none.or(postingsOf(alike)),
    }));
  }

  /** Every taint of the cluster: apart if it is common or its key is among `named`, and otherwise in a bundle. */
  apartFor(named: readonly { readonly key?: string }[]): readonly ClusterTaint[] {
    if (this.#bundles.length === 0) return this.#common;
    const keys = new Set(named.map(({ key = '' }) => key));
    const taints = [...this.#common];
    for (const { first, byKey, nodes } of this.#bundles) {
      const { effect } = first.column;
      const membersOn = (node: Node): ClusterTaint[] =>
        blockingTaints(node).flatMap(
          (taint) => (taint.effect === effect && !keys.has(taint.key) && byKey.get(taint.key)) || [],
        );
      const apart = [...keys].flatMap((key) => byKey.get(key) ?? []);
      spend(200 * (1 + apart.length));
      const emptied = this.index.none.or(postingsOf(apart)).filter((node) => membersOn(node).length === 0);
      const postings = [nodes.minus([emptied])];
      taints.push(...apart, { ...first, column: new Column('', effect), postings, membersOn });
    }
    return taints;
  }
}

export const postingsOf = (taints: readonly ClusterTaint[]): Members[] =>
  flatMap(taints, ({ postings }) => postings);

/** Those of the nodes that have the taint. */
export function nodesWith({ postings }: ClusterTaint, within: NodeSet): NodeSet {
  const [only] = postings;
  return only && postings.length === 1 ? within.and(only) : within.minus([within.minus(postings)]);
}

/** The taints with each bundle spelt out, as far as the first few of these nodes that it stands on. */
export function unbundled(taints: readonly ClusterTaint[], within: NodeSet): ClusterTaint[] {
  return taints.flatMap((taint) =>
    taint.membersOn
      ? [...new Set(nodesWith(taint, within).nodes(MOST_NAMED_NODES).flatMap(taint.membersOn))]
      : taint,
  );
}
