import { hasNoBookies, type Quorums } from '@varve/bookie';
import { type Deferred, deferred, hasCode, invariant, MiB, toError } from '@varve/runtime';
import type { LogContext } from '../log-context.ts';
import { type LogError, stopped } from '../log-error.ts';
import { StateLedgerList } from './state-ledger-list.ts';
import { encodeChanges, type StateChange, StateTable } from './state-table.ts';
import type { StateWriter } from './state-writer.ts';

export const DEFAULT_STATE_ROLL_BYTES = 2 * MiB;

export interface StateLogOptions {
  readonly path: string;
  readonly quorums: Quorums;
  /** A fresh snapshot is taken once the changes since the last outweigh both this and that snapshot. */
  readonly rollBytes: number;
  /** Whether to keep it on objects even though there are bookies. */
  prefersObjects(): boolean;
  failed(error: LogError): void;
}

interface Batch {
  readonly changes: StateChange[];
  readonly durable: Deferred<void>;
}

/**
 * A keyed store for state that changes too fast for the metadata store. It is all in memory, and each change
 * is appended to a ledger, or to a chain of objects, that starts with a snapshot. The newest with a whole snapshot
 * is the truth.
 */
export class StateLog {
  private gathering: Batch | undefined;
  private flushing: Promise<void> | undefined;
  private writer: StateWriter | undefined;
  private bytesUntilRoll = 0;
  private next: StateWriter | undefined;
  private opening: Promise<void> | undefined;
  private cleaning: Promise<void> | undefined;
  private isClosing = false;
  private failure: LogError | undefined;

  private constructor(
    private readonly context: LogContext,
    private readonly options: StateLogOptions,
    private readonly list: StateLedgerList,
    /** Includes the changes that are not durable yet. */
    readonly table: StateTable,
  ) {}

  /** Fences out any earlier owner. Nothing is opened until the first change. */
  static async open(context: LogContext, options: StateLogOptions): Promise<StateLog> {
    const list = await StateLedgerList.load(context, options.path);
    const source = await list.recover();
    await list.keep((id) => id === source?.id);
    return new StateLog(context, options, list, source?.table ?? new StateTable());
  }

  /** Moves the state to ledgers or to objects, if it is not where it now belongs. */
  reconsider(): void {
    const { medium } = this.list;
    if (medium && medium !== this.wantedMedium) void this.rollOver();
  }

  /** Resolves when these changes and all earlier ones are durable. They take effect together or not at all. */
  write(...changes: StateChange[]): Promise<void> {
    if (this.failure) return Promise.reject(this.failure);
    for (const change of changes) this.table.apply(change);
    this.gathering ??= { changes: [], durable: deferred() };
    this.gathering.changes.push(...changes);
    this.flushing ??= this.flush();
    return this.gathering.durable.promise;
  }

  async deleteScope(scope: string): Promise<void> {
    const names = [...this.table.valuesIn(scope).keys()];
    const bytes = Buffer.alloc(0);
    await Promise.all(names.map((name) => this.write({ kind: 'delete', scope, name, bytes })));
  }

  /** Deletes its ledgers and chains, and with them all its state. It must be closed. */
  discard(): Promise<void> {
    return this.list.keep(() => false);
  }

  /** Sees every change through, and closes the ledger so that the next owner has nothing to recover. */
  async close(): Promise<void> {
    this.isClosing = true;
    await this.flushing;
    await Promise.all([this.opening, this.cleaning]);
    if (this.failure) throw this.failure;
    this.failure = stopped(this.description, new Error('it is closed'));
    await Promise.all([this.writer?.close(), this.next?.close()]);
  }

  stop(cause: Error): void {
    if (this.failure) return;
    this.failure = stopped(this.description, cause);
    this.writer?.abandon();
    this.next?.abandon();
    this.gathering?.durable.reject(this.failure);
    this.gathering = undefined;
    this.options.failed(this.failure);
  }

  private get description(): string {
    return `the state log at ${this.options.path}`;
  }

  /** Bookies that are down send no state to objects, but what is there stays until a ledger can be written. */
  private get wantedMedium(): 'ledgers' | 'objects' {
    const { bucket, ledgers } = this.context;
    if (!bucket) return 'ledgers';
    if (this.options.prefersObjects() || hasNoBookies(ledgers.bookies)) return 'objects';
    const mustStay = this.list.medium === 'objects' && !ledgers.reachesEnough(this.options.quorums);
    return mustStay ? 'objects' : 'ledgers';
  }

  /** One batch is in flight at a time, so an old ledger is all confirmed when its successor starts (L10). */
  private async flush(): Promise<void> {
    await new Promise<void>((resolve) => this.context.runtime.clock.defer(resolve));
    while (this.gathering) {
      if (!this.writer && !this.next) {
        this.opening ??= this.openNext();
        await this.opening;
      }
      const turn = this.gathering?.changes.length ? this.writer?.turn() : undefined;
      if (turn) await turn;
      const batch = this.gathering;
      if (!batch) break;
      this.gathering = undefined;
      try {
        await this.store(batch.changes);
        batch.durable.resolve();
      } catch (error) {
        this.stop(toError(error));
        batch.durable.reject(this.failure);
      }
    }
    this.flushing = undefined;
  }

  private async store(changes: readonly StateChange[]): Promise<void> {
    if (this.next) return this.switchTo(this.next);
    invariant(this.writer, 'a state log that has not failed has somewhere to write');
    const batch = encodeChanges(changes);
    this.bytesUntilRoll -= batch.length;
    if (this.bytesUntilRoll < 0 || this.writer.isLong) this.opening ??= this.openNext();
    await this.writer.write(batch, false);
  }

  /** The snapshot stands in for the batch, whose changes are in the table already. */
  private async switchTo(writer: StateWriter): Promise<void> {
    const snapshot = encodeChanges(this.table.snapshot());
    this.writer?.abandon();
    this.writer = writer;
    this.next = undefined;
    this.bytesUntilRoll = Math.max(this.options.rollBytes, snapshot.length);
    await writer.write(snapshot, true);
    this.cleaning = this.list
      .keep((id) => id >= writer.id)
      .catch((error: unknown) => this.stop(toError(error)));
    // What it was chosen by may have changed since.
    this.reconsider();
  }

  /** An empty batch makes the switch, which would otherwise wait for the next change. */
  private async rollOver(): Promise<void> {
    if (this.failure || this.isClosing) return;
    if (!this.next) this.opening ??= this.openNext();
    await this.opening;
    if (this.next && !this.isClosing) await this.write().catch(() => {});
  }

  private async openNext(): Promise<void> {
    try {
      this.next =
        this.wantedMedium === 'objects'
          ? await this.list.addChain()
          : await this.list.addLedger(this.options.quorums, () => void this.rollOver());
      if (this.failure) this.next.abandon();
    } catch (error) {
      const canGoOn =
        this.writer && hasCode(error, 'NOT_ENOUGH_BOOKIES', 'BOOKIES_FULL', 'OBJECT_STORE_UNAVAILABLE');
      if (canGoOn) this.bytesUntilRoll = this.options.rollBytes;
      else this.stop(toError(error));
    }
    this.opening = undefined;
  }
}
