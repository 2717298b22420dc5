// A disruption budget that would hold up a drain or a roll for ever.
import { whyBudgetMayGiveWay } from '../change/drain.js';
import { NODES, PODS } from '../cluster/resources.js';
import { describeWorkload } from '../kinds/workload.js';
import { count } from '../util/text.js';
import type { Check } from './check.js';
import type { ChangedWorkload } from './stranded-by-change.js';

export const drainBlocked: Check<ChangedWorkload> = {
  code: 'drain-blocked',
  summary: 'A disruption budget allows no eviction, so a drain or a roll never finishes',
  needs: [NODES, PODS],
  onSomeNodes: 'warns',
  run({ impact }) {
    const { workload, blocked, outcomes, stranded, seen, before, changed } = impact;
    const first = blocked.find(({ node }) => node !== undefined) ?? blocked[0];
    if (!first) return undefined;
    const rolls = first.node !== undefined || (!seen && outcomes.some(({ cause }) => cause === 'roll'));
    const what = rolls ? `stop the roll${first.node ? ` at ${first.node}` : ''}` : 'block the drain';
    const mayBeElsewhere = !seen && !before.placed.minus([changed.nodes]).isEmpty;
    const unsure =
      whyBudgetMayGiveWay(impact) ??
      (mayBeElsewhere && 'none of its pods is in sight, and they may be on other nodes');
    const loosen = `let PodDisruptionBudget ${first.budget.name} allow an eviction`;
    return {
      severity: rolls ? 'error' : 'warning',
      doubt: unsure || stranded.find(({ mayGrow }) => mayGrow)?.mayGrow,
      field: 'spec.replicas',
      message: `${describeWorkload(workload)} would ${what}, as ${count(first.pods, 'pod')} cannot be evicted`,
      evidence: blocked.map(
        ({ budget, reason }) => `PodDisruptionBudget ${budget.namespace}/${budget.name}: ${reason}`,
      ),
      fix: stranded.some(({ ended }) => ended)
        ? `first give its replacements somewhere to go, or ${loosen}`
        : `first ${loosen}, or have more of its pods Ready`,
    };
  },
};
