// The node that a group would add for a pod. A group stands for a set of nodes, so its labels are matched key by key.
import type { LabelSelector, Requirement } from '../api/kubernetes.js';
import { Requirements, Values } from '../api/requirements.js';
import {
  ARCH_LABEL,
  CAPACITY_TYPE_LABEL,
  CONTROL_PLANE_LABELS,
  HOSTNAME_LABEL,
  INSTANCE_TYPE_LABEL,
  OS_LABEL,
  PLATFORM_VALUES,
  REGION_LABEL,
  stableKey,
  ZONE_LABEL,
} from '../catalogue/labels.js';
import type { Census } from '../cluster/census.js';
import { nodesOf } from '../cluster/groups/members.js';
import {
  describeGroup,
  isProviderLabel,
  namedValues,
  type NodeGroup,
  sizeByLabels,
  valuesOn,
} from '../cluster/groups/node-group.js';
import type { NodeIndex } from '../cluster/node-index.js';
import type { Host } from '../cluster/pod-sets.js';
import { selectValues } from '../cluster/select.js';
import type { ClusterView } from '../cluster/view.js';
import { memoized } from '../util/intern.js';
import { spend } from '../util/steps.js';
import { matchesGlob } from '../util/text.js';
import { type Cause, type Concern, type GroupObstacle, ofType, type TaintCause } from './obstacle.js';

/**
 * Whether a node of a group can have some labels, from worst to best.
 * `unsure`: it may, but nothing shows that. `on-request`: it has them if a pod asks, which a daemon's pod cannot do.
 * `yes`: the group names them.
 */
const MATCHES = ['no', 'unsure', 'on-request', 'yes'] as const;
export type Match = (typeof MATCHES)[number];

export interface LabelMatch {
  readonly match: Match;
  /** With `no` or `unsure`, the requirements to blame, from the term that comes nearest. */
  readonly unmet: readonly Requirement[];
}

const rank = (match: Match): number => MATCHES.indexOf(match);
const isPossible = (match: Match): boolean => match === 'yes' || match === 'on-request';
const MATCHED: LabelMatch = { match: 'yes', unmet: [] };

/** What a node has where its group says nothing. */
const USUAL = new Map([
  [OS_LABEL, 'linux'],
  [ARCH_LABEL, 'amd64'],
]);

/** Requirements on a new node, on which a label and its beta spelling are the same. */
export const onNewNode = (selector: LabelSelector): Requirements => new Requirements(selector, stableKey);

const onPlatforms = memoized((wanted: Values): Values => {
  const { key } = wanted;
  return wanted.and(new Values(key, [{ key, operator: 'In', values: PLATFORM_VALUES.get(key) }]));
});

/** The values less those that no platform has: no group can be asked for `x86_64`. */
function realValues(wanted: Values): Values {
  const real = PLATFORM_VALUES.get(wanted.key);
  return !real || wanted.listed?.every((value) => real.includes(value)) ? wanted : onPlatforms(wanted);
}

function isOnEveryWorker(wanted: Values, index: NodeIndex): boolean {
  const workers = index.all.minus(CONTROL_PLANE_LABELS.flatMap((key) => index.label(key)?.all ?? []));
  return !workers.isEmpty && selectValues(index, wanted, workers).size === workers.size;
}

/** Whether it asks only for another region than the nodes are in, or for its zones. A region's zones differ in their ending. */
function isAbroad({ key, listed }: Values, index: NodeIndex): boolean {
  const isPlace = key === ZONE_LABEL || key === REGION_LABEL;
  const places = isPlace && listed ? [...(index.label(key)?.byValue.keys() ?? [])] : [];
  const isNear = (place: string): boolean =>
    places.some((known) => (key === ZONE_LABEL ? place.startsWith(known.slice(0, -1)) : place === known));
  return places.length > 0 && !listed?.some(isNear);
}

