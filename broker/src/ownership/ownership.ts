import { findCluster } from '@varve/metadata';
import { type Rpc, type RpcHandlers, type Timer, within } from '@varve/runtime';
import pLimit from 'p-limit';
import type { BrokerContext } from '../broker-context.ts';
import { BrokerError } from '../broker-error.ts';
import { quote } from '../catalog/names.ts';
import { quorumsOf } from '../catalog/topic-settings.ts';
import { Departures } from '../checkup/departures.ts';
import type { BrokerListing } from '../peers/broker-records.ts';
import type { BrokerService } from '../peers/broker-service.ts';
import { Peer } from '../peers/peer.ts';
import { Peers } from '../peers/peers.ts';
import type { LoadedPartitions } from '../topics/loaded-partitions.ts';
import { Balancer } from './balancer.ts';
import { type BundleName, bundlePath } from './bundle-records.ts';
import { Holdings } from './holdings.ts';
import { Locator } from './locator.ts';
import { type BundleFailure, Orphans } from './orphans.ts';
import type { Tenure } from './tenure.ts';

/** For a bundle that was given to a broker which never heard of it. */
const SWEEP_INTERVAL_MS = 300_000;
const HAND_OVERS_AT_ONCE = 16;
/** What is left by then is dropped, and taken over as from a dead broker. */
const LEAVE_TIMEOUT_MS = 15_000;

/** This broker's part in deciding who owns each bundle. docs/architecture.md tells how the pieces work together. */
export class Ownership {
  readonly departures: Departures;
  private readonly peers: Peers;
  private readonly holdings: Holdings;
  private readonly locator: Locator;
  private readonly orphans: Orphans;
  private readonly balancer: Balancer;
  private sweepTimer: Timer | undefined;
  private joined = false;

  constructor(
    private readonly context: BrokerContext,
    private readonly brokerId: string,
    rpc: Rpc | undefined,
  ) {
    const isAvailable = (): boolean => this.available;
    this.departures = new Departures(context.runtime.clock);
    this.peers = new Peers(context.runtime, context.records, rpc, brokerId, {
      heard: (peer, bundlesChanged) => this.heardFrom(peer, bundlesChanged),
      gone: (peer) => {
        this.departures.add(peer);
        this.orphans.sweep();
      },
    });
    this.holdings = new Holdings(context, brokerId, (name) => this.orphans.retry(name));
    this.locator = new Locator(context, { brokerId, isAvailable }, this.holdings, this.peers);
    this.orphans = new Orphans(context, {
      isHeld: (name) => Boolean(this.holdings.get(name) ?? this.peers.likelyOwner(bundlePath(name))),
      findOwner: (name) => this.locate(name),
    });
    this.balancer = new Balancer(context.runtime, this.holdings, this.peers, isAvailable);
  }

  get bundleFailures(): BundleFailure[] {
    return this.orphans.failures;
  }

  /** What peers call. */
  readonly handlers: Pick<RpcHandlers<BrokerService>, 'Heartbeat' | 'Claim' | 'HandOver' | 'Farewell'> = {
    Heartbeat: async ({ knownRevision }) => {
      const { load, revision } = this.holdings;
      const bundles = revision === knownRevision ? [] : this.holdings.epochs;
      const { brokerId, available, reachesBookies } = this;
      return { brokerId, available, reachesBookies, load, revision, bundles };
    },
    Claim: async ({ bundle, load }) => {
      const held = await this.locator.confirm(bundle, load);
      const epoch = this.holdings.get(bundle)?.epoch ?? 0;
      return { brokerId: this.brokerId, held, load: this.holdings.load, epoch };
    },
    HandOver: async ({ bundle, destinationId }) => {
      const tenure = this.holdings.get(bundle);
      if (!tenure) throw new BrokerError('NOT_HERE', 'the bundle has just moved; try again');
      await this.handOver(tenure, destinationId);
      return {};
    },
    Farewell: async ({ brokerId }) => {
      const peer = await this.peers.find(brokerId);
      if (peer) peer.saidFarewell = true;
      return {};
    },
  };

  /** Cut off from the metadata store and from every peer, it is the likeliest to be the one at fault. */
  get isolated(): boolean {
    const { all } = this.peers;
    return !this.connected && all.length > 0 && all.every(({ contact }) => contact !== 'answering');
  }

