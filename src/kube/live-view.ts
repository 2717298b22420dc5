import { type ClusterView, NODES } from '../placement/view.js';
import type { KubeClient } from './client.js';
import { discover, resourceName } from './discovery.js';
import { follow, type ListState, type Log, type Timing } from './follow.js';
import { namespaceLookup } from './namespace-lookup.js';

/** One broken resource, such as a CRD whose conversion webhook is down, must not keep the server unready. */
const FAILURES_BEFORE_GOING_ON = 4;

export interface LiveView {
  /** Nodes are listed, and every other resource is listed, forbidden, absent or broken. Never rejects. */
  readonly ready: Promise<void>;
  /** Fetches a namespace that the watch has not delivered yet. False if that failed. Takes a second at most. */
  readonly ensureNamespace: (name: string) => Promise<boolean>;
  readonly stop: () => void;
}

/** Keeps `view` equal to the cluster. */
export function watchCluster(client: KubeClient, view: ClusterView, log: Log, timing?: Timing): LiveView {
  const followers: { stop(): void }[] = [];

  const settled = view.collections.map((store) => {
    const { resource } = store;
    const required = resource === NODES;
    return new Promise<void>((resolve) => {
      const follower = follow(client, {
        name: resourceName(resource),
        path: async (signal) => {
          const root = await discover(client, resource, signal);
          return root && `${root}/${resource.plural}`;
        },
        store,
        log,
        required,
        timing,
        onList(state, times) {
          if (required ? state === 'listed' : isSettled(state, times)) resolve();
        },
        onCurrent(time) {
          if (required) view.nodesSeenAt = time;
        },
      });
      followers.push(follower);
    });
  });

  return {
    ready: Promise.all(settled).then(() => undefined),
    ensureNamespace: namespaceLookup(client, view),
    stop() {
      for (const follower of followers) follower.stop();
    },
  };
}

function isSettled(state: ListState, times: number): boolean {
  return state === 'failing' ? times >= FAILURES_BEFORE_GOING_ON : state !== 'unreachable';
}