/** The match for a label that the group says nothing about, going by its provider and its present nodes. */
function matchUnnamed(group: NodeGroup, wanted: Values, index: NodeIndex): Match {
  spend(30);
  const provided = isProviderLabel(group, wanted.key);
  const karpenter = group.scaledBy === 'karpenter';
  const members = nodesOf(group, index);
  // cluster-autoscaler models a group on one of its nodes. Karpenter starts no node for a label added later.
  if (!selectValues(index, wanted, members).isEmpty) return provided || !karpenter ? 'yes' : 'unsure';
  if (!provided) {
    const unread = group.unreadLabels?.some((pattern) => matchesGlob(pattern, wanted.key));
    // A label that every worker has may come from the cluster's own settings, as from a kOps Cluster's kubelet.
    const possible = karpenter ? unread : members.isEmpty && (unread ?? isOnEveryWorker(wanted, index));
    return possible ? 'unsure' : 'no';
  }
  if (karpenter) return isAbroad(wanted, index) ? 'unsure' : 'on-request';
  return members.isEmpty && !selectValues(index, wanted, index.all).isEmpty ? 'on-request' : 'unsure';
}

/** The labels that Karpenter puts on every node. */
const ALWAYS_SET = [ZONE_LABEL, INSTANCE_TYPE_LABEL, CAPACITY_TYPE_LABEL];

/** How the names of the nodes that a group promises to a trial begin. */
const promisedName = (group: NodeGroup): string => `${describeGroup(group)} #`;

function matchKey(group: NodeGroup, given: Values, index: NodeIndex): Match {
  const wanted = realValues(given);
  const { key, listed } = wanted;
  const own = valuesOn(group, key);
  const karpenter = group.scaledBy === 'karpenter';
  // Karpenter takes a label on which the pool contradicts itself to be absent.
  if (own?.isEmpty) return karpenter && wanted.optional ? 'unsure' : 'no';
  if (karpenter && wanted.optional && listed?.length === 0 && ALWAYS_SET.includes(key))
    return own?.optional === false ? 'no' : 'unsure';
  if (own) return own.intersects(wanted) ? 'yes' : 'no';
  if (wanted.isEmpty) return 'no';
  // A new node has a name, and nobody knows which. One that is promised already may be made large enough for two pods.
  if (key === HOSTNAME_LABEL)
    return (listed ? listed.some((name) => name.startsWith(promisedName(group))) : !wanted.range)
      ? 'yes'
      : 'no';
  return wanted.has(USUAL.get(key)) ? 'yes' : matchUnnamed(group, wanted, index);
}

/** The values of a label that a group's nodes are known to be able to have. One that does not list them may have more. */
export function knownValues(group: NodeGroup, key: string, index: NodeIndex): readonly string[] {
  const named = namedValues(group, key);
  if (named) return named;
  const own = valuesOn(group, key);
  const usual = group.scaledBy === 'karpenter' && key === CAPACITY_TYPE_LABEL ? ['on-demand', 'spot'] : [];
  const values = new Set([...usual, ...(index.label(key)?.byValue.keys() ?? [])]);
  return [...values].filter((value) => own?.has(value) ?? true).sort();
}

/** Whether a node of the group can meet the requirements. */
export function matchLabels(group: NodeGroup, { byKey }: Requirements, index: NodeIndex): LabelMatch {
  let worst: { match: Match; unmet: Requirement[] } | undefined;
  for (const wanted of byKey) {
    const match = matchKey(group, wanted, index);
    if (match === 'yes' || (worst && rank(match) > rank(worst.match))) continue;
    const unmet = match === 'on-request' ? [] : wanted.written;
    if (match === worst?.match) worst.unmet.push(...unmet);
    else worst = { match, unmet: [...unmet] };
  }
  return worst ?? MATCHED;
}

const NONE: readonly never[] = [];
const ANY = [onNewNode([])];
/** The most sets of labels that are kept for one node, since alternatives multiply. */
const MOST_WAYS = 16;

export class NewNode {
  /** How the pod's own selectors match. */
  match: Match = 'yes';
  obstacles: readonly GroupObstacle[] = NONE;
  /** The obstacles that are taints. */
  taints: readonly (GroupObstacle & TaintCause)[] = NONE;
  /** The sets of labels that would still suit the pod. */
  #ways: readonly Requirements[] = ANY;

