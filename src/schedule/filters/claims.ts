// Where one claim lets a pod run.
import type { NodeSelectorTerm, Requirement } from '../../api/kubernetes.js';
import {
  type Claim,
  type ClaimSpec,
  defaultClass,
  NO_PROVISIONER,
  type StorageClass,
  type Volume,
} from '../../api/volume.js';
import { LABEL_SYNONYMS } from '../../catalogue/labels.js';
import { DISK_DRIVERS } from '../../catalogue/providers.js';
import { derived } from '../../cluster/derived.js';
import { type FreeVolumes, freeVolumes, shareOut } from '../../cluster/free-volumes.js';
import type { NodeIndex } from '../../cluster/node-index.js';
import type { NodeSet } from '../../cluster/node-set.js';
import type { IndexedPod } from '../../cluster/pod-sets.js';
import { ATTACHMENTS, CLAIMS, STORAGE_CLASSES, VOLUMES } from '../../cluster/resources.js';
import { matchTerms, selectNodes } from '../../cluster/select.js';
import { describeUnseen } from '../../cluster/unseen.js';
import type { ClusterView } from '../../cluster/view.js';
import type { IncomingPod, PodClaim } from '../pod.js';

/**
 * `unbound`: it waits for a volume, wherever the pod goes. `lost`: its volume has gone. `waits`: it gets a volume once
 * the pod has a node. `in-use`: it is ReadWriteOncePod, and another pod has it.
 */
export type ClaimState = 'absent' | 'deleting' | 'unbound' | 'lost' | 'bound' | 'waits' | 'in-use';

/** A claim that does not let the pod run everywhere. */
export interface ClaimLimit {
  readonly claim: string;
  readonly state: ClaimState;
  /** Where the pod can go. */
  readonly nodes: NodeSet;
  /** The labels that a node needs, by the claim's volume or its StorageClass. */
  readonly terms?: readonly NodeSelectorTerm[];
  /** The name of the volume that it is bound to. */
  readonly volume?: string;
  /** The node for which its volume is being made. */
  readonly selectedNode?: string;
  /** For a claim that waits: the free volumes that suit it, and where one can be made instead. */
  readonly supply?: {
    readonly storageClass: string;
    readonly size: number;
    readonly free: FreeVolumes;
    readonly made: NodeSet;
  };
  readonly users?: readonly IndexedPod[];
}

const TOPOLOGY_LABELS = LABEL_SYNONYMS.filter(([key]) => key?.startsWith('topology.'));

/** The zones and regions in an older volume's labels, each under the keys that a node may have it by. */
function zoneLabels({ labels }: Volume): { keys: string[]; values: string[] }[] {
  return TOPOLOGY_LABELS.flatMap(([current = '', beta = '']) =>
    [[current], [beta, current]].flatMap((keys) => {
      const values = labels.get(keys[0] ?? '')?.split('__');
      return values ? [{ keys, values }] : [];
    }),
  );
}

function nodesOfVolume(volume: Volume, index: NodeIndex): NodeSet {
  const nodes = matchTerms(index, volume.nodeAffinity);
  const zones = zoneLabels(volume);
  if (zones.length === 0) return nodes;
  const without = (keys: readonly string[]): Requirement[] =>
    keys.map((key) => ({ key, operator: 'DoesNotExist' }));
  const inZones = zones.map(({ keys, values }) =>
    index.none.or(
      keys.map((key, position) =>
        selectNodes(index, [...without(keys.slice(0, position)), { key, operator: 'In', values }]),
      ),
    ),
  );
  // A node with no topology label at all passes.
  return nodes.and(selectNodes(index, without(TOPOLOGY_LABELS.flat())).or([index.all.and(...inZones)]));
}

function boundLimit({ name, volumeName = '' }: Claim, view: ClusterView): ClaimLimit | undefined {
  const volume = view.volumes.get(volumeName);
  const limit = { claim: name, volume: volumeName };
  if (!volume) return view.holds(VOLUMES) ? { ...limit, state: 'lost', nodes: view.nodes.none } : undefined;
  const zones = zoneLabels(volume).map(({ keys, values }) => ({
    key: keys.at(-1) ?? '',
    operator: 'In',
    values,
  }));
  const terms = volume.nodeAffinity ?? [{ matchExpressions: zones }];
  return { ...limit, state: 'bound', nodes: nodesOfVolume(volume, view.nodes), terms };
}

/** The claim of this name. One that is being deleted counts as gone: no new pod can use it, and it is often made again. */
export function storedClaim(name: string, namespace: string, view: ClusterView): Claim | undefined {
  const claim = view.claims.get(`${namespace}/${name}`);
  return claim?.deleting ? undefined : claim;
}

