// Sample reviews for a replica that is not ready yet, so that its first real ones find the code compiled and
// the view's indexes built. The answers go nowhere.
import { setImmediate as nextTurn } from 'node:timers/promises';
import type { Node } from '../api/node.js';
import type { ClusterView } from '../cluster/view.js';
import type { Policy } from '../policy/policy.js';
import { Refusal } from './limits.js';
import { logTo } from './log.js';
import { Metrics, type Outcome, type Route, ROUTES } from './metrics.js';
import { createReviewer } from './reviewer.js';

/** One for each workload, since a burst of reviews is about as large as the cluster. */
const SAMPLES = { least: 8, most: 1000 };
const MOST_MS = 2000;
/** The guard is asked about one node after this many workloads. */
const WORKLOADS_PER_NODE = 100;

const HOSTNAME = 'kubernetes.io/hostname';
const ZONE = 'topology.kubernetes.io/zone';
const REQUIRED = 'requiredDuringSchedulingIgnoredDuringExecution';

/** Ways to place a pod. Between them they are admitted, patched, warned about and rejected. */
function placements(node: Node | undefined, matchLabels: object): object[] {
  const zones = { key: ZONE, operator: 'In', values: [node?.labels.get(ZONE) ?? 'none'] };
  const hosts = { key: HOSTNAME, operator: 'NotIn', values: [node?.name ?? 'none'] };
  const term = (topologyKey: string) => ({ labelSelector: { matchLabels }, topologyKey });
  return [
    { nodeSelector: { 'kubernetes.io/os': 'linux' } },
    { nodeSelector: { [HOSTNAME]: node?.name ?? 'none' } },
    { nodeSelector: { [ZONE]: 'none' } },
    {
      hostNetwork: true,
      tolerations: node?.taints.map(({ key, value, effect }) => ({ key, value, effect })),
    },
    {
      affinity: {
        nodeAffinity: { [REQUIRED]: { nodeSelectorTerms: [{ matchExpressions: [zones, hosts] }] } },
      },
    },
    { affinity: { podAntiAffinity: { [REQUIRED]: [term(HOSTNAME)] } } },
    { affinity: { podAffinity: { [REQUIRED]: [term(ZONE)] } } },
    { topologySpreadConstraints: [{ ...term(ZONE), maxSkew: 1, whenUnsatisfiable: 'DoNotSchedule' }] },
  ];
}

const bodyOf = (request: object): Buffer =>
  Buffer.from(JSON.stringify({ apiVersion: 'admission.k8s.io/v1', kind: 'AdmissionReview', request }));

function newWorkload(index: number, node: Node | undefined): Buffer {
  const [name, namespace] = [`sample-${index}`, 'default'];
  const kind = index % 7 === 0 ? 'DaemonSet' : 'Deployment';
  const labels = { app: name };
  const all = placements(node, labels);
  const resources = { requests: { cpu: `${10 + (index % 90)}m`, memory: '64Mi' }, limits: { memory: '1Gi' } };
  const pod = {
    containers: [{ name, image: name, resources }],
    hostPID: kind === 'DaemonSet',
    ...all[index % all.length],
  };
  const spec = {
    replicas: 1 + (index % 5),
    selector: { matchLabels: labels },
    template: { metadata: { labels }, spec: pod },
  };
  const object = { apiVersion: 'apps/v1', kind, metadata: { name, namespace, labels }, spec };
  return bodyOf({ uid: name, kind: { kind }, name, namespace, operation: 'CREATE', object });
}

function deletedNode({ name, labels, taints }: Node): Buffer {
  const metadata = { name, labels: Object.fromEntries(labels) };
  const oldObject = { apiVersion: 'v1', kind: 'Node', metadata, spec: { taints } };
  return bodyOf({ uid: name, kind: { kind: 'Node' }, name, operation: 'DELETE', oldObject });
}

/** Gives the outcomes that the samples had. */
export async function warmUp(view: ClusterView, policy: Policy): Promise<Set<Outcome>> {
  const outcomes = new Set<Outcome>();
  const answer = createReviewer(() => ({ view, policy }), new Metrics(), logTo({ write: () => undefined }));
  const ask = async (route: Route, body: Buffer): Promise<void> => {
    const result = await answer(route, body);
    outcomes.add(result instanceof Refusal ? 'invalid' : result.outcome);
  };
  const nodes = view.nodes.all.nodes();
  const samples = Math.min(Math.max(view.workloads.size, SAMPLES.least), SAMPLES.most);
  const deadline = performance.now() + MOST_MS;
  for (let index = 0; index < samples && performance.now() < deadline; index++) {
    const node = nodes[index % nodes.length];
    for (const route of ROUTES) await ask(route, newWorkload(index, node));
    if (node && index % WORKLOADS_PER_NODE === 0) await ask('validate', deletedNode(node));
    await nextTurn();
  }
  return outcomes;
}