  /** The group is judged by the real nodes, which show what it makes even where a trial has taken them away. */
  constructor(
    readonly group: NodeGroup,
    private readonly view: ClusterView,
  ) {}

  add(causes: readonly Cause[], concern?: Concern): this {
    if (causes.length === 0) return this;
    const found = causes.map((cause) => ({ ...cause, group: this.group, concern }));
    this.obstacles = this.obstacles.length === 0 ? found : [...this.obstacles, ...found];
    if (found.some(({ type }) => type === 'taint')) this.taints = ofType('taint', this.obstacles);
    return this;
  }

  /** Narrows the node to those that also meet one of the terms. If none could, the node stays as it was. */
  require(terms: readonly Requirements[]): LabelMatch {
    let best: LabelMatch | undefined;
    let ways: readonly Requirements[] = NONE;
    for (const way of this.#ways) {
      for (const term of terms) {
        const both = way.and(term);
        spend(both.steps);
        const found = matchLabels(this.group, both, this.view.real.nodes);
        if (isPossible(found.match) && ways.length < MOST_WAYS)
          ways = ways.length === 0 ? [both] : [...ways, both];
        if (!best || (rank(found.match) - rank(best.match) || best.unmet.length - found.unmet.length) > 0)
          best = found;
      }
    }
    if (ways.length > 0) this.#ways = ways;
    return best ?? { match: 'no', unmet: [] };
  }

  /** Narrows the node as `require` does, and gives the cause if the group cannot make a node with such labels. */
  unless(terms: readonly LabelSelector[], cause: Cause): Cause[] {
    const { match } = this.require(terms.map(onNewNode));
    return isPossible(match) ? [] : [{ ...cause, unsure: match === 'unsure' }];
  }

  /** Whether the node can be had with this label. It is then narrowed to that. */
  canHave(key: string, value: string): boolean {
    return this.require([onNewNode([{ key, operator: 'In', values: [value] }])]).match !== 'no';
  }

  /** Narrows the node to the domains with at most `most` pods, and gives the cause if there is none. A new host is empty. */
  avoiding(key: string, census: Census, most: number, cause: Cause): Cause[] {
    const values = key === HOSTNAME_LABEL ? [] : census.domainsOver(most);
    return this.unless([[{ key, operator: 'NotIn', values }]], cause);
  }

  /** The most that `measure` gives for any set of labels that the node may still have. */
  most(measure: (labels: readonly Requirement[]) => number): number {
    return Math.max(...this.#ways.map(({ written }) => measure([...this.group.requirements, ...written])));
  }

  /** The least of a resource that the node has by its labels, or 0. */
  smallest(resource: string): number {
    return -this.most((labels) => -sizeByLabels(labels, resource)[0]);
  }

  /** Whether Karpenter, if it makes the node, can name the domains of a topology key. It places no pod by a key whose values it cannot list. */
  knowsDomains(key: string): boolean {
    const { group, view } = this;
    if (group.scaledBy !== 'karpenter' || key === HOSTNAME_LABEL) return true;
    const provided = isProviderLabel(group, key);
    if (view.real.nodes.label(key)) return provided || valuesOn(group, key) !== undefined;
    return key === stableKey(key) && (provided || namedValues(group, key) !== undefined);
  }

  /** One such node, for a trial to bind a pod to. Of its labels it has the zone, and those that the pod asked about. */
  promise(): Host {
    const { group, view } = this;
    const [way] = this.#ways;
    const name = `${promisedName(group)}${view.pods.size}.${view.pods.revision}`;
    const labels = new Map<string, string>();
    for (const key of new Set([ZONE_LABEL, ...(way?.written.map((each) => each.key) ?? [])])) {
      if (key === HOSTNAME_LABEL) continue;
      const wanted = way?.get(key);
      const value = knownValues(group, key, view.real.nodes).find((each) => wanted?.has(each) ?? true);
      if (value !== undefined) labels.set(key, value);
    }
    return { name, slot: undefined, promised: { group, labels: labels.set(HOSTNAME_LABEL, name) } };
  }
}
