import type { LedgerReader, LedgerWriter, Quorums } from '@varve/bookie';
import { type Change, change, type RecordType, versionAfter } from '@varve/metadata';
import { SerialQueue } from '@varve/runtime';
import { z } from 'zod';
import type { LogContext } from '../log-context.ts';

export const listRecord: RecordType<{ ledgers: number[] }> = {
  name: 'state log',
  format: 1,
  schema: z.object({ ledgers: z.array(z.int()) }),
};

/** A state ledger's label is this, and the path of its list. */
export const STATE_LABEL = 'state log ';

/** The ledgers of a state log, oldest first, as the metadata store has them. */
export class StateLedgerList {
  private readonly changes = new SerialQueue();

  private constructor(
    private readonly context: LogContext,
    private readonly path: string,
    private ledgerIds: number[],
    private version: number | undefined,
  ) {}

  static async load(context: LogContext, path: string): Promise<StateLedgerList> {
    const stored = await context.records.getLatest(listRecord, path);
    return new StateLedgerList(context, path, stored?.value.ledgers ?? [], stored?.version);
  }

  /** Fences them all, since an earlier owner may be writing to any of them. */
  recoverAll(): Promise<LedgerReader[]> {
    return Promise.all(this.ledgerIds.map((ledgerId) => this.context.ledgers.recover(ledgerId)));
  }

  add(quorums: Quorums, rollWanted: () => void): Promise<LedgerWriter> {
    return this.changes.run(async () => {
      const writer = await this.context.ledgers.create({
        quorums,
        rollWanted,
        label: `${STATE_LABEL}${this.path}`,
        background: '',
        essential: true,
        alongWith: (ledgerId) => [this.replacement([...this.ledgerIds, ledgerId])],
      });
      this.adopt([...this.ledgerIds, writer.ledgerId]);
      return writer;
    });
  }

  /** Deletes the ledgers that are not `wanted`. */
  keep(wanted: (ledgerId: number) => boolean): Promise<void> {
    return this.changes.run(async () => {
      const kept = this.ledgerIds.filter(wanted);
      if (kept.length === this.ledgerIds.length) return;
      const doomed = this.ledgerIds.filter((id) => !wanted(id));
      await this.context.ledgers.deleteAlongWith([this.replacement(kept)], doomed);
      this.adopt(kept);
    });
  }

  private replacement(ledgers: number[]): Change {
    return change.put(listRecord, this.path, { ledgers }, this.version);
  }

  private adopt(ledgerIds: number[]): void {
    this.ledgerIds = ledgerIds;
    this.version = versionAfter(this.version);
  }
}
