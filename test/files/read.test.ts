import { truncateSync } from 'node:fs';
import { join, relative } from 'node:path';
import t from 'tap';
import { listFiles, MAX_FILE_BYTES, readSource } from '../../src/files/read.js';

t.test('folders', async (t) => {
  const root = t.testdir({
    'b.yml': '',
    'a.yaml': '',
    'README.md': '',
    '.git': { 'x.yaml': '' },
    sub: { 'c.JSON': '', loop: t.fixture('symlink', '..'), 'same.yaml': t.fixture('symlink', '../a.yaml') },
    broken: t.fixture('symlink', 'nowhere'),
  });
  const list = (...paths: string[]) =>
    listFiles(paths.map((path) => join(root, path))).map((path) => relative(root, path));
  t.same(list('.'), ['a.yaml', 'b.yml', 'sub/c.JSON'], 'sorted, recursive, each file once');
  t.same(list('README.md', 'b.yml', '.'), ['README.md', 'b.yml', 'a.yaml', 'sub/c.JSON'], 'any named file');
  t.throws(() => list('missing.yaml'), { name: 'InputError', message: /missing.yaml: no such file/ });
});

t.test('a file past the limit is refused unread', async (t) => {
  const path = join(t.testdir({ 'big.yaml': '' }), 'big.yaml');
  truncateSync(path, MAX_FILE_BYTES + 1);
  await t.rejects(readSource(path), {
    name: 'InputError',
    message: /big.yaml: larger than the limit of 256 MiB/,
  });
});
