// Why a change that shows no harm may do some all the same.
import { CLAIMS, NODES, PODS, VOLUMES } from '../cluster/resources.js';
import { describeUnseen, whyLacking } from '../cluster/unseen.js';
import { attachesOnce } from '../schedule/filters/claims.js';
import { sumBy } from '../util/collections.js';
import { clause } from '../util/text.js';
import { BUDGETS } from './budgets.js';
import type { ChangedCluster } from './change.js';
import { type Impact, unknownCount } from './impact.js';
import { doubtAboutEvictions } from './outage.js';

/** The claims that its moving pods take along. An ephemeral one is made afresh. */
function movingClaims({ workload, outcomes, moves }: Impact): string[] {
  const moved = new Set(moves.map(({ pod }) => pod));
  const { ephemeralClaims } = workload.template;
  return outcomes
    .flatMap(({ pods = [] }) => pods.filter(({ name }) => moved.has(name)))
    .flatMap((pod) =>
      pod.claims.filter((claim) => !ephemeralClaims.some(({ name }) => claim === `${pod.name}-${name}`)),
    );
}

/** Whether its pods move, and may be tied to their nodes by volumes that the view does not show. */
function hasUnseenVolumes(impact: Impact): boolean {
  const { workload, moves } = impact;
  const { view } = impact.before;
  const isUnseen = (claim: string): boolean =>
    !view.volumes.get(view.claims.get(`${workload.namespace}/${claim}`)?.volumeName ?? '');
  // A dump may leave a pod's volumes out, and the template then says.
  const mounts = workload.template.claims.length > 0 || workload.claimTemplates !== undefined;
  const isBlind = !view.holds(CLAIMS) || !view.holds(VOLUMES);
  return (moves.length > 0 && mounts && isBlind) || movingClaims(impact).some(isUnseen);
}

/** Whether a pod that is left Terminating on a dead node keeps a volume attached that its replacement needs. */
const staysAttached = (impact: Impact): boolean =>
  !impact.changed.dead.isEmpty && movingClaims(impact).some((claim) => attachesOnce(impact.before, claim));

const hasUnseenPods = ({ seen, before, outcomes }: Impact): boolean =>
  !seen && !before.perNode && outcomes.length > 0;

/** The doubts, each as a clause. */
export function doubtsAbout(changed: ChangedCluster, impacts: readonly Impact[]): string[] {
  const { before, emptied, evicting, dead } = changed;
  const workloads = (test: (impact: Impact) => boolean, rest: string) =>
    clause(impacts.filter(test).length, 'workload', rest)[0];
  const [pods, budgets] = [before.unseen(PODS), before.unseen(BUDGETS)];
  const drains = emptied.some(({ cause }) => cause !== 'removal' && cause !== 'outage');
  return [
    ...clause(sumBy(impacts, unknownCount), 'pod', 'may or may not come back'),
    workloads(hasUnseenPods, 'may have pods there that are not in sight') ??
      (pods && emptied.length + evicting.length > 0 && describeUnseen(PODS, pods)),
    workloads(hasUnseenVolumes, 'may be tied by volumes that are not in sight'),
    workloads(staysAttached, 'cannot start until a ReadWriteOnce volume is detached from a dead node'),
    workloads(
      ({ races }) => races,
      'may find the node of its volume filled by other pods when that comes back',
    ),
    budgets && drains && describeUnseen(BUDGETS, budgets),
    whyLacking(NODES, before),
    doubtAboutEvictions(dead, before.nodes),
  ].filter((doubt) => typeof doubt === 'string');
}
