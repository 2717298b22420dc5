// Device claims, and the extended resources that a DeviceClass serves. One filter says where devices are certainly
// lacking, and the other where they may be, so that no finding takes what is unknown for a lack.
import type { Node } from '../../api/node.js';
import { nodesOf } from '../../cluster/groups/members.js';
import { DEVICE_CLAIMS, DEVICE_RESOURCES, NODES, PODS } from '../../cluster/resources.js';
import { matchTerms } from '../../cluster/select.js';
import { describeUnseen } from '../../cluster/unseen.js';
import { groupBy } from '../../util/collections.js';
import { count } from '../../util/text.js';
import type { Filter } from '../filter.js';
import { type Obstacle, unknownCause } from '../obstacle.js';
import { EMPTY } from '../occupancy.js';
import type { IncomingPod } from '../pod.js';
import {
  Allocator,
  type Alternatives,
  claimNamed,
  extendedRequests,
  hasTooManyWays,
  matches,
  offersOf,
} from './allocator.js';

/** `2 devices of class gpu.example.com` */
export const describeRequest = (alternatives: Alternatives): string =>
  alternatives
    .map(({ count: amount, className, selectors }) => {
      const devices = amount === 'All' ? 'all devices' : count(amount, 'device');
      return `${devices} of class ${className}${selectors.length > 0 ? ' by its own selectors' : ''}`;
    })
    .join(' or ');

/** Whether the pod needs a device. An extended resource needs none on a node that lists it as allocatable. */
const wantsDevices = ({ workload, view, requests }: IncomingPod, node?: Node): boolean =>
  workload.template.deviceClaims.length > 0 ||
  (view.deviceClasses.size > 0 && extendedRequests(requests, view, node).length > 0);

const seesDevices = ({ view }: IncomingPod): boolean => DEVICE_RESOURCES.every((each) => view.holds(each));

export const deviceFilter: Filter = {
  concern: 'room',
  needs: [NODES, PODS, ...DEVICE_RESOURCES],
  preemptible: false,
  applies: wantsDevices,
  onNodes(pod, nodes, occupancy) {
    if (!seesDevices(pod)) return [];
    const allocator = new Allocator(pod, occupancy);
    const short = nodes.filter((node) => allocator.podsOn(node, 1) === 0);
    const lacking = short.filter((node) => !allocator.hasDevices(node));
    const cause = { type: 'devices', requests: allocator.requestsOn() } as const;
    return [
      ...allocator.allocated.map(({ name, allocation }): Obstacle => ({
        type: 'device-claim',
        lasts: 'load',
        claim: name,
        nodes: nodes.minus([matchTerms(pod.view.nodes, allocation?.terms)]),
      })),
      { ...cause, lasts: 'durable', nodes: lacking },
      { ...cause, lasts: 'load', nodes: short.minus([lacking]) },
    ];
  },
  // Nothing shows which devices a driver will publish on a new node. A daemon's pod does not ask for one.
  onGroup: (pod, { group }) =>
    pod.perNode || nodesOf(group, pod.view.real.nodes).find((node) => !wantsDevices(pod, node))
      ? []
      : [unknownCause('which devices a new node would have', true)],
  takes: (pod) =>
    pod.workload.template.deviceClaims.length > 0
      ? new Allocator(pod, EMPTY).ownRequestsOn().map(describeRequest)
      : [],
  capacity(pod, occupancy) {
    if (!seesDevices(pod)) return () => Infinity;
    const { nodes } = pod.view;
    const allocator = new Allocator(pod, occupancy);
    const tied = nodes.all.and(
      ...allocator.allocated.map(({ allocation }) => matchTerms(nodes, allocation?.terms)),
    );
    return (slot) => {
      const node = nodes.at(slot);
      return node && tied.has(slot) ? allocator.podsOn(node) : 0;
    };
  },
};

/** The API's limits on one claim. */
const MOST_DEVICES = 32;
const MOST_USERS = 256;

