// Seeded random clusters and workloads, drawn from small alphabets so that things collide.
import fc from 'fast-check';
import {
  CP,
  daemonSet,
  deployment,
  eds,
  kruise,
  namespace,
  node,
  PREFERRED,
  REQUIRED,
  statefulSet,
} from './core.js';

export const runs = (numRuns: number) => ({
  seed: Number(process.env.FOOTHOLD_SEED ?? 20260101),
  numRuns: numRuns * Number(process.env.FOOTHOLD_RUNS ?? 1),
});

const LABELS: Record<string, string[]> = {
  pool: ['a', 'b', 'gpu'],
  rank: ['1', '007', '20', 'x'],
  constructor: [''] as any,
  [CP]: ['', 'true'],
  'node-role.kubernetes.io/master': [''],
  'kubernetes.io/os': ['linux', 'linux', 'windows'],
  'kubernetes.io/arch': ['amd64', 'arm64'],
  'eks.amazonaws.com/compute-type': ['fargate', 'ec2'],
};
const TAINTS = [
  `${CP}:NoSchedule`,
  'dedicated=a:NoSchedule',
  'dedicated=b:NoSchedule',
  'dedicated=a:NoExecute',
  'level=5:NoSchedule',
  'soft:PreferNoSchedule',
  'kubernetes.io/arch=arm64:NoSchedule',
  'node.kubernetes.io/not-ready:NoSchedule',
  'node.kubernetes.io/not-ready:NoExecute',
  'node.kubernetes.io/unreachable:NoExecute',
  'node.kubernetes.io/pid-pressure:NoSchedule',
  'node.kubernetes.io/network-unavailable:NoSchedule',
  'node.cloudprovider.kubernetes.io/uninitialized=true:NoSchedule',
  'node.cilium.io/agent-not-ready:NoExecute',
];

const maybe = <T>(arbitrary: fc.Arbitrary<T>, oneIn = 2) =>
  fc.oneof({ arbitrary: fc.constant(undefined), weight: oneIn - 1 }, { arbitrary, weight: 1 });
/** Drops undefined fields, as JSON does. */
const json = (value: unknown) => JSON.parse(JSON.stringify(value));
const pair = fc.constantFrom(
  ...Object.entries(LABELS).flatMap(([key, values]) => values.map((value) => [key, value] as const)),
);
const labels = (maxLength: number) => fc.array(pair, { maxLength }).map(Object.fromEntries);
export const nodeName = (range: number) => fc.nat(range - 1).map((index) => `n${index}`);

export const anyNode = (range: number) =>
  fc
    .tuple(
      nodeName(range),
      labels(5),
      fc.uniqueArray(fc.constantFrom(...TAINTS), {
        maxLength: 2,
        selector: (text) => text.replace(/=[^:]*/, ''),
      }),
      maybe(fc.constant(true), 8),
    )
    .map(([name, labels, taints, unschedulable]) =>
      json(node(name, labels, taints, { spec: { unschedulable } })),
    );

