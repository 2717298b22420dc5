// Where a daemon's pod would lack room, take another pod's, or leave too little of a new node. All that withholding asks
// of the scheduler is here. Load that has yet to come is put to the filters as a pod with larger requests.
import type { Node } from '../api/node.js';
import type { PodTemplate } from '../api/pod-template.js';
import { isExtended, type Resources } from '../api/quantity.js';
import { addResources, raiseResources, totalRequests } from '../api/resources.js';
import { HOSTNAME_LABEL, NODE_POOL_LABEL } from '../catalogue/labels.js';
import { derived } from '../cluster/derived.js';
import { groupsOf } from '../cluster/groups/groups-of.js';
import { nodesOf } from '../cluster/groups/members.js';
import { describeGroup, type NodeGroup } from '../cluster/groups/node-group.js';
import type { NodeSet } from '../cluster/node-set.js';
import type { IndexedPod } from '../cluster/pod-sets.js';
import { PODS } from '../cluster/resources.js';
import { type Counted, isCounted } from '../cluster/room.js';
import { describeUnseen, type Unseen } from '../cluster/unseen.js';
import type { ClusterView } from '../cluster/view.js';
import { DEPLOYMENT } from '../kinds/replicated.js';
import { blankWorkload, describeWorkload, type Workload } from '../kinds/workload.js';
import type { PlacementRules } from '../policy/rules.js';
import { about, filtersFor, obstaclesTo, passing } from '../schedule/filters/all.js';
import { exclusivesOf, withFilters } from '../schedule/growth.js';
import { alwaysRequires, selectorsOf } from '../schedule/intent.js';
import { NewNode } from '../schedule/new-node.js';
import { type Cause, type GroupObstacle, mayPass, type Obstacle, ofType } from '../schedule/obstacle.js';
import { EMPTY } from '../schedule/occupancy.js';
import { daemonsOf, type Placement, placementOf } from '../schedule/placement.js';
import { containerDefaults, runtimeClassOf } from '../schedule/pod-admission.js';
import { victimsOn } from '../schedule/scheduler.js';
import { withheldNodes } from '../schedule/withheld.js';
import { describeObstacle } from '../schedule/wording.js';
import { flatMap, groupBy, sortBy } from '../util/collections.js';
import { memoized, sequenceInterner } from '../util/intern.js';
import { listSome } from '../util/text.js';
import type { Harm, Reach } from './reach.js';

const SHOWN_VICTIMS = 5;
/** The most nodes on which victims are looked for, since that costs a pass over each node's pods. */
const MOST_NODES_SEARCHED = 20;
const COMING = 'the pods that other daemons have yet to start';

/** A pod that also asks for the room of others, which will arrive with it. */
const accompanied = (pod: Placement, others: readonly Resources[]): Placement =>
  pod.with({ requests: others.reduce(addResources, new Map(pod.requests)) });

/** Some nodes, and the requests of the pods that each of them is to get. */
interface Load {
  readonly nodes: NodeSet;
  readonly requests: readonly Resources[];
}

const obstacles = (pod: Placement, nodes: NodeSet, counted: Counted): Obstacle[] =>
  nodes.isEmpty
    ? []
    : obstaclesTo(pod, nodes, { counted, withoutOwn: true }).filter((each) => !mayPass(each));

/** What keeps the pod off every node that a group makes. Other pods bear on that only as the daemons that take room. */
const groupObstacles = (pod: Placement, group: NodeGroup): GroupObstacle[] =>
  withFilters(pod, new NewNode(group, pod.view), {
    filters: ({ concern, preemptible }) => concern === 'room' || !preemptible,
  }).obstacles.filter(({ type, unsure }) => type === 'unknown' || !unsure);

const sharedSizes = sequenceInterner<Resources>(2000);

/** Each amount rounded up to a power of two. Requests of about one size give the very same object. */
function roughly(requests: Resources): Resources {
  const rounded = [...requests].map(([name, amount]) => [name, 2 ** Math.ceil(Math.log2(amount))] as const);
  return sharedSizes(
    flatMap(rounded, (pair) => pair),
    () => new Map(rounded),
  );
}

