import type { Watch } from '@varve/metadata';
import { type Deferred, deferred, MiB, within } from '@varve/runtime';
import {
  ENTRY_HEADER_BYTES,
  encodeEntry,
  entryBytes,
  MAX_ENTRY_BYTES,
  MAX_PAYLOAD_BYTES,
} from '../ledger-entry.ts';
import { Ensemble } from './ensemble.ts';
import { EnsembleKeeper } from './ensemble-keeper.ts';
import type { Invitations } from './invitations.ts';
import { closeAsWriter } from './ledger-commits.ts';
import type { LedgerContext } from './ledger-context.ts';
import { LedgerError } from './ledger-error.ts';
import { LedgerReader } from './ledger-reader.ts';
import type { LedgerEnd } from './ledger-record.ts';
import type { LedgerView } from './ledger-view.ts';
import { RollAdviser } from './roll-adviser.ts';
import { WritePipeline } from './write-pipeline.ts';

export const MAX_UNCONFIRMED_BYTES = 256 * MiB;
export const MAX_UNCONFIRMED_ENTRIES = 500_000;
/** How long a close waits for the last copies, which spares a repair. */
const STRAGGLER_PATIENCE_MS = 50;

export interface WriterOptions {
  /** The writer fails for good when an entry stays unconfirmed this long. */
  readonly timeoutMs: number;
  readonly essential: boolean;
  readonly rollWanted: (() => void) | undefined;
  readonly invitations: Invitations;
  /** The new bookie that the ledger was meant to use. */
  readonly invited: string | undefined;
  /** It was placed in fewer zones than it could span, which repair mends once it is closed. */
  readonly isCrowded: boolean;
  /** Goes in the first entry, if that has room for it. */
  readonly note?: Buffer | undefined;
}

/** The one writer that a ledger ever has. */
export class LedgerWriter {
  /** Sees each entry as soon as it is confirmed. */
  readonly reader: LedgerReader;
  readonly ledgerId: number;
  private readonly ensemble: Ensemble;
  private readonly pipeline: WritePipeline;
  private readonly keeper: EnsembleKeeper;
  private readonly adviser: RollAdviser | undefined;
  private readonly bookiesWatch: Watch;
  private nextEntryId = 0;
  private appendedBytes = 0;
  private lastAppend: Promise<unknown> = Promise.resolve();
  private closing: Promise<LedgerEnd> | undefined;
  private stragglersDone: Deferred<void> | undefined;

  constructor(
    private readonly context: LedgerContext,
    private readonly view: LedgerView,
    private readonly options: WriterOptions,
  ) {
    const { timeoutMs, essential, rollWanted } = options;
    this.ledgerId = view.ledgerId;
    this.reader = new LedgerReader(context, view);
    this.ensemble = new Ensemble(context, view);
    this.pipeline = new WritePipeline(context, view, this.ensemble, timeoutMs, {
      review: () => this.review(),
      answered: () => this.checkStragglers(),
      stopped: () => this.stopWatching(),
    });
    this.keeper = new EnsembleKeeper(context, view, this.ensemble, this.pipeline, essential);
    this.adviser =
      rollWanted && new RollAdviser(context, this.ensemble, this.keeper, { ...options, rollWanted });
    this.bookiesWatch = context.bookies.watch(() => this.bookiesChanged());
    // The listings may have changed while the ledger was being created.
    context.runtime.clock.defer(() => this.bookiesChanged());
  }

  /** The last entry that is confirmed, as are all before it; or -1. */
  get lastConfirmed(): number {
    return this.pipeline.lastConfirmed;
  }

  /** Appends need not be awaited one by one. Watch this to keep a pipeline within bounds. */
  get unconfirmedBytes(): number {
    return this.pipeline.unconfirmedBytes;
  }

  /** Copies the payload, and resolves to its entry id once it is confirmed. Appends settle in order. */
  append(payload: Uint8Array): Promise<number> {
    if (payload instanceof Uint8Array)
      return this.appendWith(payload.length, (target) => target.set(payload));
    return Promise.reject(new LedgerError('INVALID_ARGUMENT', 'a payload must be a Buffer or a Uint8Array'));
  }

