// An HTTPS client for tests that need a say in the connection and in how the body arrives.
import type { ClientRequest, IncomingHttpHeaders } from 'node:http';
import { request, type RequestOptions } from 'node:https';

export interface Reply {
  status: number;
  headers: IncomingHttpHeaders;
  text: string;
  json: any;
}

export class Client {
  constructor(
    readonly port: number,
    readonly defaults: RequestOptions,
  ) {}

  /** The caller writes and ends the request. */
  open(path: string, options: RequestOptions = {}): { sent: ClientRequest; reply: Promise<Reply> } {
    const sent = request({
      host: '127.0.0.1',
      port: this.port,
      method: 'POST',
      path,
      agent: false,
      ...this.defaults,
      ...options,
      headers: { 'content-type': 'application/json', ...options.headers },
    });
    const reply = new Promise<Reply>((resolve, reject) => {
      sent.on('error', reject).on('response', (response) => {
        let text = '';
        response.setEncoding('utf8').on('data', (part) => (text += part));
        response.on('error', reject).on('end', () => {
          const { statusCode, headers } = response;
          const json = headers['content-type']?.includes('json') ? JSON.parse(text) : undefined;
          resolve({ status: statusCode!, headers, text, json });
        });
      });
    });
    // Some tests abandon a request on purpose.
    reply.catch(() => {});
    return { sent, reply };
  }

  post(path: string, body: string | object, options?: RequestOptions): Promise<Reply> {
    const { sent, reply } = this.open(path, options);
    sent.end(typeof body === 'string' || Buffer.isBuffer(body) ? body : JSON.stringify(body));
    return reply;
  }

  get(path: string, options?: RequestOptions): Promise<Reply> {
    return this.post(path, '', { method: 'GET', ...options });
  }
}

export function reviewOf(object: any, request: object = {}) {
  const { name, namespace } = object?.metadata ?? {};
  return {
    apiVersion: 'admission.k8s.io/v1',
    kind: 'AdmissionReview',
    request: { uid: 'the-uid', operation: 'CREATE', name, namespace, object, ...request },
  };
}

export function workload(kind: string, id: string, spec: object = {}, metadata: object = {}) {
  const [namespace, name] = id.split('/');
  const labels = { app: name };
  return {
    apiVersion: 'apps/v1',
    kind,
    metadata: { name, namespace, ...metadata },
    spec: {
      selector: { matchLabels: labels },
      template: {
        metadata: { labels },
        spec: { containers: [{ name: 'main', image: 'example.com/app' }], ...spec },
      },
    },
  };
}

/** Keeps what is logged. */
export function recordingLog() {
  const lines: any[] = [];
  const at = (level: string) => (fields: any, msg?: string) => {
    lines.push(typeof fields === 'string' ? { level, msg: fields } : { level, ...fields, msg });
  };
  return { lines, info: at('info'), warn: at('warn'), error: at('error') };
}

/** One sample of a Prometheus text page, such as `foothold_policy_valid`. */
export function sample(page: string, series: string): number | undefined {
  const line = page.split('\n').find((each) => each.startsWith(`${series} `));
  return line === undefined ? undefined : Number(line.slice(series.length + 1));
}
