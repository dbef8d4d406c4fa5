import { Presence, type Records } from '@varve/metadata';
import type { Address, Runtime } from '@varve/runtime';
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
import { type BookieId, type BookieListing, listingPath, listingRecord } from '../registry/bookie-records.ts';
import { Checkpointer } from './checkpointer.ts';
import { Collector } from './collector.ts';
import { directoriesOf } from './directories.ts';
import { Fuse } from './fuse.ts';
import { establishIdentity, type IdentityOptions } from './identity/establish-identity.ts';
import { IndexStore } from './index-store/index-store.ts';
import { Journal } from './journal/journal.ts';
import { JournalWriter } from './journal/journal-writer.ts';
import { formatIndex, recover } from './recovery.ts';
import { RequestHandler } from './request-handler.ts';
import { LedgerStorage } from './storage/ledger-storage.ts';
import { type BookieTuning, resolveTuning } from './tuning.ts';

export interface BookieOptions extends IdentityOptions {
  readonly dataDirectory: string;
  /** May be on another device. The default is `journal` in the data directory. */
  readonly journalDirectory?: string;
  readonly tuning?: Partial<BookieTuning>;
}

/** A storage node. This class starts, connects and stops the parts; docs/bookie-storage.md describes them. */
export class Bookie implements BookieService {
  private closed = false;

  private constructor(
    readonly id: BookieId,
    private readonly handler: RequestHandler,
    private readonly presence: Presence<BookieListing>,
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
    const id = await establishIdentity(runtime, records, directories, options, format);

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
    return new Bookie(
      id,
      handler,
      new Presence(runtime, records, listingRecord, listingPath(id.name)),
      teardown,
    );
  }

  /** Lists the bookie as running, until its metadata session ends. Resolves once the listing is visible. */
  async announce(listing: { address?: Address; zone?: string }): Promise<void> {
    if (this.closed) throw new BookieError('UNAVAILABLE', 'the bookie is stopping');
    await this.presence.announce({ ...listing, incarnation: this.id.incarnation });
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
    this.presence.stop();
    return this.teardown.run();
  }
}
