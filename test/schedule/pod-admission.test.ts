import t from 'tap';
import { derived } from '../../src/cluster/derived.js';
import { lateSelectors } from '../../src/schedule/pod-admission.js';
import { cluster, deployment, namespace, node } from '../helpers/core.js';

t.test('what is derived from the late selectors outlasts a change to a node', async (t) => {
  const project = (selector: string) =>
    namespace('default', { annotations: { 'openshift.io/node-selector': selector } });
  const { view, policy, add } = cluster([node('a'), project('pool=web'), deployment('web')]);
  const selectors = derived((view, rules) =>
    [...view.workloads.values()].flatMap((workload) => lateSelectors(workload, view, rules).nodeSelector),
  );

  const first = selectors(view, policy);
  t.match(first, [{ key: 'pool', values: ['web'] }]);
  add(node('a', { pool: 'web' }));
  t.equal(selectors(view, policy), first);
  add(project('pool=db'));
  t.match(selectors(view, policy), [{ key: 'pool', values: ['db'] }]);
});
