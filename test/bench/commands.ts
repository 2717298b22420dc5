// How long the commands take on files.
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { stringify } from 'yaml';
import { MAIN, run } from '../e2e/harness/index.js';
import { benchNode, fullNode } from './nodes.js';
import { here, median, range, table, writeList } from './tools.js';
import { installed } from './workloads.js';

async function time(times: number, ...args: string[]): Promise<string> {
  const took: number[] = [];
  for (let index = 0; index < times; index++) {
    const startedAt = performance.now();
    const { status, stderr } = await run(process.execPath, [MAIN, ...args]);
    if (status !== 0 && status !== 1) throw new Error(stderr);
    took.push(performance.now() - startedAt);
  }
  return `${(median(took) / 1000).toFixed(2)} s`;
}

export async function commands(folder: string): Promise<void> {
  const examples = here('../../manifests/examples');
  const nodes = writeList(join(folder, 'nodes.json'), range(50, benchNode));
  const dump = writeList(join(folder, 'dump.json'), [...range(5000, fullNode), ...range(10_000, installed)]);
  const manifests = (amount: number) => {
    const file = join(folder, `${amount}.yaml`);
    writeFileSync(
      file,
      range(amount, (index) => stringify(installed(index), { aliasDuplicateObjects: false })).join('---\n'),
    );
    return file;
  };
  table(
    'Commands on files',
    ['Command', 'Time'],
    [
      [
        '`check`, one file',
        await time(
          9,
          'check',
          '-f',
          join(examples, 'workloads/trainer.yaml'),
          '--cluster',
          join(examples, 'cluster.yaml'),
        ),
      ],
      ['`check`, 1,000 workloads of 5 KB', await time(3, 'check', '-f', manifests(1000), '--cluster', nodes)],
      [
        '`check`, 10,000 workloads of 5 KB',
        await time(1, 'check', '-f', manifests(10_000), '--cluster', nodes),
      ],
      ['`audit`, a JSON dump of 5,000 nodes and 10,000 workloads', await time(3, 'audit', '--cluster', dump)],
    ],
  );
}
