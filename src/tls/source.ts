/** A certificate, or a chain that starts with it, and its private key, both as PEM. */
export interface KeyPair {
  readonly cert: string;
  readonly key: string;
}

/** Where the server gets the certificate that it presents. A source only ever offers a usable pair. */
export interface CertificateSource {
  current(): KeyPair;
  /** Calls the listener each time `current()` changes. */
  onChange(listener: (pair: KeyPair) => void): void;
  stop(): void;
}
