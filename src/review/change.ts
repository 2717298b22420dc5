// The guard: warnings on a change to one Node or one node group. It never rejects.
import { findResource } from '../api/kubernetes.js';
import { type Node, readNode } from '../api/node.js';
import type { Selectors } from '../api/selectors.js';
import { analyse, type Analysis } from '../change/analyse.js';
import { type Change, type NodeChange, placesAlike } from '../change/change.js';
import { changeOfGroups } from '../change/objects.js';
import { type Finding, isError } from '../checks/finding.js';
import { findingWarning, warning } from '../checks/messages.js';
import { strandedByChange } from '../checks/stranded-by-change.js';
import { GROUP_RESOURCES, readGroups } from '../cluster/groups/all.js';
import { NODES, PODS } from '../cluster/resources.js';
import { matchSelectors } from '../cluster/select.js';
import type { ClusterView } from '../cluster/view.js';
import { type Workload, workloadKey } from '../kinds/workload.js';
import type { Policy } from '../policy/policy.js';
import { matchGroup } from '../schedule/filters/selectors.js';
import { storedDaemons } from '../schedule/group-size.js';
import { dependingOn, unsureOf } from '../schedule/last-nodes.js';
import { placementOf } from '../schedule/placement.js';
import { MalformedError, TooLargeError } from '../util/errors.js';
import { isObject } from '../util/json.js';
import { bounded, MOST_STEPS } from '../util/steps.js';
import { count } from '../util/text.js';
import { reviewImpact } from './change-impacts.js';
import { type AdmissionRequest, UNTOUCHED, type Verdict } from './verdict.js';

export type ChangeRequest = Omit<AdmissionRequest, 'stage'>;

/** Where pods are unseen, the number of other nodes with which a workload is taken to have room for its replicas. */
const FEW_NODES = 16;
/** The API server cuts every warning short once they pass 4,096 characters together. */
const WARNING_BUDGET = 3600;
const MOST_WARNINGS = 8;

const GUARDED = [NODES, ...GROUP_RESOURCES];

export const isGuarded = (kind: string | undefined): boolean =>
  GUARDED.some((resource) => resource.kind === kind);

/** The workloads to judge besides the owners of the node's pods: the daemons, and those that have few other nodes. */
function* concerned(node: Node, view: ClusterView, policy: Policy): Generator<Workload> {
  const seen = view.holds(PODS);
  for (const daemon of storedDaemons(view, policy))
    if (!seen || view.pods.ofWorkload(workloadKey(daemon)).length === 0) yield daemon;
  const others = view.nodes.all.minus([view.nodes.named(node.name)]);
  for (const key of dependingOn(node, others, seen ? 1 : FEW_NODES, view, policy)) {
    const workload = view.workloads.get(key);
    if (workload) yield workload;
  }
}

/** A change, and the workloads that it may strand. */
interface Question {
  readonly change: Change;
  readonly workloads: readonly Workload[];
}

function aboutNode(
  { operation, object, oldObject }: ChangeRequest,
  view: ClusterView,
  policy: Policy,
): Question | undefined {
  const before = readNode(oldObject);
  const after = operation === 'DELETE' ? undefined : readNode(object);
  if (after && placesAlike(before, after)) return undefined;
  const cordons = after?.unschedulable && !before.unschedulable ? 'cordon' : undefined;
  const node: NodeChange = { name: before.name, before, after, emptied: after ? cordons : 'removal' };
  return { change: { nodes: [node], groups: [] }, workloads: [...concerned(before, view, policy)] };
}

function aboutGroups(
  { operation, object, oldObject }: ChangeRequest,
  view: ClusterView,
  policy: Policy,
): Question | undefined {
  const given = operation === 'DELETE' ? [] : (readGroups(object) ?? []);
  const change = changeOfGroups(readGroups(oldObject) ?? [], given, view);
  if (change.groups.length === 0) return undefined;
  const others = view.nodes.all.minus(change.groups.map(({ members }) => members));
  const selectsAny = (selectors: Selectors): boolean =>
    change.groups.some(
      ({ before, members }) =>
        matchSelectors(view.nodes, selectors).intersects(members) ||
        (before !== undefined && matchGroup(before, selectors, view) !== 'no'),
    );
  const confined = unsureOf(others, view, policy, selectsAny).filter(
    (workload) => !placementOf(workload, view, policy).placed.intersects(others),
  );
  return { change, workloads: [...storedDaemons(view, policy), ...confined] };
}

