/** Does its work, and returns the step that sends the answer. */
export type Job = () => () => void;

/** Answers that are ready wait no longer than this for the rest of their batch. */
const HOLD_MS = 2;

/**
 * Runs the jobs that arrive in one turn of the event loop together. A busy server is faster when it reads
 * all its requests, then judges all, then answers all, than when it takes each through the three in turn.
 */
export function createBatcher(): (job: Job) => void {
  let waiting: Job[] = [];
  const drain = (): void => {
    const jobs = waiting;
    waiting = [];
    const ready: (() => void)[] = [];
    let heldSince = performance.now();
    for (const job of jobs) {
      ready.push(job());
      if (performance.now() - heldSince < HOLD_MS) continue;
      for (const send of ready.splice(0)) send();
      heldSince = performance.now();
    }
    for (const send of ready) send();
  };
  return (job) => {
    if (waiting.push(job) === 1) setImmediate(drain);
  };
}
