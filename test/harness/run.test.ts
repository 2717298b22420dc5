import { resolve } from 'node:path';
import t from 'tap';
import { run } from '../e2e/harness/processes.js';

const tap = (body: string) => `import t from 'tap';\n${body}\n`;
const cwd = t.testdir({
  'package.json': '{"type": "module"}',
  test: {
    'good.test.ts': tap("t.pass('one'); t.test('nested', async (t) => t.pass('two'));"),
    bad: {
      'fails.test.ts': tap("t.pass('one'); t.equal(1, 2, 'the reason');"),
      'crashes.test.ts': "throw new Error('the crash');",
      'silent.test.ts': '',
    },
    e2e: {
      'cluster.test.ts': tap(
        `import * as harness from '${resolve('test/e2e/harness/index.ts')}';\nawait harness.clusterFor(t); t.pass('ran');`,
      ),
    },
  },
});

async function runTests(args: string[], CI?: string) {
  const env = { CI, FOOTHOLD_E2E_KUBERNETES: '0.0.0', XDG_CACHE_HOME: cwd, PATH: cwd };
  const { status, stdout } = await run(
    process.execPath,
    ['--import', 'tsx', resolve('test/run.ts'), ...args],
    { cwd, env },
  );
  return { status, stdout, last: stdout.trimEnd().split('\n').at(-1) };
}

t.test('failures, crashes and empty files all count', async (t) => {
  t.match(await runTests(['unit']), {
    status: 1,
    last: /^3 passed, 3 failed, 0 skipped$/,
    stdout: /the reason/,
  });
});

t.test('without the programs the end-to-end tests skip, but in CI they fail', async (t) => {
  t.match(await runTests(['test/good', 'e2e']), {
    status: 0,
    last: /^2 passed, 0 failed, 1 skipped$/,
    stdout: /FOOTHOLD_E2E_BIN/,
  });
  t.match(await runTests(['control-plane'], 'true'), { status: 1, last: /^0 passed, 1 failed, 0 skipped$/ });
});