/** The worst first, and as many as the API server shows whole. */
function warningsOf(findings: readonly Finding[]): string[] {
  const warnings: string[] = [];
  let left = WARNING_BUDGET;
  for (const finding of findings.slice(0, MOST_WARNINGS)) {
    const text = findingWarning(finding);
    if ((left -= text.length) < 0) break;
    warnings.push(text);
  }
  const more = findings.length - warnings.length;
  if (more > 0)
    warnings.push(
      warning(strandedByChange.code, `and ${count(more, 'more workload')}; foothold plan lists them all`),
    );
  return warnings;
}

function conclude({ impacts }: Analysis, now: number, skipped: readonly string[]): Verdict {
  const verdicts = impacts.map((impact) => reviewImpact(impact, now, true).verdict);
  const failures = verdicts.flatMap((verdict) => verdict.failures);
  const findings = verdicts
    .flatMap((verdict) => verdict.findings)
    .sort((a, b) => Number(isError(b)) - Number(isError(a)))
    .map((finding): Finding => ({ ...finding, severity: 'warning' }));
  const warnings = [...warningsOf(findings), ...skipped];
  if (failures.length > 0)
    return { ...UNTOUCHED, outcome: 'failed', findings, failures, warnings: [...warnings, CRASHED] };
  return { ...UNTOUCHED, outcome: warnings.length > 0 ? 'warned' : 'admitted', findings, warnings };
}

const CRASHED = warning(strandedByChange.code, 'Foothold failed to judge this change; see its log');

const skippedWarning = (what: string): string =>
  warning(
    'too-large',
    `Foothold did not judge ${what}, as that would hold up other reviews; foothold plan does`,
  );

/** Where moving the pods passes the budget, a shorter second attempt looks only for workloads that are left with no node. */
function judge(ask: () => Question | undefined, view: ClusterView, policy: Policy, now: number): Verdict {
  let question: Question | undefined;
  const attempt = (withoutPods: boolean): Verdict => {
    question ??= ask();
    if (!question) return UNTOUCHED;
    const { change, workloads } = question;
    const skipped = withoutPods ? [skippedWarning('where the pods on these nodes would go')] : [];
    return conclude(analyse(change, view, policy, { workloads, withoutPods }), now, skipped);
  };
  const whole = bounded(() => attempt(false));
  const verdict =
    whole instanceof TooLargeError && question ? bounded(() => attempt(true), MOST_STEPS / 3) : whole;
  if (!(verdict instanceof TooLargeError)) return verdict;
  return { ...UNTOUCHED, outcome: 'skipped', warnings: [skippedWarning('this change')] };
}

/** The guard's verdict, or undefined for an object that is no Node and no node group. It never throws. */
export function reviewChange(
  request: ChangeRequest,
  view: ClusterView,
  policy: Policy,
  now: number,
): Verdict | undefined {
  const { operation, object, oldObject } = request;
  const resource = findResource(GUARDED, object ?? oldObject);
  if (!resource) return undefined;
  const judged = (operation === 'UPDATE' || operation === 'DELETE') && isObject(oldObject);
  if (!judged || policy.mode === 'off' || policy.checks[strandedByChange.code] === 'off')
    return { ...UNTOUCHED, outcome: 'skipped' };
  try {
    return judge(
      () => (resource === NODES ? aboutNode : aboutGroups)(request, view, policy),
      view,
      policy,
      now,
    );
  } catch (error) {
    if (error instanceof MalformedError) return { ...UNTOUCHED, outcome: 'skipped' };
    return {
      ...UNTOUCHED,
      outcome: 'failed',
      warnings: [CRASHED],
      failures: [{ code: strandedByChange.code, error }],
    };
  }
}
