import t from 'tap';
import { reachableTargets } from '../../src/schedule/placement.js';
import { PODS } from '../../src/cluster/resources.js';
import { planRepair } from '../../src/patch/repair.js';
import {
  agent,
  annotate,
  cluster,
  codes,
  CP,
  deployment,
  edit,
  exists,
  expression,
  node,
  NOW,
  podOf,
  PREFERRED,
} from '../helpers/core.js';
import {
  BLANKET,
  bound,
  bumped,
  CRITICAL,
  HOSTNAME,
  hungry,
  recordOf,
  requesting,
  sized,
} from '../patch/helpers.js';

const ARCH = 'kubernetes.io/arch';
const EDGE = ['edge:NoSchedule'];
const WITHHELD = ['warning patch-withheld'];
const edge = (cpu = 1000, labels: object = { pool: 'edge' }) => [
  sized('worker', 8000),
  sized('edge-1', cpu, labels, EDGE),
  sized('edge-2', cpu, labels, EDGE),
];
const till = (metadata = {}) => bound('till', 'edge-1', requesting(800), metadata);
const crowded = () => [...edge(), till()];
const left = ({ object }: any) => recordOf(object).required;

t.test('crowded nodes are left out by name, and a pool of small ones by its label', async (t) => {
  const byName = cluster(crowded(), { checks: { 'patch-withheld': 'error' } }).write(hungry(500, CRITICAL));
  t.same(
    [podOf(byName.object).tolerations, left(byName), codes(byName)],
    [[BLANKET], [expression(HOSTNAME, 'NotIn', 'edge-1')], WITHHELD],
  );
  t.match(byName.warnings[1], /edge-1: it would preempt shop\/till.*foothold.dev\/tolerations: blanket/);
  const [{ targets }, reachable] = [byName.placement!, reachableTargets(byName.placement!)];
  t.same([targets.size, reachable.size], [3, 2], 'it is missing there, not without a target');
  t.same(left(cluster(edge()).write(hungry(2000))), [expression('pool', 'NotIn', 'edge')]);

  const names = [expression(HOSTNAME, 'NotIn', 'edge-1', 'edge-2')];
  t.same(
    left(cluster([...edge(), sized('open', 8000, { pool: 'edge' })]).write(hungry(2000))),
    names,
    'not where it has a node of that pool',
  );
  t.same(
    left(cluster(edge(1000, { 'karpenter.sh/nodepool': 'edge' })).write(hungry(2000))),
    names,
    'nor where the next node may be larger',
  );
  const full = cluster([...crowded(), bound('other', 'edge-2', requesting(800))]).write(
    hungry(500, { nodeSelector: { pool: 'edge' } }),
  );
  t.same([left(full), codes(full)], [names, WITHHELD], 'load closes no pool, and rejects nothing');
});

t.test('an empty group that is too small is left out', async (t) => {
  const nodeGroups = [
    {
      name: 'edge',
      labels: { pool: 'edge' },
      taints: [{ key: 'edge', effect: 'NoSchedule' }],
      allocatable: { cpu: '1' },
    },
  ];
  const result = cluster([sized('worker', 8000)], { nodeGroups }).write(hungry(2000));
  t.same([left(result), codes(result)], [[expression('pool', 'NotIn', 'edge')], WITHHELD]);
});

t.test('passing states withhold nothing', async (t) => {
  t.same(
    left(cluster([...edge(), till({ deletionTimestamp: '2026-01-01T11:59:50Z' })]).write(hungry(500))),
    [],
  );
  t.same(left(cluster([sized('edge-1', 1000, {}, EDGE, false), till()]).write(hungry(500))), []);
  const port = requesting(10, { ports: [{ containerPort: 9100, hostPort: 9100 }] });
  const { write } = cluster([...edge(), bound('old', 'edge-1', port)]);
  t.same(left(write(agent('new', port))), [], "a predecessor's port");
  t.same(
    left(write(agent('new', { ...port, ...CRITICAL }))),
    [expression(HOSTNAME, 'NotIn', 'edge-1')],
    'unless it would preempt for it',
  );
});

t.test('what a node needs, or an author insists on, goes there with a warning', async (t) => {
  const { write } = cluster(crowded());
  const insisting = annotate(hungry(500, CRITICAL), { 'foothold.dev/tolerations': 'blanket' });
  for (const workload of [hungry(500, CRITICAL, 'cilium'), hungry(500, CRITICAL, 'kube-proxy'), insisting]) {
    const result = write(workload);
    t.same(left(result), []);
    t.match(result.warnings[0], /it will preempt shop\/till/);
  }
  const stored = write(hungry(500, CRITICAL)).object;
  t.same(
    left(write(annotate(stored, insisting.metadata.annotations), stored)),
    [],
    'insisting later opens it',
  );
});

t.test('a node that has room again is reported, and the command opens it', async (t) => {
  const stored = cluster(crowded()).write(hungry(500)).object;
  const { inspect, write } = cluster(edge());
  t.match(inspect(stored).findings, [
    {
      code: 'patch-withheld',
      fix: /edge-1.*kubectl annotate -n default ds\/agent foothold.dev\/mutate=true$/,
    },
  ]);
  t.same(write(annotate(stored, { 'foothold.dev/mutate': 'true' }), stored).placed, [
    'edge-1',
    'edge-2',
    'worker',
  ]);
});

