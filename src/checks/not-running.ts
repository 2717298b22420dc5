// The safety net: it looks at what has happened to the pods, whatever the model expects.
import { readTime } from '../api/metadata.js';
import { isReady } from '../api/node.js';
import { DEFAULT_SCHEDULER } from '../api/pod-template.js';
import { someNodes } from '../cluster/describe.js';
import type { NodeSet } from '../cluster/node-set.js';
import type { IndexedPod } from '../cluster/pod-sets.js';
import { NODES, PODS } from '../cluster/resources.js';
import type { ClusterView } from '../cluster/view.js';
import { kindName } from '../kinds/kind.js';
import { describeWorkload, type Workload } from '../kinds/workload.js';
import { isAgent } from '../roles/roles.js';
import type { Subject } from '../roles/subject.js';
import { isJudged, obstaclesTo, passing } from '../schedule/filters/all.js';
import { freeOf } from '../schedule/obstacle.js';
import { NOW, SETTLED } from '../schedule/occupancy.js';
import { desiredNodes } from '../schedule/placement.js';
import { sumBy } from '../util/collections.js';
import { shell } from '../util/shell.js';
import { count } from '../util/text.js';
import type { Draft, WorkloadCheck } from './check.js';
import { whyRefused } from './pods-refused.js';
import { obstacleEvidence, obstacleFix } from './wording.js';

const NOT_RUNNING_AFTER_MS = 2 * 60_000;
/** How long a pod may wait for another to shut down, before that one is taken to be stuck itself. */
const LONGEST_SHUTDOWN_MS = 60 * 60_000;

/** Whether a time is further back than the grace that a new object gets. One that a dump leaves out counts as old. */
const isOld = (since: number | undefined, now: number): boolean =>
  since === undefined || now - since >= NOT_RUNNING_AFTER_MS;

type Cause = Pick<Draft, 'evidence' | 'fix'>;

function describeCommand({ namespace, kind, name }: Workload): string {
  return shell`kubectl -n ${namespace} describe ${kindName(kind)}/${name}`;
}

function whyUnscheduled(
  { placement }: Subject,
  { name, namespace, unscheduled }: IndexedPod,
  nodes: NodeSet,
): Cause {
  const obstacles = obstaclesTo(placement, nodes, NOW, isJudged);
  const explained = freeOf(obstacles, nodes).isEmpty;
  const quote = unscheduled?.message
    ? `the scheduler says of pod ${name}: ${unscheduled.message}`
    : `the scheduler has said nothing of pod ${name}`;
  return {
    evidence: [
      ...obstacleEvidence(placement, obstacles),
      ...(explained && obstacles.length > 0 ? [] : [quote]),
    ],
    fix: obstacleFix(placement, obstacles) || shell`see foothold explain pod/${name} -n ${namespace}`,
  };
}

function whyUncreated(subject: Subject): Cause {
  const { workload } = subject;
  const refusal = whyRefused(subject);
  if (refusal) return { evidence: refusal.evidence, fix: refusal.fix };
  const failure = workload.status?.failure?.message;
  return {
    evidence: [
      failure
        ? `its controller says: ${failure}`
        : 'its controller has made no pod; a missing ServiceAccount or a full quota would do that',
    ],
    fix: `read the FailedCreate events in ${describeCommand(workload)}`,
  };
}

/** The nodes that a daemon's unscheduled pods were made for. */
const targetsOf = (pods: readonly IndexedPod[], { nodes }: ClusterView): NodeSet =>
  nodes.none.or(pods.map(({ unscheduled }) => nodes.named(unscheduled?.target ?? '')));

/**
 * Whether a pod is shutting down on a node that can finish that, so that what it holds will come free. It is one of the
 * workload's own, or another that alone keeps it off a node, as the victim of a preemption does.
 */
function hasLeavingPod({ placement, view }: Subject, waiting: readonly IndexedPod[]): boolean {
  const own = view.pods.nodesOf(placement.ownPods, ({ terminating }) => terminating);
  const wanted = placement.perNode ? targetsOf(waiting, view) : placement.placed;
  const freed = passing(placement, wanted.minus([placement.fits]), SETTLED);
  return !own.or([freed]).filter((node) => isReady(node) !== false).isEmpty;
}

/** The pods that have waited too long for the default scheduler. One of negative priority is meant to wait. */
function pendingPods(subject: Subject, now: number): IndexedPod[] {
  const overdue = subject.placement.ownPods.flatMap(({ pods, spec }) =>
    pods.filter(
      ({ unscheduled, terminating }) =>
        unscheduled &&
        !terminating &&
        !unscheduled.template.gated &&
        spec.priority >= 0 &&
        isOld(unscheduled.since, now),
    ),
  );
  return overdue.length > 0 && hasLeavingPod(subject, overdue)
    ? overdue.filter(({ unscheduled }) => now - (unscheduled?.since ?? now) >= LONGEST_SHUTDOWN_MS)
    : overdue;
}

/** The nodes that are not new, starting, unwell or leaving. */
function settled({ placement: { facts } }: Subject, nodes: NodeSet, now: number): NodeSet {
  return nodes
    .minus([facts.unsettled])
    .filter((node) => isReady(node) !== false && isOld(readTime(node.creationTimestamp), now));
}

