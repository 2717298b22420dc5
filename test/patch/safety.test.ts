// How a node is withheld, and what becomes of a stored patch.
import { readFileSync } from 'node:fs';
import t from 'tap';
import { PODS } from '../../src/cluster/resources.js';
import { planRepair } from '../../src/patch/repair.js';
import { unpatchedOf } from '../../src/patch/unpatched.js';
import type { Filter } from '../../src/schedule/filter.js';
import { FILTERS } from '../../src/schedule/filters/all.js';
import { affinity, app as runningApp, running } from '../helpers/changes.js';
import {
  ADDED,
  agent,
  annotate,
  applyPatch,
  cluster,
  codes,
  controlPlane,
  daemonSet,
  deployment,
  edit,
  exists,
  expression,
  kruise,
  node,
  NOW,
  podOf,
  terms,
} from '../helpers/core.js';
import { ARCH, nodePool, POOL, poolNode, TYPE } from '../helpers/groups.js';
import { plainScan } from '../helpers/plain-scan.js';
import {
  BLANKET,
  bound,
  bumped,
  CRITICAL,
  HOSTNAME,
  hungry,
  recordOf,
  released,
  requesting,
  sized,
  WIDENED,
} from './helpers.js';

const WITHHELD = ['warning patch-withheld'];
const DB = ['dedicated=db:NoSchedule'];
const OWN = [expression('retired', 'DoesNotExist')];
const pools = () => [
  sized('worker', 4000),
  sized('db-1', 4000, { pool: 'db' }, DB),
  sized('batch-1', 4000, { pool: 'batch' }, ['dedicated=batch:NoSchedule']),
];
const postgres = (cpu = 3900, spec = {}) => bound('postgres', 'db-1', { ...requesting(cpu), ...spec });
const critical = (pod = {}, name?: string) => hungry(300, { ...CRITICAL, ...pod }, name);
const said = ({ warnings }: any) => warnings.join('\n');
const ALL = ['batch-1', 'db-1', 'worker'];
const BUT_DB = ['batch-1', 'worker'];

t.test('a daemon that can preempt is judged by the room that its pod will find', async (t) => {
  const write = (more: any[], object = critical()) => cluster([...pools(), ...more]).write(object);
  t.strictSame(write([postgres(3400)]).placed, ALL);
  t.strictSame(write([postgres(3500)], hungry(300)).placed, ALL, 'one that cannot needs room for one');
  t.match(
    said(write([postgres(3500)])),
    'db-1: it could preempt shop/postgres: there is no room for two of its pods',
  );
  const leaving = bound('old', 'db-1', requesting(500), { deletionTimestamp: '2026-01-01T11:59:50Z' });
  t.match(
    said(write([postgres(3400), leaving])),
    /db-1: it could preempt shop\/postgres.*counting terminating pods/,
  );
  const coming = (cpu: number) => hungry(cpu, { tolerations: [BLANKET] }, 'other');
  t.match(
    said(write([postgres(3400), coming(300)])),
    /db-1: it could preempt.*other daemons have yet to start/,
  );
  t.strictSame(write([postgres(3400), coming(2000)]).placed, ALL, 'a pod that can never come takes nothing');
  t.strictSame(
    write([postgres(3500, CRITICAL)]).placed,
    ALL,
    'with nothing to preempt, room for one is enough',
  );

  const balloon = write([postgres(3900, { priority: -10 })], critical(terms(OWN)));
  t.strictSame([balloon.placed, recordOf(balloon.object).tolerations], [ALL, [BLANKET]]);
  t.match(said(balloon), 'it will preempt shop/postgres');
});

