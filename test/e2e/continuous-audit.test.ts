import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import t from 'tap';
import { scrape } from '../cli/serve-process.js';
import { Client, reviewOf, workload } from '../server/client.js';
import { clusterFor, kubeadmNodes, node, serve, type Server, succeed, until } from './harness/index.js';

const cluster = await clusterFor(t);
await cluster.addNodes(kubeadmNodes());
const tolerations = [{ key: 'node-role.kubernetes.io/control-plane', operator: 'Exists' }];
await succeed(cluster.apply(workload('DaemonSet', 'default/old-agent', { hostPID: true, tolerations })));

const start = () => serve(cluster, { policy: {}, args: ['--metrics-port', '0'] });
const replicas = await Promise.all([start(), start()]);

async function coverage(server: Server, name: string): Promise<string> {
  const { metricsPort } = await until('the ports', () => server.logs.find(({ port }) => port));
  const labels = `{kind="DaemonSet",namespace="default",name="${name}"}`;
  const figures = ['covered', 'target'].map((figure) =>
    scrape(metricsPort, `foothold_agent_${figure}_nodes${labels}`),
  );
  return (await Promise.all(figures)).join('/');
}
const allShow = (name: string, figures: string) =>
  Promise.all(
    replicas.map((server) =>
      until(`${name} at ${figures}`, async () => (await coverage(server, name)) === figures),
    ),
  );
const eventsOf = async (name: string): Promise<any[]> =>
  (await cluster.api('GET', `/api/v1/events?fieldSelector=involvedObject.name=${name}`)).items;

t.test('a new pool joins, and `kubectl describe` on the agent that misses it says so', async (t) => {
  const path = '/apis/apps/v1/namespaces/default/daemonsets/old-agent';
  const before = await cluster.api('GET', path);
  await allShow('old-agent', '7/7');
  await cluster.addNodes([node('starting', { taints: ['node.kubernetes.io/not-ready:NoSchedule'] })]);
  await allShow('old-agent', '8/8');
  await cluster.addNodes(
    [1, 2].map((n) => node(`gpu-${n}`, { taints: ['nvidia.com/gpu=present:NoSchedule'] })),
  );
  await allShow('old-agent', '8/10');

  const described = async () =>
    (await succeed(cluster.kubectl('describe daemonset old-agent'))).match(/Warning.*/);
  const [line] = await until('the Event', described);
  t.match(line, /UncoveredNodes.*foothold.*\[uncovered-nodes\].*nvidia\.com\/gpu.*gpu-1, gpu-2.*tolerations/);
  t.comment(line);

  // A replica that starts later meets the same finding. Once it has reported a newer agent, it has had its turn.
  await Promise.all(replicas.map((server) => server.stop('SIGTERM')));
  await succeed(cluster.apply(workload('DaemonSet', 'default/slipped-in', { hostPID: true })));
  replicas.splice(0, 2, await start());
  await until('the Event of an agent that slipped in', async () => (await eventsOf('slipped-in')).length > 0);
  t.match(await eventsOf('old-agent'), {
    length: 1,
    0: { involvedObject: { apiVersion: 'apps/v1', uid: before.metadata.uid } },
  });
  t.same(
    replicas[0].logs.filter(({ level }) => level !== 'info'),
    [],
    'finding its Event written is no fault',
  );
  t.same(await cluster.api('GET', path), before, 'the workload is never edited');
});

t.test('the series of an agent leave with it', async (t) => {
  await succeed(cluster.kubectl('delete daemonset old-agent'));
  await allShow('old-agent', '/');
  t.equal(await coverage(replicas[0], 'slipped-in'), '5/10');
});

t.test('a kind that a new policy adds is listed and audited, with no gap in readiness', async (t) => {
  const [server] = replicas;
  const names = { kind: 'Fleet', plural: 'fleets' };
  const schema = { openAPIV3Schema: { type: 'object', 'x-kubernetes-preserve-unknown-fields': true } };
  await cluster.addCrds(
    JSON.stringify({
      apiVersion: 'apiextensions.k8s.io/v1',
      kind: 'CustomResourceDefinition',
      metadata: { name: 'fleets.example.com' },
      spec: {
        group: 'example.com',
        scope: 'Namespaced',
        names,
        versions: [{ name: 'v2', served: true, storage: true, schema }],
      },
    }),
  );
  await succeed(
    cluster.apply({ ...workload('Fleet', 'default/fleet', { hostPID: true }), apiVersion: 'example.com/v2' }),
  );
  writeFileSync(
    `${server.certDir}.json`,
    JSON.stringify({ kinds: [{ group: 'example.com', ...names, shape: 'daemon' }] }),
  );

  const probes = new Set<number | undefined>();
  const event = await until('the Event', async () => {
    probes.add(await server.probe('/readyz'));
    return (await eventsOf('fleet'))[0];
  });
  t.match(event, {
    reason: 'UncoveredNodes',
    involvedObject: { apiVersion: 'example.com/v2', kind: 'Fleet' },
  });
  t.same([...probes], [200]);

  await cluster.addNodes([node('late', { labels: { pool: 'late' }, taints: ['late:NoSchedule'] })]);
  const client = new Client(server.port, { ca: readFileSync(join(server.certDir, 'ca.crt')) });
  const aimed = reviewOf(workload('Deployment', 'default/aimed', { nodeSelector: { pool: 'late' } }));
  const knowsNode = async () => (await client.post('/validate', aimed)).text.includes('late:NoSchedule');
  t.ok(await until('the new view to follow the nodes', knowsNode));
});
