import t, { type Test } from 'tap';
import { scrape } from '../cli/serve-process.js';
import { workload } from '../server/client.js';
import { clusterFor, node, serve, type Server, succeed, taint, until } from './harness/index.js';

const NODEPREP = 'spectrocloud.com/nodeprep';
const CAPI = 'node.cluster.x-k8s.io/uninitialized';
const PRESETS = { gates: [{ preset: 'nodeprep' }, { preset: 'cluster-api' }] };

const cluster = await clusterFor(t, { controllers: true });

// The rights that the gates need, and no more.
const rule = (apiGroups: string[], resources: string[], verbs: string[]) => ({ apiGroups, resources, verbs });
const READ = [
  rule([''], ['nodes', 'namespaces', 'pods'], ['list', 'watch']),
  rule(['apps', 'node.k8s.io'], ['*'], ['list', 'watch']),
  rule([''], ['events'], ['create']),
];
const ROLE = '/apis/rbac.authorization.k8s.io/v1/clusterroles/gates';
const grant = (write: boolean) =>
  cluster.api('PATCH', ROLE, { rules: write ? [...READ, rule([''], ['nodes'], ['get', 'patch'])] : READ });
await succeed(cluster.kubectl('create serviceaccount gates'));
await succeed(cluster.kubectl('create clusterrole gates --verb=list --resource=nodes'));
await succeed(
  cluster.kubectl('create clusterrolebinding gates --clusterrole=gates --serviceaccount=default:gates'),
);
await grant(true);
const kubeconfig = await cluster.serviceAccountKubeconfig('default', 'gates');

async function start(t: Test, policy: object = PRESETS): Promise<Server> {
  const server = await serve(cluster, { policy, kubeconfig, args: ['--metrics-port', '0'] });
  t.teardown(() => server.stop());
  return server;
}

const getNode = (name: string) => cluster.api('GET', `/api/v1/nodes/${name}`);
const keysOf = ({ spec }: any): string[] => (spec.taints ?? []).map(({ key }: any) => key);
const taintsOf = async (name: string) => keysOf(await getNode(name));
const released = (name: string, key: string) =>
  until(`${name} to lose ${key}`, async () => !(await taintsOf(name)).includes(key));
const patchNode = (name: string, metadata: object) =>
  cluster.api('PATCH', `/api/v1/nodes/${name}`, { metadata });
const prepared = (name: string, value = 'complete') => patchNode(name, { labels: { [NODEPREP]: value } });
const held = (name: string, labels = {}) => node(name, { labels, taints: [`${NODEPREP}:NoSchedule`] });
const eventsOf = async (prefix: string): Promise<any[]> =>
  (await cluster.api('GET', '/api/v1/namespaces/default/events?fieldSelector=source=foothold')).items.filter(
    ({ involvedObject }: any) => involvedObject.name.startsWith(prefix),
  );

async function releases(server: Server, outcome: string): Promise<number> {
  const { metricsPort } = await until('the ports', () => server.logs.find(({ port }) => port));
  return (
    (await scrape(metricsPort, `foothold_gate_releases_total{taint="${NODEPREP}",outcome="${outcome}"}`)) ?? 0
  );
}

/** Watch events come in order, so once a later node is released, the gates have seen all earlier changes. */
let markers = 0;
async function caughtUp(): Promise<void> {
  const name = `marker-${++markers}`;
  await cluster.addNodes([held(name, { [NODEPREP]: 'complete' })]);
  await released(name, NODEPREP);
}

