// Costly requests on a cluster that has some of everything: pools, volumes, devices and Pod mutators.
import {
  add,
  addNode,
  addPool,
  asking,
  creating,
  deleting,
  HOST,
  install,
  NODES,
  POOL,
  random,
  range,
  reportAll,
  REQUIRED,
  upgrading,
  workload,
  ZONE,
} from './harness.mjs';

const apart = (terms) => ({ affinity: { podAntiAffinity: { [REQUIRED]: terms } } });
const term = (app, topologyKey = HOST) => ({ topologyKey, labelSelector: { matchLabels: { app } } });
const spread = (app, key) => ({ ...term(app, key), maxSkew: 1, whenUnsatisfiable: 'DoNotSchedule' });

// Pool 0 has half the nodes, and each of the other 49 has one in a hundred. One pool in two is tainted.
const poolOf = (index) => (index % 100 < 51 ? 0 : (index % 100) - 50);
const taintsOf = (pool) => (pool % 2 === 1 ? [{ key: 'team', value: `${pool}`, effect: 'NoSchedule' }] : []);
const EXTENDED = Object.fromEntries(range(100, (index) => [`example.com/device-${index}`, 1]));
const nodes = range(NODES, (index) =>
  addNode(index, poolOf(index), taintsOf(poolOf(index)), index < 10 && EXTENDED),
);
const pools = range(50, (pool) => addPool(pool, { taints: taintsOf(pool) }));
const ANYWHERE = { tolerations: [{ key: 'team', operator: 'Exists' }] };
for (let index = 0; index < 2 * NODES; index++)
  install(
    'Deployment',
    `web-${index}`,
    `apps-${index % 100}`,
    asking('1', ANYWHERE),
    range(14, () => random(NODES)),
  );
for (const name of ['kafka', 'minio'])
  install(
    'StatefulSet',
    name,
    'apps-0',
    asking('100m', { ...ANYWHERE, ...apart([term(name)]) }),
    range(0.8 * NODES, (index) => index),
  );
add('scheduling.k8s.io/v1', 'PriorityClass', 'high', { value: 1000 });
const disk = { accessModes: ['ReadWriteOnce'] };

/** A class with free volumes, each of which is reached by the nodes that have one value of the label. */
function addVolumes(storageClassName, amount, key, valueOf) {
  add('storage.k8s.io/v1', 'StorageClass', storageClassName, {
    provisioner: 'kubernetes.io/no-provisioner',
    volumeBindingMode: 'WaitForFirstConsumer',
  });
  range(amount, (index) => {
    const matchExpressions = [{ key, operator: 'In', values: [valueOf(index)] }];
    const nodeAffinity = { required: { nodeSelectorTerms: [{ matchExpressions }] } };
    add('v1', 'PersistentVolume', `${storageClassName}${index}`, {
      spec: { ...disk, storageClassName, capacity: { storage: '1Ti' }, nodeAffinity },
      status: { phase: 'Available' },
    });
  });
}
addVolumes('local', 1.2 * NODES, HOST, (index) => `n${Math.floor(index / 12)}`);
addVolumes('zonal', 0.6 * NODES, ZONE, (index) => `z${index % 3}`);
const DRA = 'resource.k8s.io/v1';
const selecting = (expression) => ({ selectors: [{ cel: { expression } }] });
const requesting = (requests) => ({ spec: { spec: { devices: { requests } } } });
const gpuRequest = (index, more) => ({ name: `r${index}`, exactly: { deviceClassName: 'gpu', ...more } });
add(DRA, 'DeviceClass', 'gpu', { spec: selecting('device.driver == "gpu"') });
add(DRA, 'ResourceClaimTemplate', 'one', requesting([gpuRequest(0)]));
add(
  DRA,
  'ResourceClaimTemplate',
  'many',
  requesting(
    range(32, (index) => gpuRequest(index, selecting(`device.attributes["gpu"].serial != ${index}`))),
  ),
);
add('storage.k8s.io/v1', 'StorageClass', 'cloud', {
  provisioner: 'disk',
  volumeBindingMode: 'WaitForFirstConsumer',
});
for (const { metadata } of nodes) {
  const { name } = metadata;
  const devices = range(8, (index) => ({ name: `${index}`, attributes: { serial: { int: random(1e6) } } }));
  const pool = { name, generation: 1, resourceSliceCount: 1 };
  add(DRA, 'ResourceSlice', name, { spec: { driver: 'gpu', nodeName: name, pool, devices } });
  add('storage.k8s.io/v1', 'CSINode', name, {
    spec: { drivers: [{ name: 'disk', allocatable: { count: 25 } }] },
  });
}
range(NODES / 5, (index) =>
  add('resource.k8s.io/v1alpha3', 'DeviceTaintRule', `broken-${index}`, {
    spec: {
      deviceSelector: { driver: 'gpu', pool: `n${index}`, device: '0' },
      taint: { key: 'broken', effect: 'NoSchedule' },
    },
  }),
);
add('admissionregistration.k8s.io/v1', 'MutatingWebhookConfiguration', 'others', {
  webhooks: range(30, (index) => ({
    name: `hook-${index}.example.com`,
    objectSelector: { matchLabels: { injected: 'yes' } },
    rules: [{ apiGroups: [''], apiVersions: ['v1'], operations: ['CREATE'], resources: ['pods'] }],
  })),
});

