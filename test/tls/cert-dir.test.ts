import { X509Certificate } from 'node:crypto';
import {
  mkdirSync,
  readdirSync,
  readFileSync,
  renameSync,
  statSync,
  symlinkSync,
  writeFileSync,
} from 'node:fs';
import { join } from 'node:path';
import t, { type Test } from 'tap';
import { issueLocal, startDirectoryCertificates } from '../../src/tls/cert-dir.js';
import { issueCa, issueLeaf } from '../../src/tls/issue.js';
import { until } from '../e2e/harness/poll.js';
import { recordingLog } from '../server/client.js';

const [first, second] = [await issueLocal(), await issueLocal()];
const filesOf = ({ cert, key, ca }: typeof first) => ({ 'tls.crt': cert, 'tls.key': key, 'ca.crt': ca });

async function start(t: Test, dir: string) {
  const log = recordingLog();
  const source = await startDirectoryCertificates(dir, log as any);
  t.teardown(() => source.stop());
  return { source, log };
}

t.test('a missing folder is filled once', async (t) => {
  const dir = join(t.testdir(), 'a', 'b');
  const { source } = await start(t, dir);
  const leaf = new X509Certificate(source.current().cert);
  t.ok(leaf.verify(new X509Certificate(readFileSync(join(dir, 'ca.crt'))).publicKey));
  t.ok(leaf.checkHost('localhost') && leaf.checkIP('127.0.0.1'));
  t.equal(statSync(join(dir, 'tls.key')).mode & 0o777, 0o600);
  t.same((await start(t, dir)).source.current(), source.current());
});

t.test('two servers that fill one folder agree', async (t) => {
  const dir = t.testdir({ 'README.md': 'not a certificate' });
  const [a, b] = await Promise.all([start(t, dir), start(t, dir)]);
  t.same(a.source.current(), b.source.current());
});

t.test('a bad folder stops start-up, names the file and is left as it was', async (t) => {
  const good = filesOf(first);
  const at = async (now: number) => {
    const validity = { now, lifetimeMs: 1000 };
    const ca = await issueCa(validity);
    return filesOf({ ...(await issueLeaf(ca, ['localhost'], validity)), ca: ca.cert });
  };
  const cases: [Record<string, string>, RegExp][] = [
    [{ 'tls.crt': first.cert }, /tls\.key: is missing/],
    [{ 'tls.key': first.key }, /tls\.crt: is missing/],
    [{ 'ca.crt': first.ca }, /tls\.crt: is missing/],
    [{ ...good, 'tls.key': second.key }, /tls\.key: is not the key of .*tls\.crt/],
    [{ ...good, 'tls.key': 'junk' }, /tls\.key: holds no PEM private key/],
    [{ ...good, 'tls.key': first.key.replaceAll('PRIVATE', 'ENCRYPTED PRIVATE') }, /tls\.key: is encrypted/],
    [{ ...good, 'tls.crt': '' }, /tls\.crt: holds no PEM certificate/],
    [{ ...good, 'tls.crt': first.cert.slice(0, 200) }, /tls\.crt: certificate 1 is damaged/],
    [{ ...good, 'ca.crt': 'junk' }, /ca\.crt: holds no PEM certificate/],
    [await at(Date.UTC(2020, 0, 1)), /tls\.crt: expired on 2020-01-01/],
    [await at(Date.now() + 86_400_000), /tls\.crt: is not valid until/],
  ];
  for (const [files, message] of cases) {
    const dir = t.testdir(files);
    await t.rejects(start(t, dir), { name: 'InputError', message });
    const after = readdirSync(dir).map((name) => [name, readFileSync(join(dir, name), 'utf8')]);
    t.same(Object.fromEntries(after), files);
  }
});

t.test('a pair pasted from YAML and saved on Windows, with no CA, is the same pair', async (t) => {
  const saved = (pem: string) => `\ufeff${pem.replaceAll('\n', ' \r\n    ')}`;
  const dir = t.testdir({
    'tls.crt': saved(first.cert),
    'tls.key': Buffer.from(saved(first.key), 'utf16le'),
  });
  t.same((await start(t, dir)).source.current(), { cert: first.cert, key: first.key });
});

t.test('a mounted Secret is followed, and a bad pair keeps the last good one', async (t) => {
  const dir = t.testdir();
  const mount = (version: string, files: Record<string, string>) => {
    mkdirSync(join(dir, version));
    for (const [name, text] of Object.entries(files)) writeFileSync(join(dir, version, name), text);
    symlinkSync(version, join(dir, '..next'));
    renameSync(join(dir, '..next'), join(dir, '..data'));
  };
  mount('..1', filesOf(first));
  for (const name of Object.keys(filesOf(first))) symlinkSync(join('..data', name), join(dir, name));
  const { source, log } = await start(t, dir);
  const heard: string[] = [];
  source.onChange(({ cert }) => heard.push(cert));

  mount('..2', { ...filesOf(second), 'tls.key': first.key });
  t.match(await until('the complaint', () => log.lines[0]), { level: 'error', error: /tls\.key/ });
  t.equal(source.current().cert, first.cert);

  mount('..3', filesOf(second));
  await until('the reload', () => heard.length > 0);
  t.same(heard, [second.cert]);
  t.equal(source.current().key, second.key);
});
