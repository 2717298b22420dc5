import { Audit } from '../controllers/audit.js';
import type { Controller } from '../controllers/context.js';
import { EventWriter } from '../controllers/event-writer.js';
import type { KubeClient } from '../kube/client.js';
import { isEqual } from '../model/json.js';
import { ClusterView } from '../placement/view.js';
import type { Policy } from '../policy/policy.js';
import type { Log } from '../server/log.js';
import type { Metrics } from '../server/metrics.js';
import type { Knowledge } from '../server/reviewer.js';
import { Gates } from '../controllers/gates.js';
import { type LiveView, watchCluster } from '../kube/live-view.js';

/** Where the view comes from. */
export type Origin = { readonly client: KubeClient } | { readonly files: readonly string[] };

interface Source {
  readonly view: ClusterView;
  readonly kinds: Policy['kinds'];
  readonly live?: LiveView;
}

/** The view, the policy and the controllers, kept in step with each other. */
export class ServedCluster {
  knowledge: Knowledge;

  /** The one that reviews use, and the one being filled for a policy with other kinds. */
  #source: Source | undefined;
  #next: Source | undefined;
  #wanted: Policy;
  #controllers: Controller[] = [];
  readonly #writers: { audit: EventWriter; gates: EventWriter } | undefined;
  readonly #startedAt = Date.now();

  constructor(
    private readonly origin: Origin,
    policy: Policy,
    private readonly metrics: Metrics,
    private readonly log: Log,
  ) {
    this.knowledge = { policy, view: undefined };
    this.#wanted = policy;
    if ('client' in origin) {
      // Apart, so that the first audit of a large cluster cannot crowd out the record of a release.
      this.#writers = {
        audit: new EventWriter(origin.client, log, { concurrency: 2, capacity: 500 }),
        gates: new EventWriter(origin.client, log, { concurrency: 8, capacity: 10_000 }),
      };
    }
  }

  viewAgeSeconds(): number {
    if ('files' in this.origin) return 0;
    return Math.max(0, Date.now() - (this.#source?.view.nodesSeenAt ?? this.#startedAt)) / 1000;
  }

  /** A policy with new kinds needs a new view. The old pair serves until that one is full. */
  async use(policy: Policy): Promise<void> {
    const fitting = [this.#source, this.#next].find((source) => isEqual(source?.kinds, policy.kinds));
    const source = fitting ?? (await this.#open(policy));
    // The view's workloads point at these very rows.
    this.#wanted = { ...policy, kinds: source.kinds };
    if (!this.#source) this.knowledge = { policy: this.#wanted, view: undefined };
    if (source === this.#next) return;

    this.#next?.live?.stop();
    this.#next = source;
    if (source === this.#source || !source.live) this.#adopt(source);
    else
      void source.live.ready.then(() => {
        this.#adopt(source);
      });
  }

  /** Stops the controllers, and waits for the Events of what they did. The view goes on. */
  async stopWriting(): Promise<void> {
    this.#next?.live?.stop();
    this.#next = undefined;
    await this.#stopControllers();
    await this.#writers?.gates.flush();
  }

  async #open(policy: Policy): Promise<Source> {
    const { kinds } = policy;
    if ('files' in this.origin) {
      const { loadClusterFiles } = await import('../files/cluster-files.js');
      return { kinds, view: await loadClusterFiles(this.origin.files, policy) };
    }
    const view = new ClusterView(kinds);
    return { kinds, view, live: watchCluster(this.origin.client, view, this.log) };
  }

  #adopt(source: Source): void {
    if (source !== this.#next) return;
    const { view, live } = source;
    const { metrics, log, origin } = this;
    const policy = this.#wanted;
    if (source !== this.#source) {
      this.#source?.live?.stop();
      log.info(
        { nodes: view.nodes.size, workloads: view.workloads.size },
        'the view of the cluster is complete',
      );
    }
    this.#source = source;
    this.#next = undefined;
    this.knowledge = { policy, view, ensureNamespace: live?.ensureNamespace };

    void this.#stopControllers();
    const context = { view, policy, metrics, log };
    this.#controllers.push(new Audit(context, this.#writers?.audit));
    if (policy.gates.length === 0 || policy.mode === 'off') return;
    if ('client' in origin && this.#writers) {
      this.#controllers.push(new Gates(context, origin.client, this.#writers.gates));
    } else log.warn('gates do nothing with --cluster');
  }

  async #stopControllers(): Promise<void> {
    await Promise.all(this.#controllers.splice(0).map(async (controller) => controller.stop()));
  }
}