t.test('under an affinity of its own, the taint is left out', async (t) => {
  const objects = [
    ...pools(),
    sized('db-2', 4000, { pool: 'db' }, DB),
    nodePool('spot', { taints: ['dedicated=spot:NoSchedule'] }),
  ];
  const manifest = critical(terms(OWN));
  const crowded = cluster([...objects, postgres()]);
  const created = crowded.write(manifest);
  const { object } = created;
  t.strictSame(
    [created.placed, codes(created), podOf(object).affinity],
    [BUT_DB, WITHHELD, podOf(manifest).affinity],
  );
  t.strictSame(
    podOf(object)
      .tolerations.slice(0, 2)
      .map(({ value }: any) => value),
    ['batch', 'spot'],
  );
  t.match(object.metadata.annotations[ADDED], /"preferred":\[\],"withheld":\["dedicated=db:NoSchedule"\]\}$/);
  t.match(
    said(created),
    /off 2 nodes \(db-1, db-2\) by not tolerating dedicated=db:NoSchedule; db-1: it would preempt shop\/postgres/,
  );
  t.notMatch(said(created), 'it has room there');
  t.strictSame(plainScan(object, [node('new', {}, ['ebs.csi.aws.com/agent-not-ready:NoExecute'])]), ['new']);
  t.strictSame(crowded.write(manifest, object).object, object, 'the same manifest rolls nothing');

  const later = cluster([...objects, postgres(), sized('gpu-1', 4000, {}, ['gpu:NoSchedule'])]);
  t.strictSame(codes(later.inspect(object)), ['error uncovered-nodes', ...WITHHELD]);
  t.notMatch(later.inspect(object).findings[0]!.evidence.join(), 'dedicated');
  t.strictSame(later.write(bumped(manifest), object).placed, ['batch-1', 'gpu-1', 'worker']);

  const roomy = cluster([...objects, postgres(100)]);
  t.match(roomy.inspect(object).findings[0]!.fix, /^open db-1, db-2.*mutate=true$/);
  const reopened = roomy.write(bumped(manifest), object);
  t.strictSame([reopened.placed!.length, recordOf(reopened.object).withheld], [4, undefined]);
  roomy.view.setUnseen(PODS, 'forbidden');
  t.strictSame(roomy.write(bumped(manifest), object).placed, BUT_DB, 'not until it is seen to have room');

  const optedOut = crowded.write(annotate(object, { 'foothold.dev/mutate': 'false' }), object).object;
  t.strictSame([optedOut.spec, optedOut.metadata.annotations[ADDED]], [manifest.spec, undefined]);

  const fixed = applyPatch(
    manifest,
    (planRepair(manifest, crowded.inspect(manifest).subject!, NOW) as any).patch,
  );
  t.equal(planRepair(fixed, crowded.inspect(fixed).subject!, NOW), undefined, 'fix has nothing to add twice');
  t.strictSame([crowded.write(fixed).object.spec, codes(crowded.write(fixed))], [object.spec, WITHHELD]);
});

t.test("a host port that it cannot free by preempting is taken to be its predecessor's", async (t) => {
  const port = requesting(300, { ports: [{ containerPort: 9100, hostPort: 9100 }] });
  const leaving = { deletionTimestamp: '2026-01-01T11:59:50Z' };
  for (const old of [bound('old', 'db-1', { ...port, ...CRITICAL }), bound('old', 'db-1', port, leaving)])
    t.strictSame(cluster([...pools(), postgres(100), old]).write(critical(port)).placed, ALL);
});

t.test('every registered filter withholds, and what none can judge opens nothing', async (t) => {
  const spot = nodePool('spot', { taints: ['spot:NoSchedule'] });
  /** Writes an agent while one more filter closes db-1 and every group. */
  const write = (cause: any) => {
    const filters = FILTERS as Filter[];
    filters.push({
      concern: 'volumes',
      needs: [],
      preemptible: false,
      applies: () => true,
      onNodes: (_, nodes) => [{ ...cause, nodes: nodes.filter(({ name }) => name === 'db-1') }],
      onGroup: () => [cause],
    });
    try {
      return cluster([...pools(), spot]).write(agent());
    } finally {
      filters.pop();
    }
  };
  t.strictSame(recordOf(write({ type: 'taints', effect: 'NoSchedule', lasts: 'durable' }).object).required, [
    expression(POOL, 'NotIn', 'spot'),
    expression('pool', 'NotIn', 'db'),
  ]);
  const unknown = write({ type: 'unknown', what: 'its luck', lasts: 'durable' });
  t.strictSame([unknown.allowed, unknown.patch], [true, []]);
  t.match(said(unknown), /\[patch-withheld\].*its luck/);
});

