// Memory, start-up and latency with a real API server behind Foothold.
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { faultProxy } from '../e2e/harness/fault-proxy.js';
import { Cluster, foothold, register, succeed } from '../e2e/harness/index.js';
import { conditions, fullNode, nodeName } from './nodes.js';
import {
  IMAGE_ENV,
  type Load,
  median,
  range,
  startEmpty,
  startFoothold,
  table,
  type Target,
  whole,
  wrk,
  writeReviews,
} from './tools.js';
import { installed, NAMESPACES, reviewed } from './workloads.js';

export const NODES = 5000;
export const WORKLOADS = 10_000;
const SIZES = [
  [100, 500],
  [1000, 2000],
  [NODES, 0],
  [NODES, WORKLOADS],
] as const;

const pathOf = ({ kind, metadata }: any) =>
  `/apis/apps/v1/namespaces/${metadata.namespace}/${kind.toLowerCase()}s`;

/** A control plane that is filled in steps. */
export class LargeCluster {
  private nodes = 0;
  private workloads = 0;
  private constructor(readonly cluster: Cluster) {}

  static async start(): Promise<LargeCluster> {
    // Keeps etcd small while nodes churn.
    const cluster = await Cluster.start({ apiServerFlags: ['--etcd-compaction-interval=1m'] });
    for (const name of NAMESPACES) await cluster.addNamespace(name);
    return new LargeCluster(cluster);
  }

  async fill(nodes: number, workloads: number): Promise<void> {
    await this.cluster.addNodes(range(nodes - this.nodes, (index) => fullNode(this.nodes + index)));
    const queue = range(
      Math.abs(workloads - this.workloads),
      (index) => Math.min(workloads, this.workloads) + index,
    ).values();
    const worker = async () => {
      for (const index of queue) {
        const object = installed(index);
        if (workloads > this.workloads) await this.cluster.api('POST', pathOf(object), object);
        else await this.cluster.api('DELETE', `${pathOf(object)}/${object.metadata.name}`);
      }
    };
    await Promise.all(range(8, worker));
    [this.nodes, this.workloads] = [nodes, workloads];
  }

  serve(kubeconfig = this.cluster.kubeconfig) {
    return startFoothold(this.cluster.folder, ['--kubeconfig', kubeconfig], IMAGE_ENV);
  }
}

/** Calls `change` at a steady rate while `work` runs. Gives the result, and the rate that was reached. */
export async function during<T>(
  perSecond: number,
  change: (index: number) => Promise<unknown>,
  work: () => Promise<T>,
) {
  const startedAt = performance.now();
  let [next, done, running] = [0, 0, true];
  const worker = async () => {
    while (running) {
      const index = next++;
      await sleep(startedAt + (index * 1000) / perSecond - performance.now());
      await change(index);
      done++;
    }
  };
  const workers = range(Math.min(16, perSecond), worker);
  const result = await work().finally(() => (running = false));
  const [changes, seconds] = [done, (performance.now() - startedAt) / 1000];
  await Promise.all(workers);
  return { result, changes, reached: changes / seconds };
}

export async function sizing(large: LargeCluster): Promise<void> {
  const reviews = writeReviews(large.cluster.folder);
  const rows: string[][] = [];
  for (const [nodes, workloads] of SIZES) {
    await large.fill(nodes, workloads);
    const server = await large.serve();
    for (const route of ['mutate', 'validate']) await wrk(`${server.url}/${route}`, reviews, 10);
    rows.push([
      whole(nodes),
      whole(workloads),
      `${server.secondsToReady.toFixed(1)} s`,
      `${whole(server.memory('VmHWM'))} MiB`,
    ]);
    await server.daemon.stop();
  }
  table(
    `Sizing, with NODE_OPTIONS=${IMAGE_ENV.NODE_OPTIONS}`,
    ['Nodes', 'Workloads', 'Time to ready', 'Peak memory under load'],
    rows,
  );
}

