// A full cluster in which each node has a taint value of its own.
import { add, addNode, asking, creating, install, NODES, range, reportAll, workload } from './harness.mjs';

const nodes = range(NODES, (index) =>
  addNode(index, index % 50, index > 0 ? [{ key: 'lease', value: `${index}`, effect: 'NoSchedule' }] : []),
);
range(2 * NODES, (index) =>
  install(
    'Deployment',
    `web-${index}`,
    `apps-${index % 100}`,
    asking('1'),
    range(15, (each) => (15 * index + each) % NODES),
  ),
);
add('scheduling.k8s.io/v1', 'PriorityClass', 'high', { value: 1000 });

const agent = workload('DaemonSet', 'new', asking('4', { hostPID: true, priorityClassName: 'high' }));
await reportAll({ 'Own taints: an agent that would preempt on every node': creating(agent) }, nodes[1]);
