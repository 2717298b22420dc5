import { formatRequirements } from '../api/format.js';
import { BLANKET, exactToleration, toleratesEverything, toleratesTaint } from '../api/tolerations.js';
import { ANNOTATIONS } from '../catalogue/labels.js';
import { countedNodes, someNodes } from '../cluster/describe.js';
import { membersOf } from '../cluster/groups/members.js';
import { someGroups } from '../cluster/groups/node-group.js';
import type { NodeSet } from '../cluster/node-set.js';
import { NODES } from '../cluster/resources.js';
import { addTolerations } from '../kinds/setting.js';
import { describeWorkload, podField } from '../kinds/workload.js';
import { getsBlanket } from '../roles/blanket.js';
import { isAgent } from '../roles/roles.js';
import type { Subject } from '../roles/subject.js';
import { isDurable } from '../schedule/filters/taints.js';
import { whyNoGrowth } from '../schedule/growth.js';
import type { NewNode } from '../schedule/new-node.js';
import { reachableTargets } from '../schedule/placement.js';
import { exclusionsOf, nodesWithTaints, withheldNodes } from '../schedule/withheld.js';
import { count } from '../util/text.js';
import { hurtsOthers } from '../withhold/exclusions.js';
import { openingOf } from '../withhold/opening.js';
import { renewalAdvice, reopened } from '../withhold/reach.js';
import { doubtOf } from './certainty.js';
import type { Draft, WorkloadCheck } from './check.js';
import {
  describeSelection,
  evidenceByGroup,
  REQUIRED_TERMS,
  taintEvidence,
  tolerationFix,
} from './wording.js';

/** Past this many taints, one blanket toleration is the better advice for an agent. */
const MOST_KEYED = 4;

/** The groups whose new nodes would lack the daemon. One with a node among `missed` is left out, as that node shows it. */
function lackingGroups({ placement, view }: Subject, missed: NodeSet): NewNode[] {
  return placement.targetGroups.filter(
    ({ group, taints }) => taints.length > 0 && !missed.intersects(membersOf(group, view.nodes)),
  );
}

/** `is kept off 2, and would be kept off the new nodes of NodePool gpu` */
function describeGap(missed: string | undefined, lacks: readonly NewNode[]): string {
  const later = `would be kept off the new nodes of ${someGroups(lacks.map(({ group }) => group))}`;
  if (missed === undefined) return later;
  return lacks.length > 0 ? `${missed}, and ${later}` : missed;
}

function doubtAboutLacks({ placement }: Subject, lacks: readonly NewNode[]): string | undefined {
  return lacks.every(({ group }) => whyNoGrowth(placement, placement.onGroup(group)))
    ? 'no such node can be added at present'
    : undefined;
}

/** The start of a fix whose tolerations would harm another workload. Empty if they would not. */
function makeRoomFirst(subject: Subject): string {
  const harm = openingOf(subject)?.harms.find(hurtsOthers);
  if (!harm) return '';
  const where = harm.nodes.isEmpty ? '' : ` on ${someNodes(harm.nodes)}`;
  return `first make room${where}, as ${harm.describe(harm.nodes)}; then `;
}

/** Whether the patch would leave out the taint of each of these nodes and groups, as `foothold fix` does with no record. */
function isLeftOut(subject: Subject, missed: NodeSet, lacks: readonly NewNode[]): boolean {
  const opening = openingOf(subject);
  if (!opening?.harms.some(hurtsOthers)) return false;
  const { withheld } = opening.exclusions;
  const tolerations = withheld.map(exactToleration);
  return (
    missed.minus([nodesWithTaints(subject.view.nodes, withheld)]).isEmpty &&
    lacks.every(({ taints }) => taints.some(({ taint }) => toleratesTaint(tolerations, taint)))
  );
}

