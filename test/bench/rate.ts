// Reviews a second against an empty handler: on a new replica, on a warm one, and while the cluster changes.
import { join } from 'node:path';
import { benchNode } from './nodes.js';
import { range } from './objects.js';
import { againstOpa } from './opa.js';
import type { StandIn } from './stand-in.js';
import {
  type Foothold,
  median,
  startEmpty,
  startFoothold,
  table,
  type Target,
  whole,
  wrk,
  writeLines,
  writeReviews,
} from './tools.js';
import { admissionReview, admitted } from './workloads.js';

const ROUTES = ['mutate', 'validate'];
const ORDINARY_REVIEWS = 1600;
const COLD_SECONDS = 2;
const WARM_UP_SECONDS = 6;

async function load(target: Target, route: string, reviews: string, seconds = 1) {
  const before = target.cpuSeconds();
  const result = await wrk(`${target.url}/${route}`, reviews, seconds);
  return { ...result, cpu: ((target.cpuSeconds() - before) / result.requests) * 1e6 };
}

type Measured = Awaited<ReturnType<typeof load>>;

function outcomes(metrics: string): string {
  const counts = [
    ...metrics.matchAll(/^foothold_reviews_total\{route="(\w+)",outcome="(\w+)"\} ([1-9]\d*)/gm),
  ];
  const total = (route: string) =>
    counts.reduce((sum, each) => sum + (each[1] === route ? Number(each[3]) : 0), 0);
  return counts
    .map(
      ([, route, outcome, amount]) =>
        `/${route} ${outcome} ${whole((100 * Number(amount)) / total(route!))}%`,
    )
    .join(', ');
}

/** In turn a cordon, a taint that evicts every pod, and a move to another pool. */
function writeNodeChanges(folder: string, nodes: number): string {
  const reviews = range(300, (index) => {
    const before = benchNode((index * 7919) % nodes);
    const { metadata, spec } = before;
    const changes = [
      { spec: { ...spec, unschedulable: true } },
      { spec: { ...spec, taints: [...spec.taints, { key: 'example.com/repair', effect: 'NoExecute' }] } },
      { metadata: { ...metadata, labels: { ...metadata.labels, pool: 'retired' } } },
    ];
    return admissionReview({ ...before, ...changes[index % changes.length] }, index, before);
  });
  return writeLines(join(folder, 'node-changes.jsonl'), reviews);
}

/** Each route's first load, on servers that have answered nothing else. The last two are left running. */
async function firstSeconds(folder: string, standIn: StandIn, reviews: string) {
  const rows: string[][] = [];
  const servers: Target[] = [];
  let foothold!: Foothold;
  for (const route of ROUTES) {
    await Promise.all(servers.splice(0).map(({ daemon }) => daemon.stop()));
    foothold = await startFoothold(folder, ['--kubeconfig', standIn.kubeconfig]);
    const ours = await load(foothold, route, reviews, COLD_SECONDS);
    await standIn.watched(foothold.daemon);
    servers.push(foothold, await startEmpty(folder));
    const theirs = await load(servers[1]!, route, reviews, COLD_SECONDS);
    rows.push([`\`/${route}\``, whole(ours.rate), whole(theirs.rate), (ours.rate / theirs.rate).toFixed(2)]);
  }
  table('The first two seconds of load', ['Route', 'Reviews a second', 'Empty handler', 'Ratio'], rows);
  return { foothold, empty: servers[1]! };
}

export async function rate(folder: string, standIn: StandIn, roundCount: number): Promise<void> {
  const reviews = writeReviews(folder);
  const nodeChanges = writeNodeChanges(folder, standIn.nodes);
  const ordinary = writeLines(
    join(folder, 'ordinary.jsonl'),
    range(ORDINARY_REVIEWS, (index) => admissionReview(admitted(index), index)),
  );
  const { foothold, empty } = await firstSeconds(folder, standIn, reviews);
  await load(empty, 'validate', reviews, WARM_UP_SECONDS);
  for (const route of ROUTES) await load(foothold, route, reviews, WARM_UP_SECONDS);
  const cases: { name: string; against?: number; measure: () => Promise<Measured> }[] = [
    { name: 'The empty handler', measure: () => load(empty, 'validate', reviews) },
    ...ROUTES.map((route) => ({
      name: `\`/${route}\`, against the empty handler`,
      against: 0,
      measure: () => load(foothold, route, reviews),
    })),
    ...ROUTES.map((route, index) => ({
      name: `\`/${route}\` under churn, against its quiet rate`,
      against: 1 + index,
      measure: () => standIn.churning(() => load(foothold, route, reviews)),
    })),
    {
      name: '`/mutate` with nothing to patch, against the empty handler',
      against: 0,
      measure: () => load(foothold, 'mutate', ordinary),
    },
    {
      name: 'A change to a Node, against a workload',
      against: 2,
      measure: () => load(foothold, 'validate', nodeChanges),
    },
  ];

  // Taken in turn within each round, so that a slow moment of the machine hits all of them.
  const rounds: Measured[][] = [];
  for (let round = 0; round < roundCount; round++) {
    const results: Measured[] = [];
    for (const { measure } of cases) results.push(await measure());
    rounds.push(results);
  }
  const rows = cases.map(({ name, against }, index) => {
    const middle = (key: keyof Measured) => median(rounds.map((results) => results[index]![key]));
    const ratios = rounds.map((results) => results[index]!.rate / results[against ?? index]!.rate);
    return [
      name,
      whole(middle('rate')),
      against === undefined ? '' : median(ratios).toPrecision(2),
      `${whole(middle('cpu'))} µs`,
      `${middle('p99').toFixed(1)} ms`,
    ];
  });
  table(`Rate at ${whole(standIn.nodes)} nodes`, ['', 'Reviews a second', 'Ratio', 'CPU each', 'p99'], rows);
  console.log(`\nOutcomes: ${outcomes(await foothold.metrics())}.`);
  await againstOpa(folder, foothold, standIn.nodes, reviews);
  await Promise.all([foothold.daemon.stop(), empty.daemon.stop()]);
}
