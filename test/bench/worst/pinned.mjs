// A cluster of 95 pools with a taint key each, in which every Deployment is pinned to one.
import {
  addNode,
  addPool,
  asking,
  creating,
  deleting,
  install,
  NODES,
  POOL,
  random,
  range,
  reportAll,
  REQUIRED,
  upgrading,
  workload,
} from './harness.mjs';

const POOLS = 95;
const taintOf = (pool) => ({ key: `team-${pool % POOLS}`, effect: 'NoSchedule' });
const nodes = range(NODES, (index) => addNode(index, index % POOLS, [taintOf(index)]));
const pools = range(POOLS, (pool) => addPool(pool, { taints: [taintOf(pool)] }));
range(2 * NODES, (index) => {
  const pool = index % POOLS;
  const pod = asking('1', {
    nodeSelector: { [POOL]: `p${pool}` },
    tolerations: range(5, (each) => taintOf(pool + each)),
  });
  const hosts = range(15, () => pool + POOLS * random(Math.floor(NODES / POOLS)));
  install('Deployment', `web-${index}`, `apps-${index % 100}`, pod, hosts);
});

const added = {
  v: 1,
  tolerations: [{ operator: 'Exists' }],
  required: [{ key: POOL, operator: 'NotIn', values: ['gone'] }],
};
const patched = workload(
  'DaemonSet',
  'agent',
  asking('100m', {
    hostPID: true,
    tolerations: added.tolerations,
    affinity: { nodeAffinity: { [REQUIRED]: { nodeSelectorTerms: [{ matchExpressions: added.required }] } } },
  }),
);
patched.metadata.annotations = { 'foothold.dev/added': JSON.stringify(added) };

await reportAll(
  {
    'Pinned: deleting a NodePool': deleting(pools[2]),
    'Pinned: an agent that would starve every pool': creating(
      workload('DaemonSet', 'new', asking('31500m', { hostPID: true })),
    ),
    'Pinned: an update of an agent that is kept off a pool which has gone': upgrading(patched),
  },
  nodes[1],
);