const tightBySize = derived((view, rules) => {
  const blank = placementOf(blankWorkload(DEPLOYMENT), view, rules);
  return memoized((requests: Resources) => {
    const pod = blank.with({ requests });
    return new Set(groupsOf(view, rules).filter((group) => groupObstacles(pod, group).length > 0));
  });
});

/** Most daemons ask for less than this, and so share one answer. */
const MODEST: Resources = new Map([
  ['cpu', 1000],
  ['memory', 2 ** 30],
]);

/** The groups whose nodes may be too small for these requests. Asking by rough size lets one answer serve many reviews. */
const tightGroups = ({ view, facts }: Placement, requests: Resources): ReadonlySet<NodeGroup> =>
  tightBySize(view, facts.rules)(roughly(raiseResources(new Map(MODEST), requests)));

const victimsOf = (pod: Placement, node: Node, counted: Counted): IndexedPod[] =>
  victimsOn(pod, node, { occupancy: { counted, withoutOwn: true } }) ?? [];

const closedTo = (pod: Placement, nodes: NodeSet, counted: Counted): NodeSet =>
  pod.view.nodes.none.or(obstacles(pod, nodes, counted).map((each) => each.nodes));

const isPort = ({ type }: Cause): boolean => type === 'host-port';

const otherDaemons = ({ view, facts, key }: Placement): Placement[] =>
  daemonsOf(view, facts.rules).filter((daemon) => daemon.key !== key);

const hostsOf = ({ view, ownPods }: Placement): NodeSet => view.pods.nodesOf(ownPods, () => true);

/** Divides the nodes into those that get the same daemons. `getting` picks the nodes that get one daemon. */
function byDaemons(pod: Placement, nodes: NodeSet, getting: (daemon: Placement) => NodeSet): Load[] {
  let loads: Load[] = nodes.isEmpty ? [] : [{ nodes, requests: [] }];
  for (const daemon of nodes.isEmpty ? [] : otherDaemons(pod)) {
    const its = getting(daemon);
    loads = loads
      .flatMap(({ nodes, requests }) => [
        { nodes: nodes.and(its), requests: [...requests, daemon.requests] },
        { nodes: nodes.minus([its]), requests },
      ])
      .filter(({ nodes }) => !nodes.isEmpty);
  }
  return loads;
}

const effectOf = ({ type }: Cause): Harm['effect'] => (type === 'unknown' ? 'unknown' : 'idle');

/** The harm of a pod that an obstacle would leave Pending, or that no filter can judge. */
function harmOf(pod: Placement, obstacle: Obstacle, note = ''): Harm {
  const describe = (among: NodeSet): string =>
    note + describeObstacle(pod, { ...obstacle, nodes: obstacle.nodes.and(among) });
  return { effect: effectOf(obstacle), nodes: obstacle.nodes, describe };
}

/** The groups and nodes that cannot take the pod, however empty. */
function unfit(pod: Placement, { nodes, groups }: Reach): Harm[] {
  const bySizeAlone = filtersFor(pod).every((filter) => filter.capacity);
  const tight = bySizeAlone && groups.length > 0 ? tightGroups(pod, pod.requests) : undefined;
  const ofGroups = groups
    .filter((group) => tight?.has(group) ?? true)
    .flatMap((group): Harm[] => {
      const [obstacle] = groupObstacles(pod, group).filter(
        ({ type }) => group.poolLabel ?? type === 'unknown',
      );
      if (!obstacle) return [];
      const describe = (): string =>
        `${describeGroup(group)}${obstacle.type === 'size' ? '' : ':'} ${describeObstacle(pod, obstacle)}`;
      return [
        { effect: effectOf(obstacle), nodes: nodesOf(group, pod.view.nodes).and(nodes), group, describe },
      ];
    });
  // A device plugin may yet provide an extended resource, on this node or on the pool's next.
  const durable = obstacles(pod, nodes, 'none').filter(
    (each) => each.lasts === 'durable' && !(each.type === 'resources' && isExtended(each.resource)),
  );
  return [...durable.map((obstacle) => ({ ...harmOf(pod, obstacle), lasting: true })), ...ofGroups];
}

