import { generate } from 'selfsigned';
import t from 'tap';
import { parseSecret } from '../../src/kube/secrets.js';
import { observeTrust, planSecret } from '../../src/tls/rotation.js';
import { isManaged, openSecret, toData } from '../../src/tls/secret-format.js';

const HOST = 'foothold.foothold-system.svc';
const NOW = Date.parse('2027-01-01');

// Spelled out, without the code that writes it: this is what release 0.1 leaves in clusters.
async function issue(name: string, until: string, options: object) {
  const pems = await generate([{ name: 'commonName', value: name }], {
    keyType: 'ec',
    algorithm: 'sha256',
    notBeforeDate: new Date('2026-12-01'),
    notAfterDate: new Date(until),
    ...options,
  });
  return { cert: `${pems.cert.trimEnd()}\n`, key: pems.private };
}
const authority = { extensions: [{ name: 'basicConstraints', cA: true }] };
const ca = await issue('foothold-ca-0123456789ab', '2036-12-01', authority);
const retired = await issue('foothold-ca-ba9876543210', '2027-06-01', authority);
const leaf = await issue(HOST, '2027-12-01', { ca });
const DATA = {
  'tls.crt': leaf.cert,
  'tls.key': leaf.key,
  'ca.crt': ca.cert + retired.cert,
  'ca.key': ca.key,
};
const labels = { 'app.kubernetes.io/managed-by': 'foothold' };

const secret = (metadata: object) =>
  parseSecret({
    metadata: { uid: 'u', resourceVersion: '1', ...metadata },
    data: Object.fromEntries(Object.entries(DATA).map(([key, text]) => [key, btoa(text)])),
  });

t.test('the Secret of release 0.1 is opened whole, and needs no change', async (t) => {
  const contents = openSecret(secret({ labels }).data, NOW);
  t.strictSame(toData(contents), DATA);
  const plan = planSecret(contents, undefined, observeTrust([], undefined, NOW), [HOST], NOW);
  t.match(plan, { issueCa: false, issueLeaf: false });
});

t.test('only the label makes a Secret ours', async (t) => {
  t.ok(isManaged(secret({ labels })));
  t.notOk(isManaged(secret({})));
  t.notOk(isManaged(secret({ labels: { 'app.kubernetes.io/managed-by': 'Helm' } })));
  t.notOk(isManaged(secret({ labels, annotations: { 'cert-manager.io/certificate-name': 'foothold' } })));
});

t.test('PEM as editors save it reads the same', async (t) => {
  const saved = Object.entries(DATA).map(([key, text]) => [
    key,
    `\ufeff${text.replaceAll('\n', '\r\n')}\r\n`,
  ]);
  const contents = openSecret(Object.fromEntries(saved), NOW);
  t.equal(contents.leaf?.pair.cert, leaf.cert);
  t.equal(toData(contents)['ca.crt'], DATA['ca.crt']);
  t.ok(contents.signer);
});

t.test('each unsound part is left out by itself', async (t) => {
  const open = (changes: object, now = NOW) => openSecret({ ...DATA, ...changes }, now);
  t.equal(open({ 'tls.key': ca.key }).leaf, undefined);
  t.equal(open({ 'ca.key': leaf.key }).signer, undefined);
  t.equal(open({ 'ca.crt': retired.cert.slice(0, 200) + ca.cert }).authorities.length, 1);
  t.equal(toData(open({}, Date.parse('2027-07-01')))['ca.crt'], ca.cert);
  const foreign = await issue('corporate-ca', '2036-12-01', authority);
  t.equal(open({ 'ca.crt': foreign.cert, 'ca.key': foreign.key }).signer, undefined);
});
