import { once } from 'node:events';
import { setTimeout as sleep } from 'node:timers/promises';
import { destination, type Logger, pino, stdTimeFunctions } from 'pino';

export type Log = Pick<Logger, 'info' | 'warn' | 'error'>;

const FLUSH_MS = 100;
const CLOSE_MS = 2000;

/** JSON lines on stdout, written in batches so that no review waits for a write. */
export function openLog(): { log: Logger; close: () => Promise<void> } {
  const stream = destination({
    fd: 1,
    sync: false,
    minLength: 8192,
    // If nothing reads the log, lines are dropped rather than heaped up.
    maxLength: 4 * 1024 * 1024,
  });
  const timer = setInterval(() => {
    stream.flush();
  }, FLUSH_MS).unref();
  const log = pino(
    { base: null, timestamp: stdTimeFunctions.isoTime, formatters: { level: (level) => ({ level }) } },
    stream,
  );

  async function close(): Promise<void> {
    clearInterval(timer);
    log.level = 'silent';
    const closed = once(stream, 'close').catch(() => undefined);
    stream.end();
    await Promise.race([closed, sleep(CLOSE_MS, undefined, { ref: false })]);
  }
  return { log, close };
}
