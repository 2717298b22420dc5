import { randomBytes } from 'node:crypto';
import { isIP } from 'node:net';
import type { generate } from 'selfsigned';
import type { KeyPair } from './source.js';

export interface Validity {
  /** Milliseconds since the epoch. */
  readonly now: number;
  readonly lifetimeMs: number;
}

type Options = NonNullable<Parameters<typeof generate>[1]>;

// An API server whose clock is behind must not see a certificate from the future.
const BACKDATE_MS = 3_600_000;
const MAX_COMMON_NAME = 64;

export function issueCa(validity: Validity): Promise<KeyPair> {
  // The certificates carry no key identifiers, so the name is what tells two CAs of one bundle apart.
  return issue(`foothold-ca-${randomBytes(6).toString('hex')}`, validity, {
    extensions: [
      { name: 'basicConstraints', cA: true, critical: true },
      { name: 'keyUsage', keyCertSign: true, cRLSign: true, critical: true },
    ],
  });
}

/** A certificate for the given DNS names and IP addresses, signed by a CA from `issueCa`. */
export function issueLeaf(
  ca: KeyPair,
  names: readonly string[],
  validity: Validity,
  usage: 'serverAuth' | 'clientAuth' = 'serverAuth',
): Promise<KeyPair> {
  const commonName = names.find((name) => name.length <= MAX_COMMON_NAME) ?? 'foothold';
  return issue(commonName, validity, {
    ca,
    extensions: [
      { name: 'basicConstraints', cA: false, critical: true },
      { name: 'keyUsage', digitalSignature: true, critical: true },
      { name: 'extKeyUsage', [usage]: true },
      {
        name: 'subjectAltName',
        altNames: names.map((name) => (isIP(name) ? { type: 7, ip: name } : { type: 2, value: name })),
      },
    ],
  });
}

async function issue(commonName: string, { now, lifetimeMs }: Validity, options: Options): Promise<KeyPair> {
  // Most processes never issue a certificate, and need not hold the library in memory.
  const selfsigned = await import('selfsigned');
  const pems = await selfsigned.generate([{ name: 'commonName', value: commonName }], {
    keyType: 'ec',
    // The default is SHA-1, which Go refuses.
    algorithm: 'sha256',
    notBeforeDate: new Date(now - BACKDATE_MS),
    notAfterDate: new Date(now + lifetimeMs),
    ...options,
  });
  return { cert: `${pems.cert.trimEnd()}\n`, key: pems.private };
}
