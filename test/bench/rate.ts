// Reviews a second, against an empty handler and against OPA.
import { statSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { benchNode } from './nodes.js';
import {
  here,
  median,
  need,
  range,
  startEmpty,
  startFoothold,
  table,
  Target,
  whole,
  wrk,
  writeList,
  writeReviews,
} from './tools.js';

const NODE_COUNTS = [50, 500, 5000, 50_000];
const ROUNDS = 5;
const SECONDS = 3;

export interface Point {
  nodes: number;
  empty: number;
  mutate: number;
  validate: number;
}

const serveNodes = (folder: string, nodes: number) =>
  startFoothold(folder, ['--cluster', writeList(join(folder, 'nodes.json'), range(nodes, benchNode))]);

/** Taken in turn within each round, so that a slow moment of the machine hits all of them. */
async function rounds(urls: string[], reviews: string, seconds = SECONDS): Promise<number[][]> {
  const results: number[][] = [];
  for (let round = 0; round <= ROUNDS; round++) {
    const rates: number[] = [];
    for (const url of urls) rates.push((await wrk(url, reviews, seconds)).rate);
    // The first round warms the compilers up.
    if (round > 0) results.push(rates);
  }
  return results;
}

function mix(metrics: string): string {
  const counts = [
    ...metrics.matchAll(/^foothold_reviews_total\{route="(\w+)",outcome="(\w+)"\} ([1-9]\d*)/gm),
  ];
  const total = (route: string) =>
    counts.reduce((sum, each) => sum + (each[1] === route ? Number(each[3]) : 0), 0);
  return counts
    .map(
      ([, route, outcome, amount]) =>
        `/${route} ${outcome} ${Math.round((100 * Number(amount)) / total(route!))}%`,
    )
    .join(', ');
}

export async function rate(folder: string): Promise<Point[]> {
  const reviews = writeReviews(folder);
  const points: Point[] = [];
  const rows: string[][] = [];
  let outcomes = '';
  for (const nodes of NODE_COUNTS) {
    const foothold = await serveNodes(folder, nodes);
    const empty = await startEmpty(folder);
    const results = await rounds(
      [`${empty.url}/validate`, `${foothold.url}/mutate`, `${foothold.url}/validate`],
      reviews,
    );
    const column = (index: number) => median(results.map((rates) => rates[index]!));
    const ratio = (index: number) => median(results.map((rates) => rates[index]! / rates[0]!)).toFixed(2);
    points.push({ nodes, empty: column(0), mutate: column(1), validate: column(2) });
    rows.push([whole(nodes), whole(column(0)), whole(column(1)), ratio(1), whole(column(2)), ratio(2)]);
    outcomes = mix(await foothold.metrics());
    await Promise.all([foothold.daemon.stop(), empty.daemon.stop()]);
  }
  table('Reviews a second', ['Nodes', 'Empty handler', '`/mutate`', 'Ratio', '`/validate`', 'Ratio'], rows);
  console.log(`\n${whole(statSync(reviews).size / 4000)} bytes a review. Outcomes: ${outcomes}.`);
  return points;
}

export async function opa(folder: string): Promise<void> {
  const program = need('opa', 'conda-forge');
  const reviews = writeReviews(folder);
  const foothold = await serveNodes(folder, 5000);
  const nodes = range(5000, benchNode).map(({ metadata, spec }) => [
    metadata.name,
    { labels: metadata.labels, taints: spec.taints },
  ]);
  const data = join(folder, 'data.json');
  writeFileSync(data, JSON.stringify({ nodes: Object.fromEntries(nodes) }));
  const tls = [
    '--tls-cert-file',
    join(folder, 'tls/tls.crt'),
    '--tls-private-key-file',
    join(folder, 'tls/tls.key'),
  ];
  // The last flag spares OPA from converting the nodes again for every review.
  const flags = ['--server', '--skip-version-check', '--log-level=error', '--optimize-store-for-read-speed'];
  const command = (port: number) => [
    program,
    'run',
    ...flags,
    ...tls,
    '--addr',
    `127.0.0.1:${port}`,
    here('coverage.rego'),
    data,
  ];
  const server = await Target.start(join(folder, 'opa.log'), command, { GOMAXPROCS: '2' }, '/health');

  // Foothold goes first in a round: OPA is still busy for a moment after its turn.
  const results = await rounds([`${foothold.url}/validate`, `${server.url}/`], reviews, 6);
  const column = (index: number) => median(results.map((rates) => rates[index]!));
  const times = median(results.map(([ours, theirs]) => ours! / theirs!));
  table(
    'Against OPA, 5,000 nodes',
    ['`/validate`', 'OPA', 'Times'],
    [[whole(column(0)), column(1).toFixed(1), whole(times)]],
  );
  await Promise.all([foothold.daemon.stop(), server.daemon.stop()]);
}