/** What in the pod's claims keeps Foothold from judging any node. */
function doubtAboutClaims(pod: IncomingPod, allocator: Allocator): string | undefined {
  const { view, workload } = pod;
  for (const entry of workload.template.deviceClaims) {
    const claim = claimNamed(entry, workload.namespace, view);
    const name = `ResourceClaim${entry.perPod ? 'Template' : ''} ${entry.name}`;
    if (!claim) return `its devices, as ${name} does not exist`;
    if (allocator.allocated.includes(claim)) {
      if ((claim.allocation?.users.length ?? 0) >= MOST_USERS) return `whether ${name} can serve more pods`;
      continue;
    }
    if (claim.constrained) return `the constraints in ${name}`;
    const requests = claim.requests.flat();
    const field = requests.find(({ unevaluated }) => unevaluated)?.unevaluated;
    if (field) return `the ${field} in ${name}`;
    if (requests.reduce((sum, each) => sum + (each.count === 'All' ? 1 : each.count), 0) > MOST_DEVICES)
      return `${name}, which may pass the limit of ${MOST_DEVICES} devices`;
    // The first pod would tie the others to its node.
    if (!entry.perPod && (view.hypothetical || pod.perNode || (workload.replicas ?? 1) > 1))
      return `where the pods that share ${name} would go`;
  }
  return undefined;
}

/** What in the pod's requests keeps Foothold from judging any node. A selector that fails on one device stops the scheduler. */
function doubtAboutRequests(
  { view, facts }: IncomingPod,
  requests: readonly Alternatives[],
): string | undefined {
  if (hasTooManyWays(requests)) return 'so many alternatives for its devices';
  const offers = offersOf(view, facts.rules);
  for (const request of requests.flat()) {
    const { className } = request;
    if (!view.deviceClasses.get(className)) return `its devices, as DeviceClass ${className} does not exist`;
    for (const node of offers.keys())
      if (offers.get(node).some(({ device }) => matches(request, device, view) === undefined))
        return `a selector for devices of class ${className}, which fails or has a regular expression or a loop`;
  }
  return undefined;
}

function doubtAboutView({ view }: IncomingPod): string | undefined {
  for (const resource of DEVICE_RESOURCES) {
    const unseen = view.unseen(resource);
    if (unseen && !view.holds(resource)) return `its devices, as ${describeUnseen(resource, unseen)}`;
  }
  return undefined;
}

function doubtAboutNode({ view }: IncomingPod, allocator: Allocator, node: Node): string | undefined {
  const others = view.deviceClaims.size === 0 ? view.real.pods.onNode(node.name) : [];
  if (others.some(({ set }) => set.spec.deviceClaims.length > 0))
    return `which devices are free, as ${describeUnseen(DEVICE_CLAIMS, 'not-given')}`;
  const requests = allocator.requestsOn(node).flat();
  return allocator
    .offersOn(node)
    .find(({ device, doubt }) => doubt && requests.some((request) => matches(request, device, view)))?.doubt;
}

export const deviceDoubtFilter: Filter = {
  concern: 'unknown',
  needs: [],
  preemptible: false,
  applies: wantsDevices,
  onNodes(pod, nodes, occupancy) {
    const allocator = new Allocator(pod, occupancy);
    const everywhere =
      doubtAboutView(pod) ??
      doubtAboutClaims(pod, allocator) ??
      doubtAboutRequests(pod, allocator.requestsOn());
    const asked = nodes.filter((node) => wantsDevices(pod, node));
    const doubts = new Map(
      asked.nodes().map((node) => [node, everywhere ?? doubtAboutNode(pod, allocator, node)]),
    );
    return groupBy(doubts.values(), (what) => what).flatMap(([what]) =>
      what ? { ...unknownCause(what), nodes: asked.filter((node) => doubts.get(node) === what) } : [],
    );
  },
  onGroup: () => [],
};
