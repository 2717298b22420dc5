// Real kubectl against a real API server, controllers and scheduler, with the webhook registered.
import t, { type Test } from 'tap';
import { GPU_TAINT, incident, incidentNodes, incidentText, pasteFix } from '../demo/incidents.js';
import {
  clusterFor,
  CONTROL_PLANE,
  desires,
  node,
  nodesOf,
  nodesSeen,
  podsOf,
  register,
  serve,
  succeed,
  until,
  workload,
} from './harness/index.js';

const cluster = await clusterFor(t, { scheduler: true });
await cluster.addNodes(incidentNodes());
await cluster.addCrds(`${incidentText('eds-crd')}---\n${incidentText('kruise-crd')}`);
await succeed(cluster.apply(incident('log-agent')));
await register(cluster, await serve(cluster));

const BLANKET = { operator: 'Exists' };
const PIN = { nodeSelectorTerms: [{ matchExpressions: [{ key: CONTROL_PLANE, operator: 'Exists' }] }] };
const kubectl = (args: string) => succeed(cluster.kubectl(args));
const get = async (what: string) => JSON.parse(await kubectl(`get ${what} -o json`));
const dryRun = (object: object) => cluster.apply(object, '--dry-run=server');
const pinOf = (pod: any) => pod.affinity?.nodeAffinity.requiredDuringSchedulingIgnoredDuringExecution;

/** Applies `object`, after a dry run that must give the same answer. */
async function admit(t: Test, object: any, ...flags: string[]) {
  const dry = await cluster.apply(object, '--dry-run=server', '-o', 'json', ...flags);
  const real = await cluster.apply(object, '-o', 'json', ...flags);
  if (real.status !== 0 || dry.status !== 0) throw new Error(`not admitted: ${real.stderr}${dry.stderr}`);
  const stored = JSON.parse(real.stdout);
  t.strictSame([JSON.parse(dry.stdout).spec, dry.stderr], [stored.spec, real.stderr], 'the dry run agrees');
  return { stored, pod: stored.spec.template.spec, warnings: real.stderr };
}

async function reject(t: Test, object: any, code: string): Promise<string> {
  const real = await cluster.apply(object);
  t.equal(real.status, 1, `${object.metadata.name} is rejected`);
  t.match(real.stderr, new RegExp(`Forbidden.*validate.foothold.dev.* denied the request: \\[${code}\\]`));
  t.strictSame(await dryRun(object), real, 'the dry run agrees');
  return real.stderr;
}

await t.test('an agent installed before its nodes are labelled reaches them later', async (t) => {
  const { pod, warnings } = await admit(t, incident('bootc-daemon'));
  t.strictSame(pod.tolerations, [BLANKET]);
  t.match(warnings, '[no-matching-nodes]');
  await desires(cluster, 'bootc-daemon', 0);

  await kubectl(`label nodes -l ${CONTROL_PLANE} bootc.dev/managed=`);
  await desires(cluster, 'bootc-daemon', 3);
  t.strictSame(await nodesOf(cluster, 'bootc-daemon', 3), ['cp-1', 'cp-2', 'cp-3']);

  await nodesSeen(cluster);
  const unpatched = incident('bootc-daemon', {
    name: 'unpatched',
    annotations: { 'foothold.dev/mutate': 'false' },
  });
  t.match(await reject(t, unpatched, 'uncovered-nodes'), /control-plane:NoSchedule .*cp-1, cp-2, cp-3/);
});

await t.test('a cloud-controller-manager DaemonSet tolerates everything and is pinned', async (t) => {
  const notReady = 'node.cilium.io/agent-not-ready';
  await kubectl(`taint nodes -l ${CONTROL_PLANE} ${notReady}=true:NoSchedule`);
  const { pod } = await admit(t, incident('ccm-daemonset'));
  t.strictSame(pod.tolerations.slice(1), [BLANKET]);
  t.strictSame(pinOf(pod), PIN);
  t.strictSame(await nodesOf(cluster, 'cloud-controller-manager', 3), ['cp-1', 'cp-2', 'cp-3']);
  await kubectl(`taint nodes -l ${CONTROL_PLANE} ${notReady}-`);
  await nodesSeen(cluster);
});

