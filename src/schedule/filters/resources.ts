// Requests against what a node has left: CPU, memory, storage, huge pages, devices and pod slots.
import { NODES, PODS } from '../../cluster/resources.js';
import { isCounted } from '../../cluster/room.js';
import type { Filter } from '../filter.js';
import { leftOf, mayLack, offerOf } from '../group-size.js';
import { type Cause, type Obstacle, unknownCause } from '../obstacle.js';
import { isPredecessor, type Occupancy } from '../occupancy.js';
import type { IncomingPod } from '../pod.js';
import { classServing, leavesToClass } from './allocator.js';

/** What a node has free for the pod, by its slot. Where a DeviceClass serves the resource, the device filter sets the limit. */
export function freeFor(pod: IncomingPod, resource: string, occupancy: Occupancy): (slot: number) => number {
  const free = freeOfAllocatable(pod, resource, occupancy);
  if (!classServing(resource, pod.view)) return free;
  return (slot) => (leavesToClass(resource, pod.view.nodes.at(slot)) ? Infinity : free(slot));
}

function freeOfAllocatable(
  pod: IncomingPod,
  resource: string,
  occupancy: Occupancy,
): (slot: number) => number {
  const { room, pods } = pod.view;
  const counted = pod.view.holds(PODS) ? occupancy.counted : 'none';
  const free = room.free(resource, counted);
  if (!(occupancy.withoutOwn || pod.perNode) || counted === 'none' || pod.ownPods.length === 0)
    return (slot) => free[slot] ?? 0;
  return (slot) => {
    let left = free[slot] ?? 0;
    for (const other of pods.onSlot(slot))
      if (isPredecessor(pod, other) && isCounted(other, counted))
        left += other.set.spec.requests.get(resource) ?? 0;
    return left;
  };
}

export const resourceFilter: Filter = {
  concern: 'room',
  needs: [NODES, PODS],
  preemptible: true,
  applies: () => true,
  onNodes(pod, within, occupancy) {
    const { room } = pod.view;
    const found: Obstacle[] = [];
    for (const [resource, amount] of pod.requests) {
      // The pod's predecessors may free enough, so these are only the suspects.
      const suspects = room.short(within, resource, occupancy.counted, amount);
      if (suspects.isEmpty) continue;
      const free = freeFor(pod, resource, occupancy);
      const short = suspects.filter((_, slot) => free(slot) < amount);
      const small = room
        .short(short, resource, 'none', amount)
        .filter(({ allocatable }) => (allocatable?.get(resource) ?? 0) < amount);
      const cause = { type: 'resources', resource, occupancy } as const;
      found.push(
        { ...cause, lasts: 'durable', nodes: small },
        { ...cause, lasts: 'load', nodes: short.minus([small]) },
      );
    }
    return found;
  },
  onGroup: (pod, node) =>
    [...pod.requests].flatMap(([resource, amount]): Cause[] => {
      const offer = amount > 0 ? offerOf(pod, node, resource) : undefined;
      if (amount > 0 && !offer && !pod.perNode && mayLack(pod, node, resource))
        return [unknownCause(`whether a new node would have ${resource}`, true)];
      return offer && amount > leftOf(offer) ? [{ ...offer, lasts: 'durable' }] : [];
    }),
  capacity(pod, occupancy) {
    const columns = Array.from(pod.requests, ([resource, amount]) => ({
      amount,
      free: freeFor(pod, resource, occupancy),
    }));
    return (slot) => {
      let pods = Infinity;
      for (const { amount, free } of columns) pods = Math.min(pods, Math.floor(free(slot) / amount));
      return Math.max(0, pods);
    };
  },
};
