// Distinct workloads in a fixed mix, so that no cache of answers could stand in for the engine.
import { TEAMS, ZONES } from './nodes.js';
import { CREATED, range, uid, withManagedFields } from './objects.js';

export const NAMESPACES = range(100, (index) => `apps-${index}`);

const zones = (index: number) => ({
  nodeAffinity: {
    requiredDuringSchedulingIgnoredDuringExecution: {
      nodeSelectorTerms: [
        {
          matchExpressions: [
            {
              key: 'topology.kubernetes.io/zone',
              operator: 'In',
              values: [ZONES[index % 3], ZONES[(index + 1) % 3]],
            },
            { key: 'example.com/rack', operator: 'NotIn', values: [`rack-${100 + (index % 997)}`] },
          ],
        },
      ],
    },
  },
});
const team = (index: number) => TEAMS[(index >> 4) % TEAMS.length]!;
const linux = { 'kubernetes.io/os': 'linux' };

type Shape = (index: number) => { kind: string; pod: object };
const deploy =
  (pod: (index: number) => object): Shape =>
  (index) => ({ kind: 'Deployment', pod: pod(index) });
const daemon =
  (pod: (index: number) => object): Shape =>
  (index) => ({ kind: 'DaemonSet', pod: pod(index) });

const ADMITTED: Shape[] = [
  deploy(() => ({ nodeSelector: linux })),
  deploy((index) => ({ affinity: zones(index) })),
  deploy((index) => ({ nodeSelector: { pool: 'general' }, affinity: zones(index) })),
  deploy((index) => ({
    nodeSelector: { pool: team(index) },
    tolerations: [{ key: 'dedicated', value: team(index), effect: 'NoSchedule' }],
  })),
];
const PATCHED: Shape[] = [
  daemon(() => ({ hostPID: true, nodeSelector: linux })),
  daemon((index) => ({
    hostNetwork: true,
    affinity: zones(index),
    tolerations: [{ key: 'dedicated', operator: 'Exists' }],
  })),
  deploy(() => ({ hostNetwork: true })),
];
const REJECTED: Shape[] = [
  deploy(() => ({ nodeSelector: { pool: 'gpu' } })),
  deploy((index) => ({
    nodeSelector: { pool: team(index) },
    tolerations: [{ key: 'dedicated', value: `other-${index}` }],
  })),
  deploy((index) => ({ nodeSelector: { pool: `memory${index % 10}` } })),
];
const MIX = [...ADMITTED, ...PATCHED, ...REJECTED];

/** Eight agents run on every node. */
export const AGENTS = 8;
const AGENT = daemon(() => ({ hostPID: true, tolerations: [{ operator: 'Exists' }] }));

const SIDECAR = { requests: { cpu: '10m', memory: '32Mi' }, limits: { memory: '64Mi' } };
const resourcesOf = (index: number) => ({
  requests: { cpu: `${50 + (index % 23) * 25}m`, memory: `${96 + (index % 29) * 32}Mi` },
  limits: { memory: '2Gi' },
});

const HOSTNAME = 'kubernetes.io/hostname';
const ZONE = 'topology.kubernetes.io/zone';
const term = (app: string, topologyKey: string) => ({ labelSelector: { matchLabels: { app } }, topologyKey });
const required = (app: string, key: string) => ({
  requiredDuringSchedulingIgnoredDuringExecution: [term(app, key)],
});

/** Five Deployments in 16, which is a quarter of the reviews, depend on where other pods are. */
function withNeighbours(name: string, index: number, pod: any): object {
  const spread = (key: string) => ({
    topologySpreadConstraints: [{ ...term(name, key), maxSkew: 1, whenUnsatisfiable: 'DoNotSchedule' }],
  });
  const affinity = (more: object) => ({ affinity: { ...pod.affinity, ...more } });
  const neighbour = `installed-${NAMESPACES.length + (index % NAMESPACES.length)}`;
  const apart = affinity({ podAntiAffinity: required(name, HOSTNAME) });
  const near = affinity({ podAffinity: required(neighbour, ZONE) });
  return { ...pod, ...[spread(ZONE), apart, spread(HOSTNAME), apart, near][Math.floor(index / 10) % 16] };
}

