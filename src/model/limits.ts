import { TooLargeError } from './errors.js';

/** Far above what people write, and low enough that one review cannot hold up the others. */
export const LIMITS = {
  tolerations: 1000,
  'affinity terms': 1000,
  'selector requirements': 4000,
  'selector values': 50_000,
  containers: 1000,
  'canary spread keys': 20,
} as const;

export function enforceLimit(what: keyof typeof LIMITS, amount: number): void {
  if (amount > LIMITS[what]) {
    throw new TooLargeError(`it has ${amount} ${what}, and the limit is ${LIMITS[what]}`);
  }
}