function agentDraft(subject: Subject): Draft | undefined {
  const { workload, placement } = subject;
  // As most agents do, by their own hand or by the patch.
  if (toleratesEverything(placement.tolerations)) return undefined;
  const { targets } = placement;
  const reachable = reachableTargets(placement);
  const missed = targets.size - reachable.size;
  const lacks = lackingGroups(subject, targets.minus([reachable]));
  if (missed === 0 && lacks.length === 0) return undefined;

  const blocked = placement.taintsOn(targets, placement.isLasting);
  const later = lacks.flatMap(({ taints }) => taints);
  const optedOut = workload.annotations.get(ANNOTATIONS.mutate) === 'false';
  const isMeant = optedOut && missed < targets.size && !placement.explicit;
  const keys = blocked.length + new Set(later.map(({ taint }) => taint.key)).size;
  const gap = describeGap(missed > 0 ? `is kept off ${missed}` : undefined, lacks);
  return {
    severity: isMeant || isLeftOut(subject, targets.minus([reachable]), lacks) ? 'warning' : 'error',
    doubt: missed === 0 ? doubtAboutLacks(subject, lacks) : undefined,
    field: podField(workload, 'tolerations'),
    message: `${describeWorkload(workload)} ${missed > 0 ? `should run on ${describeSelection(targets, placement.selectors)} and ` : ''}${gap}`,
    evidence: [...taintEvidence(blocked), ...evidenceByGroup(placement, later)],
    fix:
      makeRoomFirst(subject) +
      (keys > MOST_KEYED && getsBlanket(subject)
        ? addTolerations(workload, [BLANKET])
        : tolerationFix(subject, [...blocked, ...later])),
  };
}

function daemonDraft(subject: Subject): Draft | undefined {
  const { workload, placement } = subject;
  const { targets, viable, explicit, selectors } = placement;
  const reached = targets.and(viable).size;
  if (reached > 0 && !explicit) return undefined;
  const lacks = lackingGroups(subject, targets.minus([viable]));
  if (reached === targets.size && lacks.length === 0) return undefined;
  const somewhere = reached > 0 || placement.targetGroups.some(({ taints }) => taints.length === 0);
  if (somewhere && !explicit) return undefined;

  const blocked = placement.taintsOn(targets, isDurable);
  const later = lacks.flatMap(({ taints }) => taints);
  const everyTarget = !somewhere && explicit;
  const missed = reached < targets.size ? `is kept off ${count(targets.size - reached, 'node')}` : undefined;
  const selection = describeSelection(targets, selectors, somewhere ? [] : lacks.map(({ group }) => group));
  return {
    severity: everyTarget ? 'error' : 'warning',
    doubt: everyTarget ? doubtOf(subject) : undefined,
    field: podField(workload, 'tolerations'),
    message: `${describeWorkload(workload)} selects ${selection} and ${somewhere ? describeGap(missed, lacks) : 'can run on none'}`,
    evidence: [...taintEvidence(blocked), ...evidenceByGroup(placement, later)],
    fix: tolerationFix(subject, [...blocked, ...later]),
  };
}

/** The finding for an agent that Foothold's stored `NotIn` keeps off nodes which it would reach unpatched. */
function ownAffinityDraft(subject: Subject): Draft | undefined {
  const { workload, placement } = subject;
  if (withheldNodes(placement).isEmpty) return undefined;
  const nodes = withheldNodes(placement).and(placement.targets, subject.unpatched.placement.viable);
  if (nodes.isEmpty) return undefined;
  return {
    severity: 'error',
    field: podField(workload, REQUIRED_TERMS),
    message: `Foothold's own node affinity keeps ${describeWorkload(workload)} off ${countedNodes(nodes)}, which its author's template reaches`,
    evidence: [`an earlier patch added ${formatRequirements(exclusionsOf(subject).required)}`],
    fix: renewalAdvice(subject),
  };
}

export const uncoveredNodes: WorkloadCheck = {
  code: 'uncovered-nodes',
  summary: 'Taints keep a daemon off nodes that it selects',
  needs: [NODES],
  onSomeNodes: 'judges',
  shape: 'daemon',
  run(subject) {
    // The nodes that the patch withholds have a finding of their own.
    const opened = reopened(subject);
    if (!isAgent(subject.workload, subject.role)) return daemonDraft(opened);
    return ownAffinityDraft(subject) ?? agentDraft(opened);
  },
};
