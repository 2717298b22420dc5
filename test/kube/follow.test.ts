import type { ServerResponse } from 'node:http';
import t, { type Test } from 'tap';
import { follow, type Timing } from '../../src/kube/follow.js';
import { until } from '../e2e/harness/poll.js';
import { fakeApi, type Handler, reply } from './fake-api.js';

const QUICK: Timing = {
  watchSeconds: 600,
  graceMs: 60_000,
  firstRetryMs: 10,
  maxListRetryMs: 20,
  maxRelistMs: 60_000,
};
const object = (name: string, resourceVersion = '1', bad = false) => ({
  metadata: { name, resourceVersion },
  bad,
});
const line = (type: string, object: unknown) => `${JSON.stringify({ type, object })}\n`;

/** A collection served one object to a page, and a follower of it. `intercept` may answer first. */
async function scene(
  t: Test,
  names: string[],
  { timing = QUICK, intercept = (() => false) as Handler } = {},
) {
  const state = {
    served: names.map((name) => object(name)),
    held: new Set<string>(),
    swaps: [] as string[][],
    watches: [] as { response: ServerResponse; query: URLSearchParams }[],
    logs: [] as string[],
    current: 0,
    watch: (number: number) => until(`watch ${number}`, () => state.watches[number - 1], { intervalMs: 5 }),
    holds: (...wanted: string[]) =>
      t.resolves(
        until('the store', () => [...state.held].join() === wanted.join(), { intervalMs: 5 }),
        `holds ${wanted}`,
      ),
  };
  const api = await fakeApi(t, (request, response, url) => {
    const query = url.searchParams;
    if (intercept(request, response, url)) return;
    if (query.has('watch')) {
      response.flushHeaders();
      return state.watches.push({ response, query });
    }
    const next = Number(query.get('continue')) + 1;
    const metadata = { resourceVersion: '10', continue: next < state.served.length ? `${next}` : '' };
    reply(response, { metadata, items: state.served.slice(next - 1, next) });
  });
  const record = (fields: any, message: string) => state.logs.push(`${message} (${fields.cause})`);
  const follower = follow<string>(api.client(), {
    name: 'things',
    path: '/things',
    timing,
    log: { info: record, warn: record, error: record },
    onCurrent: () => state.current++,
    store: {
      parse(raw: any) {
        if (raw.bad) throw new Error('too odd');
        return raw.metadata.name;
      },
      set: (name) => state.held.add(name),
      delete: (name) => state.held.delete(name),
      replace(items) {
        state.swaps.push([...items]);
        state.held = new Set(items);
      },
    },
  });
  t.teardown(() => follower.stop());
  return state;
}

t.test('events, however they are cut into chunks', async (t) => {
  const s = await scene(t, ['a', 'b']);
  const { response, query } = await s.watch(1);
  t.has(Object.fromEntries(query), {
    resourceVersion: '10',
    allowWatchBookmarks: 'true',
    timeoutSeconds: '600',
  });
  for (const byte of Buffer.from(line('ADDED', object('é')) + line('DELETED', object('a')))) {
    await new Promise((resolve) => response.write(Buffer.of(byte), resolve));
  }
  await s.holds('b', 'é');
  response.write(line('MODIFIED', object('b', '2', true)).repeat(3) + line('ADDED', object('c')));
  await s.holds('é', 'c');
  t.same(s.logs, ['skipped one of things (too odd)'], 'a bad object is removed, and logged once');
});

t.test('a clean end goes on from the last bookmark without a list', async (t) => {
  const s = await scene(t, ['a'], { timing: { ...QUICK, watchSeconds: 0 } });
  (await s.watch(1)).response.end(line('BOOKMARK', { metadata: { resourceVersion: '77' } }));
  t.equal((await s.watch(2)).query.get('resourceVersion'), '77');
  t.same(s.swaps, [['a']]);
  t.equal(s.current, 3, 'the list, the bookmark and the end each show life');
});

const faults: Record<string, [(response: ServerResponse) => unknown, RegExp]> = {
  expiry: [(response) => response.write(line('ERROR', { code: 410, message: 'too old' })), /too old/],
  'an ERROR event': [(response) => response.write(line('ERROR', { code: 500, message: 'etcd' })), /etcd/],
  'a reset': [(response) => response.destroy(), /aborted|hang up|reset/i],
  'bad JSON': [(response) => response.write('{"type":\n'), /not valid JSON/],
  'an unknown event': [(response) => response.write('{}\n'), /no known type/],
  'an end inside an event': [(response) => response.end('{"type":"ADDED"'), /not valid JSON/],
  'an endless line': [(response) => response.write(Buffer.alloc(33 * 2 ** 20, 'x')), /over 32 MiB/],
};
for (const [name, [inject, cause]] of Object.entries(faults)) {
  t.test(`${name} ends in a fresh list`, async (t) => {
    const s = await scene(t, ['a', 'b']);
    const { response } = await s.watch(1);
    s.served = [object('b'), object('bad', '1', true), object('c')];
    inject(response);
    await s.watch(2);
    t.strictSame(s.swaps, [
      ['a', 'b'],
      ['b', 'c'],
    ]);
    t.match(s.logs[0], cause);
    t.equal(s.current, 2, 'only the two lists show life');
  });
}

t.test('a silent watch is given up', async (t) => {
  const s = await scene(t, ['a'], { timing: { ...QUICK, watchSeconds: 0, graceMs: 1000 } });
  await s.watch(1);
  s.served = [object('b')];
  await s.holds('b');
});

t.test('an expired continue token restarts the list, and a failed list changes nothing', async (t) => {
  const statuses = [429, 410, 500];
  const s = await scene(t, ['a', 'b', 'c'], {
    intercept: (_, response, url) =>
      url.searchParams.get('continue') === '2' &&
      statuses.length > 0 &&
      (reply(response, {}, statuses.shift()), true),
  });
  await s.watch(1);
  t.strictSame(s.swaps, [['a', 'b', 'c']]);
  t.same(s.logs, ['cannot list things; trying again (HTTP status 500)', 'watching things (undefined)']);
});

t.test('a page that is no list is not an empty list', async (t) => {
  const s = await scene(t, [], { intercept: (_, response) => response.end('<html>Sign in</html>') });
  await until('the log line', () => s.logs.length);
  t.strictSame([s.swaps, s.current], [[], 0]);
});

t.test('a forbidden list is logged once and tried until it works', async (t) => {
  let refusals = 0;
  const s = await scene(t, ['a'], {
    intercept: (_, response) => refusals++ < 5 && (reply(response, { message: 'no' }, 403), true),
  });
  await s.holds('a');
  t.same(s.logs, [
    'forbidden to list things: grant list and watch on it; going on without it (no)',
    'watching things (undefined)',
  ]);
});
