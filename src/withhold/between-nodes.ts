// A pool's exclusion is meant to outlast its nodes, and so also the time between one node and the next.
import type { Taint } from '../api/kubernetes.js';
import type { Selectors } from '../api/selectors.js';
import { exactToleration, tolerates, toleratesTaint } from '../api/tolerations.js';
import { HOSTNAME_LABEL, PLATFORM_LABELS } from '../catalogue/labels.js';
import { groupsOf } from '../cluster/groups/groups-of.js';
import type { Label } from '../cluster/groups/node-group.js';
import { fixedLabels } from '../cluster/groups/reading.js';
import type { Workload } from '../kinds/workload.js';
import type { Subject } from '../roles/subject.js';
import { matchGroup } from '../schedule/filters/selectors.js';
import { UNDESCRIBED } from '../schedule/growth.js';
import { unsureOf } from '../schedule/last-nodes.js';
import { placementOf } from '../schedule/placement.js';
import { lateTolerations } from '../schedule/pod-admission.js';
import { exclusionsOf, nodesWithTaints } from '../schedule/withheld.js';
import { spend } from '../util/steps.js';
import { mayNeedPool } from './crowding.js';
import { type Harm, reaches } from './reach.js';

/** The stored workloads that may be waiting for a tainted pool, of those whose selectors pass the test. */
function candidates({ view, policy }: Subject, test?: (selectors: Selectors) => boolean): Workload[] {
  return unsureOf(view.nodes.all, view, policy, test).filter(
    (other) => other.replicas !== 0 && mayNeedPool(other, view, policy),
  );
}

/** Placing a workload costs far more than any other test, so this comes last. */
const hasNoNode = (other: Workload, { view, policy }: Subject): boolean =>
  placementOf(other, view, policy).viable.isEmpty;

/** The excluded labels that no node or group has, and with which a workload that has no node could get one. */
function awaitedLabels(stored: Subject): Label[] {
  const { view, policy } = stored;
  const everywhere = { nodes: view.nodes.all, groups: groupsOf(view, policy) };
  return exclusionsOf(stored)
    .required.filter(({ key }) => key !== HOSTNAME_LABEL && !PLATFORM_LABELS.has(key))
    .flatMap(({ key, values = [] }) => values.map((value) => ({ key, value })))
    .filter((label) => !reaches(everywhere, view.nodes, label))
    .filter(({ key, value }) => {
      const pool = { ...UNDESCRIBED, requirements: fixedLabels(new Map([[key, value]])) };
      const suits = (selectors: Selectors): boolean => matchGroup(pool, selectors, view) !== 'no';
      return candidates(stored, suits).some((other) => hasNoNode(other, stored));
    });
}

/** The withheld taints that no node or group has, and that a workload with no node tolerates. */
function awaitedTaints(stored: Subject): Taint[] {
  const { view, policy } = stored;
  const isOnGroup = (taint: Taint): boolean =>
    groupsOf(view, policy).some(({ taints }) =>
      taints.some((each) => tolerates(exactToleration(taint), each)),
    );
  const gone = exclusionsOf(stored).withheld.filter(
    (taint) => nodesWithTaints(view.nodes, [taint]).isEmpty && !isOnGroup(taint),
  );
  const others = (gone.length > 0 ? candidates(stored) : []).map((workload) => ({
    workload,
    tolerations: [...workload.template.tolerations, ...lateTolerations(workload, view, policy).tolerations],
  }));
  return gone.filter((taint) => {
    spend(3 * others.length);
    return others.some(
      ({ workload, tolerations }) => toleratesTaint(tolerations, taint) && hasNoNode(workload, stored),
    );
  });
}

/** The stored exclusions of pools that have no node just now. They stay while a workload waits for one, as nothing shows that the next has room. */
export function betweenNodes(stored: Subject): Harm[] {
  const marks = [
    ...awaitedLabels(stored).map((label) => ({ label })),
    ...awaitedTaints(stored).map((taint) => ({ taint })),
  ];
  const describe = (): string => 'a pool that it was kept off has no node at present';
  return marks.map((mark) => ({
    ...mark,
    effect: 'starves',
    lasting: true,
    nodes: stored.view.nodes.none,
    describe,
  }));
}
