// The peak memory of `serve` through a relist and under load, and what it does when the Pods do not fit.
import { readFileSync } from 'node:fs';
import { setTimeout as sleep } from 'node:timers/promises';
import { until } from '../e2e/harness/index.js';
import { podsAt, workloadsAt } from './cluster.js';
import { flood } from './flood.js';
import { latency } from './latency.js';
import type { StandIn } from './stand-in.js';
import { type Foothold, IMAGE_ENV, startFoothold, table, whole, wrk, writeReviews } from './tools.js';

const MIB = 2 ** 20;
/** Long enough for the compiler to have taken its share. */
const LOAD_MS = 7500;
const droppedPods = ({ log }: Foothold) => readFileSync(log, 'utf8').includes('dropped the Pods');

/** Sends reviews to both routes in turn until `work` is done. Gives the longest that one took, in ms. */
export async function underLoad(
  server: Foothold,
  reviews: string,
  work: Promise<void>,
  connections?: number,
): Promise<number> {
  let [done, longest] = [false, 0];
  const finished = work.finally(() => (done = true));
  finished.catch(() => undefined);
  do {
    for (const route of ['mutate', 'validate'])
      longest = Math.max(longest, (await wrk(`${server.url}/${route}`, reviews, 2, connections)).max);
  } while (!done);
  await finished;
  return longest;
}

export async function memory(folder: string, standIns: StandIn[]): Promise<void> {
  const reviews = writeReviews(folder);
  const rows: string[][] = [];
  const largest = standIns.findLast(({ owners }) => owners === 'workloads');
  for (const standIn of standIns) {
    const { nodes, owners, kubeconfig } = standIn;
    const startedAt = performance.now();
    const server = await startFoothold(folder, ['--kubeconfig', kubeconfig]);
    await standIn.watched(server.daemon);
    const listedAfter = (performance.now() - startedAt) / 1000;
    const startCpu = server.cpuSeconds();
    if (standIn === largest) await latency(server, reviews);
    await standIn.churning(() => underLoad(server, reviews, sleep(LOAD_MS)));
    // With more connections, reviews would take nearly all the CPU, and the list would last for minutes.
    const longest = await underLoad(server, reviews, standIn.relist(server.daemon), 4);
    const [heap, peak] = [await server.metric('heap_used_bytes'), server.memory('VmHWM')];
    await flood(server);
    rows.push([
      whole(nodes),
      `${whole(podsAt(nodes))}${owners === 'jobs' ? ' of Jobs' : ''}${droppedPods(server) ? ', DROPPED' : ''}`,
      whole(workloadsAt(nodes)),
      `${listedAfter.toFixed(1)} s`,
      `${startCpu.toFixed(1)} s`,
      ...[heap / MIB, peak, server.memory('VmHWM')].map((each) => `${whole(each)} MiB`),
      `${whole(longest)} ms`,
    ]);
    await server.daemon.stop();
  }
  table(
    `Memory, with NODE_OPTIONS=${IMAGE_ENV.NODE_OPTIONS}`,
    [
      'Nodes',
      'Pods',
      'Workloads',
      'Start-up',
      'Its CPU',
      'Heap in use',
      'Peak memory',
      'In a flood',
      'Longest review in a relist',
    ],
    rows,
  );
}

/** A heap that holds the nodes and the workloads, but not the Pods. */
const SMALL_HEAP_MIB = 80;

export async function overflow(folder: string, { kubeconfig, nodes }: StandIn): Promise<void> {
  const NODE_OPTIONS = `${IMAGE_ENV.NODE_OPTIONS} --max-old-space-size=${SMALL_HEAP_MIB}`;
  const server = await startFoothold(folder, ['--kubeconfig', kubeconfig], { ...IMAGE_ENV, NODE_OPTIONS });
  await until(`the Pods to overflow ${SMALL_HEAP_MIB} MiB`, async () => droppedPods(server), {
    daemon: server.daemon,
    timeoutMs: 90_000,
  });
  const { rate } = await wrk(`${server.url}/validate`, writeReviews(folder), 2);
  console.log(
    `\nAt ${whole(nodes)} nodes with a heap of ${SMALL_HEAP_MIB} MiB, Foothold dropped the Pods, said so, and ` +
      `answered ${whole(rate)} reviews a second. Peak memory: ${whole(server.memory('VmHWM'))} MiB.`,
  );
  await server.daemon.stop();
}
