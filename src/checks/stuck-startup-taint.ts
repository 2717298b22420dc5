import { formatTaint } from '../api/format.js';
import type { Taint } from '../api/kubernetes.js';
import type { Node } from '../api/node.js';
import { diagnose, type TaintedNode } from '../bootstrap/stuck-taint.js';
import { NETWORK_UNAVAILABLE, NOT_READY, type StartupTaint } from '../catalogue/taints.js';
import { factsOf } from '../cluster/facts.js';
import { NODES } from '../cluster/resources.js';
import { formatDuration } from '../util/text.js';
import type { Check } from './check.js';

const STUCK_AFTER_MS = 10 * 60_000;

/** When the node got the taint, or NaN if it does not say. One that recurs may be far younger than its node. */
function heldSince(node: Node, taint: Taint, entry: StartupTaint | undefined): number {
  if (!entry?.recurs) return Date.parse(taint.timeAdded ?? node.creationTimestamp ?? '');
  const notReady = node.conditions.find(({ type, status }) => type === 'Ready' && status !== 'True');
  const noNetwork = node.conditions.find(
    ({ type, status }) => type === 'NetworkUnavailable' && status === 'True',
  );
  if (taint.key === NOT_READY) return Date.parse(notReady?.lastTransitionTime ?? taint.timeAdded ?? '');
  const cause = entry.podNetwork
    ? (noNetwork ?? (taint.key === NETWORK_UNAVAILABLE ? undefined : notReady))
    : undefined;
  return Date.parse(taint.timeAdded ?? cause?.lastTransitionTime ?? '');
}

export const stuckStartupTaint: Check<TaintedNode> = {
  code: 'stuck-startup-taint',
  summary: 'A node has kept a startup taint',
  needs: [NODES],
  onSomeNodes: 'judges',
  run(tainted, now) {
    const { node, taint, view, policy } = tainted;
    if (factsOf(view, policy).classOf(taint.key) !== 'startup') return undefined;
    const held = now - heldSince(node, taint, policy.taints.startupTaint(taint.key));
    const dated = !Number.isNaN(held);
    if (!((dated ? held : now - Date.parse(node.creationTimestamp ?? '')) > STUCK_AFTER_MS)) return undefined;
    const { owner, causes, fix, lasting } = diagnose(tainted);
    // However young the taint is, it will stay if its remover cannot run.
    if (!dated && !lasting) return undefined;
    return {
      severity: 'error',
      field: `spec.taints[${node.taints.indexOf(taint)}]`,
      message: `Node ${node.name} has kept ${formatTaint(taint)}${dated ? ` for ${formatDuration(held)}` : ''}; ${owner} should have removed it`,
      evidence: causes,
      fix,
    };
  },
};
