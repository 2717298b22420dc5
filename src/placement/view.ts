import { isEqual } from '../model/json.js';
import { findResource, type Kind } from '../model/kinds.js';
import type { Resource } from '../model/kubernetes.js';
import { readNode } from '../model/node.js';
import {
  type Namespace,
  type NodePool,
  readNamespace,
  readNodePool,
  readRuntimeClass,
  type RuntimeClass,
} from '../model/surroundings.js';
import { readWorkload, type Workload, workloadKey } from '../model/workload.js';
import { NodeIndex } from './node-index.js';
import { Store } from './store.js';

export const STALE_AFTER_MS = 60_000;

export const NODES: Resource = { group: '', kind: 'Node', plural: 'nodes' };
export const NAMESPACES: Resource = { group: '', kind: 'Namespace', plural: 'namespaces' };
export const RUNTIME_CLASSES: Resource = {
  group: 'node.k8s.io',
  kind: 'RuntimeClass',
  plural: 'runtimeclasses',
};
export const NODE_POOLS: Resource = { group: 'karpenter.sh', kind: 'NodePool', plural: 'nodepools' };

/** The way into the view for one resource. */
export interface Collection<T> {
  readonly resource: Resource;
  /** Trims an object. Throws MalformedError or TooLargeError. `namespace` stands in for a missing one. */
  parse(raw: unknown, namespace?: string): T;
  set(item: T): void;
  delete(name: string, namespace?: string): void;
  /** Swaps a whole listing in. */
  replace(items: readonly T[]): void;
}

export interface Change {
  readonly resource: Resource;
  readonly name: string;
  readonly namespace?: string;
}

interface Named {
  readonly name: string;
  readonly namespace?: string;
}

interface Table<T> {
  set(item: T): boolean;
  delete(key: string): boolean;
  values(): Iterable<T>;
}

const byName = ({ name }: Named): string => name;

/** A new status changes no verdict. */
const sameSpec = (a: Workload, b: Workload): boolean =>
  isEqual(a, { ...b, status: a.status, apiVersion: a.apiVersion });

/** What Foothold knows of a cluster, whether from files or from watches. */
export class ClusterView {
  readonly nodes = new NodeIndex();
  readonly namespaces = new Store<Namespace>(byName);
  readonly runtimeClasses = new Store<RuntimeClass>(byName);
  readonly nodePools = new Store<NodePool>(byName);
  /** By `workloadKey`. */
  readonly workloads = new Store<Workload>(workloadKey, sameSpec);
  /** Nodes first. */
  readonly collections: readonly Collection<unknown>[];
  /** When the node watch last showed life. Undefined for a snapshot, which never goes stale. */
  nodesSeenAt: number | undefined;

  readonly #listeners = new Set<(change: Change) => void>();

  constructor(kinds: readonly Kind[]) {
    this.collections = [
      this.#collection(NODES, this.nodes, readNode),
      this.#collection(NAMESPACES, this.namespaces, readNamespace),
      this.#collection(RUNTIME_CLASSES, this.runtimeClasses, readRuntimeClass),
      this.#collection(NODE_POOLS, this.nodePools, readNodePool),
      ...kinds.map((kind) =>
        this.#collection(
          kind,
          this.workloads,
          (raw, namespace) => readWorkload(raw, kind, namespace),
          ({ name, namespace = 'default' }) => workloadKey({ kind, namespace, name }),
          (workload) => workload.kind === kind,
        ),
      ),
    ];
  }

  isStale(now: number): boolean {
    return this.nodesSeenAt !== undefined && now - this.nodesSeenAt >= STALE_AFTER_MS;
  }

  /** By the object's apiVersion and kind. */
  collectionFor(object: unknown): Collection<unknown> | undefined {
    const resources = this.collections.map(({ resource }) => resource);
    const resource = findResource(resources, object);
    return this.collections.find((collection) => collection.resource === resource);
  }

  /** Heartbeats and status updates are no change. Returns the way to stop listening. */
  onChange(listener: (change: Change) => void): () => void {
    this.#listeners.add(listener);
    return () => this.#listeners.delete(listener);
  }

  #collection<T extends Named>(
    resource: Resource,
    table: Table<T>,
    parse: (raw: unknown, namespace?: string) => T,
    keyOf: (item: Named) => string = byName,
    owns: (item: T) => boolean = () => true,
  ): Collection<T> {
    const announce = (items: readonly Named[]): void => {
      for (const { name, namespace } of items) {
        for (const listener of this.#listeners) listener({ resource, name, namespace });
      }
    };
    return {
      resource,
      parse,
      set(item) {
        if (table.set(item)) announce([item]);
      },
      delete(name, namespace) {
        if (table.delete(keyOf({ name, namespace }))) announce([{ name, namespace }]);
      },
      replace(items) {
        const listed = new Set(items.map(keyOf));
        const gone = [...table.values()].filter((item) => owns(item) && !listed.has(keyOf(item)));
        for (const item of gone) table.delete(keyOf(item));
        const changed = items.filter((item) => table.set(item));
        // Listeners hear nothing until the whole listing is in.
        announce([...gone, ...changed]);
      },
    };
  }
}
