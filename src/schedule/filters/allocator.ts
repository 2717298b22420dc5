// Gives a pod the devices that it claims on one node. Where it cannot be exact it gives too many, so a failure is certain.
import { selects } from '../../api/device-selector.js';
import type { Device, DeviceClaim, DeviceClass, DeviceRequest, PodDeviceClaim } from '../../api/device.js';
import type { Taint } from '../../api/kubernetes.js';
import type { Node } from '../../api/node.js';
import type { Resources } from '../../api/quantity.js';
import { toleratesTaint } from '../../api/tolerations.js';
import { derived } from '../../cluster/derived.js';
import type { NodeSet } from '../../cluster/node-set.js';
import { matchTerms } from '../../cluster/select.js';
import type { ClusterView } from '../../cluster/view.js';
import { groupBy, MultiMap, sortBy } from '../../util/collections.js';
import { spend } from '../../util/steps.js';
import { holdsAgainst, type Occupancy } from '../occupancy.js';
import type { IncomingPod } from '../pod.js';

/** One request, as its alternatives. */
export type Alternatives = readonly DeviceRequest[];

/** A device of a pool's newest generation. */
export interface Offer {
  readonly device: Device;
  /** Its own, and those of the taint rules. */
  readonly taints: readonly Taint[];
  /** Why counting it as one free device of its node may be wrong, as a noun phrase. */
  readonly doubt: string | undefined;
}

function doubtAbout({ shared, partitioned, nodeName }: Device): string | undefined {
  if (shared) return 'devices that several claims can share';
  if (partitioned) return 'partitioned devices';
  return nodeName === undefined ? 'devices that several nodes can reach' : undefined;
}

/** The devices by the name of their node. Those that several nodes can reach are under undefined. */
export const offersOf = derived(({ deviceSlices, deviceTaintRules }) => {
  const rules = [...deviceTaintRules.values()];
  const offers = new MultiMap<string | undefined, Offer>();
  for (const slices of groupBy(
    sortBy(deviceSlices.values(), ({ name }) => name),
    ({ pool }) => pool,
  )) {
    const newest = Math.max(...slices.map(({ generation }) => generation));
    const current = slices.filter(({ generation }) => generation === newest);
    const whole = current.every(({ sliceCount }) => sliceCount === current.length);
    const devices = current.flatMap((slice) => slice.devices);
    const [first] = devices;
    const ofPool = rules.filter(
      ({ driver = first?.driver, pool = first?.pool }) => driver === first?.driver && pool === first?.pool,
    );
    for (const device of devices) {
      const added = ofPool.filter(({ device: name = device.name }) => name === device.name);
      const taints = [device, ...added].flatMap((each) => each.taints);
      const doubt = whole ? doubtAbout(device) : 'a pool of devices that is only partly published';
      offers.add(device.nodeName, { device, taints, doubt });
    }
  }
  return offers;
});

/** The claim that has each allocated device, by the device's `id`. */
const holdersOf = derived(
  ({ deviceClaims }) =>
    new Map(
      [...deviceClaims.values()].flatMap(
        (claim) => claim.allocation?.devices.map((id) => [id, claim] as const) ?? [],
      ),
    ),
);

const CLASS_PREFIX = 'deviceclass.resource.kubernetes.io/';

/** The class that serves an extended resource on the nodes that list none. Of several, the newest wins. */
export function classServing(resource: string, { deviceClasses }: ClusterView): DeviceClass | undefined {
  if (deviceClasses.size === 0 || !resource.includes('/')) return undefined;
  if (resource.startsWith(CLASS_PREFIX)) return deviceClasses.get(resource.slice(CLASS_PREFIX.length));
  return [...deviceClasses.values()]
    .filter(({ extendedResourceName }) => extendedResourceName === resource)
    .sort((a, b) => b.createdAt - a.createdAt || (a.name < b.name ? -1 : 1))[0];
}

/** Whether the node lists none of a resource, and so leaves it to the class that serves it. */
export const leavesToClass = (resource: string, node: Node | undefined): boolean =>
  !node || (node.allocatable !== undefined && !node.allocatable.get(resource));

