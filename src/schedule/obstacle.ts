// Why a pod cannot have some nodes, or the nodes that a group would add. It is data: wording.ts puts it in words.
import type { DeviceRequest } from '../api/device.js';
import type { HostPort } from '../api/host-port.js';
import type { Requirement, Taint } from '../api/kubernetes.js';
import { blockingTaints, type Node } from '../api/node.js';
import type { PodAffinityTerm, SpreadConstraint } from '../api/pod-affinity.js';
import type { Fence } from '../catalogue/fences.js';
import type { TaintClass } from '../catalogue/taints.js';
import type { NodeGroup } from '../cluster/groups/node-group.js';
import type { NodeIndex } from '../cluster/node-index.js';
import type { NodeSet } from '../cluster/node-set.js';
import type { PodSet } from '../cluster/pod-sets.js';
import { Column } from '../cluster/posting.js';
import type { ClaimLimit } from './filters/claims.js';
import type { Occupancy } from './occupancy.js';

/**
 * What a filter is about, which decides the finding that reports it. Only `room` binds a pod that names its node, since
 * the kubelet checks that too. `unknown` is for what Foothold cannot judge, and has no finding of its own.
 * On nodes only such a filter gives `unknown` obstacles, so a rule that is sure only in some cases is two filters.
 */
export type Concern = 'room' | 'volumes' | 'spread' | 'affinity' | 'features' | 'unknown';

/** The label or taint that a cause is about. Nodes that differ in its value are shown apart. */
interface OnColumn {
  readonly column?: Column;
}

export interface SelectorCause extends OnColumn {
  readonly type: 'selector';
  /** Where it is written, such as `nodeSelector`. */
  readonly source: string;
  /** The requirement that is not met. Undefined for a term that is empty. */
  readonly requirement?: Requirement;
  /** Why the scheduler cannot use it. */
  readonly problem?: string;
}

export interface TaintCause extends OnColumn {
  readonly type: 'taint';
  /** The taint. For existing nodes it has no value, as they may differ in that, and `taintOf` fills it in. */
  readonly taint: Taint;
  readonly lasts: TaintClass;
  /** Whether the taint stays: it is durable, or its removal waits for this very workload. */
  readonly lasting: boolean;
  /** The policy or the namespace forbids tolerating it. */
  readonly forbidden: boolean;
}

/** A group's nodes have `offered` of the resource, and the daemons take `daemons` of that. */
export interface SizeCause {
  readonly type: 'size';
  readonly resource: string;
  readonly offered: number;
  readonly daemons: number;
  /** Where `offered` is from: labels, which include what the node reserves, or the largest machine that is sold. */
  readonly by?: 'labels' | 'market';
  /** The resource that was probably meant. */
  readonly meant?: string;
}

/** Why a group adds no node, even for a pod that its nodes would suit. */
export type GrowthLimit =
  | { readonly why: NonNullable<NodeGroup['halted']> | 'no-autoscaler' }
  | { readonly why: 'fixed-size'; readonly size: number }
  /** The group is at its limit for a resource. `smallest` is what its smallest machine has of that, if known. */
  | {
      readonly why: 'limit';
      readonly resource: string;
      readonly used: number;
      readonly limit: number;
      readonly smallest?: number;
    }
  /** What is left under the limit has gone to other pods of the same trial. */
  | { readonly why: 'promised'; readonly resource: string }
  /** Karpenter makes no node for a pod that has this requirement, whatever its other terms say. */
  | { readonly why: 'ignored'; readonly requirement: Requirement }
  | { readonly why: 'min-values'; readonly key: string; readonly left: number }
  /** The pod keeps apart by a label whose values Karpenter cannot list. */
  | { readonly why: 'no-domains'; readonly key: string };

