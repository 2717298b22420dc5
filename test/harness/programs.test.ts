import { chmodSync, readdirSync } from 'node:fs';
import { delimiter, join } from 'node:path';
import t from 'tap';
import { findPrograms } from '../e2e/harness/programs.js';

const NAMES = ['etcd', 'kube-apiserver', 'kube-controller-manager', 'kube-scheduler'];
const release = (version: string, names = NAMES) =>
  Object.fromEntries(names.map((name) => [name, `#!/bin/sh\necho Kubernetes v${version}\n`]));
const root = t.testdir({
  old: release('1.29.4'),
  new: release('1.34.3', [...NAMES, 'kubectl', 'helm']),
  offline: { micromamba: '#!/bin/sh\necho no network >&2; exit 1\n' },
});
for (const file of readdirSync(root, { recursive: true, encoding: 'utf8' }))
  chmodSync(join(root, file), 0o755);
const path = (...folders: string[]) => folders.map((folder) => join(root, folder)).join(delimiter);
const find = (env: object) => findPrograms({ XDG_CACHE_HOME: path('cache'), ...env });

t.equal(find({ PATH: path('old', 'new') }).release, '1.29.4', 'any release will do unless one is asked for');
t.equal(find({ PATH: path('old'), FOOTHOLD_E2E_BIN: path('new') }).release, '1.34.3');
t.has(find({ PATH: path('new', 'old'), FOOTHOLD_E2E_KUBERNETES: '1.29' }), {
  'kube-scheduler': path('old/kube-scheduler'),
  kubectl: path('new/kubectl'),
});
t.throws(() => find({ PATH: path('old') }), /\(no kubectl, helm\), and micromamba is not on PATH/);
t.throws(
  () => find({ PATH: path('new', 'offline'), FOOTHOLD_E2E_KUBERNETES: '1.30.1' }),
  /no kube-apiserver 1.30.1.*no network/,
);
t.strictSame(readdirSync(path('cache/foothold')), [], 'a failed install leaves nothing');