/** The requests that the scheduler makes of a pod's extended resources on a node. */
export function extendedRequests(requests: Resources, view: ClusterView, node?: Node): Alternatives[] {
  return [...requests].flatMap(([resource, count]) => {
    const className = leavesToClass(resource, node) ? classServing(resource, view)?.name : undefined;
    return className ? [[{ className, count, selectors: [], tolerations: [], adminAccess: false }]] : [];
  });
}

export const claimNamed = (
  { name, perPod }: PodDeviceClaim,
  namespace: string,
  view: ClusterView,
): DeviceClaim | undefined => (perPod ? view.deviceTemplates : view.deviceClaims).get(`${namespace}/${name}`);

/** The requests that each pod with these claims makes for itself. */
const perPodRequests = (
  claims: readonly PodDeviceClaim[],
  namespace: string,
  view: ClusterView,
): Alternatives[] =>
  claims.flatMap((entry) => (entry.perPod ? (claimNamed(entry, namespace, view)?.requests ?? []) : []));

/** Whether the request's class and its own selectors choose the device. Undefined where that is not known. */
export function matches(request: DeviceRequest, device: Device, view: ClusterView): boolean | undefined {
  spend(8);
  const deviceClass = view.deviceClasses.get(request.className);
  return deviceClass && selects(deviceClass, device) && selects(request, device);
}

/** The most combinations of alternatives that are tried. Past it, the requests that have alternatives are left out. */
const MOST_WAYS = 32;

export const hasTooManyWays = (requests: readonly Alternatives[]): boolean =>
  requests.reduce((ways, { length }) => ways * length, 1) > MOST_WAYS;

/** Each choice of one alternative for every request, the preferred first. */
function waysOf(requests: readonly Alternatives[]): DeviceRequest[][] {
  return (hasTooManyWays(requests) ? requests.filter(({ length }) => length === 1) : requests).reduce<
    DeviceRequest[][]
  >((ways, alternatives) => ways.flatMap((way) => alternatives.map((each) => [...way, each])), [[]]);
}

/** A different device for each seat, from those that the seat lists. A seat gives up its device if it can take another. */
function assign(seats: readonly (readonly Offer[])[]): Offer[] | undefined {
  const seated = new Map<Offer, readonly Offer[]>();
  const seat = (choices: readonly Offer[], tried: Set<Offer>): boolean => {
    spend(choices.length);
    const found =
      choices.find((offer) => !seated.has(offer)) ??
      choices.find((offer) => !tried.has(offer) && seat(seated.get(offer) ?? [], tried.add(offer)));
    if (found) seated.set(found, choices);
    return found !== undefined;
  };
  return seats.every((choices) => seat(choices, new Set())) ? [...seated.keys()] : undefined;
}

/** The devices of the cluster, as one pod finds them. */
export class Allocator {
  /** The named claims that stay allocated. The pod can go only where they are. */
  readonly allocated: DeviceClaim[] = [];
  /** The other named claims, which the first pod allocates for all. */
  readonly shared: DeviceClaim[] = [];
  readonly #perPod: readonly Alternatives[];
  #remote: readonly (readonly [Offer, NodeSet])[] | undefined;

