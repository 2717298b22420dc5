import { existsSync } from 'node:fs';
import { connect } from 'node:net';
import t from 'tap';
import { until } from '../e2e/harness/poll.js';
import { Daemon, freePort } from '../e2e/harness/processes.js';

const listens = (port: number) =>
  new Promise((resolve) => {
    const socket = connect(port, '127.0.0.1', () => resolve(Boolean(socket.destroy())));
    socket.on('error', () => resolve(false));
  });

for (const signal of ['SIGTERM', 'SIGKILL'] as const) {
  t.test(`${signal} leaves no process or folder`, async (t) => {
    const port = await freePort();
    const script = `
      import { Daemon, temporaryFolder } from './test/e2e/harness/processes.ts';
      console.log(temporaryFolder());
      new Daemon(process.execPath, ['-e', 'net.createServer().listen(${port}, "127.0.0.1")']);`;
    const owner = new Daemon(process.execPath, ['--import', 'tsx', '--input-type=module', '-e', script]);
    await until('the child', async () => owner.output !== '' && (await listens(port)), { daemon: owner });
    const folder = owner.output.trim();
    t.ok(existsSync(folder));
    await owner.stop(signal);
    await t.resolves(until('the clean-up', async () => !existsSync(folder) && !(await listens(port))));
  });
}
