import { once } from 'node:events';
import { Agent } from 'node:https';
import type { TLSSocket } from 'node:tls';
import t, { type Test } from 'tap';
import { type AppOptions, createApp } from '../../src/server/app.js';
import { IN_FLIGHT, MAX_BODY_BYTES } from '../../src/server/limits.js';
import { listen } from '../../src/server/listen.js';
import { Metrics } from '../../src/server/metrics.js';
import { issueLocal } from '../../src/tls/cert-dir.js';
import { issueCa, issueLeaf } from '../../src/tls/issue.js';
import { until } from '../e2e/harness/poll.js';
import { Client, recordingLog, sample } from './client.js';

const { ca, ...pair } = await issueLocal();
const sizeOf: AppOptions['answer'] = (_route, body) => ({
  outcome: 'admitted',
  json: `{"size":${body.length}}`,
});

async function start(t: Test, options: Partial<AppOptions> = {}) {
  const [metrics, log] = [new Metrics(), recordingLog()];
  const app = await createApp({ tls: pair, answer: sizeOf, isReady: () => true, metrics, log, ...options });
  const client = new Client(await listen(app.server, { host: '127.0.0.1', port: 0 }, '--port'), { ca });
  const agent = new Agent({ keepAlive: true });
  t.teardown(() => {
    agent.destroy();
    app.server.close().closeAllConnections();
  });
  return { app, client, agent, metrics, log };
}

t.test('routes', async (t) => {
  let ready = false;
  const { app, client } = await start(t, { isReady: () => ready });
  t.equal((await client.get('/healthz')).status, 200);
  t.equal((await client.get('/readyz')).status, 503);
  ready = true;
  t.equal((await client.get('/readyz')).status, 200);
  t.same((await client.post('/mutate?timeout=5s', 'abc')).json, { size: 3 });
  t.same((await client.post('/validate', 'ab', { headers: { 'content-type': 'text/plain' } })).json, {
    size: 2,
  });
  t.match(await client.get('/mutate'), { status: 404, text: /POST \/mutate/ });
  t.ok(app.server.keepAliveTimeout > 90_000, 'outlasts the idle connections of the API server');
});

t.test('a body over the limit gets 413, however it is sent', async (t) => {
  const { client, agent, metrics, log } = await start(t);
  t.same((await client.post('/mutate', Buffer.alloc(MAX_BODY_BYTES))).json, { size: MAX_BODY_BYTES });
  for (const connection of [{ agent }, {}]) {
    for (const headers of [{}, { 'transfer-encoding': 'chunked' }]) {
      const reply = await client.post('/mutate', Buffer.alloc(MAX_BODY_BYTES + 1), {
        ...connection,
        headers,
      });
      t.match(reply, { status: 413, json: { message: /8 MiB/ } });
    }
  }
  const promised = client.open('/mutate', { agent, headers: { 'content-length': 2 ** 30 } });
  promised.sent.flushHeaders();
  t.equal((await promised.reply).status, 413, 'without waiting for the body');

  t.equal((await client.post('/mutate', '{}')).status, 200);
  t.equal(
    sample(await metrics.registry.metrics(), 'foothold_reviews_total{route="mutate",outcome="invalid"}'),
    5,
  );
  t.match(log.lines[0], { level: 'warn', status: 413 });
});

t.test('past the bytes in flight there is 503, until the held reviews are answered', async (t) => {
  const held: (() => void)[] = [];
  let holding = true;
  const { client } = await start(t, {
    answer: (route, body) =>
      holding ? new Promise((resolve) => held.push(() => resolve(sizeOf(route, body)))) : sizeOf(route, body),
  });
  const body = Buffer.alloc(MAX_BODY_BYTES - 1000);
  const fitting = Math.floor(IN_FLIGHT.largeBytes / body.length);
  const replies = Array.from({ length: fitting }, () => client.post('/mutate', body));
  await until('the budget to fill', () => held.length === fitting);

  t.match(await client.post('/mutate', body), { status: 503, headers: { 'retry-after': '1' } });
  holding = false;
  t.equal((await client.post('/mutate', Buffer.alloc(100_000))).status, 200, 'a small one still has room');
  for (const release of held) release();
  t.same(new Set((await Promise.all(replies)).map(({ status }) => status)), new Set([200]));
  t.equal((await client.post('/mutate', body)).status, 200);
});

