import { setTimeout as sleep } from 'node:timers/promises';
import type { Daemon } from './processes.js';

export interface PollOptions {
  timeoutMs?: number;
  intervalMs?: number;
  /** Gives up at once if this program exits, and shows its output on failure. */
  daemon?: Daemon;
}

/** The first truthy result of `probe`. An exception counts as "not yet", and the last one is reported. */
export async function until<T>(
  what: string,
  probe: () => T | Promise<T>,
  { timeoutMs = 90_000, intervalMs = 100, daemon }: PollOptions = {},
): Promise<Exclude<NonNullable<T>, false>> {
  const deadline = Date.now() + timeoutMs;
  for (;;) {
    let last = '';
    try {
      const result = await probe();
      if (result) return result as Exclude<NonNullable<T>, false>;
    } catch (error) {
      last = `: ${(error as Error).message}`;
    }
    if (Date.now() > deadline || daemon?.running === false) {
      const log = daemon
        ? `\n${daemon.command} ${daemon.running ? 'says' : 'exited'}:\n${daemon.output.slice(-3000)}`
        : '';
      throw new Error(`Gave up waiting for ${what}${last}${log}`);
    }
    await sleep(intervalMs);
  }
}
