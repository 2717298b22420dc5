import { CONTROL_PLANE_TAINT_KEYS } from '../model/taints.js';
import { describeWorkload, podField } from '../model/workload.js';
import type { NodeIndex } from '../placement/node-index.js';
import { type Blockage, blockages } from '../placement/obstacles.js';
import { doubtOf } from './certainty.js';
import type { Check } from './check.js';
import { blockageEvidence, describeSelection, tolerationFix } from './wording.js';

const MOST_TRIED = 8;

function cost(blocked: readonly Blockage[]): number {
  const weigh = ({ obstacle, taint }: Blockage): number =>
    obstacle.forbidden ? 10_000 : CONTROL_PLANE_TAINT_KEYS.includes(taint.key) ? 100 : 1;
  return blocked.reduce((sum, each) => sum + weigh(each), 0);
}

/** The taints of the node that is easiest to get onto. One node is enough, and the control plane is the last resort. */
function easiest(blocked: readonly Blockage[], index: NodeIndex): readonly Blockage[] {
  if (blocked.length === 1) return blocked;
  const choices = blocked.slice(0, MOST_TRIED).map(({ nodes }) => {
    const node = index.named(nodes.names(1)[0] ?? '');
    return blocked.filter((each) => each.nodes.intersects(node));
  });
  return choices.sort((a, b) => cost(a) - cost(b))[0] ?? blocked;
}

export const noSchedulableNode: Check = {
  code: 'no-schedulable-node',
  needsNodes: true,
  run(subject) {
    const { workload, view } = subject;
    if (workload.kind.shape !== 'replicated') return undefined;
    const { placement } = subject;
    if (!placement.viable.isEmpty || placement.matched.isEmpty) return undefined;

    const { matched, explicit, selectors } = placement;
    const blocked = blockages(placement.durableObstacles, matched);
    return {
      severity: explicit ? 'error' : 'warning',
      doubt: explicit ? doubtOf(subject) : undefined,
      field: podField(workload, 'tolerations'),
      message: `${describeWorkload(workload)} selects ${describeSelection(matched, selectors)} and can run on none`,
      evidence: blockageEvidence(blocked),
      fix: tolerationFix(subject, easiest(blocked, view.nodes)),
    };
  },
};
