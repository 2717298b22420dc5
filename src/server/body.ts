import type { IncomingMessage } from 'node:http';
import type { ByteBudget, Holder } from './budget.js';
import { MAX_BODY_BYTES } from './limits.js';
import { Refusal } from './refusal.js';

const TOO_LARGE = new Refusal(413, `the body is larger than ${MAX_BODY_BYTES / 1024 / 1024} MiB`);
const BUSY = new Refusal(503, 'too many large reviews are in flight; try again');
const TOO_SLOW = new Refusal(503, 'the upload was too slow, and gave way to other reviews');
const ABANDONED = new Refusal(400, 'the connection closed before the body was whole');

// Each chunk is an object of its own, so a body sent a byte at a time weighs far more than its length.
const MIN_CHUNK_COST = 256;

/**
 * Collects a request's body within the budget, and calls `done` once. The caller releases the returned
 * holder when it has answered.
 */
export function readBody(
  request: IncomingMessage,
  budget: ByteBudget,
  now: number,
  done: (body: Buffer | Refusal) => void,
): Holder {
  const declared = Number(request.headers['content-length'] ?? 0);
  let chunks: Buffer[] | undefined = [];
  let size = 0;

  const finish = (result: Buffer | Refusal): void => {
    if (!chunks) return;
    chunks = undefined;
    holder.evict = undefined;
    if (result instanceof Refusal) budget.release(holder);
    done(result);
  };
  const holder: Holder = {
    startedAt: now,
    held: 0,
    evict: () => {
      finish(TOO_SLOW);
    },
  };

  request.on('data', (chunk: Buffer) => {
    if (!chunks) return;
    size += chunk.length;
    const cost = Math.max(chunk.length, MIN_CHUNK_COST);
    if (size > MAX_BODY_BYTES) finish(TOO_LARGE);
    else if (budget.take(holder, cost, Math.max(declared, holder.held + cost), performance.now())) {
      chunks.push(chunk);
    } else finish(BUSY);
  });
  request.on('end', () => {
    if (chunks) finish(chunks.length === 1 && chunks[0] ? chunks[0] : Buffer.concat(chunks, size));
  });
  request.on('error', () => {
    finish(ABANDONED);
  });
  if (declared > MAX_BODY_BYTES)
    queueMicrotask(() => {
      finish(TOO_LARGE);
    });
  return holder;
}