/** One reason why a pod cannot have a node. `type` is the name that `-o json` gives. */
export type Cause = {
  /** How long it lasts. `load` goes when other pods come or go, and the rest are as the classes of taint. */
  readonly lasts: TaintClass | 'load';
  /** On a group: its nodes may have the label that the pod needs, but nothing shows that. */
  readonly unsure?: boolean;
} & (
  | SelectorCause
  | TaintCause
  /** More rare taints than are worth naming. */
  | { readonly type: 'taints'; readonly effect: string }
  | ({ readonly type: 'fence'; readonly fence: Fence } & OnColumn)
  | { readonly type: 'resources'; readonly resource: string; readonly occupancy: Occupancy }
  | SizeCause
  /** Another pod holds the port. On a group's node, `daemon` is the key of the daemon that will. */
  | {
      readonly type: 'host-port';
      readonly port: HostPort;
      readonly occupancy: Occupancy;
      readonly daemon?: string;
    }
  | { readonly type: 'volume'; readonly limit: ClaimLimit }
  /** The nodes cannot meet all of the requests, each of which is a list of alternatives. */
  | { readonly type: 'devices'; readonly requests: readonly (readonly DeviceRequest[])[] }
  /** A ResourceClaim that the pod names has its devices on other nodes. */
  | { readonly type: 'device-claim'; readonly claim: string }
  /** The nodes do not declare it. */
  | { readonly type: 'feature'; readonly feature: string }
  /** The pod has `volumes` of this storage driver. */
  | { readonly type: 'attach-limit'; readonly driver: string; readonly volumes: number }
  /** A spread constraint. `least` counts the emptiest domain, unless the nodes lack the key. `empty` is a domain with no node that Karpenter counts. */
  | {
      readonly type: 'topology-spread';
      readonly constraint: SpreadConstraint;
      readonly least?: number;
      readonly empty?: string;
    }
  /** The pod's partner is elsewhere. With `awaited` none exists anywhere, and the same apply may bring one. */
  | { readonly type: 'pod-affinity'; readonly term: PodAffinityTerm; readonly awaited: boolean }
  | {
      readonly type: 'pod-anti-affinity';
      readonly term: PodAffinityTerm;
      /** The term is the other pods', and not this pod's. */
      readonly theirs: boolean;
      readonly others: readonly PodSet[];
      readonly occupancy: Occupancy;
    }
  | ({ readonly type: 'growth' } & GrowthLimit)
  /** The pod has something that no filter can judge. `what` names it, to follow "Foothold cannot judge". */
  | { readonly type: 'unknown'; readonly what: string }
);

export type Obstacle = Cause & { readonly nodes: NodeSet };
/** A cause that holds on a group's next node. `concern` is that of the filter which found it, if one did. */
export type GroupObstacle = Cause & { readonly group: NodeGroup; readonly concern?: Concern };
export type TaintObstacle = Obstacle & TaintCause & { readonly column: Column };

/** The cause for something that no filter can judge. On a group it is `unsure`. */
export const unknownCause = (what: string, unsure?: true): Cause => ({
  type: 'unknown',
  lasts: 'durable',
  unsure,
  what,
});

/** Those of one type. */
export function ofType<T extends Cause, K extends Cause['type']>(
  type: K,
  obstacles: readonly T[],
): (T & { type: K })[] {
  return obstacles.filter((each): each is T & { type: K } => each.type === type);
}

/** Narrows obstacles to some nodes, and drops those that stand on none of them. */
export function obstaclesOn<T extends Obstacle>(obstacles: readonly T[], within: NodeSet): T[] {
  return obstacles
    .filter(({ nodes }) => nodes.intersects(within))
    .map((obstacle) => ({ ...obstacle, nodes: obstacle.nodes.and(within) }));
}

/** The nodes that none of the obstacles stands on. */
export const freeOf = (obstacles: readonly Obstacle[], nodes: NodeSet): NodeSet =>
  nodes.minus(obstacles.map((each) => each.nodes));

/** Whether the rest of the same apply may take it away, by bringing a claim or a partner that does not exist yet. */
export const mayPass = (cause: Cause): boolean =>
  cause.lasts === 'passing' || (cause.type === 'pod-affinity' && cause.awaited);

/** A label's column, which is empty if no node has the label. */
export const labelColumn = (index: NodeIndex, key: string): Column => index.label(key) ?? new Column(key);

export const columnOf = (cause: Cause): Column | undefined => ('column' in cause ? cause.column : undefined);

/** The node's value for a label or a taint. Undefined if it has no such label. */
export function valueOn(node: Node, { key, effect }: Column): string | undefined {
  if (!effect) return node.labels.get(key);
  return blockingTaints(node).find((each) => each.key === key && each.effect === effect)?.value ?? '';
}

/** The values that the nodes have for a label or a taint, each once. */
export function valuesOf(
  column: Column | undefined,
  nodes: NodeSet,
  limit = Infinity,
): (string | undefined)[] {
  const values: (string | undefined)[] = [];
  for (let rest = nodes; column && values.length < limit;) {
    const [node] = rest.nodes(1);
    if (!node) break;
    const value = valueOn(node, column);
    if (values.push(value) === limit) break;
    rest = value === undefined ? rest.and(column.all) : rest.minus([column.byValue.get(value) ?? rest]);
  }
  return values;
}

/** The obstacle's taint, without a value where its nodes differ in that. */
export function taintOf({ taint, column, nodes }: TaintCause & { readonly nodes?: NodeSet }): Taint {
  if (!nodes || !column) return taint;
  const values = column.byValue.size === 1 ? [...column.byValue.keys()] : valuesOf(column, nodes, 2);
  return { ...taint, value: (values.length === 1 && values[0]) || undefined };
}
