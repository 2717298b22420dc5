/** A request that gets an HTTP error in place of a review. It is expected, so it needs no stack. */
export class Refusal {
  constructor(
    readonly status: 400 | 401 | 403 | 404 | 405 | 413 | 503,
    readonly message: string,
  ) {}
}