t.test('a pod that would only stay Pending is kept off by name, whatever its affinity', async (t) => {
  const { tolerations, required } = recordOf(
    cluster([...pools(), postgres()]).write(hungry(300, terms(OWN))).object,
  );
  t.strictSame([tolerations, required], [[BLANKET], [expression(HOSTNAME, 'NotIn', 'db-1')]]);
});

t.test('a pool is starved only for a workload that has nowhere else to go', async (t) => {
  const size = { status: { allocatable: { cpu: '2', pods: '110' } } };
  const pool = (requirements: object[]) => [
    sized('worker', 8000),
    nodePool('db', { requirements, taints: DB }),
    poolNode('db', { [TYPE]: 'small' }, DB, size),
  ];
  const oneSize = pool([expression(TYPE, 'In', 'small')]);
  const app = (pod: object = { nodeSelector: { [POOL]: 'db' } }, cpu = 1800) =>
    deployment('app', { ...requesting(cpu), tolerations: [exists('dedicated')], ...pod });
  const record = (objects: any[], object = hungry(300)) => recordOf(cluster(objects).write(object).object);
  t.strictSame(record([...oneSize, app()]).required, [expression(POOL, 'NotIn', 'db')]);
  t.strictSame(record([...oneSize, app()], hungry(300, terms(OWN))).withheld, DB);
  t.strictSame(record([...oneSize, app({})]).required, [], 'it fits on the worker');
  t.strictSame(record([...oneSize, app(undefined, 2100)]).required, [], 'it does not fit today');
  t.strictSame(record([...pool([]), app()]).required, [], 'the next node may be larger');

  const zoned = [...pools(), sized('db-2', 4000, { pool: 'db', zone: 'b' }, DB)];
  const needing = (nodeSelector: object) => record([...zoned, app({ nodeSelector }, 3800)]).required;
  t.strictSame(
    needing({ zone: 'b' }),
    [expression('pool', 'NotIn', 'db')],
    'a part of a pool closes the pool',
  );
  t.strictSame(
    needing({ [HOSTNAME]: 'db-2' }),
    [expression(HOSTNAME, 'NotIn', 'db-2')],
    'a named node does not',
  );

  const tooLarge = cluster([...zoned, app({ nodeSelector: { pool: 'db' } }, 3800)]).write(
    hungry(5000, terms(OWN)),
  );
  t.strictSame(
    recordOf(tooLarge.object).tolerations,
    [BLANKET],
    'a pod that cannot fit there starves nobody',
  );

  const name = oneSize[2].metadata.name;
  const older = released(
    hungry(300),
    JSON.stringify({ ...JSON.parse(WIDENED), required: [expression(HOSTNAME, 'NotIn', name)] }),
  );
  t.match(
    cluster([...oneSize, app(), older]).inspect(older).findings[0]!.fix,
    /in the manifest: \{key: karpenter.sh\/nodepool, operator: NotIn, values: \[db\]\}$/,
  );
});

