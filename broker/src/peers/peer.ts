import {
  type Clock,
  deferred,
  hasCode,
  type RequestOf,
  type RpcClient,
  toError,
  within,
} from '@varve/runtime';
import { BrokerError } from '../broker-error.ts';
import { type BundleName, bundlePath } from '../ownership/bundle-records.ts';
import { askOwner, type OrderMethod } from './ask-owner.ts';
import type { BrokerListing } from './broker-records.ts';
import { type BrokerService, type Heartbeat, NO_REVISION, type Verdict } from './broker-service.ts';
import type { Contact } from './suspicion.ts';

const HEARTBEAT_INTERVAL_MS = 500;
const CALL_TIMEOUT_MS = 1000;
/** After a first miss, which may be only a broken connection. */
const QUICK_RETRY_MS = 20;
/** It takes this long and two misses, since a pause of our own costs one. */
const SILENCE_MS = 2000;
const VERDICT_WAIT_MS = 10_000;
const HAND_OVER_TIMEOUT_MS = 20_000;

/** `unreachable` is said of a broker that is alive, and that only this one cannot talk to. */
export type ClaimAnswer = 'held' | 'not-held' | 'unreachable';

/** Another broker, as its heartbeats show it. */
export class Peer {
  /** It has the benefit of the doubt until its first heartbeat fails. */
  contact: Contact = 'answering';
  load = 0;
  reachesBookies = false;
  saidFarewell = false;
  /** By the path of the bundle's record. */
  epochs: ReadonlyMap<string, number> = new Map();
  /** Those that it has named in answer to a claim, which its heartbeats may not show yet. */
  private readonly claimedEpochs = new Map<string, number>();
  private incomingLoad = 0;
  private saysAvailable = false;
  private revision = NO_REVISION;
  private misses = 0;
  private firstMissMs = 0;
  private vouchedFor = false;
  private gone = false;
  private urge = deferred();
  private news = deferred();

  /** @param heard is called after each heartbeat, answered or not */
  constructor(
    private readonly clock: Clock,
    readonly id: string,
    readonly listing: BrokerListing,
    private readonly client: RpcClient<BrokerService>,
    private readonly heard: (bundlesChanged: boolean) => void,
  ) {
    void this.sendHeartbeats();
  }

  /** Whether it is a good place for a bundle. */
  get available(): boolean {
    return this.saysAvailable && this.misses === 0 && !this.saidFarewell && !this.gone;
  }

  /** With the bundles that are on their way to it from here. */
  get expectedLoad(): number {
    return this.load + this.incomingLoad;
  }

  /** Resolves at the next heartbeat or verdict. */
  get nextNews(): Promise<void> {
    return this.news.promise;
  }

  /** The latest at which it is known to have held a bundle, if any. */
  epochOf(bundle: BundleName): number | undefined {
    const path = bundlePath(bundle);
    return Math.max(this.epochs.get(path) ?? 0, this.claimedEpochs.get(path) ?? 0) || undefined;
  }

  /** Sends a heartbeat now, and resolves when that or an earlier one has ended. */
  refresh(): Promise<void> {
    this.urge.resolve();
    return this.nextNews;
  }

  /** Asks it whether it owns a bundle. If it does not answer, this waits to learn what has become of it. */
  async claim(bundle: BundleName, load: number): Promise<ClaimAnswer> {
    const deadlineMs = this.clock.monotonic() + VERDICT_WAIT_MS;
    while (this.clock.monotonic() < deadlineMs) {
      if (this.gone) return 'not-held';
      if (this.vouchedFor) return 'unreachable';
      const reply = this.misses === 0 && (await this.tryClaim(bundle, load));
      if (reply) return reply;
      if (!this.gone) await this.nextNews;
    }
    throw new BrokerError('NOT_HERE', `the owner, ${this.listing.pulsarUrl}, is not answering`);
  }

  /** Counts a bundle as its own while `give` runs, so that others placed meanwhile do not all go the same way. */
  async expecting<T>(load: number, give: () => Promise<T>): Promise<T> {
    this.incomingLoad += load;
    try {
      return await give();
    } finally {
      this.incomingLoad -= load;
    }
  }

  async handOver(bundle: BundleName, destinationId: string | undefined): Promise<void> {
    try {
      await this.client.call('HandOver', { bundle, destinationId }, HAND_OVER_TIMEOUT_MS);
    } catch (cause) {
      const problem = `${this.listing.pulsarUrl} did not confirm the hand-over: ${toError(cause).message}`;
      throw new BrokerError('NOT_HERE', problem, { cause });
    }
  }

  /** Never rejects: a peer that misses it learns the rest from its heartbeats. */
  async sayFarewell(brokerId: string): Promise<void> {
    await this.client.call('Farewell', { brokerId }, CALL_TIMEOUT_MS).catch(() => {});
  }

  ask<Method extends OrderMethod>(
    method: Method,
    request: RequestOf<BrokerService, Method>,
  ): Promise<Verdict> {
    return askOwner(this.client, this.listing, method, request);
  }

  /** It has shown through the metadata store that it is alive. */
  vouch(): void {
    this.vouchedFor = this.contact !== 'answering';
    this.spreadNews();
  }

  close(): void {
    this.gone = true;
    this.client.close();
    this.urge.resolve();
    this.spreadNews();
  }

  private async tryClaim(bundle: BundleName, load: number): Promise<ClaimAnswer | undefined> {
    const reply = await this.client.call('Claim', { bundle, load }, CALL_TIMEOUT_MS).catch(() => undefined);
    if (reply?.brokerId !== this.id) {
      this.urge.resolve();
      return undefined;
    }
    this.load = reply.load;
    if (reply.held) this.claimedEpochs.set(bundlePath(bundle), reply.epoch);
    else this.claimedEpochs.delete(bundlePath(bundle));
    return reply.held ? 'held' : 'not-held';
  }

  private async sendHeartbeats(): Promise<void> {
    while (!this.gone) {
      const { revision } = this;
      const sentAtMs = this.clock.monotonic();
      await this.client.call('Heartbeat', { knownRevision: revision }, CALL_TIMEOUT_MS).then(
        (reply) => (reply.brokerId === this.id ? this.answered(reply) : this.missed(sentAtMs, 'replaced')),
        (error: unknown) => this.missed(sentAtMs, hasCode(error, 'RPC_REFUSED') ? 'refusing' : 'silent'),
      );
      if (this.gone) return;
      this.urge = deferred();
      this.heard(this.revision !== revision);
      this.spreadNews();
      await within(this.clock, this.misses === 1 ? QUICK_RETRY_MS : HEARTBEAT_INTERVAL_MS, this.urge.promise);
    }
  }

  private answered({ available, reachesBookies, load, revision, bundles }: Heartbeat): void {
    this.contact = 'answering';
    this.misses = 0;
    this.vouchedFor = false;
    this.saysAvailable = available;
    this.reachesBookies = reachesBookies;
    this.load = load;
    if (revision !== this.revision) this.epochs = new Map(bundles.map(({ path, epoch }) => [path, epoch]));
    this.revision = revision;
  }

  private missed(sentAtMs: number, how: Contact): void {
    if (this.misses++ === 0) this.firstMissMs = sentAtMs;
    const isLongSilent = this.misses > 1 && this.clock.monotonic() - this.firstMissMs >= SILENCE_MS;
    if (how !== 'silent' || isLongSilent) this.contact = how;
  }

  private spreadNews(): void {
    this.news.resolve();
    this.news = deferred();
  }
}
