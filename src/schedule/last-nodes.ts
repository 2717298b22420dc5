// Finds the workloads that may have few nodes besides a given one, without placing every workload.
import type { Requirement } from '../api/kubernetes.js';
import { blockingTaints, type Node } from '../api/node.js';
import { matchesLabels } from '../api/requirements.js';
import type { Selectors } from '../api/selectors.js';
import { derived } from '../cluster/derived.js';
import type { NodeIndex } from '../cluster/node-index.js';
import type { Members, NodeSet } from '../cluster/node-set.js';
import { selectNodes } from '../cluster/select.js';
import type { ClusterView } from '../cluster/view.js';
import type { Workload } from '../kinds/workload.js';
import type { PlacementRules } from '../policy/rules.js';
import { sumBy } from '../util/collections.js';
import { spend } from '../util/steps.js';
import { selectorsOf } from './intent.js';
import { lateSelectors } from './pod-admission.js';

/** The workloads that select on the same label keys. */
interface Bucket {
  readonly keys: readonly string[];
  /** The keys that they use only with NotIn, and how many values each workload excludes in all. */
  readonly avoided: readonly string[];
  readonly excluded: number;
  /** Whether they name nodes too, so that no node stands in for another. */
  readonly byName: boolean;
  /** The selectors of each workload, by `workloadKey`. */
  readonly members: Map<string, Selectors>;
}

interface Buckets {
  /** The buckets, by the JSON of their keys. */
  readonly buckets: Map<string, Bucket>;
  /** The bucket of each workload, by `workloadKey`. */
  readonly bucketOf: Map<string, Bucket>;
}

/** A workload's selectors, with those of its controller and of pod admission. */
function allSelectors(workload: Workload, view: ClusterView, rules: PlacementRules): Selectors {
  const { template, kind, nodeFilter = [] } = workload;
  const { nodeName, nodeSelector, required } = selectorsOf(template);
  return {
    nodeName: kind.ignoresNodeName ? undefined : nodeName,
    nodeSelector: [...nodeSelector, ...lateSelectors(workload, view, rules).nodeSelector, ...nodeFilter],
    required,
  };
}

function shapeOf({ nodeName, nodeSelector, required = [] }: Selectors): Omit<Bucket, 'members'> {
  const requirements = [...nodeSelector, ...required.flatMap((term) => term.matchExpressions ?? [])];
  const keysOf = (some: readonly Requirement[]): string[] => [...new Set(some.map(({ key }) => key))].sort();
  const keys = keysOf(requirements.filter(({ operator }) => operator !== 'NotIn'));
  const negative = requirements.filter(({ key }) => !keys.includes(key));
  return {
    keys,
    avoided: keysOf(negative),
    excluded: sumBy(negative, ({ values = [] }) => values.length),
    byName: nodeName !== undefined || required.some((term) => term.matchFields),
  };
}

const bucketsOf = derived<Buckets>((view, rules, update) => {
  const { workloads } = view;
  const { buckets, bucketOf }: Buckets = update?.previous ?? { buckets: new Map(), bucketOf: new Map() };
  for (const key of update?.workloadKeys ?? workloads.keys()) {
    bucketOf.get(key)?.members.delete(key);
    bucketOf.delete(key);
    const workload = workloads.get(key);
    if (!workload) continue;
    const selectors = allSelectors(workload, view, rules);
    const shape = shapeOf(selectors);
    const id = JSON.stringify(shape);
    const bucket = buckets.get(id) ?? { ...shape, members: new Map<string, Selectors>() };
    buckets.set(id, bucket);
    bucketOf.set(key, bucket);
    bucket.members.set(key, selectors);
  }
  for (const [id, { members }] of buckets) if (members.size === 0) buckets.delete(id);
  return { buckets, bucketOf };
});

/** Those of `nodes` that have no taint that `node` lacks. */
function asOpenAs(node: Node, nodes: NodeSet, view: ClusterView): NodeSet {
  const own = blockingTaints(node);
  const others: Members[] = [];
  for (const { key, effect, all, byValue } of view.nodes.taints()) {
    const same = own.find((taint) => taint.key === key && taint.effect === effect);
    if (!same) others.push(all);
    else for (const [value, posting] of byValue) if (value !== (same.value ?? '')) others.push(posting);
  }
  return nodes.minus(others);
}

/** Whether `enough` of `nodes` are sure to suit each workload of the bucket that `node` suits. */
function hasStandIns(
  node: Node,
  { keys, avoided, excluded, byName }: Bucket,
  nodes: NodeSet,
  enough: number,
  index: NodeIndex,
): boolean {
  if (byName) return false;
  const same = keys.map((key) => {
    const value = node.labels.get(key);
    return value === undefined ? { key, operator: 'DoesNotExist' } : { key, operator: 'In', values: [value] };
  });
  let rest = selectNodes(index, same, nodes);
  if (avoided.length === 0) return rest.size >= enough;
  // Of nodes that share no value of the avoided labels, each excluded value rules out one at most.
  for (let found = 0; found < excluded + enough; found++) {
    const [next] = rest.nodes(1);
    if (!next) return false;
    const values = avoided.flatMap((key) => index.label(key)?.byValue.get(next.labels.get(key) ?? '') ?? []);
    rest = rest.minus([index.named(next.name), ...values]);
  }
  return true;
}

/** Whether the selectors match the node, leaving `matchFields` aside. */
function maySelect({ nodeName, nodeSelector, required }: Selectors, { name, labels }: Node): boolean {
  if ((nodeName ?? name) !== name || !matchesLabels(nodeSelector, labels)) return false;
  return required?.some((term) => matchesLabels(term.matchExpressions ?? [], labels)) ?? true;
}

/**
 * The keys of the workloads that select `node`, and are not sure to have `enough` of `others`. Whoever can use
 * a node can use one that agrees with it on the labels that they select, and has no further taint.
 */
export function* dependingOn(
  node: Node,
  others: NodeSet,
  enough: number,
  view: ClusterView,
  rules: PlacementRules,
): Generator<string> {
  const open = asOpenAs(node, others, view);
  for (const bucket of bucketsOf(view, rules).buckets.values()) {
    if (hasStandIns(node, bucket, open, enough, view.nodes)) continue;
    for (const [key, selectors] of bucket.members) if (maySelect(selectors, node)) yield key;
  }
}

/** How many nodes are tried for each workload. A few are far quicker to try than the workload is to place. */
const SAMPLES = 8;

/** The workloads whose selectors pass the test, and that are not sure to have one of these nodes. Most select a node that has no taint. */
export function unsureOf(
  nodes: NodeSet,
  view: ClusterView,
  rules: PlacementRules,
  test: (selectors: Selectors) => boolean = () => true,
): Workload[] {
  const samples = nodes.minus(Array.from(view.nodes.taints(), ({ all }) => all)).nodes(SAMPLES);
  spend(25 * view.workloads.size);
  const keys: string[] = [];
  for (const { byName, members } of bucketsOf(view, rules).buckets.values())
    for (const [key, selectors] of members)
      if ((byName || !samples.some((node) => maySelect(selectors, node))) && test(selectors)) keys.push(key);
  return keys.flatMap((key) => view.workloads.get(key) ?? []);
}
