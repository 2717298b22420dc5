import type { Server } from 'node:https';
import { setImmediate as nextTurn, setTimeout as sleep } from 'node:timers/promises';

export interface DrainTimes {
  /** Keep listening until no review has come for this long... */
  readonly quietMs: number;
  /** ...but no longer than this. */
  readonly lingerMs: number;
}

const POLL_MS = 25;
// For a request whose first bytes are on their way when the listener closes.
const LATE_REQUEST_MS = 1000;
const FINISH_MS = 15_000;

/** The reviews in progress, and how to stop without dropping one. */
export class Traffic {
  draining = false;
  #inFlight = 0;
  #lastAt = -Infinity;

  begin(now: number): void {
    this.#inFlight++;
    this.#lastAt = now;
  }

  readonly end = (): void => {
    this.#inFlight--;
  };

  /**
   * A pod gets SIGTERM before the API servers learn that it is going, so reviews may still come. They are
   * answered with `Connection: close`, which moves each client on at a safe moment.
   */
  async drain(server: Server, { quietMs, lingerMs }: DrainTimes): Promise<void> {
    this.draining = true;
    const start = performance.now();
    await waitFor(() => performance.now() - Math.max(start, this.#lastAt) >= quietMs, lingerMs);

    await acceptBacklog(server);
    let closed = false;
    server.close(() => (closed = true));
    await waitFor(() => closed, LATE_REQUEST_MS);
    await waitFor(() => closed || this.#inFlight === 0, FINISH_MS);
    server.closeAllConnections();
  }
}

/** Closing the listener resets the connections that the kernel has made and Node has not accepted yet. */
async function acceptBacklog(server: Server): Promise<void> {
  const deadline = performance.now() + LATE_REQUEST_MS;
  let accepted = 0;
  server.on('connection', () => accepted++);
  for (let before = -1; before !== accepted && performance.now() < deadline;) {
    before = accepted;
    await nextTurn();
  }
}

async function waitFor(done: () => boolean, limitMs: number): Promise<void> {
  const deadline = performance.now() + limitMs;
  while (!done() && performance.now() < deadline) await sleep(POLL_MS);
}