  constructor(
    private readonly pod: IncomingPod,
    private readonly occupancy: Occupancy,
  ) {
    const { namespace, template } = pod.workload;
    this.#perPod = perPodRequests(template.deviceClaims, namespace, pod.view);
    for (const entry of template.deviceClaims) {
      const claim = entry.perPod ? undefined : claimNamed(entry, namespace, pod.view);
      if (claim) (this.#isHeld(claim) ? this.allocated : this.shared).push(claim);
    }
  }

  /** What the first pod asks of a node. With none given, of one that lists no extended resource. */
  requestsOn(node?: Node): Alternatives[] {
    return [...this.shared.flatMap(({ requests }) => requests), ...this.ownRequestsOn(node)];
  }

  /** What every pod asks for itself. */
  ownRequestsOn(node?: Node): Alternatives[] {
    return [...this.#perPod, ...extendedRequests(this.pod.requests, this.pod.view, node)];
  }

  offersOn(node: Node): Offer[] {
    const { view, facts } = this.pod;
    const offers = offersOf(view, facts.rules);
    this.#remote ??= offers
      .get(undefined)
      .map((offer) => [offer, matchTerms(view.nodes, offer.device.terms)]);
    const remote = this.#remote.flatMap(([offer, nodes]) => (view.nodes.isIn(node, nodes) ? offer : []));
    return offers.get(node.copyOf ?? node.name).concat(remote);
  }

  /** Whether the node would have the devices if none were in use. */
  hasDevices(node: Node): boolean {
    const offers = this.offersOn(node);
    return this.#take(this.requestsOn(node), offers, new Set(offers));
  }

  /** How many such pods get their devices on the node, up to `most`. */
  podsOn(node: Node, most = Infinity): number {
    const { view, facts } = this.pod;
    const offers = this.offersOn(node);
    const holders = holdersOf(view, facts.rules);
    // The claims on a node's own devices do not hold those of its copy.
    const isFree = ({ device }: Offer): boolean =>
      (node.copyOf !== undefined && device.nodeName === node.copyOf) || !this.#isHeld(holders.get(device.id));
    const free = new Set(offers.filter(isFree));
    for (const other of free.size > 0 ? view.pods.onNode(node.name) : []) {
      if (!other.supposed) continue;
      const { deviceClaims, namespace, requests } = other.set.spec;
      this.#take(
        [...perPodRequests(deviceClaims, namespace, view), ...extendedRequests(requests, view, node)],
        offers,
        free,
      );
    }
    if (!this.#take(this.requestsOn(node), offers, free)) return 0;
    for (let pods = 1; pods < most; pods++) {
      const { size } = free;
      if (!this.#take(this.ownRequestsOn(node), offers, free)) return pods;
      if (free.size === size) break;
    }
    return most;
  }

  /** Whether the claim keeps its devices. It loses them once its pods have gone, but the scheduler preempts none for that. */
  #isHeld(claim: DeviceClaim | undefined): boolean {
    if (!claim?.allocation) return false;
    const { pod } = this;
    const { counted, withoutOwn } = this.occupancy;
    const occupancy = { counted: typeof counted === 'number' ? -Infinity : counted, withoutOwn };
    const stays = (name: string): boolean => {
      const user = pod.view.real.pods.get(claim.namespace, name);
      return (
        !user || (pod.view.pods.get(claim.namespace, name) === user && holdsAgainst(pod, user, occupancy))
      );
    };
    const { users } = claim.allocation;
    return counted !== 'none' && (users.length === 0 || users.some(stays));
  }

  /** Takes devices for the requests out of `free`. False, with nothing taken, if there are too few. */
  #take(requests: readonly Alternatives[], offers: readonly Offer[], free: Set<Offer>): boolean {
    for (const way of waysOf(requests)) {
      spend(20 * way.length);
      const taken = assign(way.flatMap((request) => this.#seatsOf(request, offers, free)));
      for (const offer of taken ?? []) free.delete(offer);
      if (taken) return true;
    }
    return false;
  }

  /** For each device that the request uses up, those that it could be. A request that cannot be met has one empty list. */
  #seatsOf(request: DeviceRequest, offers: readonly Offer[], free: ReadonlySet<Offer>): Offer[][] {
    const { view } = this.pod;
    if (!view.deviceClasses.get(request.className)) return [];
    const chosen = offers.filter(({ device }) => matches(request, device, view) !== false);
    const tolerated = chosen.filter(({ taints }) =>
      taints.every((taint) => toleratesTaint(request.tolerations, taint)),
    );
    if (tolerated.length > 0 && (request.adminAccess || tolerated.some(({ device }) => device.shared)))
      return [];
    const usable = tolerated.filter((offer) => free.has(offer));
    const isCertain = ({ device, doubt }: Offer): boolean =>
      !doubt && matches(request, device, view) === true;
    const count = request.count === 'All' ? Math.max(1, chosen.filter(isCertain).length) : request.count;
    return usable.length < count ? [[]] : Array.from({ length: count }, () => usable);
  }
}
