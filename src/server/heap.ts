import { getHeapSpaceStatistics, getHeapStatistics, setFlagsFromString } from 'node:v8';
import { runInNewContext } from 'node:vm';

/** Past this share of the limit, V8 spends most of its time collecting, and soon ends the process. */
const FULL = 0.85;
/** With nothing to let go of, more collections would only hold up the reviews. */
const REST_MS = 60_000;

export interface Heap {
  /** After the last full collection, so that garbage does not count. */
  readonly usedBytes: number;
  readonly limitBytes: number;
}

/** NODE_OPTIONS takes none of these flags. */
export function tuneHeap(): void {
  // What a list reads is kept, so V8 would learn to put what a review reads, by the same code, in the old space.
  setFlagsFromString('--no-allocation-site-pretenuring');
  // So little survives a review that waking other threads to copy it costs more than the copying.
  setFlagsFromString('--no-parallel-scavenge');
  // Node.js 24 collects no young garbage while it marks the old, and a list piles up 40 MiB meanwhile. This is as in 20.
  setFlagsFromString('--no-separate-gc-phases');
}

/**
 * Calls `makeRoom` when what is still in use nearly fills the heap; it says whether it let go of anything.
 * Returns a reader of the heap's state.
 */
export function watchHeap(makeRoom: (heap: Heap) => Promise<boolean>): () => Heap {
  const limitBytes = oldSpaceLimit();
  let usedBytes = oldSpaceUsed();
  let restsUntil = 0;
  const collect = (): void => {
    collectGarbage();
    usedBytes = oldSpaceUsed();
  };
  const isFull = (): boolean => usedBytes > FULL * limitBytes;
  afterEachFullCollection(() => {
    usedBytes = oldSpaceUsed();
    if (!isFull() || performance.now() < restsUntil) return;
    // V8's own collection runs beside the program, and keeps all that was allocated meanwhile.
    collect();
    if (!isFull()) return;
    restsUntil = performance.now() + REST_MS;
    void makeRoom({ usedBytes, limitBytes }).then((made) => {
      if (!made) return;
      restsUntil = 0;
      collect();
    });
  });
  return () => ({ usedBytes, limitBytes });
}

// Only a full collection finalizes an object. A PerformanceObserver would be called for the young ones too.
const finalizers = new FinalizationRegistry<() => void>((listener) => {
  listener();
  afterEachFullCollection(listener);
});

function afterEachFullCollection(listener: () => void): void {
  finalizers.register({}, listener);
}

function collectGarbage(): void {
  setFlagsFromString('--expose-gc');
  (runInNewContext('gc') as () => void)();
}

function oldSpaceUsed(): number {
  return getHeapSpaceStatistics()
    .filter(({ space_name }) => !space_name.startsWith('new_'))
    .reduce((sum, { space_used_size }) => sum + space_used_size, 0);
}

/** V8 reports only the limit of the whole heap, which includes room that nothing can stay in. */
function oldSpaceLimit(): number {
  const flags = [process.env.NODE_OPTIONS, ...process.execArgv].join(' ');
  const mebibytes = [...flags.matchAll(/--max[-_]old[-_]space[-_]size=(\d+)/g)].at(-1)?.[1];
  return Number(mebibytes) * 2 ** 20 || getHeapStatistics().heap_size_limit;
}