  get tenures(): Tenure[] {
    return this.holdings.all;
  }

  get peerListings(): BrokerListing[] {
    return this.peers.all.map(({ listing }) => listing);
  }

  /** Of those that answer, and are not stopping. */
  get workingPeerListings(): BrokerListing[] {
    const working = this.peers.all.filter((peer) => peer.contact === 'answering' && !peer.saidFarewell);
    return working.map(({ listing }) => listing);
  }

  /** The broker must be listed first, or others would take what it claims. */
  async join(): Promise<void> {
    this.holdings.firstEpoch = (await findCluster(this.context.records))?.restoration?.firstEpoch ?? 1;
    await this.peers.start();
    this.joined = true;
    this.sweepRegularly();
  }

  /** Hands every bundle over. Lookups are answered meanwhile. */
  async leave(): Promise<void> {
    this.joined = false;
    this.sweepTimer?.cancel();
    this.orphans.stop();
    this.balancer.stop();
    const farewells = this.peers.all.map((peer) => peer.sayFarewell(this.brokerId));
    const limit = pLimit(HAND_OVERS_AT_ONCE);
    const handOver = (tenure: Tenure): Promise<void> =>
      limit(() => this.holdings.handOver(tenure, this.locator.leastLoadedPeer()));
    const heaviestFirst = this.connected ? this.holdings.all.sort((a, b) => b.load - a.load) : [];
    await within(this.context.runtime.clock, LEAVE_TIMEOUT_MS, Promise.all(heaviestFirst.map(handOver)));
    this.holdings.dropAll(new Error('the broker is stopping'));
    await Promise.all(farewells);
    this.peers.close();
  }

  locate(name: BundleName): Promise<Tenure | Peer> {
    return this.locator.locate(name);
  }

  /** Nothing unless this broker is serving the bundle. It asks nobody. */
  servedHere(name: BundleName): LoadedPartitions | undefined {
    return this.holdings.get(name)?.partitions;
  }

  /** @param destinationId by default, that of the least loaded broker other than the owner */
  async move(name: BundleName, destinationId: string | undefined): Promise<void> {
    const owner = await this.locate(name);
    if (owner instanceof Peer) await owner.handOver(name, destinationId);
    else await this.handOver(owner, destinationId);
  }

  private get connected(): boolean {
    return this.context.records.store.sessionState === 'connected';
  }

  private get reachesBookies(): boolean {
    const { ledgers, catalog } = this.context;
    return ledgers.reachesEnough(quorumsOf(catalog.clusterSettings.current));
  }

  /** One that cannot write looks idle, and would draw bundles. If none can, they stay put and say why. */
  private get available(): boolean {
    if (!this.joined || !this.connected) return false;
    return this.reachesBookies || !this.peers.all.some((peer) => peer.available && peer.reachesBookies);
  }

  /** With no other broker to take it, the bundle is closed and opened again here. */
  private async handOver(tenure: Tenure, destinationId: string | undefined): Promise<void> {
    if (!this.joined || !this.connected)
      throw new BrokerError('NOT_HERE', 'the owner is stopping, or cannot reach the metadata store');
    if (destinationId === this.brokerId) return;
    const peer = destinationId ? await this.peers.find(destinationId) : this.locator.leastLoadedPeer();
    // A broker that has only just turned ready may not have said so yet.
    if (peer && !peer.available) await peer.refresh();
    if (destinationId && !peer?.available) {
      throw new BrokerError('NOT_ALLOWED', `the broker ${quote(destinationId)} is not taking bundles`);
    }
    await this.holdings.handOver(tenure, peer);
    if (!peer) this.orphans.retry(tenure.name);
  }

  private heardFrom(peer: Peer, bundlesChanged: boolean): void {
    if (bundlesChanged) this.holdings.yieldTo(peer);
    if (this.isolated)
      this.holdings.dropAll(new Error('this broker can reach neither the metadata store nor a peer'));
    this.balancer.wake();
  }

  private sweepRegularly(): void {
    this.orphans.sweep();
    this.sweepTimer = this.context.runtime.clock.after(SWEEP_INTERVAL_MS, () => this.sweepRegularly());
  }
}