await t.test('as a Deployment it still leaves an unreachable node', async (t) => {
  const app = 'acme-cloud-controller-manager';
  const unreachable = { key: 'node.kubernetes.io/unreachable', operator: 'Exists', effect: 'NoExecute' };
  const { pod } = await admit(t, incident('ccm-deployment'));
  t.strictSame(pod.tolerations, [{ ...unreachable, tolerationSeconds: 300 }, BLANKET]);
  t.strictSame(pinOf(pod), PIN);
  const [host] = await nodesOf(cluster, app, 1);
  t.match(host, /^cp-/);

  // Only the wait is shortened; the order of the tolerations, which decides, is the webhook's.
  const { metadata } = (await podsOf(cluster, app))[0];
  const path = `/api/v1/namespaces/kube-system/pods/${metadata.name}`;
  let changes = 0;
  // A new value each time: without the node-lifecycle controller, 1.29 looks at a pod only when it changes.
  const shorten = () =>
    cluster.api('PATCH', path, [
      { op: 'replace', path: '/spec/tolerations/0/tolerationSeconds', value: 1 + (changes++ % 2) },
    ]);
  await shorten();
  const evicted = async () => (await cluster.api('GET', path)).metadata.deletionTimestamp;
  // If the controller sees the taint before the shorter wait, it keeps the long one until the taint goes.
  const loseNode = async () => {
    await kubectl(`taint node ${host} ${unreachable.key}:NoExecute`);
    await shorten();
    return until('the eviction', evicted, { timeoutMs: 5000 }).finally(() =>
      kubectl(`taint node ${host} ${unreachable.key}-`),
    );
  };
  await t.resolves(until('the pod to leave', loseNode));
  await nodesSeen(cluster);
});

await t.test('cloud-node-manager gets the toleration only', async (t) => {
  const { pod } = await admit(t, incident('cloud-node-manager'));
  t.strictSame(
    [pod.tolerations, pod.affinity, pod.nodeSelector],
    [[BLANKET], undefined, { 'kubernetes.io/os': 'linux' }],
  );
  t.equal((await nodesOf(cluster, 'cloud-node-manager', 9)).length, 9);
});

await t.test('a Deployment aimed at a tainted pool is rejected, and its fix works', async (t) => {
  const message = await reject(t, incident('trainer'), 'no-schedulable-node');
  t.match(message, GPU_TAINT);
  t.match(message, 'gpu-1, gpu-2');
  t.equal((await admit(t, pasteFix(incident('trainer'), message))).warnings, '');
  t.match(await nodesOf(cluster, 'trainer', 1), [/^gpu-/]);

  const waived = incident('trainer', {
    name: 'waived',
    annotations: { 'foothold.dev/allow': 'no-schedulable-node' },
  });
  t.equal((await dryRun(waived)).status, 0, 'an annotation waives the finding');
  await reject(t, workload('StatefulSet', 'db', { nodeSelector: { pool: 'gpu' } }), 'no-schedulable-node');
});

await t.test('custom kinds', async (t) => {
  await reject(t, incident('eds-pod-selector'), 'eds-selector');
  await reject(t, incident('eds-canary'), 'canary-unschedulable');
  const sound = incident('eds-canary');
  sound.spec.strategy.canary.nodeSelector.matchLabels.pool = 'general';
  t.equal((await admit(t, sound)).warnings, '', 'a canary that fits is admitted');

  const kruise = { ...incident('log-agent'), apiVersion: 'apps.kruise.io/v1alpha1' };
  t.strictSame((await admit(t, kruise)).pod.tolerations, [BLANKET], 'an OpenKruise agent is patched');
  const odd = { ...kruise, metadata: { name: 'odd' }, spec: { template: { spec: { tolerations: 'all' } } } };
  t.strictSame((await admit(t, odd)).stored.spec, odd.spec, 'what cannot be judged passes untouched');
});

await t.test('an agent that predates Foothold is not rolled until it asks to be', async (t) => {
  await nodesOf(cluster, 'log-agent', 4);
  await kubectl('label ds/log-agent team=logs');
  await admit(t, incident('log-agent', { labels: { tier: 'node' } }));
  const { metadata, spec } = await get('ds/log-agent');
  t.strictSame([metadata.generation, spec.template.spec.tolerations], [1, undefined]);
  t.has(metadata.labels, { team: 'logs', tier: 'node' });

  await kubectl('annotate ds/log-agent foothold.dev/mutate=true');
  await t.resolves(desires(cluster, 'log-agent', 9), 'the annotation adopts it');
  await kubectl('annotate --overwrite ds/log-agent foothold.dev/mutate=false');
  t.equal(
    (await get('ds/log-agent')).spec.template.spec.tolerations,
    undefined,
    'and takes the additions out',
  );
});

