import { setImmediate as nextTurn } from 'node:timers/promises';
import t from 'tap';
import { createBatcher } from '../../src/server/batch.js';

t.test('jobs of one turn all run before any answers, unless one is slow', async (t) => {
  let clock = 0;
  t.capture(performance, 'now', () => clock);
  const steps: string[] = [];
  const inBatch = createBatcher();
  for (const name of ['a', 'slow', 'b', 'c']) {
    inBatch(() => {
      steps.push(`run ${name}`);
      if (name === 'slow') clock += 50;
      return () => steps.push(`send ${name}`);
    });
  }
  t.same(steps, []);
  await nextTurn();
  t.same(steps, ['run a', 'run slow', 'send a', 'send slow', 'run b', 'run c', 'send b', 'send c']);
});
