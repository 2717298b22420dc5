import { X509Certificate } from 'node:crypto';
import { readFileSync, renameSync, symlinkSync, writeFileSync } from 'node:fs';
import { Agent } from 'node:https';
import { join } from 'node:path';
import t from 'tap';
import { issueLocal } from '../../src/tls/cert-dir.js';
import { MAIN } from '../e2e/harness/foothold.js';
import { until } from '../e2e/harness/poll.js';
import { freePort, run } from '../e2e/harness/processes.js';
import { reviewOf, workload } from '../server/client.js';
import { EXAMPLES, SAMPLE, startServe, tryServe } from './serve-process.js';

const agent = workload('DaemonSet', 'logging/shipper', { hostPID: true });
const trainer = workload('Deployment', 'ml/trainer', { nodeSelector: { pool: 'gpu' } });
const web = workload('Deployment', 'default/web');

t.test('the sample cluster', async (t) => {
  const { daemon, client, certDir, review, logs, logged, metric } = await startServe(t, SAMPLE);
  t.equal((await client.get('/readyz')).status, 200);

  t.match(daemon.output, `-d @manifests/examples/review.json https://127.0.0.1:${client.port}/validate`);
  t.same(await review('validate', reviewOf(web)), { uid: 'the-uid', allowed: true });
  t.match(await review('validate', readFileSync(join(EXAMPLES, 'review.json'), 'utf8')), {
    allowed: false,
    status: { code: 403, reason: 'Forbidden', message: /^\[no-schedulable-node\][^]*nvidia\.com\/gpu/ },
  });
  t.match(await review('mutate', reviewOf(agent)), { allowed: true, patchType: 'JSONPatch' });

  await logged(/^patched/);
  t.match(
    logs().filter(({ route }) => route),
    [
      {
        msg: 'rejected',
        kind: 'Deployment',
        namespace: 'ml',
        name: 'trainer',
        codes: ['no-schedulable-node'],
      },
      { msg: 'patched', kind: 'DaemonSet', name: 'shipper', role: 'node-agent', added: /Exists/ },
    ],
  );

  t.equal(await metric('foothold_reviews_total{route="validate",outcome="rejected"}'), 1);
  t.equal(await metric('foothold_review_duration_seconds_count{route="validate"}'), 2);
  t.equal(await metric('foothold_findings_total{code="no-schedulable-node",severity="error"}'), 1);
  t.equal(await metric('foothold_view_age_seconds'), 0);
  const { validTo } = new X509Certificate(readFileSync(join(certDir, 'tls.crt')));
  t.equal(await metric('foothold_certificate_expiry_timestamp_seconds'), Date.parse(validTo) / 1000);
  const fluentBit = '{kind="DaemonSet",namespace="logging",name="fluent-bit"}';
  t.equal(await until('the audit', () => metric(`foothold_agent_target_nodes${fluentBit}`)), 11);
  t.equal(await metric(`foothold_agent_covered_nodes${fluentBit}`), 4);
});

t.test('control characters in names stay text', async (t) => {
  const odd = workload('DaemonSet', 'logging/a\u001b[2J\u009b\r', { hostPID: true });
  const dir = t.testdir({ 'odd.json': JSON.stringify(odd) });
  const { review, logged, metric } = await startServe(t, [...SAMPLE, '--cluster', join(dir, 'odd.json')]);
  const shown = String.raw`a\u001b[2J\u009b\u000d`;
  const labels = `{kind="DaemonSet",namespace="logging",name=${JSON.stringify(shown)}}`;
  t.equal(await until('the audit', () => metric(`foothold_agent_target_nodes${labels}`)), 11);

  await review('mutate', reviewOf(odd));
  t.equal((await logged(/^patched/)).name, shown);
});

