import { writeFileSync } from 'node:fs';
import { availableParallelism, cpus } from 'node:os';
import { parseArgs } from 'node:util';
import { findOnPath, temporaryFolder } from '../e2e/harness/index.js';
import { chart } from './chart.js';
import { commands } from './commands.js';
import { churn, dryRun, LargeCluster, latency, sizing } from './live.js';
import { opa, rate } from './rate.js';
import { need } from './tools.js';

let large: LargeCluster | undefined;
const cluster = async () => (large ??= await LargeCluster.start());

async function main(): Promise<void> {
  const { values, positionals } = parseArgs({
    allowPositionals: true,
    options: { chart: { type: 'string' }, minutes: { type: 'string', default: '10' } },
  });
  const folder = temporaryFolder();
  // In this order: sizing fills the cluster step by step, and churn replaces its nodes.
  const parts: Record<string, () => Promise<void>> = {
    async rate() {
      const points = await rate(folder);
      if (values.chart) writeFileSync(values.chart, chart(points));
    },
    async opa() {
      if (findOnPath('opa') || positionals.includes('opa')) await opa(folder);
      else console.log('\nNot compared with OPA: put `opa`, from conda-forge, on PATH.');
    },
    commands: () => commands(folder),
    sizing: async () => sizing(await cluster()),
    latency: async () => latency(await cluster()),
    'dry-run': async () => dryRun(await cluster()),
    churn: async () => churn(await cluster(), Number(values.minutes)),
  };
  const unknown = positionals.find((name) => !Object.hasOwn(parts, name));
  if (unknown)
    throw new Error(`There is no part named ${unknown}. The parts are: ${Object.keys(parts).join(', ')}.`);
  need('wrk', 'Debian');

  console.log(`Node.js ${process.version}; ${availableParallelism()} cores of ${cpus()[0]?.model}`);
  for (const [name, part] of Object.entries(parts)) {
    if (positionals.length === 0 || positionals.includes(name)) await part();
  }
}

try {
  await main();
} catch (error) {
  console.error((error as Error).message);
  process.exitCode = 2;
}
await large?.cluster.stop();
process.exit();
