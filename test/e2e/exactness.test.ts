// `nodes.placed` must equal what Kubernetes itself does. FOOTHOLD_E2E_SEED tries other inputs.
import t, { type Test } from 'tap';
import { clusterFor, foothold, nodeOf, nodesOf, until, workload } from './harness/index.js';
import { randomDaemonSpecs, randomNodes, randomReplicatedSpecs } from './random-placement.js';

const cluster = await clusterFor(t, { scheduler: true });
const seed = Number(process.env.FOOTHOLD_E2E_SEED ?? 1);
const nodes = randomNodes(seed);
await cluster.addNodes(nodes);

const collection = (plural: string) => `/apis/apps/v1/namespaces/default/${plural}`;
const podsBy = async (owner: string) => {
  const { items } = await cluster.api('GET', '/api/v1/namespaces/default/pods');
  return items.filter((pod: any) => pod.metadata.ownerReferences[0].kind === owner);
};

/** A replica for each node and a host port of its own: the scheduler fills every node that fits, once. */
function deployment(name: string, podSpec: object, port: number) {
  const containers = [
    { name: 'main', image: 'example.com/app:1', ports: [{ containerPort: port, hostPort: port }] },
  ];
  return workload('Deployment', name, { ...podSpec, containers }, { replicas: nodes.length });
}

// Until both have seen every node, "no pod here" could only mean "not yet".
const everywhere = { tolerations: [{ operator: 'Exists' }] };
await cluster.api('POST', collection('daemonsets'), workload('DaemonSet', 'all-daemons', everywhere));
await cluster.api('POST', collection('deployments'), deployment('all-replicas', everywhere, 1000));
await nodesOf(cluster, 'all-daemons', nodes.length);
await nodesOf(cluster, 'all-replicas', nodes.length);

async function compare(t: Test, objects: any[], pods: any[]) {
  const input = objects.map((object) => JSON.stringify(object)).join('\n---\n');
  const { stdout, stderr, status } = await foothold(cluster, 'check -f - -o json', { input });
  if (status !== 0 && status !== 1) throw new Error(stderr);
  const { workloads } = JSON.parse(stdout);
  const distinct = new Set<string>();
  for (const { metadata, spec } of objects) {
    const real = pods
      .filter((pod) => pod.metadata.labels.app === metadata.name)
      .flatMap((pod) => nodeOf(pod) ?? [])
      .sort();
    const { placed } = workloads.find(({ name }: any) => name === metadata.name).nodes;
    const disputed = nodes.filter(({ metadata: { name } }) => real.includes(name) !== placed.includes(name));
    const diagnostics = {
      podSpec: JSON.stringify(spec.template.spec),
      disputed: disputed.map(({ metadata, spec }) => JSON.stringify({ metadata, spec })),
    };
    t.strictSame(placed.toSorted(), real, `${metadata.name} with seed ${seed}`, diagnostics);
    distinct.add(real.join());
  }
  t.ok(distinct.size > objects.length / 3, `the inputs are varied: ${distinct.size} different placements`);
}

await t.test('DaemonSets, against the DaemonSet controller', async (t) => {
  const objects = randomDaemonSpecs(seed, 100).map((spec, index) =>
    workload('DaemonSet', `daemon-${index}`, spec),
  );
  await cluster.createAll(collection('daemonsets'), objects);
  const settled = async () => {
    const { items } = await cluster.api('GET', collection('daemonsets'));
    return items.every(
      ({ status }: any) =>
        status.observedGeneration && status.currentNumberScheduled === status.desiredNumberScheduled,
    );
  };
  await until('the controller', settled, { intervalMs: 1000, timeoutMs: 240_000 });
  await compare(t, objects, await podsBy('DaemonSet'));
});

await t.test('Deployments, against the scheduler', async (t) => {
  const scheduling = {
    nodeSelector: { 'kubernetes.io/arch': 'amd64' },
    tolerations: [{ key: 'dedicated', operator: 'Exists' }],
  };
  await cluster.api('POST', '/apis/node.k8s.io/v1/runtimeclasses', {
    metadata: { name: 'sandbox' },
    handler: 'sandbox',
    scheduling,
  });
  const objects = randomReplicatedSpecs(seed + 1, 40, 'sandbox').map((spec, index) =>
    deployment(`replicated-${index}`, spec, 2000 + index),
  );
  await cluster.createAll(collection('deployments'), objects);
  const isDecided = (pod: any) =>
    pod.spec.nodeName || pod.status.conditions?.some(({ reason }: any) => reason === 'Unschedulable');
  const settled = async () => {
    const pods = await podsBy('ReplicaSet');
    return pods.length === (objects.length + 1) * nodes.length && pods.every(isDecided) && pods;
  };
  // Under five minutes: after that, pods on the not-ready node are evicted.
  await compare(t, objects, await until('the scheduler', settled, { intervalMs: 2000, timeoutMs: 280_000 }));
});
