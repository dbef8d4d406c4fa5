import { change, type Versioned } from '@varve/metadata';
import type { BrokerContext } from '../broker-context.ts';
import { BrokerError } from '../broker-error.ts';
import { unlessCutOff } from '../metadata-outage.ts';
import { Peer } from '../peers/peer.ts';
import type { Peers } from '../peers/peers.ts';
import { type BundleName, type BundleRecord, bundlePath, bundleRecord } from './bundle-records.ts';
import type { Holdings } from './holdings.ts';
import { IDLE_BUNDLE_LOAD, type Tenure } from './tenure.ts';

/** Each but the last follows a change of owner, so a request rarely needs more than three. */
const MAX_ATTEMPTS = 8;

export interface LocatorHost {
  readonly brokerId: string;
  /** Whether this broker takes more bundles. */
  isAvailable(): boolean;
}

/** Finds the owner of a bundle. One that has none is given to the least loaded broker. */
export class Locator {
  private readonly searches = new Map<string, Promise<Tenure | Peer>>();

  constructor(
    private readonly context: BrokerContext,
    private readonly host: LocatorHost,
    private readonly holdings: Holdings,
    private readonly peers: Peers,
  ) {}

  /** A tenure that is serving, or a peer that has just been seen alive. */
  locate(name: BundleName): Promise<Tenure | Peer> {
    const path = bundlePath(name);
    const search = this.searches.get(path) ?? this.search(name).finally(() => this.searches.delete(path));
    this.searches.set(path, search);
    return search;
  }

  /** Answers a peer that takes this broker for the owner. It asks no other broker, so none wait on each other. */
  async confirm(name: BundleName, expectedLoad: number): Promise<boolean> {
    const tenure = this.holdings.get(name);
    if (tenure?.phase === 'leaving') await this.whenSettled(tenure);
    if (this.holdings.get(name)) return true;
    if (!this.host.isAvailable()) return false;
    const stored = await this.readRecord(name);
    if (stored?.value.owner !== this.host.brokerId || !this.host.isAvailable()) return false;
    this.holdings.claim(name, stored, expectedLoad);
    return true;
  }

  leastLoadedPeer(): Peer | undefined {
    const available = this.peers.all.filter((peer) => peer.available);
    return available.sort((a, b) => a.expectedLoad - b.expectedLoad)[0];
  }

  private async search(name: BundleName): Promise<Tenure | Peer> {
    for (let attempt = 0; attempt < MAX_ATTEMPTS; attempt++) {
      const owner = this.holdings.get(name) ?? (await this.askAround(name));
      if (owner instanceof Peer) return owner;
      if (owner && owner.phase !== 'serving') await this.whenSettled(owner);
      if (owner?.phase === 'serving') return owner;
    }
    throw new BrokerError('NOT_HERE', 'the topic is being unloaded, and no broker has taken it yet');
  }

  /** Nothing if the bundle has changed hands meanwhile. */
  private async askAround(name: BundleName): Promise<Tenure | Peer | undefined> {
    const likely = this.peers.likelyOwner(bundlePath(name));
    if ((await likely?.claim(name, IDLE_BUNDLE_LOAD)) === 'held') return likely;

    const stored = await this.readRecord(name);
    const ownerId = stored?.value.owner;
    if (ownerId === this.host.brokerId && this.host.isAvailable()) {
      return this.holdings.claim(name, stored, this.typicalLoad());
    }
    const owner = ownerId && (await unlessCutOff(this.context.records.store, () => this.peers.find(ownerId)));
    if (owner && (await owner.claim(name, this.typicalLoad())) !== 'not-held') return owner;
    return this.holdings.get(name) ?? this.place(name, stored);
  }

  /** The record is replaced only as it was read, so a bundle that has moved since is left where it is. */
  private async place(
    name: BundleName,
    stored: Versioned<BundleRecord> | undefined,
  ): Promise<Tenure | Peer | undefined> {
    const load = this.typicalLoad();
    const peer = this.leastLoadedPeer();
    if (this.host.isAvailable() && this.holdings.load <= (peer?.expectedLoad ?? Number.POSITIVE_INFINITY)) {
      return this.holdings.claim(name, stored, load);
    }
    if (!peer) throw new BrokerError('NOT_HERE', 'the topic is being unloaded, and no broker can take it');

    const { records } = this.context;
    const path = bundlePath(name);
    const given = { owner: peer.id, epoch: this.holdings.epochAfter(stored) };
    return peer.expecting(load, async () => {
      const assignment = change.put(bundleRecord, path, given, stored?.version);
      if (!(await unlessCutOff(records.store, () => records.tryCommit(path, [assignment])))) return undefined;
      return (await peer.claim(name, load)) === 'not-held' ? undefined : peer;
    });
  }

  /** The best guess at a bundle that nobody is measuring. */
  private typicalLoad(): number {
    const peers = this.peers.all.filter(({ available }) => available);
    const load = peers.reduce((sum, peer) => sum + peer.load, this.holdings.load);
    const bundles = peers.reduce((sum, { epochs }) => sum + epochs.size, this.holdings.all.length);
    return Math.max(IDLE_BUNDLE_LOAD, bundles > 0 ? load / bundles : 0);
  }

  private readRecord(name: BundleName): Promise<Versioned<BundleRecord> | undefined> {
    const { records } = this.context;
    return unlessCutOff(records.store, () => records.getLatest(bundleRecord, bundlePath(name)));
  }

  private whenSettled(tenure: Tenure): Promise<void> {
    return unlessCutOff(this.context.records.store, () => tenure.settled);
  }
}
