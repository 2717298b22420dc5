// The new damage that a change to nodes or groups does to one workload.
import { UNREACHABLE } from '../catalogue/taints.js';
import { allows } from '../change/analyse.js';
import type { ChangedCluster } from '../change/change.js';
import { describeFates } from '../change/describe.js';
import {
  downCount,
  type Impact,
  isEmptying,
  isUnknown,
  type Stranded,
  strandedCount,
} from '../change/impact.js';
import { countedNodes } from '../cluster/describe.js';
import { describeGroup } from '../cluster/groups/node-group.js';
import type { NodeSet } from '../cluster/node-set.js';
import { NODES, PODS } from '../cluster/resources.js';
import { describeUnseen } from '../cluster/unseen.js';
import { podSetting, settingOf } from '../kinds/setting.js';
import { describeWorkload, podField } from '../kinds/workload.js';
import { isAgent } from '../roles/roles.js';
import { about, passing } from '../schedule/filters/all.js';
import { selectorRule } from '../schedule/filters/selectors.js';
import { fitOf } from '../schedule/growth.js';
import { type Cause, freeOf, type GroupObstacle, obstaclesOn, ofType } from '../schedule/obstacle.js';
import { NOW, SETTLED } from '../schedule/occupancy.js';
import { type Placement, reachableTargets } from '../schedule/placement.js';
import { describeObstacle, fixFor } from '../schedule/wording.js';
import { sumBy } from '../util/collections.js';
import { count, listSome } from '../util/text.js';
import { doubtAboutWorkload } from './certainty.js';
import type { Check, CheckTarget, Draft } from './check.js';
import {
  describeSelectors,
  obstacleEvidence,
  selectorField,
  taintEvidence,
  tolerationFix,
} from './wording.js';

export interface ChangedWorkload extends CheckTarget {
  readonly impact: Impact;
  /** Waiting for an autoscaler is normal, so at admission a lack of room that one may cure is no finding. */
  readonly atAdmission: boolean;
}

const SHOWN = 3;
const UNKNOWN_OWNER = 'Foothold does not know what makes these pods, so it is unknown whether they come back';

const groupLines = (pod: Placement, obstacles: readonly GroupObstacle[]): string[] =>
  obstacles.map((obstacle) => `${describeGroup(obstacle.group)}: ${describeObstacle(pod, obstacle)}`);

/** The nodes that stay in service, and on which the change ends a pod. */
const endedOn = (outcomes: Impact['outcomes']): NodeSet[] =>
  outcomes.filter((each) => each.outcome !== 'kept' && !isEmptying(each)).map(({ nodes }) => nodes);

/** The nodes that stay in service, and that a taint or a label takes from the workload. */
function closedNodes({ changed, lost, outcomes }: Impact): NodeSet {
  const emptied = changed.emptied.map(({ nodes }) => nodes);
  return changed.after.nodes.all.and(lost.minus(emptied).or(endedOn(outcomes)));
}

/** The taints and labels that now keep the workload off these nodes and off the groups that it loses, and the fix for them. */
function causesOf(impact: Impact, nodes: NodeSet): Pick<Draft, 'field' | 'evidence'> & { fix?: string } {
  const { workload, subject, before, after, lostGroups } = impact;
  const taints = after.taintsOn(nodes);
  const selectors = selectorRule.onNodes(after, nodes, NOW);
  const groups = lostGroups.slice(0, SHOWN).flatMap((group): readonly GroupObstacle[] => {
    const node = before.onGroup(group);
    return node.match === 'yes' && node.taints.length > 0 ? node.taints : node.obstacles.slice(0, 1);
  });
  const evidence = [
    ...taintEvidence(taints),
    ...obstacleEvidence(after, selectors),
    ...groupLines(before, groups),
  ];
  if (selectors.length > 0 || groups.some(({ type }) => type === 'selector')) {
    const field = selectorField(workload);
    return {
      field,
      evidence,
      fix: `first change ${settingOf(workload, field)} to match the new labels, or keep the old ones`,
    };
  }
  const lasting = [...taints.filter(({ lasts }) => lasts !== 'passing'), ...ofType('taint', groups)];
  return {
    field: podField(workload, 'tolerations'),
    evidence,
    fix: lasting.length > 0 ? tolerationFix(subject, lasting) : undefined,
  };
}