t.test('costly bodies, many at once, under the heap of the image', async (t) => {
  const env = { NODE_OPTIONS: '--max-old-space-size=192 --max-semi-space-size=8' };
  const { client, review } = await startServe(t, SAMPLE, { env });
  const stuffed = (filling: string) =>
    JSON.stringify(reviewOf({ ...agent, status: 'X' })).replace('"X"', filling);
  const tolerations = Array.from({ length: 40_000 }, (_, n) => ({ key: `k${n}` }));
  const unjudged = [
    stuffed(`[${'{},'.repeat(2_700_000)}{}]`),
    stuffed('['.repeat(4_000_000) + ']'.repeat(4_000_000)),
    JSON.stringify(reviewOf(workload('DaemonSet', 'logging/shipper', { hostPID: true, tolerations }))),
  ];
  for (const body of unjudged) {
    for (const route of ['mutate', 'validate']) {
      const response = await review(route, body);
      t.match(response, { uid: 'the-uid', allowed: true, patch: undefined, warnings: [String] });
    }
  }

  const judged = [
    stuffed(JSON.stringify(`€${'x'.repeat(8_000_000)}`)),
    stuffed(JSON.stringify(Array.from({ length: 99_000 }, (_, n) => ({ [`key-${n}`.padEnd(60, 'x')]: n })))),
  ];
  for (const body of judged) t.equal((await review('mutate', body)).patchType, 'JSONPatch');

  const bodies = [...unjudged, ...judged].map((body) => Buffer.from(body));
  const flood = Array.from({ length: 20 }, (_, n) => client.post('/mutate', bodies[n % bodies.length]));
  t.equal((await review('validate', reviewOf(trainer))).allowed, false, 'a small review gets through');
  const statuses = (await Promise.all(flood)).map(({ status }) => status);
  t.same(
    statuses.filter((status) => ![200, 408, 503].includes(status)),
    [],
  );
  t.equal((await client.get('/healthz')).status, 200);
});

t.test('a mounted policy is followed', async (t) => {
  const fleets = 'kinds: [{group: example.com, kind: Fleet, plural: fleets, shape: replicated}]';
  const dir = t.testdir({
    enforce: 'mode: enforce',
    warn: 'mode: warn',
    bad: 'mode: loud',
    empty: '',
    fleets,
  });
  const mount = (name: string) => {
    symlinkSync(name, join(dir, 'next'));
    renameSync(join(dir, 'next'), join(dir, 'policy.yaml'));
  };
  mount('enforce');
  const { review, logs, logged, metric } = await startServe(t, [
    ...SAMPLE,
    '--policy',
    join(dir, 'policy.yaml'),
  ]);
  const allowed = async (object: object) => (await review('validate', reviewOf(object))).allowed;
  const fleet = { ...trainer, apiVersion: 'example.com/v1', kind: 'Fleet' };
  t.same([await allowed(trainer), await allowed(fleet)], [false, true]);

  mount('warn');
  await until('warn mode', () => allowed(trainer));

  mount('bad');
  t.match(await logged(/keeping the last good/), { level: 'error', error: /policy\.yaml.*mode/ });
  t.equal(await metric('foothold_policy_valid'), 0);
  t.ok(await allowed(trainer), 'still in warn mode');

  mount('empty');
  await until('the refusal', () => logs().some(({ error }) => /is empty/.test(error)));
  t.ok(await allowed(trainer), 'an emptied file does not turn enforcing on');

  mount('fleets');
  await until('the new kind', async () => !(await allowed(fleet)));
  t.equal(await metric('foothold_policy_valid'), 1);
});

t.test('a new certificate is served without a restart', async (t) => {
  const { client, certDir } = await startServe(t, SAMPLE);
  const { cert, key, ca } = await issueLocal();
  await t.rejects(client.get('/healthz', { ca }));
  for (const [name, pem] of Object.entries({ 'tls.crt': cert, 'tls.key': key, 'ca.crt': ca })) {
    writeFileSync(join(certDir, name), pem);
  }
  t.equal((await until('the new certificate', () => client.get('/healthz', { ca }))).status, 200);
});

t.test('with no certificate flag it serves, and says that nobody will trust it', async (t) => {
  const { client, logged } = await startServe(t, SAMPLE, { certDir: '' });
  t.equal((await client.get('/healthz')).status, 200);
  t.match(await logged(/throwaway/), { level: 'warn' });
});

