import { TooLargeError } from '../util/errors.js';
import type { Requirement } from './kubernetes.js';

/** The most of each that a workload may have: far above what people write, and low enough to keep a review short. */
const LIMITS = {
  tolerations: 1000,
  'affinity terms': 1000,
  'selector requirements': 4000,
  'selector values': 50_000,
  // Each may be compared with a different value on every node.
  'Gt and Lt comparisons': 50,
  containers: 1000,
  'canary spread keys': 20,
  'spread constraints': 20,
  'resource names': 1000,
  claims: 1000,
  labels: 10_000,
} as const;

/** Says that an amount is past its limit. Undefined if it is not. */
export function excess(what: keyof typeof LIMITS, amount: number): string | undefined {
  return amount > LIMITS[what] ? `it has ${amount} ${what}, and the limit is ${LIMITS[what]}` : undefined;
}

export function isComparison({ operator }: { operator?: string }): boolean {
  return operator === 'Gt' || operator === 'Lt';
}

export function excessRequirements(
  lists: readonly (readonly Requirement[] | undefined)[],
  more = 0,
): string | undefined {
  let requirements = more;
  let values = 0;
  let comparisons = 0;
  for (const list of lists) {
    for (const requirement of list ?? []) {
      requirements++;
      if (isComparison(requirement)) comparisons++;
      values += requirement.values?.length ?? 0;
    }
  }
  return (
    excess('selector requirements', requirements) ??
    excess('selector values', values) ??
    excess('Gt and Lt comparisons', comparisons)
  );
}

export function refuse(reason: string | undefined): void {
  if (reason) throw new TooLargeError(reason);
}

export function enforceLimit(what: keyof typeof LIMITS, amount: number): void {
  refuse(excess(what, amount));
}
