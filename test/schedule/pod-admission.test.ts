import t from 'tap';
import { derived } from '../../src/cluster/derived.js';
import { lateSelectors } from '../../src/schedule/pod-admission.js';
import { cluster, deployment, namespace, node } from '../helpers/core.js';

t.test('what is derived from the late selectors outlasts a change to a node', async (t) => {
  const project = (selector: string) =>
    namespace('default', { annotations: { 'openshift.io/node-selector': selector } });
  const { view, policy } = cluster([node('a'), project('pool=web'), deployment('web')]);
  const set = (object: object) => {
    const collection = view.collectionFor(object)!;
    collection.set(collection.parse(object));
  };
  const selectors = derived((view, rules) =>
    [...view.workloads.values()].flatMap((workload) => lateSelectors(workload, view, rules).nodeSelector),
  );

  const first = selectors(view, policy);
  t.match(first, [{ key: 'pool', values: ['web'] }]);
  set(node('a', { pool: 'web' }));
  t.equal(selectors(view, policy), first);
  set(project('pool=db'));
  t.match(selectors(view, policy), [{ key: 'pool', values: ['db'] }]);
});