function daemonDraft(impact: Impact): Draft | undefined {
  const { workload, subject, before, after, outcomes, lostGroups, preempted } = impact;

  // A passing taint that evicts nothing takes no node away, nor does a fence or a taint that it may not tolerate.
  const unwanted = after.matched.minus([after.targets]);
  const lacking = reachableTargets(before).minus([reachableTargets(after), unwanted]);
  const nodes = after.view.nodes.all.and(lacking.or(endedOn(outcomes)));
  if (nodes.isEmpty && lostGroups.length + preempted.length === 0) return undefined;

  const lost = [
    ...(nodes.isEmpty ? [] : [countedNodes(nodes)]),
    ...(lostGroups.length > 0 ? [`the new nodes of ${listSome(lostGroups.map(describeGroup))}`] : []),
    ...(preempted.length > 0 ? [`its place on ${count(preempted.length, 'node')}`] : []),
  ];
  const needed = !nodes.minus([unwanted]).isEmpty || lostGroups.length + preempted.length > 0;
  const isLast = !nodes.isEmpty && after.viable.isEmpty;
  const { field, evidence = [], fix } = causesOf(impact, nodes);
  const fates = describeFates({
    workload,
    preempted,
    outcomes: outcomes.filter((each) => each.nodes.intersects(nodes)),
  });
  return {
    severity: (needed && isAgent(workload, subject.role)) || isLast ? 'error' : 'warning',
    field,
    message: `${describeWorkload(workload)} would lose ${lost.join(', and ')}`,
    evidence: [...fates, ...evidence],
    fix:
      fix ??
      (preempted.length > 0
        ? 'give it a higher priority, or add room first'
        : `tolerate the taint for good in ${field}`),
  };
}

function headline({ workload, outcomes }: Impact, stranded: readonly Stranded[], first: Stranded): string {
  const alike = stranded.filter((each) => each.ended === first.ended && isUnknown(each) === isUnknown(first));
  const amount = sumBy(alike, (each) => each.count ?? 0);
  const pods = count(amount, 'pod');
  const name = describeWorkload(workload);
  if (isUnknown(first))
    return `${name} would need another node for ${pods}, and it is unknown whether one would take ${amount === 1 ? 'it' : 'them'}`;
  const waits = outcomes.some(({ outcome, cause }) => outcome === 'kept' && cause === 'drift');
  if (first.ended)
    return `${name} would have ${pods} with nowhere to go${waits ? ' once the old nodes go' : ''}`;
  return first.nodes.isEmpty
    ? `${name} would be left with no node`
    : `${name} would have no node to replace ${pods} on`;
}

/** Whether more room would not help: it has no node at all, or none that its volumes reach. */
function needsOtherNodes({ nodes, obstacles }: Stranded): boolean {
  return freeOf(
    ofType('volume', obstacles).filter(({ lasts }) => lasts !== 'load'),
    nodes,
  ).isEmpty;
}

/** The first obstacle of each group that has changed, or that the pod's selectors and tolerations allow. */
function groupObstacles({ changed }: Impact, { pod }: Stranded): GroupObstacle[] {
  const edited = changed.change.groups.map(({ after }) => after && describeGroup(after));
  return pod.groups
    .filter((node) => edited.includes(describeGroup(node.group)) || allows(pod, node))
    .slice(0, SHOWN)
    .flatMap(({ group }) => fitOf(pod, group, { occupancy: SETTLED }).obstacles.slice(0, 1));
}

/** Why the nodes that are left do not take the pods. */
function whyStranded({ workload, lostGroups }: Impact, { pod, nodes, obstacles, room }: Stranded): string[] {
  if (room !== undefined)
    return [`the nodes left to it hold at most ${room} of its ${count(workload.replicas ?? 0, 'replica')}`];
  if (pod.placed.isEmpty) return ['no node is left that its selectors and tolerations allow'];
  if (nodes.isEmpty)
    return [`it can use no other nodes than those that ${listSome(lostGroups.map(describeGroup))} has now`];
  const contested =
    ofType('resources', obstacles).length > 0 &&
    nodes.some((slot) => pod.view.pods.onSlot(slot).some(({ supposed }) => supposed));
  return [
    `${count(nodes.size, 'node')} ${nodes.size === 1 ? 'is' : 'are'} left to it${contested ? ', and other displaced pods move there first' : ''}`,
    ...obstacleEvidence(
      pod,
      obstacles.toSorted((a, b) => b.nodes.size - a.nodes.size),
    ),
  ];
}

/** What to do before the change, where no taint or label of it is to blame. */
function strandedFix(impact: Impact, first: Stranded): string {
  const { pod, nodes, obstacles } = first;
  if (isUnknown(first)) return 'first make sure that another node can take it';
  if (first.lacks)
    return `first make sure that ${describeWorkload(first.lacks)} keeps a node that it can use`;
  const full = ofType('growth', groupObstacles(impact, first)).find(({ group }) => !group.halted);
  if (full) return `first raise the size or the limits of ${describeGroup(full.group)}`;
  const [volume] = ofType('volume', obstacles);
  if (volume && needsOtherNodes(first))
    return `keep a node that the volume of claim ${volume.limit.claim} can reach`;
  const roomy = passing(pod, nodes, SETTLED, about('room', 'volumes'));
  const [rule] = obstaclesOn(obstacles, roomy);
  if (rule?.type === 'topology-spread' && !rule.constraint.honorsTaints && !impact.changed.dead.isEmpty)
    return `set nodeTaintsPolicy: Honor in ${podSetting(pod.workload, 'topologySpreadConstraints')}, so that dead nodes do not count`;
  const fix = rule && fixFor(pod, rule);
  return fix ? `first ${fix}` : `first add ${nodes.isEmpty ? 'a node' : 'room on nodes'} that it can use`;
}

