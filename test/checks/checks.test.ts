import t from 'tap';
import {
  agent,
  annotate,
  cluster,
  codes,
  controlPlane,
  CP,
  daemonSet,
  deployment,
  eds,
  exists,
  expression,
  gpus,
  kubeadm,
  namespace,
  node,
  nodes,
  serving,
  statefulSet,
  terms,
} from '../helpers/core.js';

const BLANKET = { operator: 'Exists' };
const GPU = { nodeSelector: { pool: 'gpu' } };
const base = () => [...kubeadm(), ...gpus()];
const found = (workload: any, objects = base(), policy = {}) =>
  codes(cluster(objects, policy).inspect(workload));
const text = (workload: any, objects = base()) =>
  JSON.stringify(cluster(objects).inspect(workload).findings).replaceAll('\\"', '"');

t.test('uncovered-nodes', async (t) => {
  const optOut = { 'foothold.dev/mutate': 'false' };
  t.same(found(agent()), ['error uncovered-nodes']);
  t.same(found(annotate(agent(), optOut)), ['warning uncovered-nodes']);
  t.same(found(annotate(agent(), optOut), gpus()), ['error uncovered-nodes']);
  t.same(found(annotate(agent('a', GPU), optOut)), ['error uncovered-nodes']);
  t.same(found(daemonSet('a')), []);
  t.same(found(daemonSet('a'), gpus()), ['warning uncovered-nodes']);
  t.same(found(daemonSet('a', GPU)), ['error uncovered-nodes']);
  t.same(found(daemonSet('a', GPU), [...base(), node('open', { pool: 'gpu' })]), ['warning uncovered-nodes']);

  const starting = [
    node('a'),
    node('b', {}, ['ebs.csi.aws.com/agent-not-ready:NoExecute', 'karpenter.sh/disrupted:NoSchedule']),
  ];
  t.same(found(agent(), starting), [], 'startup and passing taints do not count');
  t.same(found(agent('ebs-csi-node'), starting), ['error uncovered-nodes', 'error bootstrap-deadlock']);
  t.same(found(agent(), [node('a'), node('b', {}, ['nidhogg.uswitch.com/default.agent:NoSchedule'])]), [
    'error uncovered-nodes',
  ]);
});

