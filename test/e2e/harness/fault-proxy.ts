import { readFileSync } from 'node:fs';
import type { IncomingMessage, ServerResponse } from 'node:http';
import { createServer, request } from 'node:https';
import type { AddressInfo } from 'node:net';
import type { Cluster } from './cluster.js';

/** Stands between a client and the API server, with the API server's own certificate, and injects faults. */
export async function faultProxy(cluster: Cluster) {
  const cert = readFileSync(cluster.caFile);
  const key = readFileSync(cluster.caFile.replace(/crt$/, 'key'));
  const watches = new Map<ServerResponse, IncomingMessage>();
  let blocked: RegExp | undefined;

  const server = createServer({ cert, key }, (incoming, outgoing) => {
    const { method, headers, url = '' } = incoming;
    if (blocked?.test(url)) return;
    const upstream = request(cluster.server + url, { method, headers, ca: cert }, (answer) => {
      outgoing.writeHead(answer.statusCode ?? 502, answer.headers).flushHeaders();
      answer.on('error', () => outgoing.destroy()).pipe(outgoing);
      if (url.includes('watch=true')) watches.set(outgoing, answer);
    });
    incoming.pipe(upstream.on('error', () => outgoing.destroy()));
    outgoing.once('close', () => {
      watches.delete(outgoing);
      if (!outgoing.writableFinished) upstream.destroy();
    });
  });
  await new Promise<void>((resolve) => server.listen(0, '127.0.0.1', resolve));

  return {
    kubeconfig: cluster.writeKubeconfig({
      server: `https://127.0.0.1:${(server.address() as AddressInfo).port}`,
    }),
    /** The paths being watched now. */
    watched: () => [...watches.keys()].map(({ req }) => req.url?.split('?')[0]),
    /** The open watches stay open and deliver nothing more. */
    stallWatches() {
      for (const [outgoing, answer] of watches) answer.unpipe(outgoing);
    },
    /** The open watches end as the API server ends one whose resource version is too old. */
    expireWatches() {
      const object = { kind: 'Status', code: 410, reason: 'Expired', message: 'too old resource version' };
      for (const [outgoing, answer] of watches) {
        answer.unpipe(outgoing);
        outgoing.end(`${JSON.stringify({ type: 'ERROR', object })}\n`);
      }
    },
    /** New requests whose URL matches are never answered. Undefined lets all through again. */
    block(pattern: RegExp | undefined) {
      blocked = pattern;
    },
    close() {
      server.close();
      server.closeAllConnections();
    },
  };
}
