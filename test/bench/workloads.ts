// Distinct workloads in a fixed mix, so that no cache of answers could stand in for the engine.
import { TEAMS, ZONES } from './nodes.js';

export const NAMESPACES = Array.from({ length: 40 }, (_, index) => `apps-${index}`);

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

function build(name: string, index: number, { kind, pod }: ReturnType<Shape>) {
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
    env: Array.from({ length: 21 }, (_, each) => ({
      name: `SETTING_NUMBER_${each}`,
      value: `value-${index}-${each}-of-${role}`,
    })),
    resources: { requests: { cpu: '100m', memory: '128Mi' }, limits: { memory: '256Mi' } },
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
      ...(kind === 'Deployment' && { replicas: 1 + (index % 5) }),
      selector: { matchLabels: { app: name } },
      template: {
        metadata: { labels },
        spec: {
          containers: [container('main'), container('sidecar')],
          restartPolicy: 'Always',
          schedulerName: 'default-scheduler',
          ...pod,
        },
      },
    },
  };
}

/** Of each ten, four are admitted, three patched and three rejected. */
export const reviewed = (index: number) => build(`service-${index}`, index, MIX[index % MIX.length]!(index));

/** What a large cluster holds: one agent in 50, and one broken Deployment in 50. */
export function installed(index: number) {
  const shapes = [PATCHED.slice(0, 2), REJECTED][index % 50] ?? ADMITTED;
  return build(`installed-${index}`, index, shapes[(index + Math.floor(index / 50)) % shapes.length]!(index));
}

export function admissionReview(object: any, index: number) {
  const kind = { group: 'apps', version: 'v1', kind: object.kind };
  const resource = { group: 'apps', version: 'v1', resource: `${object.kind.toLowerCase()}s` };
  const { name, namespace } = object.metadata;
  const userInfo = { username: 'deployer', groups: ['system:authenticated'] };
  return {
    apiVersion: 'admission.k8s.io/v1',
    kind: 'AdmissionReview',
    request: {
      uid: `00000000-0000-4000-8000-${index.toString().padStart(12, '0')}`,
      kind,
      resource,
      name,
      namespace,
      operation: 'CREATE',
      userInfo,
      object,
      oldObject: null,
      dryRun: false,
    },
  };
}