t.test('no-schedulable-node', async (t) => {
  t.equal(
    cluster(base()).validate(deployment('trainer', GPU, { namespace: 'ml' })).message,
    [
      '[no-schedulable-node] Deployment ml/trainer selects 4 nodes (pool=gpu) and can run on none',
      '  nvidia.com/gpu=present:NoSchedule is not tolerated on 4: gpu-1, gpu-2, gpu-3, +1',
      '  add to spec.template.spec.tolerations: {key: nvidia.com/gpu, operator: Exists, effect: NoSchedule}',
      '  or, if you mean it, annotate foothold.dev/allow: no-schedulable-node',
    ].join('\n'),
  );
  t.same(found(statefulSet('a', { ...GPU, tolerations: [exists('nvidia.com/gpu', 'NoSchedule')] })), []);
  t.same(found(deployment('a'), gpus()), ['warning no-schedulable-node']);
  t.same(found(deployment('a', { nodeName: 'gpu-1' })), [], 'nodeName skips the scheduler');
  const tainted = [
    ...nodes('a', 2, {}, ['all:NoSchedule']),
    node('0', {}, ['all:NoSchedule', 'more:NoSchedule']),
  ];
  t.match(
    cluster(tainted.reverse()).inspect(deployment('a')).findings[0]!.fix,
    /tolerations: \{key: all[^{]*$/,
  );
  const windows = [
    ...controlPlane(),
    node('win', { 'kubernetes.io/os': 'windows' }, ['os=windows:NoSchedule']),
  ];
  t.notMatch(cluster(windows).inspect(deployment('a')).findings[0]!.fix, 'key: os');
  const FARGATE = 'eks.amazonaws.com/compute-type';
  t.same(
    found(deployment('a'), [node('a', { [FARGATE]: 'fargate' }, [`${FARGATE}=fargate:NoSchedule`])]),
    [],
  );
  const anywhere = deployment('a', terms([expression('pool', 'Exists')], [expression(CP, 'Exists')]));
  t.match(
    cluster(base()).inspect(anywhere).findings[0]!.fix,
    /tolerations: \{key: nvidia[^{]*$/,
    'the control plane is the last resort',
  );
  t.match(
    cluster(base(), { protectedTaints: ['nvidia.com/*'] }).inspect(deployment('a', GPU)).findings[0]!.fix,
    /protected/,
  );
});

t.test('what is not certain is a warning', async (t) => {
  const trainer = deployment('a', GPU);
  const starting = ['node.kubernetes.io/not-ready:NoSchedule'];
  for (const [why, workload, objects, policy] of [
    ['a managed pool', trainer, [...base(), node('x', { 'cloud.google.com/gke-nodepool': 'x' })]],
    [
      'Cluster API',
      trainer,
      [node('x', {}, [], { metadata: { annotations: { 'cluster.x-k8s.io/machine': 'x' } } }), ...base()],
    ],
    ['virtual nodes', trainer, [...base(), node('x', { type: 'virtual-kubelet' })]],
    ['an autoscaler', trainer, [...base(), deployment('cluster-autoscaler')]],
    [
      'a NodePool',
      trainer,
      [...base(), { apiVersion: 'karpenter.sh/v1', kind: 'NodePool', metadata: { name: 'x' } }],
    ],
    ['the policy', trainer, base(), { elastic: true }],
    ['no workers', trainer, controlPlane()],
    ['no node has started', trainer, nodes('worker', 2, {}, starting)],
    ['no replicas', deployment('a', GPU, { spec: { replicas: 0 } }), base()],
    ['a scheduler', deployment('a', { ...GPU, schedulerName: 'volcano' }), base()],
    ['a RuntimeClass', deployment('a', { ...GPU, runtimeClassName: 'nvidia' }), base()],
  ] as any[]) {
    t.match(
      cluster(objects, policy).inspect(workload).findings,
      [{ severity: 'warning', evidence: { length: 2, 1: /^not certain/ } }],
      why,
    );
  }
  const elastic = [...base(), node('x', { 'karpenter.sh/nodepool': 'x' })];
  t.same(found(deployment('a', { nodeSelector: { [CP]: '' } }), elastic), ['error no-schedulable-node']);
  t.same(found(trainer, elastic, { elastic: false }), ['error no-schedulable-node']);
});

t.test('what pod admission adds later counts, for a replicated workload only', async (t) => {
  const tolerations = [exists('nvidia.com/gpu')];
  const limits = {
    containers: [{ name: 'main', image: 'x', resources: { limits: { 'nvidia.com/gpu': 1 } } }],
  };
  const runtimeClass = {
    apiVersion: 'node.k8s.io/v1',
    kind: 'RuntimeClass',
    metadata: { name: 'nvidia' },
    scheduling: { ...GPU, tolerations },
  };
  const defaults = namespace('default', {
    annotations: { 'scheduler.alpha.kubernetes.io/defaultTolerations': JSON.stringify(tolerations) },
  });
  for (const [pod, objects, policy] of [
    [limits, []],
    [{ runtimeClassName: 'nvidia' }, [runtimeClass]],
    [{}, [defaults]],
    [{}, [], { podDefaults: [{ tolerations }] }],
  ] as any[]) {
    t.same(found(deployment('a', { ...GPU, ...pod }), [...base(), ...objects], policy), []);
    t.same(found(daemonSet('a', { ...GPU, ...pod }), [...base(), ...objects], policy), [
      'error uncovered-nodes',
    ]);
  }
  const steered = namespace('default', {
    annotations: { 'scheduler.alpha.kubernetes.io/node-selector': 'pool=gpu' },
  });
  t.same(found(deployment('a'), [...base(), steered]), ['error no-schedulable-node']);
});

t.test('no-matching-nodes', async (t) => {
  const select = (nodeSelector: object, make = daemonSet) => make('a', { nodeSelector });
  const elastic = [...base(), node('x', { 'karpenter.sh/nodepool': 'x', 'kubernetes.io/arch': 'amd64' })];
  for (const [written, meant] of [
    [{ [CP]: 'true' }, `${CP}: ""`],
    [{ 'node-role.kubernetes.io/master': '' }, `${CP}: ""`],
    [{ 'beta.kubernetes.io/os': 'linux' }, 'kubernetes.io/os: linux'],
    [{ 'kubernetes.io/os': 'Linux' }, 'kubernetes.io/os: linux'],
    [{ 'kubernetes.io/arch': 'x86_64' }, 'kubernetes.io/arch: amd64'],
  ] as const) {
    t.same(found(select(written), elastic), ['error no-matching-nodes']);
    t.match(text(select(written), elastic), `with ${meant}`);
  }
  for (const parked of [{ parked: 'true' }, { [CP]: 'false' }, { 'beta.kubernetes.io/os': 'windows' }]) {
    t.same(found(select(parked)), ['warning no-matching-nodes']);
  }
  t.same(found(select({ pool: 'gpus' }, deployment)), ['error no-matching-nodes']);
  t.match(text(select({ pool: 'gpus' })), 'closest: pool=gpu');
  t.match(text(select({ pol: 'gpu' })), 'closest: pool=gpu');
  t.notMatch(text(select({ pool: 'cpu' })), 'replace');
  t.match(text(select({ 'kubernetes.io/role': 'control-plane' })), `closest: ${CP}=""`);
  t.notMatch(text(select({ 'kubernetes.io/os': 'windows' })), 'replace');
  t.match(text(select({ pool: 'gpu', [CP]: '' })), 'no one node meets all');
  t.match(text(deployment('a', { nodeName: 'gone' })), 'no node is named gone');
  t.same(
    found(
      deployment(
        'a',
        terms(
          [expression('node-role.kubernetes.io/master', 'Exists')],
          [expression('kubernetes.io/os', 'Exists')],
        ),
      ),
    ),
    [],
  );
});

t.test('impossible-selector needs no nodes', async (t) => {
  const one = (...requirements: object[]) => deployment('a', terms(requirements));
  for (const workload of [
    one(expression('a', 'In', 'x'), expression('a', 'In', 'y')),
    one(expression('a', 'In', 'x'), expression('a', 'NotIn', 'x')),
    one(expression('a', 'Exists'), expression('a', 'DoesNotExist')),
    one(expression('a', 'Gt', '5'), expression('a', 'Lt', '6')),
    one(expression('a', 'Gt', '5'), expression('a', 'In', 'x', '5')),
    one(expression('a', 'Lt', '0')),
    one(expression('a', 'Gt', 'many')),
    one(expression('a', 'Gt', '-1')),
    one(),
    eds('a', terms()),
    deployment('a', {
      nodeSelector: { a: 'x' },
      ...terms([expression('a', 'In', 'y')], [expression('a', 'DoesNotExist')]),
    }),
  ]) {
    t.same(
      [found(workload, []), found(workload)],
      [['error impossible-selector'], ['error impossible-selector']],
    );
  }
  for (const workload of [
    one(expression('a', 'Gt', '5'), expression('a', 'Lt', '7'), expression('a', 'NotIn', '6')),
    one(expression('a', 'NotIn', 'x'), expression('a', 'DoesNotExist')),
    one(expression('a', 'In', '007'), expression('a', 'Gt', '6')),
    deployment('a', terms([], [expression('a', 'Exists')])),
  ]) {
    t.same(found(workload, []), []);
  }
});

t.test('eds-selector', async (t) => {
  const select = (matchLabels: object) => eds('a', {}, { spec: { selector: { matchLabels } } });
  t.same(found(select({ app: 'a' })), ['error eds-selector']);
  t.same(found(select({ 'kubernetes.io/hostname': 'worker-1' })), ['warning eds-selector']);
  t.same(found(select({ later: 'true' })), ['warning eds-selector']);
  t.same(found(select({})), []);
  t.same(
    cluster(base())
      .inspect(select({ 'kubernetes.io/hostname': 'worker-1' }))
      .placement!.placed.names(),
    ['worker-1'],
  );
});

t.test('canary-unschedulable', async (t) => {
  const objects = [
    ...nodes('a', 3, { pool: 'a', zone: 'one' }),
    ...nodes('b', 2, { pool: 'b', zone: 'two' }),
  ];
  const canary = (canary: object, pod = {}, more = {}) =>
    found(eds('a', pod, { spec: { strategy: { canary }, ...more } }), objects);
  const inA = { nodeSelector: { pool: 'a' } };
  t.same(canary({}, inA), []);
  t.same(canary({ nodeSelector: { matchLabels: { pool: 'b' } } }, inA), ['error canary-unschedulable']);
  t.same(canary({ replicas: 4 }, inA), ['error canary-unschedulable']);
  t.same(canary({ replicas: '40%', nodeSelector: { matchLabels: { pool: 'b' } } }), []);
  t.same(canary({ replicas: '41%', nodeSelector: { matchLabels: { pool: 'b' } } }), [
    'error canary-unschedulable',
  ]);
  t.same(canary({ replicas: 2, nodeAntiAffinityKeys: ['zone'] }), []);
  t.same(canary({ replicas: 2, nodeAntiAffinityKeys: ['zone'] }, inA), ['warning canary-unschedulable']);
  t.same(canary({}, {}, { selector: { matchLabels: { pool: 'a' } } }), [
    'warning eds-selector',
    'warning canary-unschedulable',
  ]);
});

t.test('unfit-nodes, timed-toleration and tolerates-too-much', async (t) => {
  const mixed = [node('a'), node('win', { 'kubernetes.io/os': 'windows' })];
  t.same(found(daemonSet('a'), mixed), ['warning unfit-nodes']);
  t.same(found(deployment('a'), mixed), []);

  const timed = { ...BLANKET, effect: 'NoExecute', tolerationSeconds: 300 };
  const evicting = [node('a', {}, ['k=v:NoExecute'])];
  t.same(found(agent('a', { tolerations: [timed, BLANKET] }), evicting), ['warning timed-toleration']);
  t.same(found(agent('a', { tolerations: [BLANKET, timed] }), evicting), []);
  t.same(found(agent('a', { tolerations: [timed, BLANKET] })), []);

  t.same(found(deployment('a', { tolerations: [BLANKET] }), []), ['warning tolerates-too-much']);
  t.same(found(deployment('a', { tolerations: [timed, { ...BLANKET, effect: 'PreferNoSchedule' }] })), []);
  t.same(found(agent('a', { tolerations: [BLANKET] })), []);
});

t.test('rollout-stuck', async (t) => {
  const three = [...nodes('a', 2, { zone: 'one' }), node('b', { zone: 'two' })];
  const apart = (topologyKey: string, more = {}) => ({
    affinity: {
      podAntiAffinity: {
        requiredDuringSchedulingIgnoredDuringExecution: [
          { labelSelector: { matchLabels: { app: 'a' } }, topologyKey, ...more },
        ],
      },
    },
  });
  const stuck = (pod: object, spec: object, make = deployment) =>
    found(make('a', pod, { spec }), three).includes('warning rollout-stuck');
  t.notOk(stuck(serving(81), { replicas: 2 }));
  t.ok(stuck(serving(81), { replicas: 3 }));
  t.notOk(stuck(serving(81), { replicas: 3, strategy: { type: 'Recreate' } }));
  t.notOk(stuck(serving(81), { replicas: 3, strategy: { rollingUpdate: { maxUnavailable: 1 } } }));
  t.notOk(stuck(serving(81), { replicas: 3 }, statefulSet));
  t.ok(stuck(serving(81), { replicas: 4 }, statefulSet));
  t.ok(
    stuck(
      { hostNetwork: true, containers: [{ name: 'a', ports: [{ containerPort: 81 }] }] },
      { replicas: 3 },
    ),
  );
  t.ok(stuck(apart('zone'), { replicas: 2 }));
  t.notOk(stuck(apart('zone', { matchLabelKeys: ['pod-template-hash'] }), { replicas: 2 }));
  t.notOk(stuck(apart('zone', { namespaces: ['other'] }), { replicas: 9 }));
  t.notOk(stuck(apart('rack'), { replicas: 9 }));
  t.ok(stuck(serving(81), { updateStrategy: { rollingUpdate: { maxSurge: '10%' } } }, daemonSet));
  t.notOk(stuck(serving(81), {}, daemonSet));
});

t.test('the policy sets severities', async (t) => {
  const full = deployment('a', serving(81), {
    spec: { replicas: 4, strategy: { rollingUpdate: { maxUnavailable: 0 } } },
  });
  t.same(found(full, base(), { checks: { 'rollout-stuck': 'error' } }), ['error rollout-stuck']);
  t.same(found(full, base(), { checks: { 'rollout-stuck': 'error' }, elastic: true }), [
    'warning rollout-stuck',
  ]);
  t.same(found(agent(), base(), { checks: { 'uncovered-nodes': 'warning' } }), ['warning uncovered-nodes']);
  t.same(found(agent(), base(), { checks: { 'uncovered-nodes': 'off' } }), []);
});

t.test('invalid-setting', async (t) => {
  for (const [annotations, meant] of [
    [{ 'foothold.dev/mutate': 'False' }, '"false"'],
    [{ 'foothold.dev/role': 'nodeagent' }, '"node-agent"'],
    [{ 'foothold.dev/allow': 'unfit-nodes, uncovered-node' }, '"uncovered-nodes"'],
    [{ 'foothold.dev/roles': 'ordinary' }, '"foothold.dev/role"'],
  ] as const) {
    t.match(cluster(base()).inspect(annotate(deployment('a'), annotations)).findings, [
      { code: 'invalid-setting', fix: `write ${meant}` },
    ]);
  }
  t.same(found(deployment('a'), [namespace('default', { labels: { 'foothold.dev/mode': 'warning' } })]), [
    'warning invalid-setting',
  ]);
  const misplaced = deployment('a');
  misplaced.spec.template.metadata.annotations = { 'foothold.dev/mutate': 'false' };
  t.match(text(misplaced), 'on the pod template');
});
