import { join } from 'node:path';
import t from 'tap';
import { loadPolicy } from '../../src/files/policy-file.js';
import { DEFAULT_POLICY } from '../../src/policy/policy.js';
import { SAVED } from './helpers.js';

const POLICY = '---\nmode: off\nmutate: no\nchecks:\n  rollout-stuck: off\n';
const root = t.testdir({
  ...Object.fromEntries(Object.entries(SAVED).map(([name, save]) => [name, save(POLICY)])),
  empty: '# nothing yet\n',
  key: 'mode: warn\nmutat: false\n',
  gate: 'gates:\n- preset: nodeprep\n- preset: nope\n',
  two: 'mode: warn\n---\nmode: enforce\n',
});

t.equal(await loadPolicy(undefined), DEFAULT_POLICY);
t.equal(await loadPolicy(join(root, 'empty')), DEFAULT_POLICY);
for (const name of Object.keys(SAVED)) {
  const { mode, mutate, checks } = await loadPolicy(join(root, name));
  t.strictSame([mode, mutate, checks], ['off', false, { 'rollout-stuck': 'off' }], name);
}
for (const [name, message] of [
  ['key', /key:2: mutat: unknown key/],
  ['gate', /gate:3: gates\[1\].preset: /],
  ['two', /two:3: a policy file holds one document/],
  ['missing', /missing: no such file/],
] as const) {
  await t.rejects(loadPolicy(join(root, name)), { name: 'InputError', message }, name);
}
