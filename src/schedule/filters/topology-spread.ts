// Topology spread constraints with DoNotSchedule.
import { isPerRevision, selectorFor, type SpreadConstraint } from '../../api/pod-affinity.js';
import { matchesLabels } from '../../api/requirements.js';
import { toleratesTaint } from '../../api/tolerations.js';
import { HOSTNAME_LABEL } from '../../catalogue/labels.js';
import { SMALLEST_MACHINE } from '../../catalogue/providers.js';
import { Census } from '../../cluster/census.js';
import { groupsOf } from '../../cluster/groups/groups-of.js';
import { isProviderLabel, namedValues } from '../../cluster/groups/node-group.js';
import type { NodeSet } from '../../cluster/node-set.js';
import { NODES, PODS } from '../../cluster/resources.js';
import { countDomains } from '../../cluster/select.js';
import { postingsOf } from '../../cluster/taints.js';
import { spend } from '../../util/steps.js';
import type { Filter } from '../filter.js';
import { knownValues, type NewNode, onNewNode } from '../new-node.js';
import { type Cause, labelColumn } from '../obstacle.js';
import { countsAgainst, type Occupancy } from '../occupancy.js';
import type { IncomingPod } from '../pod.js';
import { selectedNodes } from './selectors.js';
import { untoleratedTaints } from './taints.js';

/** How the pods that one constraint counts are spread. */
export class Spread {
  /** The nodes whose domains take part. */
  readonly eligible: NodeSet;
  readonly census: Census;
  readonly #domains: number;
  /** 1 if the incoming pod itself counts. */
  readonly #self: number;

  constructor(
    pod: IncomingPod,
    readonly constraint: SpreadConstraint,
    occupancy: Occupancy,
  ) {
    const { view, workload, labels } = pod;
    const { topologyKey } = constraint;
    const selector = selectorFor(constraint, labels);
    const perRevision = isPerRevision(constraint);
    // An empty selector counts no pod.
    const counted = selector && (selector.length > 0 || perRevision) ? selector : undefined;
    const eligible = (this.eligible = eligibleNodes(pod, constraint));
    this.#self = Number(selector !== undefined && matchesLabels(selector, labels));
    this.#domains = countDomains(eligible, topologyKey, view.nodes);
    this.census = new Census(view, {
      topologyKey,
      candidates: counted ? view.pods.candidates(workload.namespace, counted) : [],
      selectors: [counted],
      matches: (set) =>
        counted !== undefined &&
        set.spec.namespace === workload.namespace &&
        matchesLabels(counted, set.spec.labels) &&
        (!perRevision || pod.owns(set)),
      counts: (other) =>
        !other.terminating &&
        (other.host?.slot === undefined || eligible.has(other.host.slot)) &&
        countsAgainst(pod, other, occupancy),
    });
  }

  /** The count of the emptiest domain. */
  get least(): number {
    const { size } = this.census.counts;
    const hasEmpty = size - this.census.promisedDomains < this.#domains || size < this.constraint.minDomains;
    return hasEmpty ? 0 : this.census.least;
  }

  /** The most pods that a domain may hold and still take one more. */
  get most(): number {
    return this.least + this.constraint.maxSkew - this.#self;
  }
}

/** Those of the nodes that have the key of every constraint. */
export function withTopologyKeys({ workload, view }: IncomingPod, nodes: NodeSet): NodeSet {
  return nodes.and(
    ...workload.template.spread.map(({ topologyKey }) => labelColumn(view.nodes, topologyKey).all),
  );
}

function eligibleNodes(pod: IncomingPod, { honorsAffinity, honorsTaints }: SpreadConstraint): NodeSet {
  const nodes = withTopologyKeys(pod, honorsAffinity ? selectedNodes(pod) : pod.view.nodes.all);
  return honorsTaints ? nodes.minus(postingsOf(untoleratedTaints(pod))) : nodes;
}

