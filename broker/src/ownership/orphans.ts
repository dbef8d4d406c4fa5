import { Backoff, hasCode, type Timer, toError } from '@varve/runtime';
import pLimit from 'p-limit';
import type { BrokerContext } from '../broker-context.ts';
import { type BundleName, bundlePath, bundlesPath } from './bundle-records.ts';

const SEARCHES_AT_ONCE = 16;

export interface BundleFailure {
  readonly name: BundleName;
  readonly reason: string;
}

export interface OrphanHost {
  /** Whether a running broker is known to hold the bundle. */
  isHeld(name: BundleName): boolean;
  findOwner(name: BundleName): Promise<unknown>;
}

/** Sees that every used bundle has an owner, so that its deadlines are met with no client asking. */
export class Orphans {
  private readonly searches = pLimit(SEARCHES_AT_ONCE);
  /** By path: the bundles that are waiting for another try. */
  private readonly retries = new Map<string, Timer>();
  /** By path: why the last try failed. */
  private readonly lastFailures = new Map<string, BundleFailure>();
  private stopped = false;

  constructor(
    private readonly context: BrokerContext,
    private readonly host: OrphanHost,
  ) {}

  /** The bundles that it keeps failing to load. */
  get failures(): BundleFailure[] {
    return [...this.lastFailures.values()].filter(({ name }) => !this.host.isHeld(name));
  }

  sweep(): void {
    this.searchAll().catch((err: unknown) => {
      if (!this.stopped) this.context.runtime.logger.error({ err }, 'could not list the bundles');
    });
  }

  /** Keeps trying until the bundle has an owner again, here or elsewhere. */
  retry(name: BundleName, backoff = new Backoff(this.context.runtime.random, 1000, 10_000)): void {
    const path = bundlePath(name);
    if (this.stopped || this.retries.has(path)) return;
    const search = async (): Promise<void> => {
      const found = await this.search(name);
      this.retries.delete(path);
      if (!found || !this.host.isHeld(name)) this.retry(name, backoff);
    };
    this.retries.set(path, this.context.runtime.clock.after(backoff.nextDelayMs(), search));
  }

  stop(): void {
    this.stopped = true;
    for (const timer of this.retries.values()) timer.cancel();
  }

  private async searchAll(): Promise<void> {
    for await (const namespace of this.context.catalog.namespaces()) {
      const numbers = await this.context.records.children(bundlesPath(namespace));
      const searches = numbers.map(async (number) => {
        const name = { ...namespace, bundle: Number(number) };
        if (!(await this.search(name))) this.retry(name);
      });
      await Promise.all(searches);
    }
  }

  private search(name: BundleName): Promise<boolean> {
    return this.searches(async () => {
      try {
        if (!this.stopped && !this.host.isHeld(name)) await this.host.findOwner(name);
        this.lastFailures.delete(bundlePath(name));
        return true;
      } catch (err) {
        this.noteFailure(name, err);
        return false;
      }
    });
  }

  private noteFailure(name: BundleName, err: unknown): void {
    this.lastFailures.delete(bundlePath(name));
    if (this.stopped || hasCode(err, 'NOT_HERE')) return;
    this.lastFailures.set(bundlePath(name), { name, reason: toError(err).message });
    this.context.runtime.logger.error({ err, bundle: name }, 'cannot load a bundle, and will try again');
  }
}