function doubtAbout(impact: Impact, first: Stranded, byChoice: boolean): string | undefined {
  const { workload, inferred, seen, before } = impact;
  if (impact.hasUnknownOwner) return UNKNOWN_OWNER;
  if (inferred) return `Foothold does not read the pod template of a ${workload.kind.kind}`;
  const [unknown] = isUnknown(first) ? ofType('unknown', first.obstacles) : [];
  if (unknown) return describeObstacle(first.pod, unknown);
  // A taint or a label is meant for the pool, so its next node is no way out. One that is drained is replaced.
  if (first.mayGrow && !(byChoice && needsOtherNodes(first))) return first.mayGrow;
  const unseen = before.view.unseen(PODS);
  const blind = unseen ? describeUnseen(PODS, unseen) : 'none of its pods is in sight';
  return doubtAboutWorkload(impact.subject) ?? (seen || needsOtherNodes(first) ? undefined : blind);
}

/** Why the nodes that the change leaves alone are no way out. */
function otherNodes({ before, changed }: Impact): string[] {
  const selectors = describeSelectors(before.selectors);
  const tainted = before.taintsOn(before.matched.minus([changed.nodes]));
  return [...(selectors ? [`it selects ${selectors}`] : []), ...taintEvidence(tainted.slice(0, SHOWN))];
}

function strandedDraft(impact: Impact, stranded: readonly Stranded[], first: Stranded): Draft {
  const { lostGroups, outcomes, preempted } = impact;
  const closed = closedNodes(impact);
  const causes = causesOf(impact, closed);
  const byChoice = !closed.isEmpty || lostGroups.length > 0;
  const doubt = doubtAbout(impact, first, byChoice);
  // Pods under the default priority are there to give way.
  const pods = [...outcomes.flatMap(({ pods = [] }) => pods), ...preempted.map(({ pod }) => pod)];
  const expendable = pods.length > 0 && pods.every(({ set }) => set.spec.priority < 0);
  const passes = !first.ended && !impact.after.viable.and(impact.lost).isEmpty;
  // What cannot be judged is said once, as the doubt.
  const isNews = ({ type }: Cause): boolean => type !== 'unknown' || !isUnknown(first);
  const reasons = stranded
    .slice(0, SHOWN)
    .flatMap((each) => [
      ...whyStranded(impact, { ...each, obstacles: each.obstacles.filter(isNews) }),
      ...groupLines(each.pod, groupObstacles(impact, each).filter(isNews)),
    ]);
  if (first.lacks)
    reasons.push(`no new node comes, as ${describeWorkload(first.lacks)} has no running pod either`);
  if (first.pod.placed.isEmpty && !byChoice) reasons.push(...otherNodes(impact));
  const hidden =
    first.mayGrow && !doubt ? [`a node that Foothold cannot foresee may yet take it: ${first.mayGrow}`] : [];
  return {
    severity: (first.ended || needsOtherNodes(first)) && !expendable && !passes ? 'error' : 'warning',
    doubt,
    field: causes.field,
    message: headline(impact, stranded, first),
    evidence: [...describeFates(impact), ...(causes.evidence ?? []), ...reasons, ...hidden],
    fix: causes.fix ?? strandedFix(impact, first),
  };
}

/** The finding for pods that a taint or a preemption ends, though they find a node. Unlike a drain, neither honours a budget. */
function evictionDraft(impact: Impact): Draft | undefined {
  const { workload, outcomes, preempted, seen, inferred, before, changed } = impact;
  const evictions = outcomes.filter((each) => each.outcome === 'evicted' && !isEmptying(each));
  const victims = preempted.filter(({ pod }) => pod.set.spec.priority >= 0);
  if (evictions.length + victims.length === 0) return undefined;
  // Where its pods are unseen, only the loss of every node is sure to hit one.
  if (!seen && !before.placed.minus([changed.nodes]).isEmpty) return undefined;
  const amount = victims.length + sumBy(evictions, ({ pods = [] }) => pods.length);
  const { field, fix } = causesOf(impact, closedNodes(impact));
  return {
    severity: 'warning',
    doubt: inferred && evictions.length > 0 ? 'its pods may tolerate the taint' : undefined,
    field,
    message: `${describeWorkload(workload)} would have ${seen ? count(amount, 'pod') : 'its pods'} evicted, though there is somewhere to go`,
    evidence: describeFates(impact),
    fix: evictions.length > 0 ? `drain the nodes first${fix ? `, or ${fix}` : ''}` : 'add room first',
  };
}