export function isForOnePod(name: string, namespace: string, view: ClusterView): boolean {
  return view.claims.get(`${namespace}/${name}`)?.accessModes.includes('ReadWriteOncePod') ?? false;
}

const attachingDrivers = derived(
  ({ attachments }) => new Set(Array.from(attachments.values(), ({ driver }) => driver)),
);

/** For a claim whose volume can be attached to only one node at a time: the doubt about that, if there is one. */
export function attachesOnce(
  { workload, view, facts }: IncomingPod,
  name: string,
): { doubt?: string } | undefined {
  const claim = storedClaim(name, workload.namespace, view);
  const volume = view.volumes.get(claim?.volumeName ?? '');
  const driver = (volume ?? (claim && storageClassOf(claim, view)))?.driver;
  if (!driver || (volume ?? claim)?.accessModes.join() !== 'ReadWriteOnce') return undefined;
  if (DISK_DRIVERS.includes(driver)) return {};
  const unseen = view.unseen(ATTACHMENTS);
  if (unseen)
    return { doubt: `driver ${driver} may need no attachment, and ${describeUnseen(ATTACHMENTS, unseen)}` };
  // The drivers of file shares attach nothing, and any number of nodes can mount their volumes.
  return attachingDrivers(view, facts.rules).has(driver) ? {} : undefined;
}

export function storageClassOf({ storageClassName }: ClaimSpec, view: ClusterView): StorageClass | undefined {
  if (storageClassName !== undefined) return view.storageClasses.get(storageClassName);
  return defaultClass(view.storageClasses.values());
}

/** The volumes that exist and that the claim could bind to. */
export function volumesFor(claim: ClaimSpec, { workload, view, facts }: IncomingPod): FreeVolumes {
  const storageClassName = claim.storageClassName ?? storageClassOf(claim, view)?.name ?? '';
  return freeVolumes({ ...claim, storageClassName }, workload.namespace, view, facts.rules);
}

function waitingLimit(
  claim: ClaimSpec | Claim,
  { name, provisioner, allowedTopologies: terms }: StorageClass,
  pod: IncomingPod,
): ClaimLimit | undefined {
  const { view } = pod;
  const provisions = provisioner !== NO_PROVISIONER;
  const selected = 'selectedNode' in claim ? claim.selectedNode : undefined;
  const provisioned = provisions ? matchTerms(view.nodes, terms) : view.nodes.none;
  const limit = { claim: claim.name, state: 'waits' } as const;
  if (selected !== undefined)
    return { ...limit, nodes: provisioned.and(view.nodes.named(selected)), selectedNode: selected };
  if ((provisions && !terms) || (!provisions && !view.holds(VOLUMES))) return undefined;
  const free = volumesFor(claim, pod);
  const nodes = provisioned.or([free.nodes]);
  const supply = { storageClass: name, size: claim.size, free, made: provisioned };
  return { ...limit, nodes, terms: provisions ? terms : undefined, supply };
}

/** Where a claim lets a pod run. Undefined where it is no limit, or what would show one is unseen. */
export function claimLimit(pod: IncomingPod, [name, template]: PodClaim): ClaimLimit | undefined {
  const { view } = pod;
  const { namespace } = pod.workload;
  const nowhere = (state: ClaimState): ClaimLimit => ({ claim: name, state, nodes: view.nodes.none });
  const stored = storedClaim(name, namespace, view);
  if (stored?.bound) return boundLimit(stored, view);
  const claim = stored ?? (template && { ...template, name });
  if (!claim)
    return view.holds(CLAIMS)
      ? nowhere(view.claims.get(`${namespace}/${name}`) ? 'deleting' : 'absent')
      : undefined;
  const storageClass = storageClassOf(claim, view);
  if (storageClass?.waits && !stored?.volumeName) return waitingLimit(claim, storageClass, pod);
  const known = storageClass !== undefined || claim.storageClassName === '' || view.holds(STORAGE_CLASSES);
  return stored && known ? nowhere('unbound') : undefined;
}

/** The limits, narrowed so that no two claims of a pod have the same free volume. On each node the smallest claim takes the smallest that suits it. */
export function withoutSharing(limits: ClaimLimit[], { view, facts }: IncomingPod): ClaimLimit[] {
  const waiting = limits.flatMap((limit) =>
    limit.supply && !limit.supply.free.reserved ? [{ limit, ...limit.supply }] : [],
  );
  if (waiting.length < 2) return limits;
  waiting.sort((a, b) => a.size - b.size);
  const served = shareOut(
    waiting.map(({ free }) => free),
    view,
    facts.rules,
  );
  const narrowed = new Map(
    waiting.map(({ limit, made }, position) => [
      limit,
      { ...limit, nodes: made.or([served[position] ?? made]) },
    ]),
  );
  return limits.map((limit) => narrowed.get(limit) ?? limit);
}
