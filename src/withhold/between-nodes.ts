// A pool's exclusion is meant to outlast its nodes, and so also the time between one node and the next.
import type { Taint } from '../api/kubernetes.js';
import { exactToleration, tolerates, toleratesTaint } from '../api/tolerations.js';
import { HOSTNAME_LABEL, PLATFORM_LABELS } from '../catalogue/labels.js';
import { groupsOf } from '../cluster/groups/groups-of.js';
import type { Label } from '../cluster/groups/node-group.js';
import { fixedLabels } from '../cluster/groups/reading.js';
import type { Workload } from '../kinds/workload.js';
import type { Subject } from '../roles/subject.js';
import { matchGroup } from '../schedule/filters/selectors.js';
import { UNDESCRIBED } from '../schedule/growth.js';
import { placementOf } from '../schedule/placement.js';
import { allSelectors, lateTolerations } from '../schedule/pod-admission.js';
import { exclusionsOf, nodesWithTaints } from '../schedule/withheld.js';
import { spend } from '../util/steps.js';
import { tolerantWorkloads } from './crowding.js';
import { type Harm, reaches } from './reach.js';

/** The stored exclusions of pools that have no node just now. They stay while a workload waits for one, as nothing shows that the next has room. */
export function betweenNodes(stored: Subject): Harm[] {
  const { view, policy } = stored;
  const { required, withheld } = exclusionsOf(stored);
  const groups = groupsOf(view, policy);
  const everywhere = { nodes: view.nodes.all, groups };
  // Placing a workload costs far more than the test does, so it comes last.
  const isAwaited = (test: (other: Workload) => boolean): boolean =>
    tolerantWorkloads(view, policy).bySize.some(({ workloads }) =>
      workloads.some(
        (other) => other.replicas !== 0 && test(other) && placementOf(other, view, policy).viable.isEmpty,
      ),
    );
  const isLabelAwaited = ({ key, value }: Label): boolean => {
    const pool = { ...UNDESCRIBED, requirements: fixedLabels(new Map([[key, value]])) };
    return isAwaited((other) => matchGroup(pool, allSelectors(other, view, policy), view) !== 'no');
  };
  const isTaintAwaited = (taint: Taint): boolean =>
    isAwaited((other) => {
      spend(20);
      return [other.template, lateTolerations(other, view, policy)].some(({ tolerations }) =>
        toleratesTaint(tolerations, taint),
      );
    });
  const labels = required
    .filter(({ key }) => key !== HOSTNAME_LABEL && !PLATFORM_LABELS.has(key))
    .flatMap(({ key, values = [] }) => values.map((value) => ({ key, value })))
    .filter((label) => !reaches(everywhere, view.nodes, label) && isLabelAwaited(label));
  const isOnGroup = (taint: Taint): boolean =>
    groups.some((group) => group.taints.some((each) => tolerates(exactToleration(taint), each)));
  const taints = withheld
    .filter((taint) => nodesWithTaints(view.nodes, [taint]).isEmpty && !isOnGroup(taint))
    .filter(isTaintAwaited);
  const marks = [...labels.map((label) => ({ label })), ...taints.map((taint) => ({ taint }))];
  const describe = (): string => 'a pool that it was kept off has no node at present';
  return marks.map((mark) => ({
    ...mark,
    effect: 'starves',
    lasting: true,
    nodes: view.nodes.none,
    describe,
  }));
}
