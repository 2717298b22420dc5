// Work is counted in steps, so these inputs pass the budget on any machine.
import t from 'tap';
import { app, guarded, nodePool, sized } from '../helpers/changes.js';
import {
  ADDED,
  agent,
  annotate,
  cluster,
  codes,
  deployment,
  edit,
  exists,
  expression,
  gpus,
  kubeadm,
  node,
  podOf,
  statefulSet,
  taint,
  terms,
} from '../helpers/core.js';
import { claim, LOCAL, localVolume } from '../helpers/scheduling.js';

const range = <T>(length: number, make: (index: number) => T) => Array.from({ length }, (_, at) => make(at));
const POOLS = range(200, (index) => nodePool(`p${index}`));
/** Every node matches, and each term must be put to each group. */
const COSTLY = terms(
  ...range(900, (index) => [expression('rack', 'NotIn', ...range(50, (each) => `r${index}-${each}`))]),
);
const TOO_LARGE = /^\[too-large\] .*would hold up other reviews/;

t.test('a workload past the budget is admitted, and the next is judged as usual', async (t) => {
  const { validate } = cluster([...kubeadm(), ...POOLS]);
  const nowhere = { nodeSelector: { disk: 'none' } };
  const verdict = validate(deployment('web', { ...nowhere, ...COSTLY }));
  t.match(verdict, { allowed: true, outcome: 'skipped', warnings: { length: 1, 0: TOO_LARGE } });
  t.strictSame(codes(validate(deployment('web', nowhere))), ['error no-matching-nodes']);
});

t.test('an agent past the budget gets no new patch, and keeps the one that it has', async (t) => {
  const { write, add } = cluster([...kubeadm(), ...gpus()]);
  const manifest = agent('agent', COSTLY);
  const { object: stored } = write(manifest);
  t.strictSame(podOf(stored).tolerations, [{ operator: 'Exists' }]);

  POOLS.forEach(add);
  const created = write(manifest);
  t.strictSame(created.patch, []);
  t.match(created.warnings, [TOO_LARGE]);

  t.strictSame(write(manifest, stored).object, stored, 'an unchanged apply is replayed');
  const upgraded = write(
    edit(manifest, (copy) => (podOf(copy).containers[0].image = 'agent:2')),
    stored,
  );
  t.match(upgraded.warnings, { length: 3, 1: TOO_LARGE, 2: TOO_LARGE });
  t.strictSame(podOf(upgraded.object).tolerations, [{ operator: 'Exists' }]);
  t.strictSame(upgraded.object.metadata.annotations, stored.metadata.annotations);
});

t.test('the guard says what it skipped, and still names a workload that loses its last node', async (t) => {
  const pool = nodePool('a');
  const members = range(200, (index) => sized(`a${index}`, 4, { pool: 'a', 'karpenter.sh/nodepool': 'a' }));
  const names = members.map(({ metadata }) => metadata.name);
  const objects = [
    pool,
    ...members,
    ...range(200, (index) => sized(`b${index}`, 4)),
    ...range(100, (index) => app(`free-${index}`, names)).flat(),
    ...app('web', ['a0'], { nodeSelector: { pool: 'a' } }),
  ];
  t.match(guarded(objects, pool), {
    length: 2,
    0: /^\[stranded-by-change\] Deployment default\/web /,
    1: /^\[too-large\] Foothold did not judge where the pods on these nodes would go/,
  });
});

t.test('the guard judges a pool, however many workloads are pinned to other tainted pools', async (t) => {
  const pools = range(50, (index) => nodePool(`p${index}`, { taints: [taint(`team-${index}:NoSchedule`)] }));
  const members = range(50, (index) =>
    sized(`n${index}`, 4, { pool: `p${index}`, 'karpenter.sh/nodepool': `p${index}` }, [
      `team-${index}:NoSchedule`,
    ]),
  );
  const pinnedTo = (pool: number) => ({
    nodeSelector: { pool: `p${pool}` },
    tolerations: [exists(`team-${pool}`)],
  });
  const others = range(10_000, (index) => deployment(`other-${index}`, pinnedTo(1 + (index % 49))));
  t.match(guarded([...pools, ...members, ...others, ...app('web', ['n0'], pinnedTo(0))], pools[0]), {
    length: 1,
    0: /^\[stranded-by-change\] Deployment default\/web /,
  });
});

t.test('a template with too many labels is admitted unjudged', async (t) => {
  const { write } = cluster([...kubeadm(), ...gpus()]);
  const labelled = (amount: number) =>
    edit(agent(), (copy) => {
      copy.spec.template.metadata = {
        labels: Object.fromEntries(range(amount, (index) => [`l${index}`, ''])),
      };
    });
  t.ok(write(labelled(10_000)).patch.length > 0);
  t.match(write(labelled(10_001)), {
    patch: { length: 0 },
    warnings: [/10001 labels, and the limit is 10000/],
  });
});

t.test(
  'the exclusion of a pool that has gone is dropped, however many workloads tolerate taints',
  async (t) => {
    const tainted = range(50, (index) => sized(`n${index}`, 4, {}, [`team-${index}:NoSchedule`]));
    const tolerant = range(10_000, (index) =>
      deployment(`web-${index}`, { tolerations: [exists('team-0')] }),
    );
    const required = [expression('pool', 'NotIn', 'gone')];
    const tolerations = [{ operator: 'Exists' }];
    const stored = annotate(agent('agent', { tolerations, ...terms(required) }), {
      [ADDED]: JSON.stringify({ v: 1, tolerations, required }),
    });
    const upgraded = edit(stored, (copy) => (podOf(copy).containers[0].image = 'agent:2'));
    const { object } = cluster([...kubeadm(), ...tainted, ...tolerant]).write(upgraded, stored);
    t.match(JSON.parse(object.metadata.annotations[ADDED]), { tolerations, required: { length: 0 } });
  },
);

t.test('a StatefulSet with reserved volumes is judged, however many others are free', async (t) => {
  const free = range(20_000, (index) => localVolume(`free-${index}`, `worker-${1 + (index % 4)}`));
  const reserved = range(100, (ordinal) =>
    localVolume(`kept-${ordinal}`, 'worker-1', {
      claimRef: { namespace: 'default', name: `data-db-${ordinal}` },
    }),
  );
  const volumeClaimTemplates = ['data', 'wal'].map((name) => claim(name, { storageClassName: 'local' }));
  const database = edit(statefulSet('db'), ({ spec }) =>
    Object.assign(spec, { replicas: 100, volumeClaimTemplates }),
  );
  const hosts = range(4, (index) => node(`worker-${1 + index}`));
  t.match(cluster([...hosts, LOCAL, ...free, ...reserved]).validate(database), { outcome: 'admitted' });
});
