import { BLOCK_BYTES } from '@varve/runtime';
import { checkCopies, isMisflagged } from '../storage/entry-check.ts';
import type { LedgerStorage } from '../storage/ledger-storage.ts';
import type { LedgerInStep } from '../storage/log-survey.ts';

export interface ScrubReport {
  readonly entries: number;
  readonly bytes: number;
  /** Those with damage that was known already are among them. */
  readonly damagedLedgerIds: readonly number[];
}

export interface ScrubPosition {
  readonly logId: number;
  readonly offset: number;
}

/** A step that has been verified: what it cost, and where the pass would go on. */
export interface ScrubStep {
  readonly costBytes: number;
  readonly next: ScrubPosition;
}

/** Verifies every live entry, a log at a time and in the order of the disk. It holds up no flush. */
export class ScrubPass {
  private entries = 0;
  private bytes = 0;
  private readonly damagedLedgerIds = new Set<number>();

  constructor(private readonly storage: LedgerStorage) {}

  get report(): ScrubReport {
    return { entries: this.entries, bytes: this.bytes, damagedLedgerIds: [...this.damagedLedgerIds] };
  }

  /** Later logs are left out: what goes into them has just been verified, by its add or by compaction. */
  async *steps(from: ScrubPosition): AsyncGenerator<ScrubStep> {
    const logIds = [...this.storage.entries.catalog.usage.keys()].filter((logId) => logId >= from.logId);
    for (const logId of logIds) yield* this.stepsOfLog(logId, logId === from.logId ? from.offset : 0);
  }

  private async *stepsOfLog(logId: number, fromOffset: number): AsyncGenerator<ScrubStep> {
    const { survey, entries, compactor } = this.storage;
    const bytesBeforeLog = this.bytes;
    const withLostPages = new Set<number>();
    let surveyedBytes = 0;
    for await (const step of survey.steps(logId, fromOffset)) {
      let costBytes = 0;
      for await (const ledger of survey.ledgersIn(step)) {
        costBytes += BLOCK_BYTES + (await this.verify(ledger));
        if (ledger.incompletePages.length > 0) withLostPages.add(ledger.ledgerId);
      }
      for (const { entryBytes } of step) surveyedBytes += entryBytes;
      yield { costBytes, next: { logId, offset: step.at(-1)?.endOffset ?? 0 } };
    }

    // Entries only die, so the log cannot now have more live bytes than were seen, unless a page was lost.
    const usage = entries.catalog.usage.get(logId);
    const unseenBytes = usage ? usage.storedBytes - surveyedBytes : 0;
    const miscounted = usage !== undefined && usage.liveBytes > this.bytes - bytesBeforeLog + unseenBytes;
    if (!miscounted && (unseenBytes === 0 || withLostPages.size === 0)) return;
    for (const ledgerId of withLostPages) this.noteDamage(ledgerId);
    compactor.rebuild(logId);
  }

  /** Resolves to the bytes read. */
  private async verify({ ledgerId, live }: LedgerInStep): Promise<number> {
    const { entries, damage } = this.storage;
    const copies = await checkCopies(entries.reader, ledgerId, live);
    const doubted = copies.filter(isMisflagged).map(({ location }) => location.entryId);
    const newlyDamaged = doubted.length > 0 && (await damage.examine(ledgerId, doubted));
    const stillDamaged = copies.some(({ location, damaged }) => damaged && location.damaged);
    if (newlyDamaged || stillDamaged) this.noteDamage(ledgerId, newlyDamaged);

    const bytes = live.reduce((sum, location) => sum + location.bytes, 0);
    this.entries += live.length;
    this.bytes += bytes;
    return bytes;
  }

  /** New damage is always reported, since a repair that an earlier report began may not have seen it. */
  private noteDamage(ledgerId: number, isNew = true): void {
    if (isNew || !this.damagedLedgerIds.has(ledgerId)) this.storage.damage.report(ledgerId);
    this.damagedLedgerIds.add(ledgerId);
  }
}
