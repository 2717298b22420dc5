import { BlockList, isIP } from 'node:net';

const NEVER_PROXIED = ['localhost', '127.0.0.0/8', '::1/128'];

/** The proxy that kubectl would take from HTTPS_PROXY, HTTP_PROXY and NO_PROXY. */
export function proxyFromEnv(server: string, env: NodeJS.ProcessEnv): string | undefined {
  const setting = (name: string): string => [env[name], env[name.toLowerCase()]].find(Boolean) ?? '';
  const url = new URL(server);
  const secure = url.protocol === 'https:';
  const proxy = setting(secure ? 'HTTPS_PROXY' : 'HTTP_PROXY');
  if (proxy === '') return undefined;
  const host = url.hostname.replace(/^\[|\]$/g, '');
  const port = url.port || (secure ? '443' : '80');
  const exceptions = [...NEVER_PROXIED, ...setting('NO_PROXY').toLowerCase().split(',')];
  if (exceptions.some((entry) => covers(entry.trim(), host, port))) return undefined;
  return proxy.includes('://') ? proxy : `http://${proxy}`;
}

function covers(entry: string, host: string, port: string): boolean {
  if (entry === '*' || entry === host) return true;
  const [, network = '', bits] = /^(.+)\/(\d+)$/.exec(entry) ?? [];
  const version = isIP(network);
  if (version !== 0) {
    if (isIP(host) !== version || Number(bits) > (version === 4 ? 32 : 128)) return false;
    const family = version === 4 ? 'ipv4' : 'ipv6';
    const range = new BlockList();
    range.addSubnet(network, Number(bits), family);
    return range.check(host, family);
  }
  const name = entry.replace(new RegExp(`:${port}$`), '').replace(/^\*(?=\.)|^\[|\]$/g, '');
  return (
    name === host ||
    (name !== '' && isIP(host) === 0 && host.endsWith(name.startsWith('.') ? name : `.${name}`))
  );
}