t.test('nodeprep', async (t) => {
  const other = { key: 'other', value: 'x', effect: 'NoExecute', timeAdded: '2020-01-01T00:00:00Z' };
  const waiting = held('prep-1', { [NODEPREP]: 'running' });
  waiting.spec.taints.push(other, taint(`${NODEPREP}:NoExecute`));
  await cluster.addNodes([held('prep-0', { [NODEPREP]: 'complete' }), waiting]);
  await start(t);
  await released('prep-0', NODEPREP);
  t.pass('a node that was prepared while no replica ran is released');

  await caughtUp();
  const { spec } = await getNode('prep-1');
  t.equal(spec.taints.length, 3, 'never before its condition');
  await prepared('prep-1', 'completed');
  await until('the release', async () => (await taintsOf('prep-1')).length < 3);
  t.same((await getNode('prep-1')).spec.taints, spec.taints.slice(1), 'the other taints stay word for word');

  const described = async () =>
    (await succeed(cluster.kubectl('describe node prep-1'))).match(/TaintRemoved.*/);
  t.match((await until('the Event', described))[0], `foothold  Removed the taint ${NODEPREP}:NoSchedule`);

  await succeed(cluster.kubectl(`taint node prep-0 ${NODEPREP}:NoSchedule`));
  await until('a second Event', async () => (await eventsOf('prep-0')).length === 2);
  t.same(await taintsOf('prep-0'), [], 'a taint that is put back goes again');
});

t.test('cluster-api', async (t) => {
  await start(t);
  const capi = (name: string, short: Record<string, string>) => {
    const annotations = Object.fromEntries(
      Object.entries(short).map(([key, value]) => [`cluster.x-k8s.io/${key}`, value]),
    );
    return node(name, { annotations, taints: [`${CAPI}:NoSchedule`] });
  };
  await cluster.addNodes([
    capi('machine', { machine: 'm', 'owner-kind': 'MachineSet' }),
    capi('pool-machine', { machine: 'm', 'owner-kind': 'MachinePool' }),
    capi('pool', { 'owner-kind': 'MachinePool' }),
  ]);
  await released('pool', CAPI);
  await caughtUp();
  for (const name of ['machine', 'pool-machine']) {
    t.same(await taintsOf(name), [CAPI], `${name} waits for its labels`);
    await patchNode(name, { annotations: { 'cluster.x-k8s.io/labels-from-machine': '' } });
    await released(name, CAPI);
  }
});

t.test('a node condition and a Ready pod of a DaemonSet that comes later', async (t) => {
  const key = 'example.com/warming';
  const when = [{ podReady: { namespace: 'default', daemonSet: 'cache' } }, { condition: { type: 'Warm' } }];
  await start(t, { gates: [{ preset: 'nodeprep' }, { taint: { key }, when }] });
  const names = ['cache-1', 'cache-2'];
  await cluster.addNodes(
    names.map((name) => node(name, { labels: { pool: 'cache' }, taints: [`${key}:NoSchedule`] })),
  );
  const spec = { nodeSelector: { pool: 'cache' }, tolerations: [{ operator: 'Exists' }] };
  await succeed(cluster.apply(workload('DaemonSet', 'default/cache', spec)));

  const PODS = '/api/v1/namespaces/default/pods';
  const setReady = (pod: string) =>
    cluster.api('PATCH', `${PODS}/${pod}/status`, {
      status: { conditions: [{ type: 'Ready', status: 'True' }] },
    });
  const startPod = async (name: string) => {
    const aimed = async () =>
      (await cluster.api('GET', PODS)).items.find((pod: any) =>
        JSON.stringify(pod.spec.affinity ?? '').includes(name),
      );
    const pod = (await until(`a pod for ${name}`, aimed)).metadata.name;
    await cluster.api('POST', `${PODS}/${pod}/binding`, { metadata: { name: pod }, target: { name } });
    await setReady(pod);
  };
  const setWarm = (name: string) =>
    cluster.api('PATCH', `/api/v1/nodes/${name}/status`, [
      { op: 'add', path: '/status/conditions/-', value: { type: 'Warm', status: 'True' } },
    ]);

  // A Ready pod that is not the DaemonSet's, though it has its labels.
  const { metadata: owner } = await getNode('cache-1');
  const ownerReferences = [
    { apiVersion: 'v1', kind: 'Node', name: owner.name, uid: owner.uid, controller: true },
  ];
  const { template } = workload('DaemonSet', 'default/cache', { ...spec, nodeName: 'cache-1' }).spec;
  await cluster.api('POST', PODS, {
    ...template,
    metadata: { ...template.metadata, name: 'stranger', ownerReferences },
  });
  await setReady('stranger');
  await setWarm('cache-1');
  await startPod('cache-2');
  await caughtUp();
  t.same(await taintsOf('cache-2'), [key], 'the pod alone is not enough');

  await setWarm('cache-2');
  await released('cache-2', key);
  t.same(await taintsOf('cache-1'), [key], "nor is the condition, with another's pod");
  await startPod('cache-1');
  await released('cache-1', key);
});