const requirement = fc.oneof(
  fc
    .tuple(pair, fc.constantFrom('In', 'In', 'NotIn'), fc.boolean())
    .map(([[key, value], operator, two]) => ({ key, operator, values: two ? [value, 'b'] : [value] })),
  fc.tuple(pair, fc.constantFrom('Exists', 'DoesNotExist')).map(([[key], operator]) => ({ key, operator })),
  fc
    .tuple(fc.constantFrom('Gt', 'Lt'), fc.constantFrom('0', '7', '10', 'x'))
    .map(([operator, bound]) => ({ key: 'rank', operator, values: [bound] })),
);
const term = fc.record({
  matchExpressions: fc.oneof(
    { arbitrary: fc.array(requirement, { minLength: 1, maxLength: 2 }), weight: 6 },
    { arbitrary: fc.constantFrom(undefined, [], null), weight: 1 },
  ),
  matchFields: maybe(
    fc
      .tuple(fc.constantFrom('In', 'NotIn'), nodeName(6))
      .map(([operator, name]) => [{ key: 'metadata.name', operator, values: [name] }]),
    5,
  ),
});
const toleration = fc.oneof(
  fc
    .tuple(fc.constantFrom(...TAINTS), fc.constantFrom('Exists', 'Equal', undefined), fc.boolean())
    .map(([text, operator, withEffect]) => {
      const [, key, value, effect] = /^([^=:]+)(?:=([^:]*))?:(\w+)$/.exec(text)!;
      return {
        key,
        operator,
        value: operator === 'Exists' ? undefined : value,
        effect: withEffect ? effect : undefined,
      };
    }),
  fc.constantFrom<any>(
    { operator: 'Exists' },
    { operator: 'Exists', effect: 'NoSchedule' },
    { operator: 'Exists', effect: 'NoExecute', tolerationSeconds: 60 },
    { key: 'level', operator: 'Gt', value: '3' },
    { key: 'level', operator: 'Lt', value: '3' },
  ),
);
const nodeAffinity = fc.record({
  [REQUIRED]: maybe(
    fc.array(term, { minLength: 1, maxLength: 3 }).map((nodeSelectorTerms) => ({ nodeSelectorTerms })),
  ),
  [PREFERRED]: maybe(
    fc.array(
      term.map((preference) => ({ weight: 1, preference })),
      { maxLength: 1 },
    ),
    4,
  ),
});
const pod = fc.record({
  hostNetwork: maybe(fc.constant(true)),
  hostPID: maybe(fc.constant(true)),
  nodeName: maybe(nodeName(6), 12),
  nodeSelector: maybe(labels(1), 3),
  affinity: maybe(
    fc.oneof(
      fc.constantFrom<any>(null, {}, { nodeAffinity: null }, { podAffinity: {} }),
      fc.record({ nodeAffinity }),
      fc.record({ nodeAffinity }),
    ),
  ),
  tolerations: maybe(
    fc.oneof(
      fc.constant(null),
      fc.array(toleration, { maxLength: 3 }),
      fc.array(toleration, { maxLength: 3 }),
    ),
  ),
  containers: fc
    .constantFrom([], [{ containerPort: 9100 }], [{ containerPort: 80, hostPort: 80 }])
    .map((ports) => [{ name: 'main', image: 'x', ports }]),
});

export const anyWorkload = fc
  .tuple(
    fc.constantFrom(daemonSet, daemonSet, deployment, deployment, statefulSet, eds, kruise),
    fc.constantFrom(
      'app',
      'app',
      'x-cloud-controller-manager',
      'cilium-operator',
      'cilium',
      'nodeprep-controller',
    ),
    pod,
    maybe(
      fc.constantFrom<any>(
        {},
        { 'foothold.dev/tolerations': 'keyed' },
        { 'foothold.dev/role': 'control-plane' },
        { 'foothold.dev/role': 'node-agent' },
      ),
      3,
    ),
    fc.integer({ min: 0, max: 3 }),
    maybe(
      fc.record({
        replicas: fc.constantFrom<any>(1, '50%'),
        nodeSelector: fc.record({ matchLabels: labels(1) }),
      }),
    ),
  )
  .map(([make, name, pod, annotations, replicas, canary]) => {
    const spec =
      make === eds
        ? { strategy: { canary } }
        : { replicas: make === daemonSet || make === kruise ? undefined : replicas };
    return json(make(name, pod, { annotations, spec }));
  });

const allowList = JSON.stringify([
  { key: 'dedicated', operator: 'Equal', value: 'a' },
  { key: CP, operator: 'Exists' },
  { key: 'node.cilium.io/agent-not-ready', operator: 'Exists', effect: 'NoExecute' },
]);
const restricted = namespace('default', {
  annotations: { 'scheduler.alpha.kubernetes.io/tolerationsWhitelist': allowList },
});

export const anyCluster = fc
  .tuple(fc.array(anyNode(8), { maxLength: 8, size: 'max' }), maybe(fc.constant(restricted), 8))
  .map(([nodes, namespace]) => (namespace ? [...nodes, namespace] : nodes));

export const anyPolicy = fc.constantFrom<any>(
  {},
  {},
  {},
  { protectedTaints: ['dedicated'] },
  { hostNetworkRole: 'control-plane' },
  { checks: { 'rollout-stuck': 'error', 'no-matching-nodes': 'error', 'unfit-nodes': 'error' } },
);
