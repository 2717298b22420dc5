// The sets of nodes that the checks and reports speak of. Each is defined here, and nowhere else.
import { toleratesTaint } from '../api/tolerations.js';
import { derived } from '../cluster/derived.js';
import type { ClusterFence } from '../cluster/facts.js';
import { groupsOf } from '../cluster/groups/groups-of.js';
import type { NodeGroup } from '../cluster/groups/node-group.js';
import type { Members, NodeSet } from '../cluster/node-set.js';
import { PODS } from '../cluster/resources.js';
import { matchSelectors } from '../cluster/select.js';
import { type ClusterTaint, postingsOf } from '../cluster/taints.js';
import { sumBy } from '../util/collections.js';
import { obstaclesTo, passing, PLACEMENT_RULES } from './filters/all.js';
import { fencesFor } from './filters/fences.js';
import { matchedNodes } from './filters/selectors.js';
import {
  isDurable,
  isForbidden,
  isLasting,
  taintObstacles,
  type TaintTest,
  untoleratedTaints,
} from './filters/taints.js';
import { storedDaemons } from './group-size.js';
import { isExplicit } from './intent.js';
import { NewNode } from './new-node.js';
import type { Obstacle, TaintObstacle } from './obstacle.js';
import { NOW } from './occupancy.js';
import { IncomingPod, type PodSource, sourceOf } from './pod.js';
import { withheldNodes } from './withheld.js';

