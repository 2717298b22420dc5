// Host ports that another pod holds.
import { type HostPort, portsClash } from '../../api/host-port.js';
import { HOSTNAME_LABEL } from '../../catalogue/labels.js';
import type { IndexedPod } from '../../cluster/pod-sets.js';
import { NODES, PODS } from '../../cluster/resources.js';
import { spend } from '../../util/steps.js';
import { listSome } from '../../util/text.js';
import type { Filter } from '../filter.js';
import { daemonsOn } from '../group-size.js';
import type { Cause } from '../obstacle.js';
import { holdsAgainst, type Occupancy } from '../occupancy.js';
import type { IncomingPod } from '../pod.js';

function clashesWith(port: HostPort, held: readonly HostPort[]): boolean {
  spend(2 + held.length);
  return held.some((each) => portsClash(each, port));
}

/** Whether another pod holds the port against this one. */
export function holdsPort(
  pod: IncomingPod,
  other: IndexedPod,
  port: HostPort,
  occupancy: Occupancy,
): boolean {
  return clashesWith(port, other.set.spec.ports) && holdsAgainst(pod, other, occupancy);
}

export const hostPortFilter: Filter = {
  concern: 'room',
  needs: [NODES, PODS],
  preemptible: true,
  applies: ({ ports }) => ports.length > 0,
  onNodes(pod, nodes, occupancy) {
    const { pods } = pod.view;
    spend(20 * pod.ports.length);
    return pod.ports.map((port) => {
      const held = pods.nodesOf(pods.withPort(port.port), (other) => holdsPort(pod, other, port, occupancy));
      return { type: 'host-port', lasts: 'load', port, occupancy, nodes: nodes.and(held) };
    });
  },
  // Two daemons that share a port may well select different nodes of one group.
  onGroup: (pod, { group }, occupancy) =>
    (pod.perNode ? [] : pod.ports).flatMap((port): Cause[] => {
      const holder = daemonsOn(group, pod).find((daemon) => clashesWith(port, daemon.ports));
      return holder ? [{ type: 'host-port', lasts: 'durable', port, occupancy, daemon: holder.key }] : [];
    }),
  exclusive({ ports }) {
    const numbers = [...new Set(ports.map(({ port }) => String(port)))];
    return [
      { topologyKey: HOSTNAME_LABEL, rule: `one pod on each node can hold host port ${listSome(numbers)}` },
    ];
  },
};
