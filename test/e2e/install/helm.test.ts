import { join } from 'node:path';
import t from 'tap';
import { clusterFor, foothold, kubeadmNodes, succeed, until } from '../harness/index.js';
import { Install, MANIFESTS, NAMESPACE, REGISTRATIONS, SECRET } from './install.js';

const install = await Install.on(t, (options) => clusterFor(t, options));
const { cluster } = install;
await cluster.addNodes(kubeadmNodes());

const helm = (verb: string, ...flags: string[]) =>
  succeed(cluster.helm([verb, 'foothold', join(MANIFESTS, 'chart'), '-n', NAMESPACE, ...flags]));
const mayPatchNodes = async () =>
  (await cluster.kubectl(`auth can-i patch nodes --as=system:serviceaccount:${NAMESPACE}:foothold`))
    .status === 0;

await t.test('a warn-only install is called, and patches nothing', async (t) => {
  await helm('install', '--create-namespace', '--set=policy.mode=warn');
  await install.startReplica();
  const report = await until('doctor', () => succeed(foothold(cluster, 'doctor')));
  t.match(report, /\/mutate +answered .*mode warn/);
  t.notOk(await install.write());
  t.notOk(await mayPatchNodes());
});

await t.test('doctor tells that both are called with patching off', async (t) => {
  await helm('upgrade', '--set=policy.mutate=false');
  await install.stopReplicas();
  await install.startReplica();
  t.match(await succeed(foothold(cluster, 'doctor')), /\/validate +answered .*patching off/);
});

await t.test('an upgrade keeps the bundles and the Secret', async (t) => {
  await helm('upgrade', '--reset-values');
  await install.stopReplicas();
  await install.startReplica();
  const before = [await install.bundles(), await cluster.api('GET', SECRET)];
  const tally = await install.whileWriting(() =>
    helm('upgrade', '--set=webhook.failClosed=true,webhook.timeoutSeconds=5,policy.gates[0].preset=nodeprep'),
  );
  t.same(tally, { refused: 0, unpatched: 0 });
  t.same([await install.bundles(), await cluster.api('GET', SECRET)], before);
  t.ok(await until('the right to patch nodes', mayPatchNodes));
  for (const path of REGISTRATIONS) {
    const { managedFields } = (await cluster.api('GET', path)).metadata;
    const owners = managedFields.filter(({ fieldsV1 }: any) => JSON.stringify(fieldsV1).includes('caBundle'));
    t.same(
      owners.map(({ manager }: any) => manager),
      ['foothold'],
      'caBundle has one owner',
    );
  }
});

await t.test('failing closed, writes are refused while no replica runs, and doctor says so', async (t) => {
  await install.stopReplicas();
  await t.rejects(install.write(), /failed calling webhook "validate.foothold.dev"/);
  t.match(await foothold(cluster, 'doctor'), {
    status: 1,
    stdout: /no ready endpoints.*failed calling webhook/,
  });
  await t.resolves(helm('upgrade', '--reuse-values', '--set=replicas=3'), 'Foothold can still be repaired');
});

await t.test('an uninstall leaves no registration behind', async (t) => {
  await succeed(cluster.helm(['uninstall', 'foothold', '-n', NAMESPACE]));
  const kinds =
    'mutatingwebhookconfigurations,validatingwebhookconfigurations,clusterroles,clusterrolebindings';
  t.notMatch(await succeed(cluster.kubectl(`get ${kinds} -o name`)), /foothold/);
  await until('writes to pass', () => install.write().then(() => true));
});

await t.test('without -n it goes into foothold-system, and sees the namespace default', async (t) => {
  const chart = join(MANIFESTS, 'chart');
  await succeed(cluster.helm(['install', 'foothold', chart]));
  await install.startReplica();
  const report = await until('doctor', () => succeed(foothold(cluster, 'doctor -n default')));
  t.match(report, /\/mutate +answered a dry run in namespace default/);
  await succeed(cluster.helm(['upgrade', 'foothold', chart]));
  await succeed(cluster.helm(['uninstall', 'foothold']));
  const { status } = await cluster.api('GET', `/api/v1/namespaces/${NAMESPACE}`);
  t.equal(status.phase, 'Active', 'a namespace that was there before stays');
});