t.test('a pool is starved where its replicas, or a daemon, fill a node between them', async (t) => {
  const inPool = { nodeSelector: { pool: 'db' }, tolerations: [exists('dedicated')] };
  const closed = (objects: any[]) =>
    recordOf(cluster([...pools(), ...objects]).write(critical()).object).required;
  const wholePool = [expression('pool', 'NotIn', 'db')];
  t.strictSame(closed(runningApp('pg', ['db-1', 'db-1'], { ...requesting(1900), ...inPool })), wholePool);
  t.strictSame(closed(running(daemonSet('scylla', { ...requesting(3900), ...inPool }), ['db-1'])), wholePool);

  const byName = [expression(HOSTNAME, 'NotIn', 'db-1')];
  const monitor = (pod: object) =>
    running(daemonSet('monitor', { ...requesting(3900), ...inPool, ...pod }), ['db-1']);
  const plain = (objects: any[]) => recordOf(cluster(objects).write(hungry(300)).object).required;
  t.strictSame(
    plain([...pools(), ...monitor(CRITICAL)]),
    byName,
    'a daemon that can preempt it is not starved',
  );
  const picked = sized('db-1', 4000, { pool: 'db', [POOL]: 'db' }, DB);
  t.strictSame(plain([picked, ...monitor({})]), byName, 'nor is one for which Karpenter sizes the next node');

  const tiny = sized('db-2', 4000, { pool: 'db' }, DB);
  const elsewhere = running(daemonSet('monitor', { ...requesting(3900), ...inPool }), ['db-3']);
  t.strictSame(
    plain([
      tiny,
      bound('other', 'db-2', requesting(3900)),
      sized('db-3', 4300, { pool: 'db' }, DB),
      bound('small', 'db-3', requesting(200)),
      ...elsewhere,
    ]),
    [expression(HOSTNAME, 'NotIn', 'db-2', 'db-3')],
    'nor on a node where it has no pod today',
  );

  const apart = { ...requesting(3900), ...inPool, ...affinity('podAntiAffinity', 'pg', HOSTNAME) };
  const large = sized('db-2', 8000, { pool: 'db' }, DB);
  t.strictSame(
    closed([large, ...runningApp('pg', ['db-1', 'db-2'], apart)]),
    wholePool,
    'one large node is not enough',
  );
  t.strictSame(
    closed([large, ...runningApp('pg', ['db-1', 'db-1'], { ...requesting(1900), ...inPool })]),
    byName,
    'unless it takes them all',
  );
});

t.test(
  'a pool stays withheld while its only node is being replaced, if a workload waits for it',
  async (t) => {
    const pg = deployment('pg', {
      ...requesting(3900),
      nodeSelector: { pool: 'db' },
      tolerations: [exists('dedicated')],
    });
    const others = pools().filter(({ metadata }) => metadata.name !== 'db-1');
    for (const manifest of [hungry(300), hungry(300, terms(OWN))]) {
      const { object } = cluster([...pools(), pg]).write(manifest);
      const updated = (objects: any[]) => recordOf(cluster(objects).write(bumped(object), object).object);
      t.strictSame(updated([...others, pg]), recordOf(object));
      for (const [why, more] of Object.entries({
        'the pool has gone': [],
        'a workload waits for another pool': [
          deployment('ml', { nodeSelector: { pool: 'gpu' }, tolerations: [exists('gpu')] }),
        ],
        'a workload that could use the pool has other nodes': [
          deployment('web', { tolerations: [exists('dedicated')] }),
        ],
      })) {
        const { required, withheld } = updated([...others, ...more]);
        t.strictSame([required, withheld], [[], undefined], why);
      }
    }
  },
);

t.test('a null affinity in the manifest counts as one of its own', async (t) => {
  const applied = (text: string) =>
    annotate(critical(), { 'kubectl.kubernetes.io/last-applied-configuration': text });
  const record = (text: string) => recordOf(cluster([...pools(), postgres()]).write(applied(text)).object);
  t.strictSame(record('{"spec":{"template":{"spec":{"affinity":null}}}}').withheld, DB);
  t.strictSame(record('{"spec":{"template":{"spec":{"affinity":{}}}}}').tolerations, [BLANKET]);
});

t.test(
  'a NotIn that an outage dropped comes back with the next change, unless its node has a pod',
  async (t) => {
    const manifest = hungry(300, terms(OWN));
    const crowded = [...pools(), postgres()];
    const lost = edit(
      cluster(crowded).write(manifest).object,
      (copy) => (podOf(copy).affinity = podOf(manifest).affinity),
    );
    const placed = (objects: any[]) => cluster([...crowded, ...objects]).write(bumped(lost), lost).placed;
    t.strictSame(placed([lost]), BUT_DB);
    t.strictSame(placed(running(lost, ['db-1'])), ALL);
  },
);