t.test('where the nodes cannot be named, the whole patch waits', async (t) => {
  const many = Array.from({ length: 201 }, (_, index) => sized(`small-${index}`, 100, {}, EDGE));
  const nameless = edit(sized('small', 100, {}, EDGE), (copy) => delete copy.metadata.labels[HOSTNAME]);
  for (const [nodes, why] of [
    [many, /201 nodes, and the limit is 200/],
    [[nameless], /does not tell/],
  ] as const) {
    const { allowed, patch, findings } = cluster([sized('worker', 8000), ...nodes]).write(hungry(500));
    t.same([allowed, patch], [true, []]);
    t.match(findings.find(({ code }) => code === 'patch-withheld')?.message, why);
  }
});

t.test('where too many taints would have to be left out, the whole patch waits', async (t) => {
  const full = (amount: number) =>
    Array.from({ length: amount }, (_, index) => [
      sized(`edge-${index}`, 1000, {}, [`edge=${index}:NoSchedule`]),
      bound(`till-${index}`, `edge-${index}`, requesting(800)),
    ]).flat();
  const world = cluster([sized('worker', 8000), ...full(201)]);
  const { allowed, patch, findings } = world.write(hungry(500, CRITICAL));
  t.same([allowed, patch], [true, []]);
  t.match(findings.find(({ code }) => code === 'patch-withheld')?.message, /leave out more than 200 taints/);
});

t.test('without a current view of pods', async (t) => {
  const stale = cluster([...edge(), bound('web', 'worker', requesting(100))]);
  stale.view.setUnseen(PODS, 'stale');
  const critical = hungry(500, CRITICAL);
  t.match(stale.write(bumped(critical), critical), {
    allowed: true,
    patch: { length: 0 },
    warnings: [/not patched: it can preempt.*stale/],
  });
  t.equal(
    stale.write(bumped(hungry(500)), hungry(500)).placed!.length,
    3,
    'a pod that cannot preempt is not held up',
  );
  const stored = cluster(crowded()).write(critical).object;
  t.same(
    stale.write(bumped(critical), stored).placed,
    ['edge-2', 'worker'],
    'it keeps what it has, and gains nothing',
  );

  const blind = cluster([
    ...edge(),
    hungry(800, { tolerations: [BLANKET], nodeSelector: { [HOSTNAME]: 'edge-2' } }, 'other'),
  ]);
  blind.view.setUnseen(PODS, 'forbidden');
  t.match(blind.write(critical), {
    placed: ['edge-1', 'worker'],
    warnings: [/allocatable and the other daemons, as Foothold may not list pods/],
  });
});

t.test('the pin is only preferred where the control plane is full', async (t) => {
  const objects = [
    sized('cp', 1000, { [CP]: '' }, [`${CP}:NoSchedule`]),
    sized('worker', 8000),
    bound('etcd', 'cp', requesting(600)),
  ];
  const pinOf = (cpu: number) =>
    Object.keys(
      podOf(cluster(objects).write(deployment('x-cloud-controller-manager', requesting(cpu))).object).affinity
        .nodeAffinity,
    );
  t.same(pinOf(500), [PREFERRED]);
  t.notSame(pinOf(100), [PREFERRED]);
});

t.test('fix writes a label, but no name of a node', async (t) => {
  const repair = (objects: any[], object: any) =>
    planRepair(object, cluster(objects).inspect(object).subject!, NOW);
  t.match(repair(crowded(), hungry(500)), { declined: /by name \(edge-1\)/ });
  t.match(repair(edge(), hungry(2000)), { added: /pool!=edge/ });
});

t.test('an architecture only withholds what the patch would open', async (t) => {
  const arm = (taint: string) =>
    cluster([node('x86', { [ARCH]: 'amd64' }), node('arm', { [ARCH]: 'arm64' }, [taint])]).write;
  const write = arm(`${ARCH}=arm64:NoSchedule`);
  t.same([write(agent()).placed, codes(write(agent()))], [['x86'], WITHHELD]);
  const csi = { volumes: [{ name: 'v', hostPath: { path: '/var/lib/kubelet/plugins_registry' } }] };
  for (const workload of [
    agent('a', { tolerations: [{ ...BLANKET, effect: 'NoSchedule' }] }),
    agent('a', { tolerations: [exists(ARCH)] }),
    agent('a', CRITICAL),
    agent('a', csi),
    agent('cilium'),
  ])
    t.same(write(workload).placed, ['arm', 'x86']);

  const image = (name: string) => agent('a', { containers: [{ name: 'main', image: name }] });
  t.same(arm('cheap:NoSchedule')(agent()).placed, ['arm', 'x86']);
  t.same(arm('cheap:NoSchedule')(image('example.invalid/app-amd64:1')).placed, ['x86']);
  t.same(write(image('example.invalid/app:1-aarch64')).placed, ['arm', 'x86']);
});
