// Runs the checks, and settles each finding's severity.
import type { Shape } from '../catalogue/roles.js';
import { NODES } from '../cluster/resources.js';
import { describeUnseen } from '../cluster/unseen.js';
import type { Subject } from '../roles/subject.js';
import { TooLargeError } from '../util/errors.js';
import { reopened } from '../withhold/reach.js';
import { WORKLOAD_CHECKS } from './all.js';
import { doubtAboutError } from './certainty.js';
import type { Check, CheckTarget, WorkloadCheck } from './check.js';
import { type Code, type Finding, isError } from './finding.js';
import { impossibleSelector } from './impossible-selector.js';
import { noMatchingNodes } from './no-matching-nodes.js';
import { noSchedulableNode } from './no-schedulable-node.js';

/** The finding as a warning, with the reason among its evidence if it was an error. */
export function soften(finding: Finding, reason: string): Finding {
  return isError(finding)
    ? { ...finding, severity: 'warning', evidence: [...finding.evidence, reason] }
    : finding;
}

function runCheck<T extends CheckTarget>(check: Check<T>, target: T, now: number): Finding | undefined {
  const { policy, view } = target;
  const setting = policy.checks[check.code];
  const isPartial = view.unseen(NODES) === 'partial';
  const lacksNodes = view.nodes.size === 0 || (isPartial && !check.onSomeNodes);
  if (setting === 'off' || (lacksNodes && check.needs.includes(NODES))) return undefined;
  const draft = check.run(target, now);
  if (!draft) return undefined;
  const { field, message, fix, severity, doubt } = draft;
  const evidence = [...new Set(draft.evidence)];
  const finding = {
    code: check.code,
    severity: check.neverRejects ? 'warning' : (setting ?? severity),
    field,
    message,
    evidence,
    fix,
  };
  if (doubt) return { ...finding, severity: 'warning', evidence: [...evidence, `not certain: ${doubt}`] };
  if (isPartial && check.onSomeNodes === 'warns')
    return soften(finding, `not certain: ${describeUnseen(NODES, 'partial')}`);
  const stale = check.needs.find((resource) => view.isStale(resource));
  return stale ? soften(finding, `not certain: ${describeUnseen(stale, 'stale')}`) : finding;
}

/** Every finding, waived or not. A check that crashes is added to `failures`, and the others still run. */
export function runChecks<T extends CheckTarget>(
  checks: readonly Check<T>[],
  target: T,
  now: number,
  failures: Failure[] = [],
): Finding[] {
  const findings: Finding[] = [];
  for (const check of checks) {
    try {
      const finding = runCheck(check, target, now);
      if (finding) findings.push(finding);
    } catch (error) {
      if (error instanceof TooLargeError) throw error;
      failures.push({ code: check.code, error });
    }
  }
  return findings;
}

const checksFor = (wanted: Shape) => WORKLOAD_CHECKS.filter(({ shape = wanted }) => shape === wanted);
const BY_SHAPE = { daemon: checksFor('daemon'), replicated: checksFor('replicated') };

/** The checks that run as if no node were withheld, as they would blame the author for Foothold's patch. */
const ABOUT_REACH = new Set([impossibleSelector, noMatchingNodes, noSchedulableNode]);

function runOnWorkload(
  checks: readonly WorkloadCheck[],
  subject: Subject,
  now: number,
  failures?: Failure[],
): Finding[] {
  const opened = reopened(subject);
  const findings =
    opened === subject
      ? runChecks(checks, subject, now, failures)
      : checks.flatMap((check) =>
          runChecks([check], ABOUT_REACH.has(check) ? opened : subject, now, failures),
        );
  return findings.map((finding) => {
    const check = isError(finding) && checks.find(({ code }) => code === finding.code);
    const doubt = check && doubtAboutError(check, subject);
    return doubt ? soften(finding, `not certain: ${doubt}`) : finding;
  });
}

export function checkWorkload(subject: Subject, now: number, failures?: Failure[]): Finding[] {
  return runOnWorkload(BY_SHAPE[subject.workload.kind.shape], subject, now, failures);
}

/** Runs only the checks behind these findings, on another form of the workload. */
export function checkAgain(findings: readonly Finding[], subject: Subject, now: number): Finding[] {
  const checks = BY_SHAPE[subject.workload.kind.shape].filter((check) =>
    findings.some(({ code }) => code === check.code),
  );
  return runOnWorkload(checks, subject, now);
}

export interface Failure {
  /** The check that crashed, or `review` for anything else. */
  readonly code: Code;
  readonly error: unknown;
}
