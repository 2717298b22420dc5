// The PersistentVolumes that a claim could still bind to, and the nodes that reach them.
import { matchesLabels } from '../api/requirements.js';
import type { ClaimSpec, Volume } from '../api/volume.js';
import type { PlacementRules } from '../policy/rules.js';
import { flatMap, groupBy, MultiMap } from '../util/collections.js';
import { interner, sequenceInterner } from '../util/intern.js';
import { spend } from '../util/steps.js';
import { derived } from './derived.js';
import type { Members, NodeSet } from './node-set.js';
import { matchTerms } from './select.js';
import type { ClusterView } from './view.js';

/** The free volumes that suit a claim. Claims that ask alike get the very same object. */
export interface FreeVolumes {
  readonly volumes: ReadonlySet<Volume>;
  /** The nodes that reach any of them. */
  readonly nodes: NodeSet;
  /** They are kept for this claim, so no other competes for them. */
  readonly reserved?: boolean;
}

/** Some volumes, and the nodes that reach them all. */
interface Reached {
  readonly volumes: readonly Volume[];
  readonly nodes: NodeSet;
}

/** Some nodes that reach the same free volumes, smallest first. */
interface Area extends Members {
  readonly volumes: readonly Volume[];
}

const bySize = (a: Volume, b: Volume): number => a.size - b.size || (a.name < b.name ? -1 : 1);

/** The volumes that any claim may take, and those that are kept for one, by that claim's `namespace/name`. */
const unbound = derived(({ volumes }) => {
  const reserved = new MultiMap<string, Volume>();
  const open: Volume[] = [];
  for (const volume of volumes.values()) {
    if (volume.claim !== undefined) reserved.add(volume.claim, volume);
    else if (volume.available) open.push(volume);
  }
  return { reserved, open };
});

const answersOf = derived((view, rules) => ({
  /** The free volumes that have the same node affinity, with the nodes that it matches. */
  alike: groupBy(unbound(view, rules).open, ({ nodeAffinity }) => JSON.stringify(nodeAffinity)).map(
    (volumes) => ({
      volumes,
      nodes: matchTerms(view.nodes, volumes[0].nodeAffinity),
    }),
  ),
  byClaim: interner<FreeVolumes>(100),
  byClaims: sequenceInterner<NodeSet[]>(1000),
}));

/** Divides the nodes by which of these volumes they reach. Volumes that no claim wants would only split them further. */
function areasOf(wanted: readonly Reached[]): Area[] {
  const bySlot = new MultiMap<number, number>();
  for (const [position, { nodes }] of wanted.entries())
    nodes.some((slot) => {
      bySlot.add(slot, position);
      return false;
    });
  return groupBy(bySlot.keys(), (slot) => bySlot.get(slot).join()).map((slots) => {
    const volumes = flatMap(bySlot.get(slots[0]), (position) => wanted[position]?.volumes ?? []);
    spend(10 * (slots.length + volumes.length));
    return { words: undefined, slots, volumes: volumes.sort(bySize) };
  });
}

/** The volumes that the claim could bind to. One that is reserved for it rules the others out. */
export function freeVolumes(
  claim: ClaimSpec & { readonly storageClassName: string },
  namespace: string,
  view: ClusterView,
  rules: PlacementRules,
): FreeVolumes {
  const { name, storageClassName, size, volumeMode, accessModes, selector = [] } = claim;
  const suits = (volume: Volume): boolean =>
    volume.storageClassName === storageClassName && volume.size >= size && volume.volumeMode === volumeMode;
  const { reserved, open } = unbound(view, rules);
  const own = reserved.get(`${namespace}/${name}`).filter(suits);
  if (own.length > 0) {
    const nodes = view.nodes.none.or(own.map(({ nodeAffinity }) => matchTerms(view.nodes, nodeAffinity)));
    return { volumes: new Set(own), nodes, reserved: true };
  }
  const { alike, byClaim } = answersOf(view, rules);
  return byClaim(JSON.stringify([storageClassName, size, volumeMode, accessModes, selector]), () => {
    spend(14 * open.length);
    const volumes = new Set(
      open.filter(
        (volume) =>
          suits(volume) &&
          accessModes.every((mode) => volume.accessModes.includes(mode)) &&
          matchesLabels(selector, volume.labels),
      ),
    );
    const reached = alike.filter((some) => some.volumes.some((each) => volumes.has(each)));
    return { volumes, nodes: view.nodes.none.or(reached.map(({ nodes }) => nodes)) };
  });
}

/** For each of a pod's claims in turn, the nodes on which it gets a volume that no earlier one has taken. */
export function shareOut(
  claims: readonly FreeVolumes[],
  view: ClusterView,
  rules: PlacementRules,
): NodeSet[] {
  const { alike, byClaims } = answersOf(view, rules);
  return byClaims(claims, () => {
    const distinct = [...new Set(claims)];
    const wanted = alike.flatMap(({ volumes, nodes }) => {
      spend(volumes.length * distinct.length);
      const suited = volumes.filter((volume) => distinct.some((claim) => claim.volumes.has(volume)));
      return suited.length > 0 ? { volumes: suited, nodes } : [];
    });
    const short = claims.map((): Area[] => []);
    for (const area of areasOf(wanted)) {
      spend(claims.length * area.volumes.length);
      const left = [...area.volumes];
      for (const [position, { volumes }] of claims.entries()) {
        const taken = left.findIndex((volume) => volumes.has(volume));
        if (taken >= 0) left.splice(taken, 1);
        else if (area.volumes.some((volume) => volumes.has(volume))) short[position]?.push(area);
      }
    }
    return claims.map(({ nodes }, position) => nodes.minus(short[position] ?? []));
  });
}
