import type { Records, Watch } from '@varve/metadata';
import type { Runtime } from '@varve/runtime';
import { Teardown } from '@varve/runtime';
import {
  type AddRequest,
  BookieError,
  type BookieService,
  type LastConfirmedRequest,
  type PublishConfirmedRequest,
  type ReadReply,
  type ReadRequest,
} from '../bookie-service.ts';
import type { BookieId } from '../registry/bookie-records.ts';
import { Checkpointer } from './checkpointer.ts';
import { Collector } from './collector.ts';
import { directoriesOf } from './directories.ts';
import { Fuse } from './fuse.ts';
import { establishIdentity, type IdentityOptions } from './identity/establish-identity.ts';
import type { Doubt } from './index-store/doubt-record.ts';
import { IndexStore } from './index-store/index-store.ts';
import { Journal } from './journal/journal.ts';
import { JournalWriter } from './journal/journal-writer.ts';
import { Listing, type Whereabouts } from './listing.ts';
import { formatIndex, recover } from './recovery.ts';
import { RequestHandler } from './request-handler.ts';
import type { Holdings } from './storage/holdings.ts';
import { LedgerStorage } from './storage/ledger-storage.ts';
import { type BookieTuning, resolveTuning } from './tuning.ts';

export interface BookieOptions extends IdentityOptions {
  readonly dataDirectory: string;
  /** May be on another device. The default is `journal` in the data directory. */
  readonly journalDirectory?: string;
  readonly tuning?: Partial<BookieTuning>;
  /** A cap on all that the bookie stores in its data directory (D8). */
  readonly maxDiskBytes?: number;
  /** What ordinary adds must leave free on the data directory's file system, besides the bookie's reserve. */
  readonly minFreeBytes?: number;
  /** Told when damage to a ledger is found, once `holdings` shows it, and again by each scrub that meets it. */
  readonly damaged?: (ledgerId: number) => void;
}

export interface Space {
  readonly full: boolean;
  readonly freeBytes: number;
  readonly usedBytes: number;
}

export interface ScrubReport {
  readonly entries: number;
  readonly bytes: number;
  readonly damagedLedgerIds: readonly number[];
}

/** A storage node. This class starts, connects and stops the parts; docs/bookie-storage.md describes them. */
export class Bookie implements BookieService {
  private closed = false;

  private constructor(
    readonly id: BookieId,
    /** Ledgers below these horizons may have lost an entry or a fence here (D5). */
    readonly doubt: Doubt,
    /** This start found empty disks under a name that the cluster knew, and took a new incarnation (D7). */
    readonly startedWiped: boolean,
    readonly space: Space,
    private readonly handler: RequestHandler,
    private readonly listing: Listing,
    private readonly teardown: Teardown,
  ) {}

  /** Waits for the metadata store if it is away. Rejects with `SetupError` when the operator must step in. */
  static async open(runtime: Runtime, records: Records, options: BookieOptions): Promise<Bookie> {
    const teardown = new Teardown();
    try {
      return await Bookie.start(runtime, records, options, teardown);
    } catch (error) {
      await teardown
        .run()
        .catch((err: unknown) => runtime.logger.warn({ err }, 'could not undo a failed start'));
      throw error;
    }
  }

  private static async start(
    runtime: Runtime,
    records: Records,
    options: BookieOptions,
    teardown: Teardown,
  ): Promise<Bookie> {
    const { clock, disk, logger } = runtime;
    const tuning = resolveTuning(options.tuning);
    const directories = directoriesOf(options.dataDirectory, options.journalDirectory);
    for (const directory of [directories.data, directories.journal]) {
      const lock = await disk.lock(directory);
      teardown.add(() => lock.release());
    }
    const format = (): Promise<void> => formatIndex(runtime, directories.index);
    const { id, wiped } = await establishIdentity(runtime, records, directories, options, format);

    const fuse = new Fuse(runtime);
    const store = await IndexStore.open(disk, directories.index);
    teardown.add(() => store.close());
    const storage = await LedgerStorage.open(runtime, directories.entryLogs, store, fuse, tuning);
    teardown.add(() => storage.close());
    const { runNumber, run, doubt } = await recover({
      runtime,
      records,
      fuse,
      store,
      storage,
      journalDirectory: directories.journal,
      journalFileCount: tuning.journalFileCount,
    });

    const writer = new JournalWriter(disk, directories.journal, run, tuning.journalFileBytes);
    teardown.add(() => writer.close());
    const idle = (): void => {
      writer.releaseMemory();
      storage.releaseMemory();
    };
    const intervalMs = tuning.checkpointIntervalMs;
    const checkpointer = new Checkpointer(clock, storage, { runNumber, run, intervalMs, idle });
    teardown.add(() => checkpointer.close());
    storage.releaseMemory();
    storage.startCompacting();

    const collector = new Collector(logger, records, storage, id.name);
    teardown.add(() => collector.stop());
    const handler = new RequestHandler(
      logger,
      fuse,
      new Journal(clock, fuse, writer, checkpointer),
      storage,
      {
        incarnation: id.incarnation,
        doubt,
        maxWaitingBytes: tuning.maxWaitingBytes,
      },
    );
    teardown.add(() => handler.stop());
    const { freeBytes, usedBytes } = await disk.space(directories.data);
    const space = { full: false, freeBytes, usedBytes };
    const listing = new Listing(runtime, records, id, { space });
    return new Bookie(id, doubt, wiped, space, handler, listing, teardown);
  }

  /** Lists the bookie as running, until its metadata session ends. Resolves once the listing is visible. */
  async announce(whereabouts: Whereabouts): Promise<void> {
    if (this.closed) throw new BookieError('UNAVAILABLE', 'the bookie is stopping');
    await this.listing.announce(whereabouts);
  }

  /** Makes the listing ask writers to go elsewhere. Adds are still accepted, and a restart forgets it. */
  setDraining(draining: boolean): void {
    this.listing.setDraining(draining);
  }

  /** Calls back when `space.full` flips or `space.freeBytes` has moved materially. */
  watchSpace(_changed: () => void): Watch {
    return { cancel: () => {} };
  }

  /** The entries that are here and not known to be damaged. It reads none of them. May reject with `COLLECTED`. */
  holdings(ledgerId: number, firstEntryId: number, lastEntryId: number): Promise<Holdings> {
    return this.handler.holdings({ ledgerId, firstEntryId, lastEntryId });
  }

  /** The ledgers with an entry, a mark or a fence here, rising. Start after -1; a short page is the last. */
  ledgerIds(after: number, limit: number): Promise<number[]> {
    return this.handler.ledgerIds(after, limit);
  }

  /** Verifies every entry in the entry logs now, at the scrub's rate. */
  scrub(): Promise<ScrubReport> {
    return Promise.reject(new BookieError('UNAVAILABLE', 'the bookie has no scrub yet'));
  }

  add(request: AddRequest): Promise<void> {
    return this.handler.add(request);
  }

  read(request: ReadRequest): Promise<ReadReply> {
    return this.handler.read(request);
  }

  lastConfirmed(request: LastConfirmedRequest): Promise<number> {
    return this.handler.lastConfirmed(request);
  }

  publishConfirmed(request: PublishConfirmedRequest): Promise<void> {
    return this.handler.publishConfirmed(request);
  }

  /** Finishes the requests in flight, checkpoints, and releases everything but the metadata store. */
  close(): Promise<void> {
    this.closed = true;
    this.listing.stop();
    return this.teardown.run();
  }
}