function build(name: string, index: number, replicas: number, { kind, pod }: ReturnType<Shape>) {
  const labels = {
    app: name,
    'app.kubernetes.io/part-of': `product-${index % 50}`,
    'app.kubernetes.io/version': `1.${index}.0`,
  };
  const probe = {
    httpGet: { path: '/healthz', port: 8080, scheme: 'HTTP' },
    periodSeconds: 10,
    timeoutSeconds: 1,
    failureThreshold: 3,
  };
  const container = (role: string) => ({
    name: role,
    image: `images.example.invalid/product/${name}-${role}:1.${index}.0`,
    args: ['--log-level=info', `--instance=${name}`],
    env: range(role === 'main' ? 16 : 4, (each) => ({
      name: `SETTING_NUMBER_${each}`,
      value: `value-${index}-${each}-of-${role}`,
    })),
    resources: role === 'main' ? resourcesOf(index) : SIDECAR,
    livenessProbe: probe,
    readinessProbe: probe,
    securityContext: { allowPrivilegeEscalation: false, readOnlyRootFilesystem: true },
    terminationMessagePath: '/dev/termination-log',
    imagePullPolicy: 'IfNotPresent',
  });
  return {
    apiVersion: 'apps/v1',
    kind,
    metadata: {
      name,
      namespace: NAMESPACES[index % NAMESPACES.length]!,
      labels,
      annotations: { 'example.com/commit': index.toString(16).padStart(40, '0') },
    },
    spec: {
      ...(kind === 'Deployment' && { replicas }),
      selector: { matchLabels: { app: name } },
      template: {
        metadata: { labels },
        spec: {
          containers: [container('main'), container('sidecar')],
          restartPolicy: 'Always',
          schedulerName: 'default-scheduler',
          ...(kind === 'Deployment' ? withNeighbours(name, index, pod) : pod),
        },
      },
    },
  };
}

/** Of each ten, four are admitted, three patched and three rejected. */
export const reviewed = (index: number) =>
  withManagedFields(build(`service-${index}`, index, 1 + (index % 7), MIX[index % MIX.length]!(index)));

/** Only those of `reviewed` that are admitted as they are. */
export const admitted = (index: number) =>
  reviewed(MIX.length * Math.floor(index / ADMITTED.length) + (index % ADMITTED.length));

/** One Deployment in 50 has no node. */
export const isBroken = (index: number) => index >= AGENTS && index % 50 === 49;

/** As in a repository. */
export function manifest(index: number, replicas = 3) {
  const shapes = index < AGENTS ? [AGENT] : isBroken(index) ? REJECTED : ADMITTED;
  const shape = shapes[(index + Math.floor(index / 50)) % shapes.length]!;
  return build(`installed-${index}`, index, replicas, shape(index));
}

/** As the API server lists it, with this many pods. */
export function installed(index: number, pods: number) {
  const object = manifest(index, pods);
  const ready = isBroken(index) ? 0 : pods;
  const counts =
    object.kind === 'DaemonSet'
      ? { desiredNumberScheduled: pods, currentNumberScheduled: pods, numberReady: ready }
      : { replicas: pods, readyReplicas: ready };
  const stored = { uid: uid('workload', index), generation: 1, creationTimestamp: CREATED };
  return withManagedFields({
    ...object,
    metadata: { ...object.metadata, ...stored },
    status: { observedGeneration: 1, ...counts },
  });
}

/** Its pods have 13 labels: these eight, and five from the Job controller. */
export function indexedJob(index: number) {
  const { metadata, spec } = build(`training-${index}`, index, 1, { kind: 'Job', pod: {} });
  const more = Object.fromEntries(range(5, (each) => [`example.com/tag-${each}`, `value-${each}-${index}`]));
  const template = { ...spec.template, metadata: { labels: { ...metadata.labels, ...more } } };
  return { kind: 'Job', metadata: { ...metadata, uid: uid('job', index) }, spec: { template } };
}

export function admissionReview(object: any, index: number, oldObject: object | null = null) {
  const group = object.kind === 'Node' ? '' : 'apps';
  const kind = { group, version: 'v1', kind: object.kind };
  const resource = { group, version: 'v1', resource: `${object.kind.toLowerCase()}s` };
  const { name, namespace } = object.metadata;
  const userInfo = { username: 'deployer', groups: ['system:authenticated'] };
  return {
    apiVersion: 'admission.k8s.io/v1',
    kind: 'AdmissionReview',
    request: {
      uid: uid('review', index),
      kind,
      resource,
      name,
      namespace,
      operation: oldObject ? 'UPDATE' : 'CREATE',
      userInfo,
      object,
      oldObject,
      dryRun: false,
    },
  };
}
