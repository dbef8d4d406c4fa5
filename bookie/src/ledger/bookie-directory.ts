import { clusterIdOf, decodeName, type Records, type Watch } from '@varve/metadata';
import { hasCode, type Runtime, SerialQueue } from '@varve/runtime';
import { BookieError, type BookieService } from '../bookie-service.ts';
import {
  type BookieId,
  type BookieListing,
  LISTINGS_PATH,
  listingPath,
  listingRecord,
} from '../registry/bookie-records.ts';
import { RemoteBookie } from '../wire/remote-bookie.ts';

export interface RunningBookie {
  readonly id: BookieId;
  readonly zone?: string | undefined;
}

/** Which bookies there are, and how to call them. */
export interface Bookies {
  /** `fresh` asks the metadata store, where otherwise what was last heard will do. */
  running(options: { fresh: boolean }): Promise<readonly RunningBookie[]>;
  /** Never fails: calls to a bookie that cannot be found reject as `UNAVAILABLE`. */
  service(name: string): BookieService;
  close(): void;
}

/** The one bookie in this process, called with no network between. */
export function localBookie(id: BookieId, bookie: BookieService): Bookies {
  return {
    running: async () => [{ id }],
    service: (name) => (name === id.name ? bookie : missingBookie(name)),
    close: () => {},
  };
}

/** Follows the bookies' listings in the metadata store, and keeps a connection to each one that is used. */
export class BookieDirectory implements Bookies {
  private listed: RunningBookie[] = [];
  /** A bookie stays here when its listing goes, since a lost session does not mean that it is down. */
  private readonly remotes = new Map<string, RemoteBookie>();
  private readonly refreshes = new SerialQueue();
  private watch: Watch | undefined;

  private constructor(
    private readonly runtime: Runtime,
    private readonly records: Records,
    private readonly clusterId: string,
    private readonly requestTimeoutMs: number,
  ) {}

  static async open(runtime: Runtime, records: Records, requestTimeoutMs = 10_000): Promise<BookieDirectory> {
    const clusterId = await clusterIdOf(records, runtime.random);
    const directory = new BookieDirectory(runtime, records, clusterId, requestTimeoutMs);
    await directory.refresh();
    directory.watch = records.store.watch(LISTINGS_PATH, () => {
      directory.refresh().catch((err: unknown) => {
        if (!hasCode(err, 'METADATA_CLOSED')) runtime.logger.error({ err }, 'could not list the bookies');
      });
    });
    return directory;
  }

  async running({ fresh }: { fresh: boolean }): Promise<readonly RunningBookie[]> {
    if (fresh) await this.refresh();
    return this.listed;
  }

  service(name: string): BookieService {
    return this.remotes.get(name) ?? missingBookie(name);
  }

  close(): void {
    this.watch?.cancel();
    for (const remote of this.remotes.values()) remote.close();
  }

  private refresh(): Promise<void> {
    return this.refreshes.run(async () => {
      await this.records.sync();
      const names = (await this.records.children(LISTINGS_PATH)).map(decodeName);
      const listings = await Promise.all(
        names.map((name) => this.records.get(listingRecord, listingPath(name))),
      );
      this.listed = names.flatMap((name, index) => this.admit(name, listings[index]?.value));
    });
  }

  private admit(name: string, listing: BookieListing | undefined): RunningBookie[] {
    if (!listing?.address) return [];
    const hello = { clusterId: this.clusterId, bookieName: name };
    const remote =
      this.remotes.get(name) ?? new RemoteBookie(this.runtime, hello, listing.address, this.requestTimeoutMs);
    remote.moveTo(listing.address);
    this.remotes.set(name, remote);
    return [{ id: { name, incarnation: listing.incarnation }, zone: listing.zone }];
  }
}

function missingBookie(name: string): BookieService {
  const refuse = (): Promise<never> =>
    Promise.reject(new BookieError('UNAVAILABLE', `bookie ${name} is not running`));
  return { add: refuse, read: refuse, lastConfirmed: refuse, publishConfirmed: refuse };
}
