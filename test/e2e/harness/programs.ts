// Finds the control-plane programs, or installs them from conda-forge.
import { spawnSync } from 'node:child_process';
import { accessSync, constants, mkdirSync, mkdtempSync, renameSync, rmSync } from 'node:fs';
import { homedir } from 'node:os';
import { delimiter, dirname, join } from 'node:path';

const SERVERS = ['etcd', 'kube-apiserver', 'kube-controller-manager', 'kube-scheduler'] as const;
const CLIENTS = ['kubectl', 'helm'] as const;
const DEFAULT_RELEASE = '1.34.3';

export type Programs = Record<(typeof SERVERS | typeof CLIENTS)[number], string> & {
  /** What kube-apiserver reports, such as `1.34.3`. */
  release: string;
};

export class MissingProgramsError extends Error {}

export function findOnPath(name: string, path = process.env.PATH ?? ''): string | undefined {
  return path
    .split(delimiter)
    .filter((folder) => folder !== '')
    .map((folder) => join(folder, name))
    .find((file) => {
      try {
        accessSync(file, constants.X_OK);
        return true;
      } catch {
        return false;
      }
    });
}

/** From FOOTHOLD_E2E_BIN, the cache or PATH, in that order; else installed into the cache. */
export function findPrograms(env = process.env): Programs {
  const asked = env.FOOTHOLD_E2E_KUBERNETES?.replace(/^v/, '') || undefined;
  const release = asked ?? DEFAULT_RELEASE;
  const cache = join(env.XDG_CACHE_HOME || join(homedir(), '.cache'), 'foothold', `kubernetes-${release}`);
  const packages = [
    `kubernetes-server=${release}`,
    `kubernetes-client=${release}`,
    'etcd',
    'kubernetes-helm',
  ];
  const path = [env.FOOTHOLD_E2E_BIN, join(cache, 'bin'), env.PATH].filter(Boolean).join(delimiter);

  const found = locate(path, asked);
  if (typeof found !== 'string') return found;
  const failure = install(findOnPath('micromamba', env.PATH), cache, packages);
  const installed = failure ?? locate(join(cache, 'bin'), asked);
  if (typeof installed !== 'string') return installed;
  throw new MissingProgramsError(
    `The control-plane programs are missing (${found}), and ${installed}.\n` +
      'Put micromamba on PATH and they install themselves, or install them another way and point\n' +
      `FOOTHOLD_E2E_BIN at their folder. The conda-forge packages are: ${packages.join(' ')}`,
  );
}

/** The programs, or what is wrong. Any release will do unless one was asked for. */
function locate(path: string, asked: string | undefined): Programs | string {
  for (const folder of path.split(delimiter)) {
    const server = findOnPath('kube-apiserver', folder);
    if (!server) continue;
    const release = /\d+\.\d+\.\d+/.exec(
      spawnSync(server, ['--version'], { encoding: 'utf8' }).stdout ?? '',
    )?.[0];
    if (!release || (asked && !`${release}.`.startsWith(`${asked}.`))) continue;
    // The programs beside this API server come first, so that the releases match.
    const files = [...SERVERS, ...CLIENTS].map((name) => [name, findOnPath(name, folder + delimiter + path)]);
    const missing = files.filter(([, file]) => !file).map(([name]) => name);
    return missing.length > 0 ? `no ${missing.join(', ')}` : { ...Object.fromEntries(files), release };
  }
  return `no kube-apiserver${asked ? ` ${asked}` : ''}`;
}

/** Returns why it failed. The cache appears whole or not at all, so an interrupted install does no harm. */
function install(micromamba: string | undefined, cache: string, packages: string[]): string | undefined {
  if (!micromamba) return 'micromamba is not on PATH';
  console.error(`Installing ${packages.join(' ')} from conda-forge into ${cache}`);
  let staging: string | undefined;
  try {
    mkdirSync(dirname(cache), { recursive: true });
    staging = mkdtempSync(`${cache}-partial-`);
    const prefix = join(staging, 'prefix');
    const args = ['create', '--yes', '--quiet', '--prefix', prefix, '--channel', 'conda-forge', ...packages];
    const result = spawnSync(micromamba, args, {
      encoding: 'utf8',
      stdio: ['ignore', 'pipe', 'pipe'],
      timeout: 900_000,
    });
    if (result.status !== 0)
      return `micromamba failed: ${result.error?.message ?? result.stderr.trim().slice(-600)}`;
    if (typeof locate(join(cache, 'bin'), undefined) === 'string') {
      rmSync(cache, { recursive: true, force: true });
      renameSync(prefix, cache);
    }
    return undefined;
  } catch (error) {
    return `they could not be installed: ${(error as Error).message}`;
  } finally {
    if (staging) rmSync(staging, { recursive: true, force: true });
  }
}