/** Where one workload's pods go. Each set is worked out on first use, and is good until the view changes. */
export class Placement extends IncomingPod {
  /** What follows from the nodes alone, which a twin on the same nodes shares. */
  #known: {
    matched?: NodeSet;
    targets?: NodeSet;
    viable?: NodeSet;
    placed?: NodeSet;
    taints?: readonly ClusterTaint[];
    groups?: readonly NewNode[];
  };
  #fits: NodeSet | undefined;
  #running: NodeSet | undefined;

  constructor(source: PodSource, twin?: Placement) {
    super(source, twin);
    this.#known = twin?.facts === this.facts ? twin.#known : {};
  }

  /** The same workload's pod on another view, with other claims or requests, or in the likeness of running pods. */
  with(changes: Partial<Pick<PodSource, 'view' | 'claims' | 'requests' | 'like'>>): Placement {
    const { workload, view, policy, authored, components, record, like, claims, requests } = this.source;
    return new Placement(
      { workload, view, policy, authored, components, record, like, claims, requests, ...changes },
      this,
    );
  }

  override forget(): void {
    super.forget();
    this.#known = {};
    this.#fits = this.#running = undefined;
  }

  /** The nodes that its selectors match, whatever their taints. */
  get matched(): NodeSet {
    return (this.#known.matched ??= matchedNodes(this));
  }

  /**
   * Where it should run: the nodes that its author selects, even those that Foothold's patch withholds. Nodes with a
   * forbidden taint are left out, and for a daemon so are fenced ones.
   */
  get targets(): NodeSet {
    const closed = (): Members[] => [
      ...(this.perNode ? this.fences.map(({ nodes }) => nodes) : []),
      ...postingsOf(this.#untolerated(isForbidden)),
    ];
    return (this.#known.targets ??= (
      this.perNode ? this.matched.or([withheldNodes(this)]) : this.matched
    ).minus(closed()));
  }

  /** Where selectors and taints allow a new pod now. */
  get placed(): NodeSet {
    return (this.#known.placed ??= this.tolerated(this.viable, (taint) => !isDurable(taint)));
  }

  /** Where it will be placed once startup and passing taints have gone. */
  get viable(): NodeSet {
    return (this.#known.viable ??= this.tolerated(this.matched, isDurable));
  }

  /** Where it is placed and passes every filter too, now, with no preemption. */
  get fits(): NodeSet {
    return (this.#fits ??= passing(this, this.placed, NOW));
  }

  /** Where a Ready pod of it is. Undefined where that cannot be seen. */
  get running(): NodeSet | undefined {
    if (!this.seesOwnPods) return undefined;
    return (this.#running ??= this.view.pods.nodesOf(
      this.ownPods,
      ({ ready, terminating }) => ready && !terminating,
    ));
  }

  /** The next node of each group, judged by selectors, fences and taints alone. */
  get groups(): readonly NewNode[] {
    return (this.#known.groups ??= groupsOf(this.view, this.facts.rules).map((group) => this.onGroup(group)));
  }

  /** What `targets` is for the nodes that exist. */
  get targetGroups(): readonly NewNode[] {
    return this.groups.filter(isTargetGroup);
  }

  /** The next node of one group, as in `groups`. The group need not be one of the view's. */
  onGroup(group: NodeGroup): NewNode {
    const node = new NewNode(group, this.view);
    for (const rule of PLACEMENT_RULES) node.add(rule.onGroup(this, node, NOW));
    return node;
  }

  /** Whether the author asked for particular nodes. */
  get explicit(): boolean {
    const { authored } = this.source;
    const { nodeFilter, template } = this.workload;
    const selectors = authored === template ? this.selectors : this.selectorsOf(authored);
    return isExplicit(
      nodeFilter ? { ...selectors, nodeSelector: [...selectors.nodeSelector, ...nodeFilter] } : selectors,
    );
  }

  /** The fences that bind the template. Each has all its nodes, matched or not. */
  get fences(): readonly ClusterFence[] {
    return fencesFor(this);
  }

  /** Whether the view shows its pods. It does not where a dump has left some out, or for a manifest that was never applied. */
  get seesOwnPods(): boolean {
    const { status, uid } = this.workload;
    const { view, ownPods } = this;
    if (!view.holds(PODS) || view.lacksPodStatus) return false;
    if (ownPods.length === 0) return status ? status.ready === 0 : uid !== undefined;
    const listed = sumBy(view.real.pods.ofWorkload(this.key), ({ pods }) => pods.length);
    return view.takenAt === undefined || listed >= (status?.ready ?? 0);
  }

  /** Whether ExtendedResourceToleration would give it a node, should that plugin be on. */
  get mayGetResourceToleration(): boolean {
    const { maybeTolerations } = this.late;
    if (maybeTolerations.length === 0) return false;
    const isLeft: TaintTest = (taint) => isDurable(taint) && !toleratesTaint(maybeTolerations, taint.column);
    return this.tolerated(this.matched, isLeft).size > this.viable.size;
  }

  /** Whether a taint will not go by itself. */
  readonly isLasting: TaintTest = (taint) => isLasting(this, taint.class, taint.column.key);

  /** The nodes that no taint keeps it off. With a test, only some taints count. */
  tolerated(nodes: NodeSet, test?: TaintTest): NodeSet {
    return nodes.minus(postingsOf(this.#untolerated(test)));
  }

  /** The taints that keep it off any of the nodes, the widest first. */
  taintsOn(nodes: NodeSet, test?: TaintTest): TaintObstacle[] {
    return taintObstacles(this, nodes, this.#untolerated(test));
  }

  /** Why not these nodes, by every rule. The filters are asked only about `toFit`. */
  obstacles(nodes = this.view.nodes.all, toFit = nodes): Obstacle[] {
    return [
      ...PLACEMENT_RULES.flatMap((rule) => rule.onNodes(this, nodes, NOW)),
      ...obstaclesTo(this, toFit, NOW),
    ];
  }

  #untolerated(test?: TaintTest): readonly ClusterTaint[] {
    const taints = (this.#known.taints ??= untoleratedTaints(this));
    return test ? taints.filter(test) : taints;
  }
}

/** Whether a daemon should run on some of a group's nodes. One that is not Ready may yet be repaired. */
export function isTargetGroup({ group, match, obstacles }: NewNode): boolean {
  return (
    (!group.halted || group.halted === 'not-ready') &&
    match === 'yes' &&
    !obstacles.some((each) => each.type === 'fence' || (each.type === 'taint' && each.forbidden))
  );
}

/** The targets that no lasting taint, and no exclusion of Foothold's, keeps it off. */
export const reachableTargets = (pod: Placement): NodeSet =>
  pod.tolerated(pod.targets.and(pod.matched), pod.isLasting);

/** The nodes for which a daemon's controller makes a pod. It does not know of the selectors that pod admission will add. */
export function desiredNodes(pod: Placement): NodeSet {
  const { selectors, late, view } = pod;
  if (late.afterController.length === 0) return pod.placed;
  const nodeSelector = selectors.nodeSelector.filter((each) => !late.afterController.includes(each));
  return pod.tolerated(matchedNodes(pod, matchSelectors(view.nodes, { ...selectors, nodeSelector })));
}

/** Where a stored workload's pods go, taking its template as it stands. */
export const placementOf = (...source: Parameters<typeof sourceOf>): Placement =>
  new Placement(sourceOf(...source));

/** The placement of every stored daemon. They are on the view that was asked first, so use `with` to ask one about a trial. */
export const daemonsOf = derived((view, rules) =>
  storedDaemons(view, rules).map((workload) => placementOf(workload, view, rules)),
);
