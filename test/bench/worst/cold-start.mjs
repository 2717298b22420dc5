// A cluster that would deadlock in a cold start. Each of its 150 pools has a CNI DaemonSet of its own.
import { addNode, addPool, asking, install, NODES, POOL, range, reportAll, upgrading } from './harness.mjs';

const POOLS = 150;
const startupTaints = [{ key: 'node.cilium.io/agent-not-ready', value: 'true', effect: 'NoSchedule' }];
const nodes = range(NODES, (index) => addNode(index, index % POOLS, []));
const [agent] = range(POOLS, (pool) => {
  addPool(pool, { startupTaints });
  const pod = {
    hostNetwork: true,
    nodeSelector: { [POOL]: `p${pool}` },
    containers: [{ name: 'main', image: 'cilium/cilium' }],
  };
  const hosts = range(Math.floor(NODES / POOLS), (index) => pool + POOLS * index);
  return install('DaemonSet', `cilium-${pool}`, 'kube-system', pod, hosts);
});
const [operator] = ['cilium-operator', 'cloud-controller-manager'].map((name) =>
  install('Deployment', name, 'kube-system', asking('100m'), [0, 1]),
);

await reportAll(
  {
    'Deadlock: an update of one CNI DaemonSet': upgrading(agent),
    "Deadlock: an update of the CNI's operator": upgrading(operator),
  },
  nodes[1],
);
