// `foothold serve` as users run it.
import { existsSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import type { Test } from 'tap';
import { MAIN } from '../e2e/harness/foothold.js';
import { until } from '../e2e/harness/poll.js';
import { Daemon, type Env, run, temporaryFolder } from '../e2e/harness/processes.js';
import { Client, sample } from '../server/client.js';

export const EXAMPLES = fileURLToPath(new URL('../../manifests/examples', import.meta.url));
export const SAMPLE = ['--cluster', join(EXAMPLES, 'cluster.yaml')];

const isolated = (): Env => ({
  HOME: temporaryFolder(),
  KUBECONFIG: undefined,
  KUBERNETES_SERVICE_HOST: undefined,
});

/** For a start-up that should fail. */
export function tryServe(args: string[]) {
  return run(process.execPath, [MAIN, 'serve', '--port', '0', ...args], { env: isolated() });
}

export async function startServe(
  t: Test,
  args: string[],
  { env = {} as Env, certDir = temporaryFolder() } = {},
) {
  const flags = ['--port', '0', '--metrics-port', '0', ...(certDir ? ['--cert-dir', certDir] : [])];
  const daemon = new Daemon(process.execPath, [MAIN, 'serve', ...flags, ...args], { ...isolated(), ...env });
  t.teardown(() => daemon.stop());
  let stdout = '';
  daemon.child.stdout!.on('data', (text) => (stdout += text));
  const logs = (): any[] =>
    stdout
      .split('\n')
      .slice(0, -1)
      .map((line) => JSON.parse(line));
  const logged = (msg: RegExp) =>
    until(`a log line ${msg}`, () => logs().find((line) => msg.test(line.msg)), { daemon });

  const { port, metricsPort } = await logged(/^listening/);
  const caFile = join(certDir, 'ca.crt');
  const client = new Client(
    port,
    existsSync(caFile) ? { ca: readFileSync(caFile) } : { rejectUnauthorized: false },
  );
  return {
    daemon,
    client,
    certDir,
    logs,
    logged,
    review: async (route: string, body: object | string) =>
      (await client.post(`/${route}`, body)).json.response,
    metric: (series: string) => scrape(metricsPort, series),
  };
}

export async function scrape(port: number, series: string): Promise<number | undefined> {
  return sample(await (await fetch(`http://127.0.0.1:${port}/metrics`)).text(), series);
}