/** A workload's requests, roughly. */
const roughSizes = derived((view, rules) =>
  memoized(({ namespace, template }: Workload): Resources => {
    const overhead = runtimeClassOf(template, view)?.overhead ?? template.resources.overhead;
    return roughly(totalRequests(template.resources, containerDefaults(namespace, view, rules), overhead));
  }),
);

/** Whether a replicated workload may need a tainted pool, as its pods may tolerate a taint. */
export function mayNeedPool(workload: Workload, view: ClusterView, rules: PlacementRules): boolean {
  const { kind, deleting, namespace, template } = workload;
  return (
    kind.shape === 'replicated' &&
    !deleting &&
    (template.tolerations.length > 0 ||
      template.runtimeClassName !== undefined ||
      rules.podDefaults.length > 0 ||
      (view.namespaces.get(namespace)?.defaultTolerations.length ?? 0) > 0 ||
      template.resources.containers.some(({ limits }) => [...limits.keys()].some(isExtended)))
  );
}

/** The stored workloads that may need a tainted pool, by rough size. */
const tolerantWorkloads = derived((view, rules) => {
  const tolerant = [...view.workloads.values()].filter((workload) => mayNeedPool(workload, view, rules));
  const sizeOf = roughSizes(view, rules);
  const bySize = groupBy(tolerant, sizeOf).map((workloads) => ({
    size: sizeOf(workloads[0]),
    workloads,
  }));
  return {
    bySize,
    largest: bySize.map(({ size }) => size).reduce(raiseResources, new Map<string, number>()),
  };
});

/**
 * The empty nodes that would hold fewer of a workload's pods beside the daemons, once the new daemon is among those.
 * Undefined if all its replicas would still fit.
 */
function shrunkNodes(pod: Placement, opened: NodeSet, other: Placement): NodeSet | undefined {
  const wanted = other.perNode ? Infinity : Math.max(1, other.workload.replicas ?? 1);
  const mostOnNode = other.perNode || exclusivesOf(other).length > 0 ? 1 : wanted;
  // A daemon keeps its room against those that have found none on its node.
  const getting = (daemon: Placement): NodeSet => {
    if (daemon.key === other.key) return pod.view.nodes.none;
    return other.perNode ? hostsOf(daemon) : daemon.viable;
  };
  // Most nodes hold one such pod even beside every daemon of the cluster, and need no closer look.
  const everyDaemon = otherDaemons(pod).flatMap(({ key, requests }) => (key === other.key ? [] : [requests]));
  const tight = closedTo(accompanied(other, [pod.requests, ...everyDaemon]), other.viable, 'none');
  if (other.viable.size - tight.size >= wanted) return undefined;

  let shrunk = pod.view.nodes.none;
  let kept = mostOnNode === 1 ? other.viable.size - tight.size : 0;
  for (const { nodes, requests } of byDaemons(pod, mostOnNode === 1 ? tight : other.viable, getting)) {
    // Each turn asks which nodes hold one pod more.
    let [holding, asking] = [nodes, accompanied(other, requests)];
    for (let pods = 1; pods <= mostOnNode && !holding.isEmpty; pods++) {
      holding = holding.minus([closedTo(asking, holding, 'none')]);
      const lost = closedTo(accompanied(asking, [pod.requests]), holding.and(opened), 'none');
      kept += holding.size - lost.size;
      if (kept >= wanted) return undefined;
      shrunk = shrunk.or([lost]);
      asking = accompanied(asking, [other.requests]);
    }
  }
  return shrunk;
}

