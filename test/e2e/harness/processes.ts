// Child processes and temporary folders that are gone when this process is, however it ends.
import { type ChildProcess, spawn } from 'node:child_process';
import { mkdtempSync, rmSync } from 'node:fs';
import { createServer, type Socket } from 'node:net';
import { constants, tmpdir } from 'node:os';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';

const children = new Set<ChildProcess>();
const folders = new Set<string>();
let reaper: ChildProcess | undefined;

export type Env = Record<string, string | undefined>;

/** Through `env`, because tap puts its loaders into the NODE_OPTIONS of everything that a test spawns. */
function withoutLoaders(command: string, args: readonly string[], env: Env = {}): [string, string[]] {
  return ['/usr/bin/env', [`NODE_OPTIONS=${env.NODE_OPTIONS ?? ''}`, command, ...args]];
}

function record(): void {
  if (!reaper) {
    const script = fileURLToPath(new URL('reaper.mjs', import.meta.url));
    reaper = spawn(...withoutLoaders(process.execPath, [script]), {
      detached: true,
      stdio: ['pipe', 'ignore', 'ignore'],
    });
    reaper.unref();
    (reaper.stdin as Socket).unref();
    process.once('exit', () => {
      for (const child of children) child.kill('SIGKILL');
      children.clear();
      for (const folder of folders) removeFolder(folder);
    });
    for (const signal of ['SIGINT', 'SIGTERM', 'SIGHUP'] as const) {
      process.once(signal, () => process.exit(128 + constants.signals[signal]));
    }
  }
  reaper.stdin?.write(
    `${JSON.stringify({ pids: [...children].map(({ pid }) => pid), folders: [...folders] })}\n`,
  );
}

export function temporaryFolder(): string {
  const folder = mkdtempSync(join(tmpdir(), 'foothold-'));
  folders.add(folder);
  record();
  return folder;
}

export function removeFolder(folder: string): void {
  rmSync(folder, { recursive: true, force: true, maxRetries: 10 });
  folders.delete(folder);
  record();
}

function launch(command: string, args: readonly string[], env?: Env, cwd?: string): ChildProcess {
  const child = spawn(...withoutLoaders(command, args, env), { cwd, env: { ...process.env, ...env } });
  children.add(child);
  record();
  child.once('exit', () => {
    children.delete(child);
    record();
  });
  // A program may exit without reading its input.
  child.stdin.on('error', () => {});
  return child;
}

export interface RunOptions {
  input?: string;
  env?: Env;
  cwd?: string;
  /** It is killed after this long, and its status is null. */
  timeoutMs?: number;
}

export interface RunResult {
  status: number | null;
  stdout: string;
  stderr: string;
}

/** Runs a program to its end, whatever its exit status. */
export function run(command: string, args: readonly string[], options: RunOptions = {}): Promise<RunResult> {
  const child = launch(command, args, options.env, options.cwd);
  const result: RunResult = { status: null, stdout: '', stderr: '' };
  for (const name of ['stdout', 'stderr'] as const) {
    child[name]?.setEncoding('utf8').on('data', (text) => (result[name] += text));
  }
  child.stdin?.end(options.input);
  const timer = setTimeout(() => child.kill('SIGKILL'), options.timeoutMs ?? 600_000);
  child.once('exit', () => clearTimeout(timer));
  return new Promise((resolve, reject) => {
    child.once('error', reject).once('close', (status) => resolve({ ...result, status }));
  });
}

/** The output of a program that must succeed. */
export async function succeed(running: Promise<RunResult>): Promise<string> {
  const { status, stdout, stderr } = await running;
  if (status !== 0) throw new Error(`exit status ${status}: ${stderr}${stdout}`);
  return stdout;
}

/** A program that runs until it is stopped. */
export class Daemon {
  readonly child: ChildProcess;
  /** The last megabyte or two of stdout and stderr. */
  output = '';
  private readonly closed: Promise<number | null>;

  constructor(
    readonly command: string,
    args: readonly string[],
    env?: Env,
  ) {
    this.child = launch(command, args, env);
    this.child.stdin?.end();
    for (const stream of [this.child.stdout, this.child.stderr]) {
      stream?.setEncoding('utf8').on('data', (text) => {
        this.output = (this.output.length > 2 ** 21 ? this.output.slice(-(2 ** 20)) : this.output) + text;
      });
    }
    this.closed = new Promise((resolve) => this.child.once('close', resolve));
  }

  get running(): boolean {
    return this.child.exitCode === null && this.child.signalCode === null;
  }

  /** Resolves with the exit status. */
  stop(signal: NodeJS.Signals = 'SIGKILL'): Promise<number | null> {
    this.child.kill(signal);
    return this.closed;
  }
}

const handedOut = new Set<number>();

/** Below the ephemeral range, so that no outgoing connection takes it before or between its uses. */
export async function freePort(host = '127.0.0.1'): Promise<number> {
  for (;;) {
    const port = 12_000 + Math.floor(Math.random() * 20_000);
    if (handedOut.has(port)) continue;
    handedOut.add(port);
    const server = createServer();
    const free = await new Promise((resolve, reject) => {
      server.once('error', (error: NodeJS.ErrnoException) =>
        error.code === 'EADDRINUSE' ? resolve(false) : reject(error),
      );
      server.listen(port, host, () => server.close(() => resolve(true)));
    });
    if (free) return port;
  }
}
