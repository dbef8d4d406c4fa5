import { hasCode, type Logger, toError } from '@varve/runtime';
import {
  type AddRequest,
  BookieError,
  type BookieService,
  type LastConfirmedRequest,
  type PublishConfirmedRequest,
  type ReadReply,
  type ReadRequest,
} from '../bookie-service.ts';
import type { Fuse } from './fuse.ts';
import type { Doubt } from './index-store/doubt-record.ts';
import type { Journal } from './journal/journal.ts';
import type { JournalRecord } from './journal/journal-record.ts';
import {
  type CheckedEntry,
  checkedEntry,
  checkedRange,
  checkedWait,
  checkId,
  checkSpan,
} from './request-checks.ts';
import type { SpaceKeeper } from './space/space-keeper.ts';
import type { EntryRange } from './storage/entry-range.ts';
import type { Holdings } from './storage/holdings.ts';
import type { LedgerStorage } from './storage/ledger-storage.ts';

export interface HandlerOptions {
  readonly incarnation: number;
  readonly doubt: Doubt;
  /** Any writer of an earlier ledger is from before the metadata was restored (M4). */
  readonly firstWritableLedgerId: number;
  readonly maxWaitingBytes: number;
}

/** The rules by which a bookie answers. Each request is admitted, or fences, before its call returns. */
export class RequestHandler implements BookieService {
  private readonly lookups = new Set<Promise<unknown>>();
  /** Made once, since a full bookie may refuse a great many adds. */
  private readonly fullError = new BookieError('FULL', "the bookie's disk is full");
  private stopping = false;

  constructor(
    private readonly logger: Logger,
    private readonly fuse: Fuse,
    private readonly journal: Journal,
    private readonly storage: LedgerStorage,
    private readonly space: SpaceKeeper,
    private readonly options: HandlerOptions,
  ) {}

  // Not `async`, so that an accepted add costs no promise of its own.
  add({ incarnation, entry, recovery }: AddRequest): Promise<void> {
    try {
      this.checkServing(incarnation);
      const record = checkedEntry(entry);
      const { ledgerId } = record;
      const { states } = this.storage;
      if (states.isCollected(ledgerId)) throw new BookieError('FENCED', `ledger ${ledgerId} was deleted`);
      if (recovery) return this.store(record, true);
      if (states.isFenced(ledgerId)) return this.refuseAsFenced(ledgerId);
      if (ledgerId < this.options.firstWritableLedgerId)
        throw new BookieError('FENCED', `ledger ${ledgerId} is from before the metadata was restored`);
      const { cutHorizon, damageHorizon } = this.options.doubt;
      if (ledgerId < Math.max(cutHorizon, damageHorizon)) {
        throw new BookieError('SUSPECT', `this bookie may have lost a fence of ledger ${ledgerId}`);
      }
      return this.store(record, record.essential);
    } catch (error) {
      return Promise.reject(error);
    }
  }

  async read(request: ReadRequest): Promise<ReadReply> {
    this.checkLedgerRequest(request);
    const range = checkedRange(request);
    const entries = await this.lookUp(request, () => this.storage.read(range));
    if (entries.length > 0) return { kind: 'found', entries };

    const { cutHorizon, damageHorizon } = this.options.doubt;
    if (range.ledgerId < damageHorizon) {
      const entry = `entry ${range.firstEntryId} of ledger ${range.ledgerId}`;
      throw new BookieError('DAMAGED', `this bookie may have lost ${entry} to damage`);
    }
    return { kind: range.ledgerId < cutHorizon ? 'doubtful' : 'absent' };
  }

  async lastConfirmed(request: LastConfirmedRequest): Promise<number> {
    this.checkLedgerRequest(request);
    const { ledgerId } = request;
    const wait = checkedWait(request);
    const lookUpMark = (): Promise<number> =>
      this.lookUp(request, () => this.storage.lastConfirmed(ledgerId));
    if (!wait || request.fence || this.storage.states.isFenced(ledgerId)) return lookUpMark();

    // The wait begins first, so that a mark which comes during the lookup is not missed.
    const waiting = this.storage.waiters.begin(ledgerId, wait.pastEntryId, wait.timeoutMs);
    try {
      const mark = await lookUpMark();
      if (mark > wait.pastEntryId) return mark;
      const newMark = await waiting.over;
      this.checkNotCollected(ledgerId);
      return Math.max(mark, newMark);
    } finally {
      waiting.end();
    }
  }