await t.test('the same manifest rolls nothing after the nodes have changed', async (t) => {
  // Keyed tolerations and the pin depend on the nodes, so a fresh patch would differ afterwards.
  const keyed = { 'foothold.dev/tolerations': 'keyed' };
  const ways = { client: ['apply'], server: ['apply', '--server-side'], replace: ['replace'] };
  const cases = Object.entries(ways).flatMap(([way, args]) =>
    [
      incident('log-agent', { name: `plain-${way}`, namespace: 'again' }),
      incident('log-agent', { name: `keyed-${way}`, namespace: 'again', annotations: keyed }),
      incident('ccm-daemonset', { name: `ccm-${way}`, namespace: 'again' }),
      incident('ccm-deployment', { name: `ccm-${way}`, namespace: 'again' }),
    ].map((object) => ({ object, args })),
  );
  const write = async (args: string[], object: object) =>
    JSON.parse(
      await succeed(cluster.kubectl([...args, '-f', '-', '-o', 'json'], { input: JSON.stringify(object) })),
    );

  await cluster.addNamespace('again');
  const first = [];
  for (const { object, args } of cases)
    first.push(await write(args[0] === 'replace' ? ['create'] : args, object));
  await cluster.addNodes([
    node('db-1', { taints: ['dedicated=db:NoSchedule'] }),
    node('windows-1', { labels: { 'kubernetes.io/os': 'windows' } }),
  ]);
  await nodesSeen(cluster);

  for (const [index, { object, args }] of cases.entries()) {
    const label = `${object.kind} ${object.metadata.name}`;
    const { metadata, spec } = await write(args, object);
    t.ok(first[index].metadata.annotations['foothold.dev/added'], `${label} was patched`);
    t.strictSame(spec.template, first[index].spec.template, `${label} keeps its template`);
    // A Deployment's generation also counts its annotations, which its controller writes.
    if (object.kind === 'DaemonSet') t.equal(metadata.generation, 1, `${label} keeps its generation`);
  }
  const fresh = await admit(
    t,
    incident('log-agent', { name: 'fresh', namespace: 'again', annotations: keyed }),
  );
  t.ok(
    fresh.pod.tolerations.some(({ key }: any) => key === 'dedicated'),
    'a new agent does get the new taint',
  );
  await kubectl('delete node db-1 windows-1');
});

await t.test('a node that joins, gains a taint or leaves changes the next verdict', async (t) => {
  const batch = workload('Deployment', 'batch', { nodeSelector: { pool: 'batch' } });
  await reject(t, batch, 'no-matching-nodes');
  await cluster.addNodes([node('zone-b-1', { labels: { pool: 'batch' } })]);
  await nodesSeen(cluster);
  t.has(await dryRun(batch), { status: 0, stderr: '' });
  await kubectl('taint node zone-b-1 dedicated=ci:NoSchedule');
  await nodesSeen(cluster);
  await reject(t, batch, 'no-schedulable-node');
  await kubectl('delete node zone-b-1');
  await nodesSeen(cluster);
  await reject(t, batch, 'no-matching-nodes');
});

await t.test('namespace modes', async (t) => {
  const inMode = async (mode: string) => {
    const namespace = `mode-${mode}`;
    await cluster.addNamespace(namespace, { 'foothold.dev/mode': mode });
    return {
      trainer: incident('trainer', { namespace }),
      agent: await admit(t, incident('log-agent', { namespace })),
    };
  };
  const warn = await inMode('warn');
  t.equal(warn.agent.pod.tolerations, undefined, 'warn adds nothing');
  t.match(warn.agent.warnings, /would/i, 'but says what it would do');
  t.match((await admit(t, warn.trainer)).warnings, '[no-schedulable-node]');

  const off = await inMode('off');
  t.strictSame([off.agent.pod.tolerations, off.agent.warnings], [undefined, '']);
  t.equal((await admit(t, off.trainer)).warnings, '');

  t.match((await inMode('wran')).agent.warnings, 'wran', 'a misspelt mode gets a warning');

  await kubectl('label --overwrite namespace mode-warn foothold.dev/mode=enforce');
  const later = incident('trainer', { name: 'later', namespace: 'mode-warn' });
  await until('the new mode', async () => (await dryRun(later)).status === 1);
  await reject(t, later, 'no-schedulable-node');
  await kubectl('-n mode-warn label deploy/trainer team=ml');
  await kubectl('-n mode-warn delete deploy/trainer --cascade=foreground');
  t.equal(
    await kubectl('-n mode-warn get deploy -o name'),
    '',
    'what is already broken can be edited and deleted',
  );
});
