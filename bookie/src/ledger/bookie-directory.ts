import { clusterIdOf, decodeName, Listeners, type Records, type Watch } from '@varve/metadata';
import { hasCode, Refresher, type Runtime } from '@varve/runtime';
import type { BookieService } from '../bookie-service.ts';
import {
  IDENTITIES_PATH,
  identityPath,
  identityRecord,
  LISTINGS_PATH,
  listingPath,
  listingRecord,
} from '../registry/bookie-records.ts';
import { RemoteBookie } from '../wire/remote-bookie.ts';
import { ProbedHealth } from './bookie-health.ts';
import { type Bookies, isSameBookie, missingBookie, type RunningBookie } from './bookies.ts';

const DEFAULT_REQUEST_TIMEOUT_MS = 10_000;

export interface DirectoryOptions {
  /** Where this client is. Reads go to bookies in the same zone first. */
  readonly zone?: string | undefined;
  /** How long a bookie has to answer. Defaults to 10 s. */
  readonly requestTimeoutMs?: number | undefined;
}

/** Follows the bookies' listings in the metadata store, and keeps a connection to each one that is used. */
export class BookieDirectory implements Bookies {
  listed: readonly RunningBookie[] = [];
  unlisted: readonly RunningBookie[] = [];
  readonly zone: string | undefined;
  readonly health: ProbedHealth;
  private readonly watchers = new Listeners();
  /** A bookie stays here when its listing goes, since a lost session does not mean that it is down. */
  private readonly remotes = new Map<string, RemoteBookie>();
  private readonly refresher = new Refresher(() => this.refresh());
  private listingsWatch: Watch | undefined;
  private closed = false;

  private constructor(
    private readonly runtime: Runtime,
    private readonly records: Records,
    private readonly clusterId: string,
    private readonly options: DirectoryOptions,
  ) {
    this.zone = options.zone;
    this.health = new ProbedHealth(
      runtime.clock,
      (name) => this.service(name),
      () => this.watchers.notify(),
    );
  }

  static async open(
    runtime: Runtime,
    records: Records,
    options: DirectoryOptions = {},
  ): Promise<BookieDirectory> {
    const clusterId = await clusterIdOf(records, runtime.random);
    const directory = new BookieDirectory(runtime, records, clusterId, options);
    await directory.refresher.run();
    directory.listingsWatch = records.store.watch(LISTINGS_PATH, () => {
      directory.refresher.run().catch((err: unknown) => {
        if (!hasCode(err, 'METADATA_CLOSED')) runtime.logger.error({ err }, 'could not list the bookies');
      });
    });
    return directory;
  }

  async running({ fresh }: { fresh: boolean }): Promise<readonly RunningBookie[]> {
    if (fresh) await this.refresher.run();
    return this.listed;
  }

  watch(changed: () => void): Watch {
    return this.watchers.add(changed);
  }

  service(name: string): BookieService {
    return this.remotes.get(name) ?? missingBookie(name);
  }

  close(): void {
    this.closed = true;
    this.listingsWatch?.cancel();
    for (const remote of this.remotes.values()) remote.close();
  }

  private async refresh(): Promise<void> {
    await this.records.sync();
    const listed = await this.readAll(LISTINGS_PATH, (name) => this.readListing(name));
    const unlisted = await this.readAll(IDENTITIES_PATH, async (name) =>
      listed.some(({ id }) => id.name === name) ? undefined : this.readIdentity(name),
    );
    if (this.closed) return;
    const vanished = this.listed.filter((old) => !listed.some(({ id }) => id.name === old.id.name));
    const isNews = JSON.stringify([listed, unlisted]) !== JSON.stringify([this.listed, this.unlisted]);
    this.listed = listed;
    this.unlisted = unlisted;
    for (const bookie of listed) this.connectTo(bookie);
    // One that is listed again may be back, and one that is not may only have lost its session.
    const failing = listed.filter(({ id }) => this.health.isFailing(id.name));
    for (const { id } of [...failing, ...vanished]) void this.health.probe(id);
    if (isNews) this.watchers.notify();
  }

  private async readAll(
    folder: string,
    read: (name: string) => Promise<RunningBookie | undefined>,
  ): Promise<RunningBookie[]> {
    const names = (await this.records.children(folder)).map(decodeName);
    return (await Promise.all(names.map(read))).filter((bookie) => bookie !== undefined);
  }

  private async readListing(name: string): Promise<RunningBookie | undefined> {
    const [listing, identity] = await Promise.all([
      this.records.get(listingRecord, listingPath(name)),
      this.records.get(identityRecord, identityPath(name)),
    ]);
    if (!listing?.value.address) return undefined;
    const { incarnation, ...rest } = listing.value;
    // Superseded disks may be listed until their process has halted, and repair counts nothing on them (D7).
    if (identity && incarnation < identity.value.incarnation) return undefined;
    return { id: { name, incarnation }, ...rest };
  }

  private async readIdentity(name: string): Promise<RunningBookie | undefined> {
    const identity = await this.records.get(identityRecord, identityPath(name));
    if (!identity) return undefined;
    const id = { name, incarnation: identity.value.incarnation };
    return [...this.listed, ...this.unlisted].find((lastHeard) => isSameBookie(lastHeard.id, id)) ?? { id };
  }

  private connectTo({ id: { name }, address }: RunningBookie): void {
    if (!address) return;
    const { requestTimeoutMs = DEFAULT_REQUEST_TIMEOUT_MS } = this.options;
    const hello = { clusterId: this.clusterId, bookieName: name };
    const remote = this.remotes.get(name) ?? new RemoteBookie(this.runtime, hello, address, requestTimeoutMs);
    remote.moveTo(address);
    this.remotes.set(name, remote);
  }
}
