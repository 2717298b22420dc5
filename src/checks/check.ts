import type { Additions } from '../additions/additions.js';
import type { Resource } from '../api/kubernetes.js';
import type { Shape } from '../catalogue/roles.js';
import type { ClusterView } from '../cluster/view.js';
import type { Policy, Severity } from '../policy/policy.js';
import type { Subject } from '../roles/subject.js';

/** A finding before the policy, waivers and the state of the view have had their say. */
export interface Draft {
  readonly severity: Severity;
  readonly field: string;
  readonly message: string;
  readonly evidence?: readonly string[];
  readonly fix: string;
  /** Why it might not hold. A draft with a doubt is never an error. */
  readonly doubt?: string;
}

/** What every check is given, whatever it judges. */
export interface CheckTarget {
  readonly view: ClusterView;
  readonly policy: Policy;
}

export interface Check<Target extends CheckTarget = Subject> {
  readonly code: string;
  /** One line, for SARIF and the policy's schema. */
  readonly summary: string;
  /** The resources that it reads. It only warns while one is stale, and is skipped if it needs nodes and has none. */
  readonly needs: readonly Resource[];
  /**
   * What it does on a dump that lacks some nodes, where most checks are skipped. One that `judges` takes each node by
   * itself. One that `warns` may be wrong there, but its silence would pass a change.
   */
  readonly onSomeNodes?: 'judges' | 'warns';
  /** It is a warning, whatever the policy says. */
  readonly neverRejects?: boolean;
  run(target: Target, now: number): Draft | undefined;
}

export interface WorkloadCheck extends Check {
  /** It runs only on workloads of this shape. */
  readonly shape?: Shape;
  /** Whether a patch with these additions could cause this error. If so, the patch is checked before it is used. */
  atRisk?(subject: Subject, additions: Additions): boolean;
}
