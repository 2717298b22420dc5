// Tells which nodes the patch leaves out, why, and what would open them.
import { isNothing, NOTHING } from '../additions/additions.js';
import { formatTaint, requirementYaml } from '../api/format.js';
import { ANNOTATIONS, HOSTNAME_LABEL } from '../catalogue/labels.js';
import { someNodes } from '../cluster/describe.js';
import type { NodeSet } from '../cluster/node-set.js';
import { NODES } from '../cluster/resources.js';
import { describeWorkload, podField } from '../kinds/workload.js';
import { isAgent } from '../roles/roles.js';
import { declinesPatch } from '../roles/scope.js';
import type { Subject } from '../roles/subject.js';
import { exclusionsOf, nodesWithTaints } from '../schedule/withheld.js';
import { firstLines, listSome } from '../util/text.js';
import { byLabel, exclude, hurtsOthers, reachedBefore, starvesPool } from '../withhold/exclusions.js';
import { applyResetsAffinity, harmsOf } from '../withhold/harm.js';
import { openingOf } from '../withhold/opening.js';
import {
  beyond,
  blockedTargets,
  describeReach,
  type Harm,
  isNowhere,
  reaches,
  reachOf,
  renewalAdvice,
  reopened,
} from '../withhold/reach.js';
import type { Draft, WorkloadCheck } from './check.js';
import { REQUIRED_TERMS } from './wording.js';

export const PATCH_WITHHELD = 'patch-withheld';
const INSIST = `annotate ${ANNOTATIONS.tolerations}: blanket to send it there all the same`;
const SHOWN_HARMS = 5;

const onNodes = (nodes: NodeSet): string => (nodes.isEmpty ? 'nodes to come' : someNodes(nodes));

/** One line for each harm. A node is named only for the first, which is the gravest. */
function harmEvidence(harms: readonly Harm[]): string[] {
  const told: { nodes: NodeSet; harm: Harm }[] = [];
  for (const harm of harms) {
    const nodes = harm.nodes.minus(told.map((each) => each.nodes));
    const isToCome = harm.nodes.isEmpty && (harm.group ?? harm.label) !== undefined;
    if (!nodes.isEmpty || isToCome) told.push({ nodes, harm });
  }
  return firstLines(
    told,
    SHOWN_HARMS,
    'reason',
    ({ nodes, harm }) => `${onNodes(nodes)}: ${harm.describe(nodes)}`,
  );
}

function forDoubt(subject: Subject, doubt: string): Draft | undefined {
  const blocked = blockedTargets(subject);
  if (isNowhere(blocked)) return undefined;
  return {
    severity: 'warning',
    field: 'metadata.annotations',
    message: `${describeWorkload(subject.workload)} is not patched to reach ${describeReach(blocked)}: it ${doubt}`,
    fix: `annotate ${ANNOTATIONS.role}: node-agent if it belongs on every node, or ordinary if not`,
  };
}

/** Why a stored patch would stop protecting other workloads without Foothold, and the `NotIn` that the manifest needs. */
function unsafety(
  subject: Subject,
  opened: Subject,
  harms: readonly Harm[],
): { why: string; fix: string } | undefined {
  const { workload, view } = subject;
  const { required } = exclusionsOf(subject);
  // A taint that is left out stays so, whatever is applied.
  const unguarded = reachOf(subject.without({ ...NOTHING, required }));
  const exposed = harms.filter(
    (harm) =>
      hurtsOthers(harm) &&
      (harm.nodes.intersects(unguarded.nodes) || (harm.group && unguarded.groups.includes(harm.group))),
  );
  if (required.length === 0 || exposed.length === 0) return undefined;
  const named = reachOf(
    subject.without({ ...NOTHING, required: required.filter(({ key }) => key === HOSTNAME_LABEL) }),
  );
  const starving = exposed.filter((harm) => starvesPool(harm) && harm.nodes.intersects(named.nodes));
  const authored = reachOf(subject.unpatched);
  const pools = byLabel(opened, starving, (label) => !reaches(authored, view.nodes, label));
  const advice = (needed: typeof required): string =>
    `add to every term of ${podField(workload, REQUIRED_TERMS)} in the manifest: ${needed.map(requirementYaml).join(', ')}`;
  if (applyResetsAffinity(subject))
    return {
      why: 'the manifest has a node affinity of its own, so an apply while Foothold is down would drop the NotIn and keep the tolerations',
      fix: advice([...pools, ...required]),
    };
  if (starving.length === 0) return undefined;
  return {
    why: 'the patch names those nodes, so it would not keep the daemon off their replacements',
    fix: pools.length > 0 ? advice(pools) : 'give that pool a label, and add a NotIn for it to the manifest',
  };
}

function forExclusions(subject: Subject): Draft | undefined {
  const { workload, view } = subject;
  const opened = reopened(subject);
  const reached = reachedBefore(subject, subject);
  const withheld = beyond(reachOf(opened), reached);
  if (isNowhere(withheld)) return undefined;
  const harms = harmsOf(opened, reached, subject);
  // What a fresh patch would close, the roomy nodes that share a withheld taint or label included.
  const today = exclude(opened, subject, harms, reached);
  const still = opened.with({ ...NOTHING, required: today.required }).placement.viable;
  const free = withheld.nodes
    .and(still)
    .minus([nodesWithTaints(view.nodes, today.withheld), ...harms.map(({ nodes }) => nodes)]);
  const reopen = !today.impossible && (!free.isEmpty || harms.length === 0);
  const unsafe = unsafety(subject, opened, harms);
  const taints = exclusionsOf(subject).withheld.map(formatTaint);
  return {
    severity: 'warning',
    field: podField(workload, taints.length > 0 ? 'tolerations' : REQUIRED_TERMS),
    message: `Foothold's patch keeps ${describeWorkload(workload)} off ${describeReach(withheld)}${taints.length > 0 ? ` by not tolerating ${listSome(taints)}` : ''}`,
    evidence: [
      ...(unsafe ? [unsafe.why] : []),
      ...harmEvidence(harms),
      ...(reopen ? [`${onNodes(free)}: it has room there, and would not be kept off today`] : []),
    ],
    fix:
      unsafe?.fix ??
      (reopen ? `open ${onNodes(free)}, which rolls its pods: ${renewalAdvice(subject)}` : INSIST),
  };
}

/** The finding for an agent that lacks its whole patch, because the nodes that it would harm cannot be left out. */
function forWholePatch(subject: Subject): Draft | undefined {
  const opening = openingOf(subject);
  const impossible = opening?.exclusions.impossible;
  if (!impossible) return undefined;
  const { blocked, harms } = opening;
  return {
    severity: 'warning',
    field: podField(subject.workload, 'tolerations'),
    message: `${describeWorkload(subject.workload)} is not patched to reach ${describeReach(blocked)}: ${impossible}`,
    evidence: harmEvidence(harms),
    fix: INSIST,
  };
}

export const patchWithheld: WorkloadCheck = {
  code: PATCH_WITHHELD,
  summary: "Foothold's patch leaves out nodes, for want of room or of certainty",
  needs: [NODES],
  neverRejects: true,
  run(subject) {
    const { workload, role, decision } = subject;
    if (!isNothing(exclusionsOf(subject))) return forExclusions(subject);
    if (declinesPatch(workload)) return undefined;
    if (decision.doubt) return forDoubt(subject, decision.doubt);
    return isAgent(workload, role) ? forWholePatch(subject) : undefined;
  },
};