/** Where a workload fits empty nodes beside the daemons, if the new daemon would leave it too few of those. */
function lostTo(pod: Placement, opened: Reach, other: Placement): Reach | undefined {
  // Karpenter picks each node's size: to hold every daemon, and without its NodePools in a way that is not known.
  const picked = pod.view.nodes.label(NODE_POOL_LABEL)?.all ?? pod.view.nodes.none;
  // A daemon can lose only the room that it has.
  const atStake = other.perNode ? opened.nodes.and(hostsOf(other)).minus([picked]) : opened.nodes;
  const lost = shrunkNodes(pod, atStake, other);
  if (!lost) return undefined;
  const groups = other.groups
    .filter(({ match, taints }) => match !== 'no' && taints.length === 0)
    .map(({ group }) => group);
  if (!other.viable.intersects(opened.nodes) && !groups.some((group) => opened.groups.includes(group)))
    return undefined;
  const crowded = accompanied(other, [pod.requests]);
  const fitting = groups.filter((group) => groupObstacles(other, group).length === 0);
  const keeps = (group: NodeGroup): boolean =>
    !opened.groups.includes(group) || groupObstacles(crowded, group).length === 0;
  if (!other.perNode && (fitting.some(keeps) || (groups.length === 0 && other.viable.intersects(picked))))
    return undefined;
  // A group that the stored daemon reaches already is too small today, and only its nodes show what was lost.
  const isLost = (group: NodeGroup): boolean =>
    (fitting.includes(group) && !keeps(group)) || nodesOf(group, pod.view.nodes).intersects(lost);
  return { nodes: lost, groups: groups.filter(isLost) };
}

/** Whether the template asks for particular nodes by name. */
const namesNodes = (pod: PodTemplate): boolean =>
  alwaysRequires(
    selectorsOf(pod),
    ({ key, operator }) => operator === 'In' && [HOSTNAME_LABEL, 'metadata.name'].includes(key),
  ) || pod.nodeName !== undefined;

/**
 * The stored workloads with a pod on one of these nodes that has no room for the daemon. On the node's replacement the
 * daemon would take their room, except that of another daemon which can preempt it.
 */
function fillingUp(pod: Placement, nodes: NodeSet): Placement[] {
  const { view, facts } = pod;
  const full = closedTo(pod, nodes, 0).nodes(MOST_NODES_SEARCHED);
  const pods = full.flatMap(({ name }) => view.pods.onNode(name)).filter((other) => isCounted(other, 0));
  return [...new Set(pods.map(({ set }) => set.workload ?? ''))]
    .flatMap((key) => (key !== pod.key && view.workloads.get(key)) || [])
    .filter(({ deleting, kind }) => !deleting && !kind.runsToCompletion)
    .map((workload) => placementOf(workload, view, facts.rules))
    .filter((other) => !other.perNode || other.preempts <= pod.priority);
}

/** The pools on whose next node a stored workload would no longer fit, with nowhere else to go. */
function starved(pod: Placement, opened: Reach): Harm[] {
  const { view, facts } = pod;
  if ([...pod.requests.keys()].every((resource) => resource === 'pods')) return [];
  const daemons = otherDaemons(pod).map(({ requests }) => requests);
  // Most workloads are small beside the opened nodes, in the resources that the daemon asks for.
  const isSmall = (size: Resources): boolean => {
    const both = accompanied(pod, [new Map([...size].filter(([resource]) => pod.requests.has(resource)))]);
    const tight = opened.groups.length > 0 ? tightGroups(pod, both.requests) : undefined;
    return (
      closedTo(accompanied(both, daemons), opened.nodes, 'none').isEmpty &&
      opened.groups.every((group) => !tight?.has(group) || groupObstacles(both, group).length === 0)
    );
  };
  const { bySize, largest } = tolerantWorkloads(view, facts.rules);
  const suspects = (bySize.length === 0 || isSmall(largest) ? [] : bySize).flatMap(({ size, workloads }) => {
    if (isSmall(size)) return [];
    // Most of the rest have some node that takes them beside every daemon of the cluster.
    const roomy = passing(accompanied(pod, [size, ...daemons]), view.nodes.all, EMPTY, about('room'));
    return workloads
      .map((each) => placementOf(each, view, facts.rules))
      .filter(({ viable }) => !viable.intersects(roomy));
  });
  const all = groupBy([...suspects, ...fillingUp(pod, opened.nodes)], ({ key }) => key).map(
    ([first]) => first,
  );
  return sortBy(all, ({ key }) => key).flatMap((other) => {
    const { workload } = other;
    const lost = lostTo(pod, opened, other);
    if (!lost) return [];
    const harm = (nodes: NodeSet, group?: NodeGroup): Harm => ({
      effect: 'starves',
      nodes,
      group,
      // A workload that names its nodes needs those, and not their pool.
      lasting: !namesNodes(workload.template),
      describe: () =>
        `it would leave too little of a new node${group ? ` of ${describeGroup(group)}` : ''} for ${describeWorkload(workload)}`,
    });
    return [
      ...lost.groups.map((group) => harm(nodesOf(group, view.nodes).and(opened.nodes), group)),
      harm(lost.nodes),
    ];
  });
}