  /** Like `append`, but `fill` writes every byte of the payload straight into the entry, which it may not keep. */
  appendWith(payloadBytes: number, fill: (payload: Buffer) => void): Promise<number> {
    const refusal = this.refusalOf(payloadBytes);
    if (refusal) return Promise.reject(refusal);
    const header = {
      ledgerId: this.ledgerId,
      entryId: this.nextEntryId,
      lastConfirmed: this.lastConfirmed,
      ledgerBytes: this.appendedBytes + payloadBytes,
      essential: this.options.essential,
    };
    const { buffers } = this.context.runtime;
    const entry = encodeEntry(header, payloadBytes, fill, this.noteBeside(payloadBytes), buffers);
    this.nextEntryId++;
    this.appendedBytes = header.ledgerBytes;
    const confirmed = this.pipeline.send(header.entryId, entry);
    this.lastAppend = confirmed;
    return confirmed;
  }

  /** Waits for every append, and closes the ledger after the last. If it rejects, recover the ledger. */
  close(): Promise<LedgerEnd> {
    this.closing ??= this.closeAfterAppends();
    return this.closing;
  }

  /** Stops at once, as a crash would, and leaves the ledger open for recovery. */
  abandon(): void {
    const message = `the writer of ledger ${this.ledgerId} was stopped before its bookies answered`;
    this.pipeline.stop(new LedgerError('BOOKIES_UNAVAILABLE', message));
  }

  private noteBeside(payloadBytes: number): Buffer | undefined {
    const { note } = this.options;
    return this.nextEntryId === 0 && entryBytes(payloadBytes, note) <= MAX_ENTRY_BYTES ? note : undefined;
  }

  private refusalOf(payloadBytes: number): LedgerError | undefined {
    if (!Number.isInteger(payloadBytes) || payloadBytes < 0) {
      return new LedgerError('INVALID_ARGUMENT', `a payload cannot be ${payloadBytes} bytes long`);
    }
    if (this.closing) return new LedgerError('WRITER_CLOSED', `ledger ${this.ledgerId} is closed`);
    if (this.pipeline.failure) return this.pipeline.failure;
    if (payloadBytes > MAX_PAYLOAD_BYTES) {
      const message = `an entry of ${payloadBytes} bytes is over the limit of ${MAX_PAYLOAD_BYTES}`;
      return new LedgerError('ENTRY_TOO_LARGE', message);
    }
    const tooManyBytes = this.unconfirmedBytes + ENTRY_HEADER_BYTES + payloadBytes > MAX_UNCONFIRMED_BYTES;
    if (tooManyBytes || this.nextEntryId - this.lastConfirmed > MAX_UNCONFIRMED_ENTRIES) {
      return new LedgerError(
        'QUEUE_FULL',
        `too much of ledger ${this.ledgerId} is unconfirmed; await an append`,
      );
    }
    return undefined;
  }

  private review(): void {
    if (!this.pipeline.failure) this.keeper.review();
    if (!this.pipeline.failure && !this.closing) this.adviser?.reviewReplicas();
  }

  private bookiesChanged(): void {
    this.ensemble.countZones();
    if (!this.pipeline.failure) this.keeper.review();
    if (!this.pipeline.failure && !this.closing) this.adviser?.review();
  }

  private stopWatching(): void {
    this.bookiesWatch.cancel();
    this.adviser?.stop();
  }

  /** A bookie that is known to be dead or frozen is not waited for at all (C6). */
  private checkStragglers(): void {
    if (!this.stragglersDone) return;
    const { health } = this.context.bookies;
    const isDone = this.ensemble.replicas.every(
      ({ id, unanswered, isRetired }) => unanswered === 0 || isRetired || health.isFailing(id.name),
    );
    if (isDone) this.stragglersDone.resolve();
  }

  private async closeAfterAppends(): Promise<LedgerEnd> {
    const { runtime, records } = this.context;
    this.adviser?.stop();
    await this.lastAppend;
    this.stragglersDone = deferred();
    this.checkStragglers();
    await within(runtime.clock, STRAGGLER_PATIENCE_MS, this.stragglersDone.promise);
    this.pipeline.stop(new LedgerError('WRITER_CLOSED', `ledger ${this.ledgerId} is closed`));

    const end = { lastEntryId: this.lastConfirmed, bytes: this.appendedBytes };
    return closeAsWriter(records, this.view, end, this.reasonForRepair());
  }

  private reasonForRepair(): string | undefined {
    const hasStragglers = this.ensemble.replicas.some(({ unanswered }) => unanswered > 0);
    if (this.keeper.mayLackCopies || hasStragglers) return 'a bookie missed writes';
    return this.options.isCrowded ? 'a zone was passed over' : undefined;
  }
}
