// Starting servers, loading them, and reading what they used.
import { readFileSync, writeFileSync } from 'node:fs';
import { get } from 'node:https';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { Daemon, type Env, findOnPath, freePort, MAIN, run, succeed, until } from '../e2e/harness/index.js';
import { admissionReview, reviewed } from './workloads.js';

export const here = (name: string) => fileURLToPath(new URL(name, import.meta.url));
export const range = <T>(length: number, make: (index: number) => T) =>
  Array.from({ length }, (_, index) => make(index));
export const median = (values: number[]) => values.toSorted((a, b) => a - b)[values.length >> 1]!;
export const whole = (value: number) => Math.round(value).toLocaleString('en');

export const IMAGE_ENV = {
  NODE_OPTIONS: /ENV NODE_OPTIONS="(.*)"/.exec(readFileSync(here('../../Dockerfile'), 'utf8'))![1]!,
};
const DISTINCT_REVIEWS = 4000;

export function need(program: string, source: string): string {
  const path = findOnPath(program);
  if (!path) throw new Error(`${program} is not on PATH. It comes from ${source}.`);
  return path;
}

export function table(title: string, header: string[], rows: (string | number)[][]): void {
  const lines = [header, header.map(() => '---'), ...rows].map((cells) => `| ${cells.join(' | ')} |`);
  console.log(`\n${title}\n\n${lines.join('\n')}`);
}

export function writeReviews(folder: string): string {
  const file = join(folder, 'reviews.jsonl');
  writeFileSync(
    file,
    range(DISTINCT_REVIEWS, (index) => JSON.stringify(admissionReview(reviewed(index), index))).join('\n'),
  );
  return file;
}

export function writeList(file: string, items: object[]): string {
  writeFileSync(file, JSON.stringify({ apiVersion: 'v1', kind: 'List', items }));
  return file;
}

export interface Load {
  rate: number;
  p50: number;
  p99: number;
  max: number;
}

export async function wrk(url: string, reviews: string, seconds: number): Promise<Load> {
  const args = [
    '-t1',
    '-c16',
    `-d${seconds}s`,
    '--timeout',
    '60s',
    '-s',
    here('reviews.lua'),
    url,
    '--',
    reviews,
  ];
  const result = JSON.parse((await succeed(run(need('wrk', 'Debian'), args))).trim().split('\n').at(-1)!);
  if (result.errors > 0) throw new Error(`${result.errors} requests to ${url} failed`);
  return result;
}

export class Target {
  secondsToReady = 0;
  constructor(
    readonly daemon: Daemon,
    readonly url: string,
  ) {}

  /** Its log goes to a file, so that this process does no work during a measurement. */
  static async start(
    log: string,
    command: (port: number) => string[],
    env: Env = {},
    probe = '/readyz',
  ): Promise<Target> {
    const port = await freePort();
    const startedAt = performance.now();
    const daemon = new Daemon('sh', ['-c', 'exec "$@" >"$0"', log, ...command(port)], env);
    const target = new Target(daemon, `https://127.0.0.1:${port}`);
    const ready = () =>
      new Promise((resolve, reject) => {
        get(target.url + probe, { rejectUnauthorized: false, agent: false }, (answer) =>
          resolve(answer.resume().statusCode === 200),
        ).on('error', reject);
      });
    await until('the server', ready, { daemon, timeoutMs: 180_000 });
    target.secondsToReady = (performance.now() - startedAt) / 1000;
    return target;
  }

  /** In MiB. `VmHWM` is the peak of `VmRSS`. */
  memory(field: 'VmRSS' | 'VmHWM'): number {
    const status = readFileSync(`/proc/${this.daemon.child.pid}/status`, 'utf8');
    return Number(new RegExp(`${field}:\\s+(\\d+)`).exec(status)![1]) / 1024;
  }

  cpuSeconds(): number {
    const fields = readFileSync(`/proc/${this.daemon.child.pid}/stat`, 'utf8').split(' ');
    return (Number(fields[13]) + Number(fields[14])) / 100;
  }
}

/** With the default logging, and with metrics on. */
export async function startFoothold(folder: string, source: string[], env: Env = {}) {
  const metricsPort = await freePort();
  const flags = ['--cert-dir', join(folder, 'tls'), '--metrics-port', `${metricsPort}`, ...source];
  const command = (port: number) => [process.execPath, MAIN, 'serve', '--port', `${port}`, ...flags];
  const target = await Target.start(join(folder, `serve-${metricsPort}.log`), command, env);
  return Object.assign(target, {
    metrics: async () => (await fetch(`http://127.0.0.1:${metricsPort}/metrics`)).text(),
  });
}

/** It uses the certificate of a Foothold that was started in the same folder. */
export function startEmpty(folder: string, env: Env = {}): Promise<Target> {
  return Target.start(
    join(folder, 'empty.log'),
    (port) => [process.execPath, here('empty-server.mjs'), join(folder, 'tls'), `${port}`],
    env,
  );
}