const listPods = (pods: readonly IndexedPod[]): string =>
  listSome(pods.map(({ namespace, name }) => `${namespace}/${name}`).sort(), pods.length, SHOWN_VICTIMS);

/** The pods that it would preempt on these nodes: `edge/pos-1, edge/pos-2`. Undefined if there are none. */
export function describeVictims(pod: Placement, nodes: NodeSet): string | undefined {
  const full = closedTo(pod, nodes, -Infinity);
  const preempted = full.minus([closedTo(pod, full, pod.preempts)]);
  const victims = preempted.nodes(MOST_NODES_SEARCHED).flatMap((node) => victimsOf(pod, node, -Infinity));
  if (victims.length === 0) return undefined;
  return listPods(victims) + (preempted.size > MOST_NODES_SEARCHED ? ' and more' : '');
}

/** The nodes on which the pod would preempt, counting room as the scheduler will when the pod arrives. */
function preempting(pod: Placement, within: NodeSet): Harm[] {
  const { view, preempts } = pod;
  const podsOn = ({ name }: Node): IndexedPod[] => view.pods.onNode(name).filter(({ set }) => !pod.owns(set));
  const holding = (nodes: NodeSet, test: (other: IndexedPod) => boolean): NodeSet =>
    nodes.filter((_, slot) => view.pods.onSlot(slot).some((other) => test(other) && !pod.owns(other.set)));
  // A pod of negative priority is there to be preempted.
  const isPrey = (other: IndexedPod): boolean => isCounted(other, 0) && !isCounted(other, preempts);
  // The second pod stands for its surge pod, or for another agent that is being admitted at the same moment.
  const twice = (requests: readonly Resources[]): Placement => accompanied(pod, [pod.requests, ...requests]);

  const doubtful = closedTo(twice(otherDaemons(pod).map(({ requests }) => requests)), within, 'all');
  const awaited = (daemon: Placement): NodeSet => {
    const nodes = doubtful.and(daemon.viable).minus([hostsOf(daemon)]);
    return nodes.minus([closedTo(daemon, nodes, daemon.preempts)]);
  };
  // Preempting does not free these ports, so the pod waits for their holders to go.
  const waiting = ofType('host-port', obstacles(pod, doubtful, preempts)).map(({ nodes }) => nodes);

  return byDaemons(pod, doubtful, awaited).flatMap(({ nodes, requests }): Harm[] => {
    const arriving = twice(requests);
    const full = obstacles(arriving, nodes, 0).map((each) =>
      isPort(each) ? each.nodes.minus(waiting) : each.nodes,
    );
    // The scheduler may spare a terminating pod and preempt a live one, so its room is not free yet. Its port is no such choice.
    const held = obstacles(arriving, nodes.minus(full), 'all')
      .filter((each) => !isPort(each))
      .map((each) =>
        holding(view.room.freedBy(each.nodes, 'all', -Infinity), ({ terminating }) => terminating),
      );
    const tight = view.nodes.none.or([...full, ...held]);
    const hunted = holding(view.room.freedBy(tight, 0, preempts), isPrey);

    const describe = (among: NodeSet): string => {
      const now = describeVictims(pod, among);
      const [obstacle] = obstacles(pod, among, -Infinity);
      if (now && obstacle) return `it would preempt ${now}; ${describeObstacle(pod, obstacle)}`;
      const prey = among.nodes(MOST_NODES_SEARCHED).flatMap((node) => {
        const victims = victimsOf(arriving, node, 'all').filter(isPrey);
        return victims.length > 0 ? victims : podsOn(node).filter(isPrey);
      });
      const beside = [
        ...(held.some((each) => each.intersects(among)) ? ['terminating pods'] : []),
        ...(requests.length > 0 ? [COMING] : []),
      ];
      const counting = beside.length > 0 ? `, counting ${beside.join(' and ')}` : '';
      return `it could preempt ${listPods(prey)}: there is no room for two of its pods${counting}`;
    };
    const together = accompanied(pod, requests);
    const outrun = requests.length > 0 ? obstacles(together, tight.minus([hunted]), 0) : [];
    return [
      { effect: 'preempts', nodes: hunted, describe },
      ...outrun
        .filter((each) => !isPort(each))
        .map((each) => harmOf(together, each, `together with ${COMING}, `)),
    ];
  });
}

