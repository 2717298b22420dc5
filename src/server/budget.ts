/** One request body that is held in memory. */
export interface Holder {
  readonly startedAt: number;
  /** Counted against the budget so far. Only the budget changes it. */
  held: number;
  /** Gives up the upload. Absent once the body is whole. */
  evict: (() => void) | undefined;
}

export interface BudgetLimits {
  readonly totalBytes: number;
  /** How much of the total a large body may find in use. The rest is kept for small ones. */
  readonly largeBytes: number;
  /** A body up to this size is an everyday review, and goes before any upload in progress. */
  readonly smallBytes: number;
  /** An upload that has taken this long gives way to any other. */
  readonly slowMs: number;
}

/**
 * Caps the bytes of request bodies in memory. It counts what has arrived, not what a header promises, so
 * that an idle connection holds nothing.
 */
export class ByteBudget {
  #used = 0;
  /** Oldest first. */
  readonly #holders = new Set<Holder>();

  constructor(private readonly limits: BudgetLimits) {}

  /** `expected` is the size of the whole body, as far as it is known. False if there is no room. */
  take(holder: Holder, bytes: number, expected: number, now: number): boolean {
    const { totalBytes, largeBytes, smallBytes, slowMs } = this.limits;
    const large = expected > smallBytes;
    const limit = large ? largeBytes : totalBytes;
    if (this.#used + bytes > limit) {
      for (const other of this.#holders) {
        if (large && now - other.startedAt < slowMs) continue;
        if (other === holder || !other.evict) continue;
        this.release(other);
        other.evict();
        if (this.#used + bytes <= limit) break;
      }
      if (this.#used + bytes > limit) return false;
    }
    this.#holders.add(holder);
    holder.held += bytes;
    this.#used += bytes;
    return true;
  }

  release(holder: Holder): void {
    this.#used -= holder.held;
    holder.held = 0;
    this.#holders.delete(holder);
  }
}
