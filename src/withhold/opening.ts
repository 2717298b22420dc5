// What the blanket toleration would open to a workload that lacks it, and what the patch would then leave out.
import { NOTHING } from '../additions/additions.js';
import { BLANKET } from '../api/tolerations.js';
import type { Subject } from '../roles/subject.js';
import { exclude, type Exclusions } from './exclusions.js';
import { harmsOf } from './harm.js';
import { beyond, blockedTargets, type Harm, isNowhere, type Reach, reachOf } from './reach.js';

interface Opening {
  /** The targets that durable taints keep the workload off. */
  readonly blocked: Reach;
  readonly harms: readonly Harm[];
  readonly exclusions: Exclusions;
}

function open(subject: Subject): Opening | undefined {
  const blocked = blockedTargets(subject);
  if (isNowhere(blocked)) return undefined;
  const patched = subject.with({ ...NOTHING, tolerations: [BLANKET] });
  const reached = beyond(reachOf(patched), blocked);
  const harms = harmsOf(patched, reached, subject);
  return { blocked, harms, exclusions: exclude(patched, subject, harms, reached) };
}

/** Undefined if no target is blocked. */
export const openingOf = (subject: Subject): Opening | undefined =>
  subject.placement.memo(open, undefined, () => open(subject));
