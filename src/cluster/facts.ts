import { isReady } from '../api/node.js';
import { AKS_AUTOMATIC } from '../catalogue/control-planes.js';
import type { Fence } from '../catalogue/fences.js';
import { CONTROL_PLANE_LABELS, ETCD_LABEL, WORKER_LABEL } from '../catalogue/labels.js';
import type { TaintClass } from '../catalogue/taints.js';
import type { PlacementRules } from '../policy/rules.js';
import { matchesAny } from '../util/text.js';
import { derived } from './derived.js';
import { groupsOf } from './groups/groups-of.js';
import { namedValues, type NodeGroup } from './groups/node-group.js';
import type { NodeIndex } from './node-index.js';
import type { NodeSet } from './node-set.js';
import { selectNodes } from './select.js';
import { type ClusterTaint, postingsOf, TaintBundles } from './taints.js';
import type { ClusterView } from './view.js';

export interface ClusterFence {
  readonly fence: Fence;
  readonly nodes: NodeSet;
  /** The provider or a node group can add such nodes at any time. */
  readonly growable: boolean;
}

/** What holds for the nodes whichever workload is in question. Each part is worked out on first use. */
export class ClusterFacts {
  /** The keys that no patch may tolerate: the policy's patterns, and those that the provider reserves. */
  readonly protectedTaints: readonly string[];
  readonly #index: NodeIndex;
  readonly #groups: readonly NodeGroup[];
  readonly #poolStartupKeys: ReadonlySet<string>;
  #taints: ClusterTaint[] | undefined;
  #bundles: TaintBundles | undefined;
  #fences: ClusterFence[] | undefined;
  #controlPlane: NodeSet | undefined;
  #workers: NodeSet | undefined;
  #started: boolean | undefined;

  constructor(
    view: ClusterView,
    readonly rules: PlacementRules,
  ) {
    this.#index = view.nodes;
    const reserved = view.nodes.label(AKS_AUTOMATIC.nodeLabel) ? AKS_AUTOMATIC.reservedTaints : [];
    this.protectedTaints = [...rules.protectedTaints, ...reserved];
    this.#groups = groupsOf(view, rules);
    this.#poolStartupKeys = new Set(this.#groups.flatMap((pool) => pool.startupTaints.map(({ key }) => key)));
  }

  classOf(key: string): TaintClass {
    const known = this.rules.taints.classOf(key);
    return known === 'durable' && this.#poolStartupKeys.has(key) ? 'startup' : known;
  }

  isProtected(key: string): boolean {
    return matchesAny(this.protectedTaints, key);
  }

  /** The taints that keep off a pod which tolerates nothing, by key and effect. */
  get taints(): readonly ClusterTaint[] {
    return (this.#taints ??= [...this.#index.taints()]
      .sort((a, b) => ((a.key === b.key ? a.effect < b.effect : a.key < b.key) ? -1 : 1))
      .map((column) => ({
        column,
        class: this.classOf(column.key),
        postings: [column.all],
        forbidden: this.isProtected(column.key),
      })));
  }

  get taintBundles(): TaintBundles {
    return (this.#bundles ??= new TaintBundles(this.#index, this.taints));
  }

  get controlPlane(): NodeSet {
    return (this.#controlPlane ??= this.#index.none.or(
      CONTROL_PLANE_LABELS.map((key) => this.#withRole(key)),
    ));
  }

  /** The key of the role label that most control-plane nodes carry. */
  get controlPlaneLabel(): string {
    const sizeOf = (key: string): number => this.#index.label(key)?.all.size ?? 0;
    return CONTROL_PLANE_LABELS.reduce((best, key) => (sizeOf(key) > sizeOf(best) ? key : best));
  }

  get workers(): NodeSet {
    return (this.#workers ??= this.#index.all
      .minus([this.controlPlane, this.#withRole(ETCD_LABEL)])
      .or([this.#withRole(WORKER_LABEL)]));
  }

  /** Whether any node does a worker's job. A Ready, untainted control-plane node does, as in a cluster of one. */
  get hasWorkers(): boolean {
    if (!this.workers.isEmpty) return true;
    return !this.controlPlane.minus(postingsOf(this.taints)).filter((node) => isReady(node) === true).isEmpty;
  }

  /** The nodes that have a startup taint. */
  get starting(): NodeSet {
    return this.#index.none.or(postingsOf(this.taints.filter((taint) => taint.class === 'startup')));
  }

  /** The nodes that have a startup or a passing taint. */
  get unsettled(): NodeSet {
    return this.#index.none.or(postingsOf(this.taints.filter((taint) => taint.class !== 'durable')));
  }

  /** Whether any node has shed all its startup taints. */
  get started(): boolean {
    return (this.#started ??= !this.#index.all.minus([this.starting]).isEmpty);
  }

  /** The fences that stand on a node, or may at any time. */
  get fences(): readonly ClusterFence[] {
    return (this.#fences ??= this.rules.fences
      .map((fence) => ({
        fence,
        nodes: selectNodes(this.#index, [{ key: fence.key, operator: 'In', values: fence.values }]),
        growable: this.#canGrow(fence),
      }))
      .filter(({ nodes, growable }) => growable || !nodes.isEmpty));
  }

  #canGrow({ key, values, grownBy }: Fence): boolean {
    if (grownBy && this.#labelUnder(grownBy) !== undefined) return true;
    return this.#groups.some((group) => namedValues(group, key)?.some((value) => values.includes(value)));
  }

  #withRole(key: string): NodeSet {
    return selectNodes(this.#index, [
      { key, operator: 'Exists' },
      { key, operator: 'NotIn', values: ['false'] },
    ]);
  }

  #labelUnder(prefixes: readonly string[]): string | undefined {
    for (const { key } of this.#index.labels())
      if (prefixes.some((prefix) => key.startsWith(prefix))) return key;
    return undefined;
  }
}

export const factsOf = derived((view, rules) => new ClusterFacts(view, rules));
