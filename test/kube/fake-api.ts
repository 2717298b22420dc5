// A loopback server for the faults that a real API server cannot be made to show on demand.
import { writeFileSync } from 'node:fs';
import type { IncomingMessage, ServerResponse } from 'node:http';
import { createServer, type ServerOptions } from 'node:https';
import type { AddressInfo } from 'node:net';
import { join } from 'node:path';
import type { Test } from 'tap';
import { connect } from '../../src/kube/client.js';
import { issueCa, issueLeaf } from '../../src/tls/issue.js';
import { temporaryFolder } from '../e2e/harness/processes.js';

export const validity = { now: Date.now(), lifetimeMs: 86_400_000 };
export const ca = await issueCa(validity);
export const base64 = (text: string) => Buffer.from(text).toString('base64');

export type Handler = (request: IncomingMessage, response: ServerResponse, url: URL) => unknown;

export function reply(response: ServerResponse, body: unknown, status = 200): void {
  response.writeHead(status, { 'content-type': 'application/json' }).end(JSON.stringify(body));
}

export function kubeconfig(cluster: object, user: object = {}, name = 'test') {
  return {
    'current-context': name,
    contexts: [{ name, context: { cluster: name, user: name } }],
    clusters: [{ name, cluster }],
    users: [{ name, user }],
  };
}

export async function fakeApi(t: Test, handler: Handler, tls: ServerOptions & { names?: string[] } = {}) {
  const leaf = await issueLeaf(ca, tls.names ?? ['127.0.0.1'], validity);
  const server = createServer({ ...leaf, ...tls }, (request, response) => {
    handler(request, response, new URL(request.url ?? '', 'https://127.0.0.1'));
  });
  await new Promise<void>((resolve) => server.listen(0, '127.0.0.1', resolve));
  t.teardown(() => {
    server.close();
    server.closeAllConnections();
  });
  const url = `https://127.0.0.1:${(server.address() as AddressInfo).port}`;
  const folder = temporaryFolder();
  const client = (user: object = {}, cluster: object = {}) => {
    const file = join(folder, 'config');
    writeFileSync(
      file,
      JSON.stringify(
        kubeconfig({ server: url, 'certificate-authority-data': base64(ca.cert), ...cluster }, user),
      ),
    );
    return connect({ kubeconfig: file })!;
  };
  return { server, url, folder, client };
}