export function spreadsOf(pod: IncomingPod, { counted, withoutOwn }: Occupancy): Spread[] {
  const occupancy = { counted, withoutOwn: withoutOwn || pod.perNode };
  const { spread } = pod.workload.template;
  spend(50 * spread.length);
  // A daemon's pod has an affinity for its one node, which is then the only domain.
  return pod.memo(spread, occupancy, () =>
    spread
      .filter(({ honorsAffinity }) => !(pod.perNode && honorsAffinity))
      .map((constraint) => new Spread(pod, constraint, occupancy)),
  );
}

/** Whether one smallest node in each of so many domains holds all the replicas. The scheduler then places those that Karpenter would not. */
function fitSpareRoom(pod: IncomingPod, node: NewNode, domains: number): boolean {
  const { replicas = 1, template } = pod.workload;
  const sharing = Math.ceil(replicas / Math.max(1, domains));
  const smallest = (resource: string): number =>
    Math.max(node.smallest(resource), SMALLEST_MACHINE.get(resource) ?? 1);
  return (
    pod.ports.length + template.antiAffinity.length === 0 &&
    [...pod.requests].every(([resource, amount]) => sharing * amount < smallest(resource))
  );
}

/**
 * The domains that Karpenter counts though they have no node: those of every pool, even one that the pod does not
 * select. Only the pod's own requirements on the key narrow them.
 */
function poolDomains(pod: IncomingPod, constraint: SpreadConstraint): readonly string[] {
  const { topologyKey: key, honorsTaints } = constraint;
  if (key === HOSTNAME_LABEL) return [];
  return pod.memo(constraint, poolDomains, () => {
    const { view, facts, selectors, tolerations } = pod;
    const own = (selectors.required ?? [{}]).map(({ matchExpressions = [] }) =>
      onNewNode([...selectors.nodeSelector, ...matchExpressions]).get(key),
    );
    const domains = groupsOf(view, facts.rules)
      .filter(({ scaledBy, halted }) => scaledBy === 'karpenter' && !halted)
      .filter(({ taints }) => !honorsTaints || taints.every((taint) => toleratesTaint(tolerations, taint)))
      .filter((group) => isProviderLabel(group, key) || namedValues(group, key))
      .flatMap((group) => knownValues(group, key, view.real.nodes));
    return [...new Set(domains)].filter((domain) => own.every((values) => values?.has(domain) ?? true));
  });
}

const lacksKey = (constraint: SpreadConstraint): Cause => ({
  type: 'topology-spread',
  lasts: 'durable',
  constraint,
});

const isSkewed = ({ constraint, least }: Spread): Cause => ({
  type: 'topology-spread',
  lasts: 'load',
  constraint,
  least,
});

export const topologySpreadFilter: Filter = {
  concern: 'spread',
  needs: [NODES, PODS],
  preemptible: true,
  applies: ({ workload }) => workload.template.spread.length > 0,
  onNodes: (pod, nodes, occupancy) => [
    ...pod.workload.template.spread.map((constraint) => ({
      ...lacksKey(constraint),
      nodes: nodes.minus([labelColumn(pod.view.nodes, constraint.topologyKey).all]),
    })),
    ...spreadsOf(pod, occupancy).map((spread) => ({
      ...isSkewed(spread),
      nodes: nodes.and(spread.census.over(spread.most)),
    })),
  ],
  onGroup: (pod, node, occupancy) =>
    spreadsOf(pod, occupancy).flatMap((spread) => {
      const key = spread.constraint.topologyKey;
      const missing = node.unless([[{ key, operator: 'Exists' }]], lacksKey(spread.constraint));
      if (missing.length > 0) return missing;
      if (!pod.perNode && !node.knowsDomains(key))
        return [{ type: 'growth', lasts: 'durable', why: 'no-domains', key }];
      const { constraint, census, least, most } = spread;
      const pooled = node.group.scaledBy === 'karpenter' ? poolDomains(pod, constraint) : [];
      const empty = pooled.find((domain) => !census.counts.has(domain));
      return empty === undefined || fitSpareRoom(pod, node, census.counts.size)
        ? node.avoiding(key, census, most, isSkewed(spread))
        : node.avoiding(key, census, most - least, {
            type: 'topology-spread',
            lasts: 'load',
            constraint,
            least: 0,
            empty,
          });
    }),
};
