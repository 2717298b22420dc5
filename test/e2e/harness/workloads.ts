import { randomUUID } from 'node:crypto';
import type { Cluster } from './cluster.js';
import { until } from './poll.js';

/** A minimal DaemonSet, Deployment or StatefulSet. Its pods have the label `app=NAME`. */
export function workload(kind: string, name: string, podSpec: object = {}, spec: object = {}): any {
  const labels = { app: name };
  const containers = [{ name: 'main', image: 'example.com/app:1' }];
  return {
    apiVersion: 'apps/v1',
    kind,
    metadata: { name },
    spec: {
      selector: { matchLabels: labels },
      template: { metadata: { labels }, spec: { containers, ...podSpec } },
      ...spec,
    },
  };
}

export async function podsOf(cluster: Cluster, app: string): Promise<any[]> {
  const { items } = await cluster.api('GET', `/api/v1/pods?labelSelector=app=${app}`);
  return items.filter((pod: any) => !pod.metadata.deletionTimestamp);
}

/** The node that a pod is bound to or, before that, the one that the DaemonSet controller made it for. */
export function nodeOf(pod: any): string | undefined {
  const required = pod.spec.affinity?.nodeAffinity?.requiredDuringSchedulingIgnoredDuringExecution;
  const isDaemon = pod.metadata.ownerReferences?.[0].kind === 'DaemonSet';
  return pod.spec.nodeName ?? (isDaemon ? required.nodeSelectorTerms[0].matchFields[0].values[0] : undefined);
}

/** Waits for `count` pods of `app` to have a node, and returns those nodes in order. */
export function nodesOf(cluster: Cluster, app: string, count: number): Promise<string[]> {
  return until(`${count} pods of ${app}`, async () => {
    const nodes = (await podsOf(cluster, app)).flatMap((pod) => nodeOf(pod) ?? []);
    if (nodes.length !== count) throw new Error(`they are on [${nodes}]`);
    return nodes.sort();
  });
}

/** Waits until the controller has seen a DaemonSet's latest spec, and its DESIRED is `count`. */
export function desires(cluster: Cluster, name: string, count: number, namespace = 'default') {
  return until(`${name} to want ${count} pods`, async () => {
    const { metadata, status } = await cluster.api(
      'GET',
      `/apis/apps/v1/namespaces/${namespace}/daemonsets/${name}`,
    );
    return status.observedGeneration === metadata.generation && status.desiredNumberScheduled === count;
  });
}

/** Waits until the registered webhook has seen every change to nodes so far. Events arrive in order. */
export async function nodesSeen(cluster: Cluster): Promise<void> {
  const { items } = await cluster.api('GET', '/api/v1/nodes');
  const { name } = items.find((node: any) => !node.spec.taints).metadata;
  const labels = { 'example.com/marker': randomUUID() };
  await cluster.api('PATCH', `/api/v1/nodes/${name}`, { metadata: { labels } });
  const body = workload('DaemonSet', 'marker', { nodeSelector: labels });
  await until('the webhook to see the nodes', async () => {
    const path = '/apis/apps/v1/namespaces/default/daemonsets?dryRun=All';
    const { headers } = await cluster.client.request('POST', path, { body });
    return !headers.warning?.includes('[no-matching-nodes]');
  });
}