t.test('a guess about architecture never closes an untainted node', async (t) => {
  const x86 = node('x86', { [ARCH]: 'amd64' });
  const arm = (labels = {}) => node('arm', { [ARCH]: 'arm64', ...labels }, [`${ARCH}=arm64:NoSchedule`]);
  const joined = node('joined', { [ARCH]: 'arm64' });
  const required = (objects: any[], object = agent()) =>
    recordOf(cluster(objects).write(object).object).required;
  t.strictSame(required([x86, arm()]), [expression(HOSTNAME, 'NotIn', 'arm')]);
  t.strictSame(required([x86, arm({ pool: 'arm' })]), [expression('pool', 'NotIn', 'arm')]);
  t.strictSame(required([x86, arm(), joined]), []);
  const named = agent('agent', { containers: [{ name: 'main', image: 'example.invalid/app-amd64:1' }] });
  t.strictSame(required([x86, arm()], named), [expression(ARCH, 'NotIn', 'arm64')]);
  t.match(planRepair(agent(), cluster([x86, arm()]).inspect(agent()).subject!, NOW), { declined: /by name/ });

  const stored = cluster([x86, arm()]).write(agent()).object;
  const owner = {
    namespace: 'default',
    ownerReferences: [{ apiVersion: 'apps/v1', kind: 'DaemonSet', name: 'agent', controller: true }],
  };
  const second = edit(arm(), ({ metadata }) => (metadata.name = metadata.labels[HOSTNAME] = 'arm-2'));
  for (const [status, placed] of [
    ['False', ['arm-2', 'x86']],
    ['True', ['arm', 'arm-2', 'x86']],
  ] as const) {
    const pod = edit(
      bound('agent-1', 'arm-2', {}, owner),
      (copy) => (copy.status.conditions = [{ type: 'Ready', status }]),
    );
    t.strictSame(
      cluster([x86, arm(), second, pod]).write(bumped(agent()), stored).placed,
      placed,
      `its pod there is Ready: ${status}`,
    );
  }

  const older = released(
    agent(),
    JSON.stringify({ ...JSON.parse(WIDENED), required: [expression(ARCH, 'NotIn', 'arm64')] }),
  );
  const { inspect, write } = cluster([x86, arm(), joined]);
  t.strictSame(codes(inspect(older)), ['error uncovered-nodes', ...WITHHELD]);
  t.match(inspect(older).findings[0], {
    message: /own node affinity keeps .* \(joined\)/,
    fix: /mutate=true$/,
  });
  t.equal(write(agent(), older).allowed, true, 'but no write is rejected for it');
  t.strictSame(write(bumped(agent()), older).placed, ['arm', 'joined', 'x86']);
});

t.test('a replica gets the blanket toleration only where it must run on the control plane', async (t) => {
  const hasBlanket = (objects: any[], object: any) =>
    podOf(cluster(objects).write(object).object).tolerations.some(({ key }: any) => !key);
  const ccm = (pod = {}) => deployment('x-cloud-controller-manager', pod);
  t.equal(hasBlanket([...controlPlane(), node('worker')], ccm()), true);
  t.equal(
    hasBlanket([node('worker')], ccm({ nodeSelector: { 'node-role.kubernetes.io/master': '' } })),
    true,
  );
  t.equal(hasBlanket([node('worker')], ccm()), false);
  t.equal(hasBlanket([node('worker')], annotate(ccm(), { 'foothold.dev/tolerations': 'blanket' })), true);
});

t.test('what a provider would refuse is left out', async (t) => {
  const hosted = node('hosted', { 'kubernetes.azure.com/hostedvm': 'true' }, [
    'CriticalAddonsOnly=true:NoSchedule',
  ]);
  const aks = cluster([...pools(), hosted]).write(agent());
  t.strictSame([aks.placed, codes(aks)], [ALL, []]);
  t.strictSame(
    podOf(aks.object).tolerations.filter(({ key }: any) => !key || key === 'CriticalAddonsOnly'),
    [],
  );

  const gk3 = (name: string, taints: string[]) =>
    sized(`gk3-${name}`, 4000, { 'cloud.google.com/gke-nodepool': name }, taints);
  const autopilot = cluster([
    gk3('db', DB),
    gk3('spot', ['spot:NoSchedule']),
    bound('postgres', 'gk3-db', requesting(3900)),
  ]);
  const { object, placed } = autopilot.write(critical());
  t.strictSame([placed, podOf(object).affinity], [['gk3-spot'], undefined]);
});

