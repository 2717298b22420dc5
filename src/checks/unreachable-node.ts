import type { TaintedNode } from '../bootstrap/stuck-taint.js';
import { UNREACHABLE } from '../catalogue/taints.js';
import { NODES } from '../cluster/resources.js';
import { describeKey } from '../kinds/workload.js';
import { shell } from '../util/shell.js';
import { count, formatDuration, listSome } from '../util/text.js';
import type { Check } from './check.js';
import { unreachableSince } from './down-nodes.js';

/** How long Kubernetes itself waits before it evicts the node's pods. A reboot takes less. */
const DEAD_AFTER_MS = 5 * 60_000;

export const unreachableNode: Check<TaintedNode> = {
  code: 'unreachable-node',
  summary: 'A node has stopped answering, so its agents are missing',
  needs: [NODES],
  onSomeNodes: 'judges',
  neverRejects: true,
  run({ node, taint, view }, now) {
    if (taint.key !== UNREACHABLE || view.hypothetical) return undefined;
    const since = unreachableSince(node);
    if (since !== undefined && now - since < DEAD_AFTER_MS) return undefined;

    const pods = view.pods.onNode(node.name);
    const daemons = pods.flatMap(({ set: { workload } }) =>
      workload && view.workloads.get(workload)?.kind.shape === 'daemon' ? describeKey(workload) : [],
    );
    const leaving = pods
      .filter(({ terminating }) => terminating)
      .map((pod) => `${pod.namespace}/${pod.name}`);
    return {
      severity: 'warning',
      field: `spec.taints[${node.taints.indexOf(taint)}]`,
      message: `Node ${node.name} ${since === undefined ? 'is unreachable' : `has been unreachable for ${formatDuration(now - since)}`}, so no agent is Ready on it`,
      evidence: [
        daemons.length > 0 && `the node is why these are missing there: ${listSome(daemons.sort())}`,
        leaving.length > 0 &&
          `${count(leaving.length, 'pod')} cannot finish terminating: ${listSome(leaving.sort())}`,
      ].filter((line) => line !== false),
      fix: `bring the node back; if its machine is gone for good: ${shell`kubectl delete node ${node.name}`}`,
    };
  },
};
