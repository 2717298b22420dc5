import { readdirSync, readFileSync } from 'node:fs';
import t from 'tap';
import { parse } from 'yaml';
import { cluster, codes } from '../helpers/core.js';

const folder = new URL('../fixtures/cases/', import.meta.url);

for (const entry of readdirSync(folder, { withFileTypes: true }).filter((each) => each.isDirectory())) {
  const read = (file: string) => parse(readFileSync(new URL(`${entry.name}/${file}`, folder), 'utf8'));
  t.test(entry.name, async (t) => {
    const expected = read('case.json');
    const { write, mutate } = cluster(read('nodes.yaml').items);
    const result = write(read('workload.yaml'));

    t.equal(result.allowed, expected.expect !== 'denied', result.message);
    if (expected.expect === 'denied') t.ok(codes(result).includes(`error ${expected.finding}`));
    if (expected.expect === 'warned') t.ok(codes(result).includes(`warning ${expected.finding}`));
    if (expected.expect === 'repaired') {
      t.same(
        expected.wanted_on.filter((name: string) => !result.placed!.includes(name)),
        [],
        'runs where wanted',
      );
      t.same(
        expected.not_wanted_on.filter((name: string) => result.placed!.includes(name)),
        [],
        'and not elsewhere',
      );
    }
    t.same(mutate(result.object).patch, [], 'a second pass is empty');
  });
}