t.test('an update that OpenKruise makes in place keeps its patch, and gets no new one', async (t) => {
  const strategy = {
    spec: { updateStrategy: { rollingUpdate: { rollingUpdateType: 'InPlaceIfPossible' } } },
  };
  const manifest = kruise('agent', { hostPID: true, ...requesting(300) }, strategy);
  const stored = cluster([...pools(), postgres()]).write(manifest).object;
  const { write } = cluster(pools());
  t.strictSame(write(bumped(manifest), stored).object, bumped(stored));
  t.strictSame(write(bumped(manifest), manifest).patch, []);
  const replacing = edit(manifest, (copy) => (podOf(copy).containers[0].args = ['-v']));
  t.strictSame(write(replacing, stored).placed, ALL);
  t.strictSame(
    write(
      edit(bumped(manifest), (copy) => delete copy.spec.updateStrategy),
      stored,
    ).placed,
    ALL,
  );
});

t.test('a restart gives a fresh patch only to a workload that has lost its own', async (t) => {
  const restart = (object: any) =>
    edit(
      object,
      (copy) => (copy.spec.template.metadata.annotations = { 'kubectl.kubernetes.io/restartedAt': 'now' }),
    );
  const { write } = cluster(pools());
  const stripped = annotate(agent(), { [ADDED]: WIDENED });
  t.strictSame(write(restart(stripped), stripped).object, restart(write(agent()).object));
  t.strictSame(write(stripped, stripped).patch, []);
  t.strictSame(write(restart(agent()), agent()).patch, []);
  const whole = cluster([...pools(), postgres()]).write(critical()).object;
  t.strictSame(write(restart(whole), whole).patch, []);
});

t.test('the audit suggests no command that takes a pod off a node', async (t) => {
  const fix = (objects: any[]) => unpatchedOf(cluster(objects).inspect(agent()).subject!, true, NOW)!.fix;
  t.match(fix(pools()), /^kubectl annotate/);
  t.equal(
    fix([...pools(), node('win', { 'kubernetes.io/os': 'windows' })]),
    'its next template change gets a fresh patch, which also takes it off win',
  );
});

t.test('an affinity that the author adds later narrows nothing, and gets advice', async (t) => {
  const { write, inspect } = cluster([...pools(), postgres()]);
  const guard = expression(HOSTNAME, 'NotIn', 'db-1');
  const updated = write(critical(terms(OWN)), write(critical()).object);
  const { tolerations, required } = recordOf(updated.object);
  t.strictSame([tolerations, required], [[BLANKET], [guard]]);
  const advice =
    /would drop the NotIn.*in the manifest: \{key: kubernetes.io\/hostname, operator: NotIn, values: \[db-1\]\}$/;
  t.match(said(updated), advice);
  t.match(inspect(updated.object).warnings[0], advice);

  const manifest = critical(terms([...OWN, guard]));
  const applied = annotate(updated.object, {
    'kubectl.kubernetes.io/last-applied-configuration': JSON.stringify(manifest),
  });
  const followed = write(applied, updated.object);
  t.strictSame(
    [followed.object.spec, codes(followed)],
    [updated.object.spec, []],
    'following it rolls nothing',
  );
  t.strictSame(write(followed.object, updated.object).patch, []);
});

t.test(
  'after an upgrade, what a release withheld stays withheld and what it opened stays open',
  async (t) => {
    const { objects, writes } = JSON.parse(
      readFileSync(new URL('../fixtures/stored/withheld-v1.json', import.meta.url), 'utf8'),
    );
    const nodes = objects.filter(({ kind }: any) => kind === 'Node');
    for (const { manifest, stored } of writes) {
      const { write } = cluster([...objects, stored]);
      const { name } = manifest.metadata;
      t.strictSame(write(manifest, stored).object, stored, `${name} is replayed`);
      for (const incoming of [
        bumped(manifest),
        bumped(stored),
        annotate(stored, { 'foothold.dev/mutate': 'true' }),
      ]) {
        const { allowed, object } = write(incoming, stored);
        t.strictSame([allowed, plainScan(object, nodes)], [true, plainScan(stored, nodes)], name);
      }
    }
  },
);