t.test('SIGTERM answers the review in progress, logs it and exits 0', async (t) => {
  const { daemon, client, logs, logged } = await startServe(t, SAMPLE);
  const pool = new Agent({ keepAlive: true });
  t.teardown(() => pool.destroy());
  const { sent, reply } = client.open('/mutate', { headers: { expect: '100-continue' } });
  await new Promise((resolve) => sent.on('continue', resolve));
  await client.get('/healthz', { agent: pool });

  const exited = daemon.stop('SIGTERM');
  await logged(/shutting down/);
  sent.end(JSON.stringify(reviewOf(agent)));
  t.equal((await reply).json.response.patchType, 'JSONPatch');
  t.equal(await exited, 0, 'an idle connection does not hold it up');
  t.equal(logs().at(-1).msg, 'patched');
});

t.test('while the cluster cannot be reached it is live, unready, and rejects nothing', async (t) => {
  const server = `https://127.0.0.1:${await freePort()}`;
  const kubeconfig = {
    'current-context': 'c',
    contexts: [{ name: 'c', context: { cluster: 'c', user: 'c' } }],
    clusters: [{ name: 'c', cluster: { server } }],
    users: [{ name: 'c', user: { token: 'none' } }],
  };
  const dir = t.testdir({ kubeconfig: JSON.stringify(kubeconfig) });
  const { daemon, client, review } = await startServe(t, ['--kubeconfig', join(dir, 'kubeconfig')]);
  t.same([(await client.get('/healthz')).status, (await client.get('/readyz')).status], [200, 503]);
  t.match(await review('validate', reviewOf(trainer)), { allowed: true, warnings: [/not seen/] });
  t.equal(await daemon.stop('SIGINT'), 0);
});

t.test('a start-up error names its cause and exits 2, with no stack', async (t) => {
  const { client } = await startServe(t, SAMPLE);
  const dir = t.testdir({
    'policy.yaml': 'checks: {rollout-stuck: fatal}',
    'nodes.yaml': 'apiVersion: v1\nkind: Node\nmetadata: {name: a}\nspec: {taints: 5}',
    certs: { 'tls.crt': 'junk', 'tls.key': 'junk' },
  });
  const cases: [string[], RegExp][] = [
    [[...SAMPLE, '--policy', join(dir, 'policy.yaml')], /policy\.yaml.*checks\.rollout-stuck/],
    [['--cluster', join(dir, 'nodes.yaml')], /nodes\.yaml.*spec\.taints/],
    [[...SAMPLE, '--cert-dir', join(dir, 'certs')], /tls\.crt: holds no PEM certificate/],
    [[...SAMPLE, '--client-ca', join(dir, 'absent.crt')], /absent\.crt: no such file/],
    [[...SAMPLE, '--client-ca', ''], /--client-ca.*must not be empty/],
    [[...SAMPLE, '--port', `${client.port}`, '--metrics-port', '0'], /--port \d+: is already in use/],
    [[...SAMPLE, '--metrics-port', `${client.port}`], /--metrics-port \d+: is already in use/],
    [[...SAMPLE, '--port', '70000'], /--port.*0 to 65535/],
    [['--tls-secret', 'foothold-tls'], /NAMESPACE\/NAME/],
    [[], /no cluster is configured/],
  ];
  for (const [args, cause] of cases) {
    const { status, stderr } = await tryServe(args);
    t.match({ status, stderr }, { status: 2, stderr: cause });
    t.notMatch(stderr, /\n\s+at /);
  }
});

t.test('the example workloads do what their comments say', async (t) => {
  const args = ['check', '--admit', '-o', 'json', '-f', join(EXAMPLES, 'workloads'), ...SAMPLE];
  for (const policy of [[], ['--policy', join(EXAMPLES, 'policy.yaml')]]) {
    const { workloads } = JSON.parse((await run(process.execPath, [MAIN, ...args, ...policy])).stdout);
    const outcomes = workloads.map((w: any) => [
      w.name,
      !w.allowed ? 'rejected' : w.patch.length ? 'patched' : 'admitted',
    ]);
    t.same(Object.fromEntries(outcomes), {
      'log-shipper': 'patched',
      'cloud-controller-manager': 'patched',
      trainer: 'rejected',
      web: 'admitted',
    });
  }
});