t.test('two replicas race each other and a third writer, and no taint is lost', async (t) => {
  const replicas = await Promise.all([start(t), start(t)]);
  const names = Array.from({ length: 30 }, (_, n) => `race-${n}`);
  const added = Array.from({ length: 8 }, (_, n) => `writer-${n}`);
  await cluster.addNodes(
    names.map((name) => {
      const each = held(name);
      each.spec.taints.push(taint('first:NoSchedule'));
      return each;
    }),
  );
  await Promise.all(
    names.map(async (name) => {
      for (const key of added) {
        const append = { op: 'add', path: '/spec/taints/-', value: taint(`${key}:NoSchedule`) };
        await cluster.api('PATCH', `/api/v1/nodes/${name}`, [append]);
        if (key === added[0]) await prepared(name);
      }
      await released(name, NODEPREP);
    }),
  );
  for (const name of names) t.same(await taintsOf(name), ['first', ...added], name);

  const total = async (outcome: string) =>
    (await releases(replicas[0], outcome)) + (await releases(replicas[1], outcome));
  await until('the Events', async () => (await eventsOf('race-')).length >= names.length);
  t.ok((await total('conflict')) > 0, 'the writers did collide');
  t.equal(await total('released'), names.length);
  t.equal((await eventsOf('race-')).length, names.length);
});

t.test('warn mode only reports', async (t) => {
  const server = await start(t, { ...PRESETS, mode: 'warn' });
  await cluster.addNodes([held('warned', { [NODEPREP]: 'complete' })]);
  t.match(await until('the Event', async () => (await eventsOf('warned'))[0]), {
    reason: 'TaintWouldBeRemoved',
  });
  t.equal(await releases(server, 'reported'), 1);
  t.same(await taintsOf('warned'), [NODEPREP]);
});

t.test('without the right to patch nodes it says so, and tries again', async (t) => {
  await grant(false);
  const canPatch = 'auth can-i patch nodes --as=system:serviceaccount:default:gates';
  await until('the role to shrink', async () => (await cluster.kubectl(canPatch)).status === 1);
  await cluster.addNodes([held('forbidden', { [NODEPREP]: 'complete' })]);
  const server = await start(t);
  await until('the complaint', () => server.logs.some(({ msg }) => /need get and patch on nodes/.test(msg)));
  t.ok((await releases(server, 'failed')) > 0);
  await grant(true);
  await released('forbidden', NODEPREP);
});

t.test('a change that the watch missed is found by the next list', async (t) => {
  const server = await start(t);
  await cluster.addNodes([held('missed')]);
  await caughtUp();
  server.child.kill('SIGSTOP');
  await cluster.restartApiServer();
  await prepared('missed');
  server.child.kill('SIGCONT');
  await released('missed', NODEPREP);
  t.same(await taintsOf('missed'), []);
});

t.test('1,000 nodes that are ready together', async (t) => {
  const labels = { [NODEPREP]: 'complete', batch: 'large' };
  await cluster.addNodes(Array.from({ length: 1000 }, (_, n) => held(`many-${n}`, labels)));
  const server = await start(t);
  const patience = { timeoutMs: 300_000, intervalMs: 1000 };
  await until('the releases', async () => (await releases(server, 'released')) === 1000, patience);
  t.same((await cluster.api('GET', '/api/v1/nodes?labelSelector=batch')).items.flatMap(keysOf), []);
  await until('an Event on each', async () => (await eventsOf('many-')).length === 1000, patience);
});