  async publishConfirmed(request: PublishConfirmedRequest): Promise<void> {
    const { ledgerId, lastConfirmed } = request;
    this.checkLedgerRequest(request);
    checkId('a last confirmed entry', lastConfirmed, -1);
    await this.append({ kind: 'confirmed', ledgerId, lastConfirmed });
  }

  async holdings(range: EntryRange): Promise<Holdings> {
    const request = { incarnation: this.options.incarnation, ledgerId: range.ledgerId, fence: false };
    this.checkLedgerRequest(request);
    checkSpan(range.firstEntryId, range.lastEntryId);
    return this.lookUp(request, () => this.storage.holdings(range));
  }

  async ledgerIds(after: number, limit: number): Promise<number[]> {
    this.checkServing(this.options.incarnation);
    checkId('the ledger id to list after', after, -1);
    checkId('the size of a page of ledgers', limit, 1);
    return this.storage.ledgerIds(after, limit);
  }

  /** Refuses new requests, and resolves once those in flight have their answers. */
  async stop(): Promise<void> {
    this.stopping = true;
    this.storage.waiters.release();
    await Promise.allSettled([this.journal.caughtUp(), ...this.lookups]);
  }

  /** Fences and marks do not come this way: they take next to no space, and are never refused for it (D8). */
  private store(record: CheckedEntry, mayUseReserve: boolean): Promise<void> {
    if (!this.space.admits(record.entry.length, mayUseReserve)) throw this.fullError;
    return this.append(record);
  }

  private append(record: JournalRecord): Promise<void> {
    if (this.journal.waitingBytes >= this.options.maxWaitingBytes) {
      throw new BookieError('UNAVAILABLE', 'the bookie has too many writes waiting for its disks');
    }
    return this.journal.append(record);
  }

  /** The fence may still be on its way to the disk, and no answer may rest on it before it is there (L6). */
  private async refuseAsFenced(ledgerId: number): Promise<never> {
    await this.journal.caughtUp();
    throw new BookieError('FENCED', `ledger ${ledgerId} is fenced`);
  }

  /**
   * Stops ordinary adds at once. Resolves when the fence, whoever asked for it first, is durable and every
   * add accepted before this call is readable (L6). Overload never refuses a fence.
   */
  private fence(ledgerId: number): Promise<void> {
    if (this.storage.states.isFenced(ledgerId)) return this.journal.caughtUp();
    this.storage.states.fence(ledgerId);
    return this.journal.append({ kind: 'fence', ledgerId });
  }

  private async lookUp<T>(request: LastConfirmedRequest, look: () => Promise<T>): Promise<T> {
    const { ledgerId } = request;
    const lookup = request.fence ? this.fence(ledgerId).then(look) : look();
    this.lookups.add(lookup);
    const [outcome] = await Promise.allSettled([lookup]);
    this.lookups.delete(lookup);

    // A collection that overtook the lookup may have taken away what it was looking for.
    this.checkNotCollected(ledgerId);
    if (outcome.status === 'fulfilled') return outcome.value;
    const err: unknown = outcome.reason;
    this.logger.warn({ err, ledgerId }, 'could not read from a ledger');
    if (err instanceof BookieError) throw err;
    if (hasCode(err, 'UNKNOWN_VERSION'))
      throw new BookieError('UNKNOWN_VERSION', `in ledger ${ledgerId}, ${toError(err).message}`);
    throw new BookieError('UNAVAILABLE', `the bookie could not read ledger ${ledgerId}`, { cause: err });
  }

  private checkLedgerRequest({ incarnation, ledgerId }: { incarnation: number; ledgerId: number }): void {
    this.checkServing(incarnation);
    checkId('a ledger id', ledgerId);
    this.checkNotCollected(ledgerId);
  }

  private checkServing(incarnation: number): void {
    if (this.stopping || this.fuse.blown) throw new BookieError('UNAVAILABLE', 'the bookie is stopping');
    if (incarnation !== this.options.incarnation) {
      const message = `this bookie is incarnation ${this.options.incarnation}, not ${incarnation}`;
      throw new BookieError('WRONG_INCARNATION', message);
    }
  }

  private checkNotCollected(ledgerId: number): void {
    if (!this.storage.states.isCollected(ledgerId)) return;
    throw new BookieError('COLLECTED', `ledger ${ledgerId} was deleted`);
  }
}