function daemonDraft(subject: Subject, now: number): Draft | undefined {
  const { workload, view, placement, role } = subject;
  const bound = view.pods.nodesOf(placement.ownPods, () => true);
  const overdue = pendingPods(subject, now);
  // A surge pod waits beside the one that it is to replace.
  const suspect = placement.targets.and(placement.placed).minus([bound.minus([targetsOf(overdue, view)])]);
  const nodes = suspect.isEmpty ? suspect : settled(subject, suspect, now);
  if (nodes.isEmpty) return undefined;

  const late = overdue.filter(({ unscheduled }) =>
    view.nodes.isIn({ name: unscheduled?.target ?? '' }, nodes),
  );
  const pending = targetsOf(late, view);
  const waiting = targetsOf(
    placement.ownPods.flatMap(({ pods }) => pods.filter(({ unscheduled }) => unscheduled)),
    view,
  );
  const uncreated = isCurrent(workload, now) ? nodes.minus([waiting]) : view.nodes.none;
  const stalled = uncreated.isEmpty && pending.minus([bound]).isEmpty;
  const causes = [
    ...late.slice(0, 1).map((pod) => whyUnscheduled(subject, pod, pending)),
    ...(uncreated.isEmpty ? [] : [whyUncreated(subject)]),
  ];
  if (causes.length === 0) return undefined;

  const states = [
    ...(pending.isEmpty ? [] : [`its pod is Pending for ${pending.size} (${someNodes(pending)})`]),
    ...(uncreated.isEmpty ? [] : [`there is no pod for ${uncreated.size} (${someNodes(uncreated)})`]),
  ];
  return {
    severity: isAgent(workload, role) && !stalled ? 'error' : 'warning',
    field: workload.kind.templatePath.join('.'),
    message: `${describeWorkload(workload)} ${stalled ? 'cannot replace its pod' : 'does not run'} on ${pending.size + uncreated.size} of ${count(placement.targets.size, 'target node')}: ${states.join(', and ')}`,
    evidence: causes.flatMap(({ evidence = [] }) => evidence),
    fix: causes.map(({ fix }) => fix).join('; and '),
  };
}

/** Whether its controller has had time to act on it as it is now. */
function isCurrent({ status, generation, createdAt }: Workload, now: number): boolean {
  return (
    status !== undefined && (status.observedGeneration ?? generation) === generation && isOld(createdAt, now)
  );
}

function replicaDraft(subject: Subject, now: number): Draft | undefined {
  const { workload, placement } = subject;
  const { replicas = 0, status } = workload;
  const start = { severity: 'warning', field: workload.kind.templatePath.join('.') } as const;
  const pending = pendingPods(subject, now);
  const [first] = pending;
  if (first) {
    const message = `${describeWorkload(workload)} has ${count(pending.length, 'pod')} that ${pending.length === 1 ? 'has' : 'have'} been Pending for over 2 minutes`;
    return { ...start, message, ...whyUnscheduled(subject, first, placement.placed) };
  }
  if (!placement.seesOwnPods) return undefined;
  // A StatefulSet makes its pods one by one, so a missing one is a fault only once the others are Ready.
  const made = sumBy(placement.ownPods, ({ pods }) => pods.length);
  const stuck = status?.failure
    ? isOld(status.failure.since, now)
    : made < replicas &&
      placement.ownPods.every(({ pods }) => pods.every(({ ready, terminating }) => ready && !terminating)) &&
      (made === 0 || made === status?.ready) &&
      isCurrent(workload, now);
  return stuck
    ? {
        ...start,
        message: `${describeWorkload(workload)} cannot create pods, and has ${made} of ${replicas}`,
        ...whyUncreated(subject),
      }
    : undefined;
}

/** The finding for a daemon whose controller wants another number of pods than Foothold expects. */
function disagreement(subject: Subject, now: number): Draft | undefined {
  const { workload, view, placement } = subject;
  const { status, canary } = workload;
  const { size } = desiredNodes(placement);
  if (!status || canary || status.desired === size || !isCurrent(workload, now)) return undefined;
  // A dump may lack nodes, or have had its statuses reset to zeros.
  if (!view.holds(NODES) || (status.desired === 0 && status.observedGeneration === undefined))
    return undefined;
  // Its count lags behind nodes that are coming or going.
  if (Math.abs(status.desired - size) <= view.nodes.size - settled(subject, view.nodes.all, now).size)
    return undefined;
  return {
    severity: 'warning',
    field: 'status',
    message: `${describeWorkload(workload)} has selectors and tolerations for ${count(size, 'node')}, but its controller wants ${count(status.desired, 'pod')}`,
    evidence: ['something that Foothold does not see chooses its nodes, or its controller is not running'],
    fix: `compare with ${describeCommand(workload)}`,
  };
}

export const notRunning: WorkloadCheck = {
  code: 'not-running',
  summary: 'A pod has stayed unscheduled or uncreated',
  needs: [NODES, PODS],
  onSomeNodes: 'judges',
  run(subject, now) {
    const { workload, view, placement } = subject;
    // Only the stored object has pods to look at, so this never runs at admission.
    if (!placement.isStored || view.hypothetical || workload.kind.runsToCompletion || view.isStale(PODS))
      return undefined;
    if ((workload.template.schedulerName ?? DEFAULT_SCHEDULER) !== DEFAULT_SCHEDULER) return undefined;
    if (!placement.perNode) return replicaDraft(subject, now);
    return (placement.seesOwnPods ? daemonDraft(subject, now) : undefined) ?? disagreement(subject, now);
  },
};
