import { createPrivateKey, X509Certificate } from 'node:crypto';
import t from 'tap';
import { issueCa, issueLeaf } from '../../src/tls/issue.js';

const now = Date.UTC(2030, 0, 1);
const DAY = 86_400_000;

t.test('a leaf is signed by its CA and serves the names it was given', async (t) => {
  const ca = await issueCa({ now, lifetimeMs: 10 * DAY });
  const long = `${'a'.repeat(60)}.foothold-system.svc`;
  const pair = await issueLeaf(ca, [long, 'localhost', '127.0.0.1'], { now, lifetimeMs: DAY });
  const [root, leaf] = [new X509Certificate(ca.cert), new X509Certificate(pair.cert)];

  t.ok(root.ca);
  t.notOk(leaf.ca);
  t.ok(leaf.checkIssued(root) && leaf.verify(root.publicKey));
  t.ok(leaf.checkPrivateKey(createPrivateKey(pair.key)));
  t.ok(leaf.checkHost(long) && leaf.checkHost('localhost') && leaf.checkIP('127.0.0.1'));
  t.notOk(leaf.checkHost('example.org'));
  t.equal(Date.parse(leaf.validTo), now + DAY);
  t.ok(Date.parse(leaf.validFrom) < now, 'backdated for clock skew');
});

t.test('two CAs have different names, so that both can stand in one bundle', async (t) => {
  const [a, b] = await Promise.all([1, 2].map(() => issueCa({ now, lifetimeMs: DAY })));
  t.not(new X509Certificate(a.cert).subject, new X509Certificate(b.cert).subject);
});
