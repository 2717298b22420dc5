// The yardstick: a Fastify HTTPS handler that parses the review and admits it.
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { argv } from 'node:process';
import Fastify from 'fastify';

const [certDir, port] = argv.slice(2);
const read = (name) => readFileSync(join(certDir, name));
const app = Fastify({ https: { cert: read('tls.crt'), key: read('tls.key') } });
app.get('/readyz', () => 'ok');
const admit = ({ body }) => ({
  apiVersion: 'admission.k8s.io/v1',
  kind: 'AdmissionReview',
  response: { uid: body.request.uid, allowed: true },
});
app.post('/mutate', admit).post('/validate', admit);
await app.listen({ host: '127.0.0.1', port: Number(port) });
