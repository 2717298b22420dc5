// The rotation plan, free of I/O. The webhooks fail open, so a step out of order would go unnoticed:
// a new CA goes into the Secret, then into every bundle, and only after a wait does the leaf change.
import type { X509Certificate } from 'node:crypto';
import type { Contents, Credential } from './secret-format.js';
import { expiryOf, hasName, includes, isTrusted } from './x509.js';

const DAY_MS = 86_400_000;
export const CA_LIFETIME_MS = 3650 * DAY_MS;
export const LEAF_LIFETIME_MS = 365 * DAY_MS;
const RENEW_LEAF_MS = 120 * DAY_MS;
/** A CA retires while a leaf that it signed would still expire first. */
const RENEW_CA_MS = LEAF_LIFETIME_MS;

/** Time for every API server to read a changed registration. */
export const SETTLE_MS = 10_000;
/** Time for every replica to stop presenting a leaf whose CA was taken out of the Secret. */
export const LINGER_MS = 3 * SETTLE_MS;
/** A leaf this close to its end is not worth waiting with. */
const LAST_MOMENT_MS = 3_000;

/** What the API server trusts. */
export interface Trust {
  /** The `caBundle` of each webhook. Undefined where the registrations may not be read. */
  readonly bundles: readonly (readonly X509Certificate[])[] | undefined;
  /** The CAs that are in every bundle, and since when this replica has seen them there. */
  readonly common: readonly { readonly ca: X509Certificate; readonly since: number }[];
}

export interface SecretPlan {
  /** What the Secret keeps. */
  readonly keep: Contents;
  readonly issueCa: boolean;
  readonly issueLeaf: boolean;
}

export function observeTrust(bundles: Trust['bundles'], earlier: Trust | undefined, now: number): Trust {
  const common = (bundles?.[0] ?? [])
    .filter((ca) => bundles?.every((bundle) => includes(bundle, ca)))
    .map((ca) => earlier?.common.find((known) => known.ca.raw.equals(ca.raw)) ?? { ca, since: now });
  return { bundles, common };
}

/**
 * What a Secret that Foothold manages needs next. `lastGood` is what this replica last saw in it: putting
 * that back after a deletion or damage changes nothing that the API server sees.
 */
export function planSecret(
  stored: Contents,
  lastGood: Contents | undefined,
  trust: Trust,
  hosts: readonly string[],
  now: number,
): SecretPlan {
  const usableLeaf = ({ leaf, authorities }: Contents) =>
    leaf && hosts.every((host) => hasName(leaf.certificate, host)) && isTrusted(leaf.chain, authorities, now)
      ? leaf
      : undefined;
  const keep = (stored.signer ?? usableLeaf(stored)) ? stored : (lastGood ?? stored);
  const leaf = usableLeaf(keep);
  const { signer } = keep;

  if (signer === undefined || expiryOf(signer.certificate) - now < RENEW_CA_MS) {
    return { keep, issueCa: true, issueLeaf: leaf === undefined };
  }
  if (leaf === undefined) return { keep, issueCa: false, issueLeaf: true };
  const issueLeaf = isTrusted(leaf.chain, signer.chain, now)
    ? expiryOf(leaf.certificate) - now < RENEW_LEAF_MS
    : isSettled(signer, trust, now) || !isWorthKeeping(leaf, trust, now);
  return { keep, issueCa: false, issueLeaf };
}

/**
 * Whether a replica may present the Secret's leaf in place of its current one. Whoever wrote the Secret may
 * have changed the CA and the leaf at once, so each replica keeps the order for itself too.
 */
export function maySwitch(current: Credential, next: Credential, trust: Trust, now: number): boolean {
  // With the bundles out of sight there is nothing to wait for.
  if (trust.bundles === undefined) return true;
  const sameCa = trust.common.some(({ ca }) =>
    [current, next].every(({ chain }) => isTrusted(chain, [ca], now)),
  );
  return sameCa || isSettled(next, trust, now) || !isWorthKeeping(current, trust, now);
}

/** The next `caBundle`: the Secret's CAs and, while a replica may still depend on them, those already there. */
export function planBundle(
  bundle: readonly X509Certificate[],
  authorities: readonly X509Certificate[],
  lingering: boolean,
  now: number,
): X509Certificate[] {
  const others = lingering ? bundle.filter((ca) => !includes(authorities, ca) && expiryOf(ca) > now) : [];
  return [...authorities, ...others];
}

function isSettled({ chain }: Credential, { common }: Trust, now: number): boolean {
  return common.some(({ ca, since }) => now - since >= SETTLE_MS && isTrusted(chain, [ca], now));
}

function isWorthKeeping({ certificate, chain }: Credential, { bundles }: Trust, now: number): boolean {
  const soon = now + LAST_MOMENT_MS;
  return bundles?.some((bundle) => isTrusted(chain, bundle, soon)) ?? expiryOf(certificate) > soon;
}
