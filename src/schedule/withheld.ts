// The nodes that Foothold's patch leaves out, though the pod's author selects them.
import { type Additions, foundIn, NOTHING, withoutAdditions } from '../additions/additions.js';
import type { Requirement, Taint } from '../api/kubernetes.js';
import { toleratesTaint } from '../api/tolerations.js';
import type { NodeIndex } from '../cluster/node-index.js';
import type { NodeSet } from '../cluster/node-set.js';
import { matchSelectors } from '../cluster/select.js';
import type { PlacementRules } from '../policy/rules.js';
import { isEqual } from '../util/json.js';
import { fenceRequirement } from './filters/fences.js';
import { matchedNodes } from './filters/selectors.js';
import type { IncomingPod, PodSource } from './pod.js';

/** Whether a recorded requirement withholds nodes. Any `NotIn` but a fence does, so the record needs no mark for it. */
export function isExclusion(requirement: Requirement, { fences }: PlacementRules): boolean {
  return (
    requirement.operator === 'NotIn' && !fences.some((fence) => isEqual(fenceRequirement(fence), requirement))
  );
}

/** The recorded `NotIn` requirements that the template still has, and the withheld taints that it does not tolerate. */
export function exclusionsOf({
  workload: { template },
  record,
  policy,
}: Pick<PodSource, 'workload' | 'record' | 'policy'>): Additions {
  if (record.required.length + record.withheld.length === 0) return NOTHING;
  return foundIn(template, {
    ...NOTHING,
    required: record.required.filter((each) => isExclusion(each, policy)),
    withheld: record.withheld.filter((taint) => !toleratesTaint(template.tolerations, taint)),
  });
}

/** The nodes that carry any of these taints, with the same value. */
export function nodesWithTaints(index: NodeIndex, taints: readonly Taint[]): NodeSet {
  if (taints.length === 0) return index.none;
  return index.none.or(
    taints.flatMap(({ key, effect, value = '' }) => index.taint(key, effect)?.byValue.get(value) ?? []),
  );
}

/** The nodes that the pod's author selects, and that a recorded `NotIn` or a withheld taint closes. */
export function withheldNodes(pod: IncomingPod): NodeSet {
  const { source, view, workload } = pod;
  const exclusions = exclusionsOf(source);
  if (exclusions.required.length + exclusions.withheld.length === 0) return view.nodes.none;
  const selectors = pod.selectorsOf(withoutAdditions(workload.template, exclusions));
  const open = matchedNodes(pod).minus([nodesWithTaints(view.nodes, exclusions.withheld)]);
  return matchedNodes(pod, matchSelectors(view.nodes, selectors)).minus([open]);
}
