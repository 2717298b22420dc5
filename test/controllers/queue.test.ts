import { setImmediate as turn } from 'node:timers/promises';
import t from 'tap';
import { type QueueOptions, WorkQueue } from '../../src/controllers/queue.js';
import { until } from '../e2e/harness/poll.js';

const queueOf = (options: Partial<QueueOptions<string>>) =>
  new WorkQueue<string>({
    work: async () => {},
    retry: () => true,
    concurrency: 2,
    capacity: 5,
    firstWaitMs: 1,
    ...options,
  });

t.test('it holds only so many, and runs only so many at once', async (t) => {
  const done: string[] = [];
  let [running, most] = [0, 0];
  const queue = queueOf({
    async work(item) {
      most = Math.max(most, ++running);
      await turn();
      running--;
      done.push(item);
    },
  });
  t.same(
    [...'abcdeef'].map((key) => queue.add(key, key)),
    [true, true, true, true, true, true, false],
  );
  await queue.idle();
  t.same(done, [...'abcde']);
  t.equal(most, 2);
  t.ok(queue.add('f', 'f'), 'there is room again');
});

t.test('a key added during its own work runs once more, afterwards', async (t) => {
  const steps: string[] = [];
  const queue = queueOf({
    async work(item) {
      steps.push(`begin ${item}`);
      if (item === 'old') for (const next of ['newer', 'newest']) queue.add('key', next);
      await turn();
      steps.push(`end ${item}`);
    },
  });
  queue.add('key', 'old');
  await queue.idle();
  t.same(steps, ['begin old', 'end old', 'begin newest', 'end newest']);
});

t.test('a failure is tried again until `retry` gives it up', async (t) => {
  const failures: number[] = [];
  const queue = queueOf({
    capacity: 1,
    work: (item) => (item === 'bad' ? Promise.reject(new Error('no')) : Promise.resolve()),
    retry: (_error, _item, count) => failures.push(count) < 3,
  });
  queue.add('bad', 'bad');
  await until('its place to come free', () => queue.add('good', 'good'));
  t.same(failures, [1, 2, 3]);
});

t.test('stopping ends what has begun and drops the rest', async (t) => {
  const done: string[] = [];
  const queue = queueOf({ work: async (item) => void done.push(await turn(item)) });
  for (const key of 'abcd') queue.add(key, key);
  await queue.stop();
  t.same(done, ['a', 'b']);
  t.notOk(queue.add('e', 'e'));
});