/** The nodes on which the pod would stay Pending, whatever it preempts. */
function pending(pod: Placement, nodes: NodeSet): Harm[] {
  const { view } = pod;
  return obstacles(pod, nodes, pod.preempts).map((obstacle) => {
    if (obstacle.type !== 'host-port') return harmOf(pod, obstacle);
    // Another daemon on the same port is most often the one that this replaces, and will go.
    const { port } = obstacle.port;
    const staying = view.pods
      .withPort(port)
      .filter(({ workload = '' }) => view.workloads.get(workload)?.kind.shape === 'replicated');
    return harmOf(pod, {
      ...obstacle,
      nodes: obstacle.nodes.and(view.pods.nodesOf(staying, (each) => !each.terminating)),
    });
  });
}

/** The harm that a daemon would do on the opened nodes and groups. `stored` is the version that it replaces. */
export function crowding(pod: Placement, opened: Reach, stored: Placement | undefined): Harm[] {
  const { view } = pod;
  const canPreempt = pod.preempts > 0;
  const closed = unfit(pod, opened);
  const possible = opened.nodes.minus(closed.map(({ nodes }) => nodes));
  // A pod that stays Pending takes nothing from a node. An autoscaler counts it against a group's nodes all the same.
  const lasting = [...starved(pod, { ...opened, nodes: possible }), ...closed];
  const withheld = stored ? possible.and(withheldNodes(stored)) : view.nodes.none;

  const unseen = view.unseen(PODS);
  const blind = (effect: Harm['effect'], nodes: NodeSet, why: Unseen): Harm[] =>
    canPreempt ? [{ effect, nodes, describe: () => `it can preempt, and ${describeUnseen(PODS, why)}` }] : [];
  // A workload that runs already can wait until the load is known again.
  if (stored && canPreempt && (unseen === 'stale' || unseen === 'not-listed'))
    return [...lasting, ...blind('unknown', opened.nodes, unseen)];

  // The load on a node that is not Ready may soon be gone. Only a pod that can preempt does harm meanwhile.
  const nodes = canPreempt ? possible : possible.minus([view.nodes.notReady]);
  if (unseen && unseen !== 'stale') {
    const note = `${describeUnseen(PODS, unseen)}; together with the other daemons, `;
    const beside = byDaemons(pod, nodes, ({ viable }) => viable).flatMap((load) => {
      const together = accompanied(pod, load.requests);
      return obstacles(together, load.nodes, 'none').map((obstacle) => harmOf(together, obstacle, note));
    });
    // A withheld node stays so until it is seen to have room.
    return [...lasting, ...blind('preempts', withheld, unseen), ...beside];
  }

  const stuck = pending(pod, nodes);
  const rest = nodes.minus(stuck.map((harm) => harm.nodes));
  // A withheld node stays so until it has room, even where only pods of negative priority fill it.
  const stillFull = obstacles(pod, rest.and(withheld), -Infinity).filter((each) => !isPort(each));
  return [
    ...lasting,
    ...(canPreempt ? preempting(pod, rest) : []),
    ...stuck,
    ...stillFull.map((obstacle) => harmOf(pod, obstacle)),
  ];
}