t.test('stalled and abandoned uploads keep nobody out', async (t) => {
  const { client, agent } = await start(t);
  const statuses: number[] = [];
  const stalled = Array.from({ length: 6 }, () => {
    const { sent, reply } = client.open('/mutate', { agent, headers: { 'content-length': MAX_BODY_BYTES } });
    sent.write(Buffer.alloc(MAX_BODY_BYTES - 1));
    reply.then(
      ({ status }) => statuses.push(status),
      () => {},
    );
    return sent;
  });
  await until('the budget to overflow', () => statuses.includes(503));
  t.equal((await client.post('/validate', Buffer.alloc(100_000))).status, 200);
  for (const sent of stalled) sent.destroy();
  const large = async () => (await client.post('/mutate', Buffer.alloc(MAX_BODY_BYTES))).status === 200;
  t.ok(await until('room for a large review', large));
});

t.test('a fault while answering is a 500, and the server goes on', async (t) => {
  const { client, metrics } = await start(t, {
    answer: (route) => {
      if (route === 'mutate') throw new Error('at once');
      return Promise.reject(new Error('later'));
    },
  });
  t.match(await client.post('/mutate', '{}'), { status: 500, text: /at once/ });
  t.match(await client.post('/validate', '{}'), { status: 500, text: /later/ });
  t.equal(
    sample(await metrics.registry.metrics(), 'foothold_reviews_total{route="mutate",outcome="failed"}'),
    1,
  );
});

t.test('with a client CA', async (t) => {
  const validity = { now: Date.now(), lifetimeMs: 3_600_000 };
  const [trusted, other] = [await issueCa(validity), await issueCa(validity)];
  const apiServer = await issueLeaf(trusted, ['kube-apiserver'], validity, 'clientAuth');
  const stranger = await issueLeaf(other, ['kube-apiserver'], validity, 'clientAuth');
  const { app, client } = await start(t, { tls: { ...pair, ca: trusted.cert } });
  const resumed: boolean[] = [];
  app.server.on('secureConnection', (socket: TLSSocket) => resumed.push(socket.isSessionReused()));

  for (const route of ['/mutate', '/validate']) {
    t.equal((await client.post(route, '{}', apiServer)).status, 200);
    t.match(await client.post(route, '{}'), { status: 403, text: /client certificate/ });
    t.equal((await client.post(route, '{}', stranger)).status, 403);
  }
  for (const probe of ['/healthz', '/readyz']) t.equal((await client.get(probe)).status, 200);

  for (const [identity, status] of [
    [{}, 403],
    [apiServer, 200],
  ] as const) {
    const agent = new Agent();
    await client.get('/healthz', { agent, ...identity });
    t.equal((await client.post('/mutate', '{}', { agent, ...identity })).status, status);
    t.ok(resumed.at(-1), 'on a resumed session');
  }
});

t.test('draining', async (t) => {
  const { app, client, agent } = await start(t);
  const begun = once(app.server, 'request');
  const slow = client.open('/mutate', { agent });
  slow.sent.write('ab');
  await begun;

  const times = { quietMs: 60_000, lingerMs: 3000 };
  const drained = app.drain(times);
  const [probe, late] = await Promise.all([client.get('/readyz'), client.post('/mutate', 'x', { agent })]);
  t.equal(probe.status, 503);
  t.match(late, { status: 200, headers: { connection: 'close' } }, 'a late review is still answered');

  await until('the listener to close', () => !app.server.listening);
  slow.sent.end('cd');
  t.same((await slow.reply).json, { size: 4 }, 'and so is one that was still arriving');
  await drained;
});