const claims = (amount, sizeOf, storageClassName = 'local') =>
  range(amount, (index) => ({
    metadata: { name: `disk${index}` },
    spec: { ...disk, storageClassName, resources: { requests: { storage: sizeOf(index) } } },
  }));
const everywhere = (labelSelector) => ({ topologyKey: HOST, namespaceSelector: {}, labelSelector });
const HIGH = { priorityClassName: 'high' };
const deployment = (pod, replicas = 3) => workload('Deployment', 'new', asking('1', pod), { replicas });
const claiming = (name) => ({ resourceClaims: [{ name, resourceClaimTemplateName: name }] });
const WORKLOADS = {
  'An ordinary Deployment': deployment(),
  'A StatefulSet of 64 replicas with 12 local claims each': workload('StatefulSet', 'new', asking('1'), {
    replicas: 64,
    volumeClaimTemplates: claims(12, () => '100Gi'),
  }),
  'A StatefulSet with 1,000 claims of different sizes': workload('StatefulSet', 'new', asking('1'), {
    replicas: 200,
    volumeClaimTemplates: claims(1000, (index) => `${index + 1}Gi`),
  }),
  'A StatefulSet of 64 replicas with a cloud disk each': workload('StatefulSet', 'new', asking('1'), {
    replicas: 64,
    volumeClaimTemplates: claims(1, () => '1Gi', 'cloud'),
  }),
  'A StatefulSet with more disks than any node attaches': workload('StatefulSet', 'new', asking('1'), {
    replicas: 1000,
    volumeClaimTemplates: claims(26, () => '1Gi', 'cloud'),
  }),
  'A device for each of 64 replicas': deployment(claiming('one'), 64),
  '32 device requests with a selector each, which no node meets': deployment(claiming('many')),
  '100 anti-affinity terms over every namespace': deployment(
    apart(range(100, () => everywhere({ matchLabels: { app: `web-${random(NODES)}` } }))),
  ),
  '1,000 such terms that each match every pod': deployment(
    apart(
      range(1000, (index) =>
        everywhere({ matchExpressions: [{ key: 'app', operator: 'NotIn', values: [`x${index}`] }] }),
      ),
    ),
  ),
  '20 spread constraints for 100,000 replicas': deployment(
    { topologySpreadConstraints: range(20, (index) => spread('new', [HOST, ZONE, 'rack'][index % 3])) },
    100_000,
  ),
  'A host port and anti-affinity for 100,000 replicas': deployment(
    {
      hostNetwork: true,
      containers: [{ name: 'main', ports: [{ containerPort: 80 }] }],
      ...apart([term('new')]),
    },
    100_000,
  ),
  '60,000 host ports': deployment({
    containers: [{ name: 'main', ports: range(60_000, (index) => ({ hostPort: index + 1 })) }],
  }),
  '3,900 keys in a nodeSelector': deployment({
    nodeSelector: Object.fromEntries(range(3900, (index) => [`key-${index}`, 'a'])),
  }),
  '100 extended resources': deployment({ containers: [{ name: 'main', resources: { limits: EXTENDED } }] }),
  'A selector with 20,000 misspelt values': deployment({
    affinity: {
      nodeAffinity: {
        [REQUIRED]: {
          nodeSelectorTerms: [
            {
              matchExpressions: [
                { key: 'kubernetes.io/os', operator: 'In', values: range(20_000, (index) => `Os${index}`) },
              ],
            },
          ],
        },
      },
    },
  }),
  'A missing toleration, beside 30 unknown Pod mutators': {
    ...deployment(),
    spec: {
      template: {
        metadata: { labels: { injected: 'yes' } },
        spec: asking('1', { nodeSelector: { [POOL]: 'p1' } }),
      },
    },
  },
  '1,000 node affinity terms that match nothing': deployment({
    affinity: {
      nodeAffinity: {
        [REQUIRED]: {
          nodeSelectorTerms: range(1000, (index) => ({
            matchExpressions: range(4, (each) => ({
              key: ['rack', ZONE, HOST, POOL][each],
              operator: 'In',
              values: range(12, () => `r${random(index + 1)}x`),
            })),
          })),
        },
      },
    },
  }),
  'An agent that would preempt on every node': workload(
    'DaemonSet',
    'new',
    asking('12', { hostPID: true, ...HIGH }),
  ),
  'An agent that would starve every pool': workload('DaemonSet', 'new', asking('31500m', { hostPID: true })),
};
const labelled = workload('DaemonSet', 'new', asking('1', { hostPID: true }));
labelled.spec.template.metadata.labels = Object.fromEntries(range(95_000, (index) => [`l${index}`, 'a']));

await reportAll(
  {
    ...Object.fromEntries(Object.entries(WORKLOADS).map(([name, object]) => [name, creating(object)])),
    'An update of an agent with 95,000 labels': upgrading(labelled),
    'Deleting a NodePool of one node in 100': deleting(pools[2]),
    'Deleting a NodePool of half the nodes': deleting(pools[0]),
    'Deleting a node': deleting(nodes[0]),
  },
  nodes[1],
);
