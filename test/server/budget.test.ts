import t from 'tap';
import { ByteBudget } from '../../src/server/budget.js';

function fixture() {
  const evicted: string[] = [];
  const budget = new ByteBudget({ totalBytes: 100, largeBytes: 100, smallBytes: 10, slowMs: 1000 });
  const upload = (name: string, startedAt = 0) => ({
    startedAt,
    held: 0,
    evict: () => void evicted.push(name),
  });
  const [a, b] = [upload('a'), upload('b', 500)];
  budget.take(a, 50, 80, 0);
  budget.take(b, 50, 80, 500);
  return { budget, evicted, upload, a, b };
}

t.test('a large body is refused while fresh uploads fill the budget', async (t) => {
  const { budget, evicted, upload, a } = fixture();
  t.notOk(budget.take(upload('c', 600), 5, 80, 600));
  t.same(evicted, []);
  budget.release(a);
  budget.release(a);
  t.ok(budget.take(upload('c', 600), 50, 80, 600));
  t.notOk(budget.take(upload('d', 600), 1, 80, 600), 'a second release frees nothing');
});

t.test('a slow upload gives way to a large body', async (t) => {
  const { budget, evicted, upload } = fixture();
  t.ok(budget.take(upload('c', 1200), 30, 80, 1200));
  t.same(evicted, ['a']);
});

t.test('any upload gives way to a small body, the oldest first', async (t) => {
  const { budget, evicted, upload } = fixture();
  t.ok(budget.take(upload('c', 600), 10, 10, 600));
  t.same(evicted, ['a']);
});

t.test('a body that is whole is never evicted', async (t) => {
  const { budget, evicted, upload, a } = fixture();
  Object.assign(a, { evict: undefined });
  t.ok(budget.take(upload('c', 5000), 10, 10, 5000));
  t.same(evicted, ['b']);
});
