import { change, versionAfter } from '@varve/metadata';
import { Backoff, sleep } from '@varve/runtime';
import type { BrokerContext } from '../broker-context.ts';
import { BrokerError } from '../broker-error.ts';
import type { TopicName } from '../catalog/names.ts';
import { OwnedBundle } from './owned-bundle.ts';
import {
  type BrokerListing,
  type BundleName,
  brokerPath,
  brokerRecord,
  bundleOf,
  bundlePath,
  bundleRecord,
  bundlesPath,
} from './ownership-records.ts';

/** Which broker owns each bundle. A bundle that no running broker owns goes to the first that wants it. */
export class Ownership {
  /** By path: the bundles owned here, and the claims under way. */
  private readonly claims = new Map<string, Promise<OwnedBundle | BrokerListing>>();
  private readonly recovering = new Set<string>();
  private stopping = false;

  constructor(
    private readonly context: BrokerContext,
    private readonly brokerId: string,
  ) {}

  /** The topic's bundle if it is owned here, or else the broker that owns it. */
  async locate(name: TopicName): Promise<OwnedBundle | BrokerListing> {
    const { bundles } = await this.context.catalog.namespace(name);
    return this.claim(bundleOf(name, bundles));
  }

  /** Takes up every used bundle that has no owner, so that its deadlines are met with no client asking. */
  async claimOrphans(): Promise<void> {
    for await (const namespace of this.context.catalog.namespaces()) {
      for (const number of await this.context.records.children(bundlesPath(namespace))) {
        const name = { ...namespace, bundle: Number(number) };
        await this.claim(name).catch(() => void this.recover(name));
      }
    }
  }

  /** Unloads everything. The bundles are free for others once this broker's listing has gone. */
  async close(): Promise<void> {
    this.stopping = true;
    const closings = [...this.claims.values()].map(async (claim) => {
      const claimed = await claim.catch(() => undefined);
      if (claimed instanceof OwnedBundle) await claimed.close();
    });
    await Promise.all(closings);
  }

  private claim(name: BundleName): Promise<OwnedBundle | BrokerListing> {
    if (this.stopping) return Promise.reject(new BrokerError('NOT_HERE', 'the broker is stopping'));
    const path = bundlePath(name);
    const existing = this.claims.get(path);
    if (existing) return existing;
    const claim = this.contest(name, path);
    const forget = (): void => void this.claims.delete(path);
    this.claims.set(path, claim);
    claim.then((claimed) => claimed instanceof OwnedBundle || forget(), forget);
    return claim;
  }

  private async contest(name: BundleName, path: string): Promise<OwnedBundle | BrokerListing> {
    const { records } = this.context;
    for (;;) {
      const stored = await records.getLatest(bundleRecord, path);
      if (stored && stored.value.owner !== this.brokerId) {
        const owner = await records.get(brokerRecord, brokerPath(stored.value.owner));
        if (owner) return owner.value;
      }
      // The epoch rises even when the owner stays the same, which voids the late commits of a dropped instance.
      const mine = { owner: this.brokerId, epoch: (stored?.value.epoch ?? 0) + 1 };
      if (!(await records.tryCommit(path, [change.put(bundleRecord, path, mine, stored?.version)]))) continue;
      return OwnedBundle.open(this.context, name, versionAfter(stored?.version), (err) => {
        this.context.runtime.logger.warn({ err, bundle: name }, 'dropped a bundle');
        this.claims.delete(path);
        void this.recover(name);
      });
    }
  }

  /** Keeps trying until the bundle has an owner again, here or elsewhere. */
  private async recover(name: BundleName): Promise<void> {
    const path = bundlePath(name);
    if (this.recovering.has(path)) return;
    this.recovering.add(path);
    const { clock, random, logger } = this.context.runtime;
    const backoff = new Backoff(random, 1000, 30_000);
    while (!this.stopping && this.recovering.has(path)) {
      await sleep(clock, backoff.nextDelayMs());
      try {
        await this.claim(name);
        this.recovering.delete(path);
      } catch (err) {
        if (!this.stopping) logger.error({ err, bundle: name }, 'cannot load a bundle, and will try again');
      }
    }
  }
}