export async function latency(large: LargeCluster): Promise<void> {
  await large.fill(NODES, WORKLOADS);
  const { cluster } = large;
  const reviews = writeReviews(cluster.folder);
  const proxy = await faultProxy(cluster);
  const server = await large.serve(proxy.kubeconfig);
  const load = (seconds = 10) => wrk(`${server.url}/validate`, reviews, seconds);
  const rows: string[][] = [];
  const row = (what: string, { rate, p50, p99, max }: Load) =>
    rows.push([what, whole(rate), ...[p50, p99, max].map((ms) => `${ms.toFixed(1)} ms`)]);
  const path = (index: number) => `/api/v1/nodes/${nodeName(index % NODES)}`;
  const relabel = (index: number) =>
    cluster.api('PATCH', path(index), { metadata: { labels: { turn: `${Date.now()}` } } });

  // The first audit and its Events are over by the end of this.
  await load(30);
  row('Nothing changes', await load());
  row('The continuous audit judges every workload, again and again', (await during(2, relabel, load)).result);
  const busy = await during(100, relabel, load);
  row(`${whole(busy.reached)} nodes change each second, with the audit`, busy.result);
  proxy.expireWatches();
  row('Every resource is listed again', await load());
  table(
    'Latency of /validate at full load; 5,000 nodes, 10,000 workloads',
    ['While', 'Reviews a second', 'p50', 'p99', 'Longest'],
    rows,
  );

  await sleep(30_000);
  const heartbeat = (index: number) =>
    cluster.api('PATCH', `${path(index)}/status`, { status: { conditions: conditions(new Date()) } });
  const before = server.cpuSeconds();
  const { changes } = await during(100, heartbeat, () => sleep(10_000));
  const each = ((server.cpuSeconds() - before) / changes) * 1000;
  console.log(
    `\nA node's heartbeat costs ${each.toFixed(2)} ms of CPU. Peak memory through all of this: ${whole(server.memory('VmHWM'))} MiB.`,
  );
  await server.daemon.stop();
  proxy.close();
}

export async function dryRun(large: LargeCluster): Promise<void> {
  await large.fill(NODES, WORKLOADS);
  const { cluster } = large;
  const ours = await large.serve();
  const empty = await startEmpty(cluster.folder, IMAGE_ENV);
  await sleep(20_000);
  const agent = reviewed(4);
  const time = async (times: number, write: () => Promise<unknown>) => {
    const took: number[] = [];
    for (let index = 0; index < times; index++) {
      const startedAt = performance.now();
      await write();
      took.push(performance.now() - startedAt);
    }
    return median(took);
  };
  const use = async (target: Target | undefined) => {
    if (target) return register(cluster, { url: target.url, certDir: join(cluster.folder, 'tls') } as any);
    await succeed(
      cluster.kubectl('delete mutatingwebhookconfigurations,validatingwebhookconfigurations --all'),
    );
    await sleep(1000);
  };

  const cases = [
    ['Foothold', ours],
    ['An empty webhook', empty],
    ['No webhook', undefined],
  ] as const;
  const results = cases.map(() => ({ request: [] as number[], kubectl: [] as number[] }));
  for (let round = 0; round < 3; round++) {
    for (const [index, [, target]] of cases.entries()) {
      await use(target);
      results[index]!.request.push(
        await time(300, () => cluster.api('POST', `${pathOf(agent)}?dryRun=All`, agent)),
      );
      results[index]!.kubectl.push(await time(15, () => succeed(cluster.apply(agent, '--dry-run=server'))));
    }
  }
  const rows = cases.map(([name], index) => [
    name,
    `${median(results[index]!.request).toFixed(1)} ms`,
    `${whole(median(results[index]!.kubectl))} ms`,
  ]);
  table(
    'A dry run of an agent that gets a patch',
    ['Registered', 'The API request', '`kubectl apply --dry-run=server`'],
    rows,
  );
  await Promise.all([ours.daemon.stop(), empty.daemon.stop()]);

  const startedAt = performance.now();
  const { stdout, stderr } = await foothold(cluster, 'audit -o json');
  const seconds = (performance.now() - startedAt) / 1000;
  if (!stdout) throw new Error(stderr);
  console.log(
    `\n\`foothold audit\` of ${whole(JSON.parse(stdout).workloads.length)} workloads on the live cluster: ${seconds.toFixed(1)} s.`,
  );
}

/** Nodes with ever new names and taint values replace the oldest, while reviews flow. */
export async function churn(large: LargeCluster, minutes: number): Promise<void> {
  await large.fill(NODES, WORKLOADS);
  const { cluster } = large;
  const reviews = writeReviews(cluster.folder);
  const server = await large.serve();
  const replace = async (index: number) => {
    const node = fullNode(NODES + index);
    node.spec.taints.push({ key: 'example.com/lease', value: `lease-${index}`, effect: 'NoSchedule' });
    await cluster.api('POST', '/api/v1/nodes', node);
    await cluster.api('DELETE', `/api/v1/nodes/${nodeName(index + 3)}`);
  };
  const samples: string[] = [];
  const { changes } = await during(25, replace, async () => {
    for (let minute = 0; minute < minutes; minute++) {
      await Promise.all([wrk(`${server.url}/validate`, reviews, 10), sleep(60_000)]);
      samples.push(whole(server.memory('VmRSS')));
    }
  });
  table(
    `Memory while ${whole(changes)} nodes are replaced`,
    ['Minute', ...range(minutes, (minute) => `${minute + 1}`)],
    [['MiB', ...samples]],
  );
  await server.daemon.stop();
}