/** How to get through an outage with pods that nothing replaces. */
function downFix({ workload, outcomes, changed, running }: Impact): string {
  const tolerates =
    !changed.frozen && outcomes.some((each) => each.outcome === 'down' && each.afterSeconds === undefined);
  if (tolerates)
    return `put {key: ${UNREACHABLE}, operator: Exists, effect: NoExecute, tolerationSeconds: 300} first in ${podSetting(workload, 'tolerations')}`;
  return running
    ? 'make sure that the pods that are left are enough'
    : 'run more replicas, and spread them so that some are outside the outage';
}

/** The finding for an outage, which says how many pods still run. `draft` is that for pods with nowhere to go. */
function outageDraft(impact: Impact, running: number, draft: Draft | undefined): Draft {
  const { workload, hasUnknownOwner } = impact;
  const total = running + downCount(impact) + strandedCount(impact);
  const loss = total === 1 ? 'lose its only pod' : `lose all its ${total} pods`;
  const base = draft ?? {
    severity: 'error',
    doubt: hasUnknownOwner ? UNKNOWN_OWNER : undefined,
    field: podField(workload, 'topologySpreadConstraints'),
    evidence: describeFates(impact),
    fix: downFix(impact),
  };
  return {
    ...base,
    severity: running > 0 ? 'warning' : base.severity,
    message: `${describeWorkload(workload)} would ${running > 0 ? `be left with ${running} of its ${total} pods` : loss}`,
  };
}

function bareDraft(impact: Impact): Draft | undefined {
  const { workload, outcomes, preempted, losesPods } = impact;
  if (!losesPods) return undefined;
  return {
    severity: 'error',
    doubt: preempted.length > 0 || outcomes.some(isEmptying) ? undefined : 'it may tolerate the taint',
    field: 'metadata.ownerReferences',
    message: `${describeWorkload(workload)} would be lost, as no controller makes it again`,
    evidence: describeFates(impact),
    fix: 'let it finish first, or run it under a controller',
  };
}

/** The finding for a Job that may not lose a pod. It is a warning, as the pod may end first. */
function failingJobDraft(impact: Impact): Draft | undefined {
  const { workload, losesPods, seen } = impact;
  if (!losesPods || !seen) return undefined;
  return {
    severity: 'warning',
    field: 'spec.backoffLimit',
    message: `${describeWorkload(workload)} would fail, as it counts an evicted pod as a failure and allows none`,
    evidence: describeFates(impact),
    fix: 'let it finish first, or give it a podFailurePolicy that ignores DisruptionTarget',
  };
}

export const strandedByChange: Check<ChangedWorkload> = {
  code: 'stranded-by-change',
  summary: 'A change to nodes or node groups takes away nodes that a workload needs',
  needs: [NODES, PODS],
  onSomeNodes: 'warns',
  run({ impact, atAdmission }) {
    if (impact.before.perNode) return daemonDraft(impact);
    if (impact.isBare) return bareDraft(impact);
    const weight = (each: Stranded): number =>
      4 * Number(!isUnknown(each)) + 2 * Number(each.ended) + Number(needsOtherNodes(each));
    const stranded = impact.stranded
      .filter((each) => !atAdmission || needsOtherNodes(each) || !each.mayGrow)
      .sort((a, b) => weight(b) - weight(a));
    const [first] = stranded;
    const draft = first && strandedDraft(impact, stranded, first);
    const { running } = impact;
    if (running !== undefined && downCount(impact) + strandedCount(impact) > 0)
      return outageDraft(impact, running, first?.ended ? draft : undefined);
    const failing = impact.workload.onEviction === 'fails' ? failingJobDraft(impact) : undefined;
    return draft ?? failing ?? evictionDraft(impact);
  },
};

/** The same finding for the cluster as a whole, where an outage stops it from moving pods. */
export const frozenByOutage: Check<CheckTarget & { readonly changed: ChangedCluster }> = {
  ...strandedByChange,
  run: ({ changed: { frozen, dead } }) =>
    frozen === undefined
      ? undefined
      : {
          severity: 'error',
          field: 'metadata.labels',
          message: `No pod would move, as ${frozen}`,
          evidence: [`the outage takes ${countedNodes(dead)}`],
          fix: 'spread the nodes, and those of the control plane most of all, over three or more failure domains',
        },
};
