/** A request that gets an HTTP error in place of a review. It is expected, so it needs no stack. */
export class Refusal {
  constructor(
    readonly status: 400 | 403 | 404 | 413 | 500 | 503,
    readonly message: string,
  ) {}
}
