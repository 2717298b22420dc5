// What every cluster of the worst cases shares: a view on the built engine, ways to fill it, and the timing of a case.
import { Buffer } from 'node:buffer';
import process from 'node:process';
import { ClusterView } from '../../../dist/cluster/view.js';
import { parsePolicy } from '../../../dist/config/parse.js';
import { logTo } from '../../../dist/server/log.js';
import { Metrics } from '../../../dist/server/metrics.js';
import { createReviewer } from '../../../dist/server/reviewer.js';
import { warmUp } from '../../../dist/server/warm-up.js';

export const NODES = Number(process.argv[2]);
export const [HOST, ZONE, POOL] = [
  'kubernetes.io/hostname',
  'topology.kubernetes.io/zone',
  'karpenter.sh/nodepool',
];
export const REQUIRED = 'requiredDuringSchedulingIgnoredDuringExecution';
export const range = (length, make) => Array.from({ length: Math.ceil(length) }, (_, index) => make(index));
let seed = 1;
export const random = (below) => (seed = (seed * 48_271) % 2_147_483_647) % below;

const policy = parsePolicy({});
const view = new ClusterView(policy.kinds);
export function add(apiVersion, kind, name, { metadata, ...fields }) {
  const object = {
    apiVersion,
    kind,
    metadata: { name, namespace: 'apps-0', uid: name, ...metadata },
    ...fields,
  };
  const collection = view.collectionFor(object);
  collection.set(collection.parse(object));
  return object;
}

export const asking = (cpu, pod) => ({
  containers: [{ name: 'main', image: 'app', resources: { requests: { cpu } } }],
  ...pod,
});
const specOf = (app, pod, more) => ({ template: { metadata: { labels: { app } }, spec: pod }, ...more });
export const workload = (kind, name, pod, more) => ({
  apiVersion: 'apps/v1',
  kind,
  metadata: { name, namespace: 'apps-0' },
  spec: specOf(name, pod, more),
});

/** A stored workload, and a pod on each of the nodes. */
export function install(kind, name, namespace, pod, hosts) {
  const stored = add('apps/v1', kind, name, {
    metadata: { namespace },
    spec: specOf(name, pod, { replicas: hosts.length }),
  });
  const owner = kind === 'Deployment' ? { kind: 'ReplicaSet', name: `${name}-abc` } : { kind, name };
  for (const [index, host] of hosts.entries()) {
    const labels = { app: name, 'pod-template-hash': 'abc' };
    if (kind === 'StatefulSet') labels['statefulset.kubernetes.io/pod-name'] = `${name}-${index}`;
    add('v1', 'Pod', `${name}-${index}`, {
      metadata: {
        namespace,
        labels,
        ownerReferences: [{ apiVersion: 'apps/v1', ...owner, controller: true }],
      },
      spec: { ...pod, nodeName: `n${host}` },
    });
  }
  return stored;
}

export const addNode = (index, pool, taints, allocatable) =>
  add('v1', 'Node', `n${index}`, {
    metadata: {
      labels: { [HOST]: `n${index}`, [ZONE]: `z${index % 3}`, [POOL]: `p${pool}`, rack: `r${index >> 4}` },
    },
    spec: { taints },
    status: { allocatable: { cpu: 32, pods: 110, ...allocatable } },
  });
export const addPool = (pool, spec) =>
  add('karpenter.sh/v1', 'NodePool', `p${pool}`, { spec: { template: { spec } } });

export const creating = (object) => ({ operation: 'CREATE', object });
export const deleting = (oldObject) => ({ operation: 'DELETE', oldObject });
/** The update that gives a stored workload another image. */
export function upgrading(oldObject) {
  const object = JSON.parse(JSON.stringify(oldObject));
  object.spec.template.spec.containers[0].image += ':2';
  return { operation: 'UPDATE', object, oldObject };
}

const log = logTo({ write: () => undefined });
const answer = createReviewer(() => ({ view, policy }), new Metrics(), log);

function time(route, body) {
  const before = process.threadCpuUsage();
  const { outcome, json } = answer(route, body);
  const { user, system } = process.threadCpuUsage(before);
  if (!json || outcome === 'failed') throw new Error(`/${route} failed`);
  return { ms: (user + system) / 1000, warnings: JSON.parse(json).response.warnings ?? [] };
}

/** Each run follows a change to the node, so little is cached. The event loop runs between the two routes. */
function report(name, request, node) {
  const { kind } = request.object ?? request.oldObject;
  const review = { uid: name, kind: { kind }, ...request };
  const body = Buffer.from(
    JSON.stringify({ apiVersion: 'admission.k8s.io/v1', kind: 'AdmissionReview', request: review }),
  );
  const runs = range(3, (round) => {
    const labels = { ...node.metadata.labels, round: `${round}` };
    add('v1', 'Node', node.metadata.name, { ...node, metadata: { labels } });
    return ['mutate', 'validate'].map((route) => time(route, body));
  });
  const longest = (run) => `${Math.round(Math.max(...run.map(({ ms }) => ms)))} ms`;
  const cut = runs[0].flatMap(({ warnings }) => warnings).find((text) => text.startsWith('[too-large]'));
  const result = cut?.includes('where the pods') ? 'judged without its pods' : '[too-large]';
  process.stdout.write(
    `${JSON.stringify([name, longest(runs[0]), longest(runs[2]), cut ? result : 'judged'])}\n`,
  );
}

/** Prints a JSON row for each request: the CPU time of its first run and of a later one. */
export async function reportAll(requests, node) {
  for (const { resource } of view.collections) view.setUnseen(resource, undefined);
  await warmUp(view, policy);
  for (const [name, request] of Object.entries(requests)) report(name, request, node);
}
