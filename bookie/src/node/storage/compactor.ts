import type { Logger } from '@varve/runtime';
import { type CompactionSpace, chooseLog } from './compaction-choice.ts';
import type { DamageRecorder } from './damage-recorder.ts';
import { checkCopies, isMisflagged } from './entry-check.ts';
import { type LedgerEntries, overlay, type StoredEntry } from './entry-range.ts';
import type { EntryStore } from './entry-store.ts';
import type { Location } from './index-page.ts';
import type { LedgerInStep, LogSurvey, Step } from './log-survey.ts';

/** What is known so far about the log being emptied. */
interface Evacuation {
  readonly logId: number;
  /** The size of all the entries, live or dead, whose manifests have been dealt with. */
  examinedBytes: number;
  /** An entry could not be read, or the index has lost track of entries that may be here. */
  leftBehind: boolean;
}

/**
 * Gives back the space of dead entries, one sparse log at a time: copies what is live to the current log,
 * points the index there, and removes the old log once nothing points into it.
 */
export class Compactor {
  /** Logs that could not be emptied. They wait until more of the bookie's entries have died. */
  private readonly stuck = new Set<number>();
  private readonly miscounted = new Set<number>();
  /** Set while it runs. */
  private space: CompactionSpace | undefined;
  private working: Promise<void> | undefined;
  private woken = false;
  private entriesHaveDied = false;

  constructor(
    private readonly logger: Logger,
    private readonly entries: EntryStore,
    private readonly survey: LogSurvey,
    private readonly damage: DamageRecorder,
    private readonly threshold: number,
  ) {}

  /** Begins with whatever an earlier run left undone. */
  start(space: CompactionSpace): void {
    this.space = space;
    this.wake();
  }

  /** To be called when the disk has become full, or may have more room. */
  wake(): void {
    if (!this.space) return;
    this.woken = true;
    this.working ??= this.work();
  }

  entriesDied(): void {
    this.entriesHaveDied = true;
    this.wake();
  }

  /** Compacts a log whatever its count says, because the index points to less of it than that. */
  rebuild(logId: number): void {
    this.miscounted.add(logId);
    this.wake();
  }

  async stop(): Promise<void> {
    this.space = undefined;
    await this.working;
  }

  private async work(): Promise<void> {
    try {
      while (this.woken && this.space) {
        this.woken = false;
        if (this.entriesHaveDied) this.stuck.clear();
        this.entriesHaveDied = false;
        for (let logId = await this.pickLog(); logId !== undefined; logId = await this.pickLog()) {
          await this.compact(logId);
          await this.space?.measure();
        }
      }
    } catch (err) {
      this.logger.error({ err }, 'compaction failed');
    }
    this.working = undefined;
  }

  /** Seals and returns the next log to compact, be it the current one. */
  private pickLog(): Promise<number | undefined> {
    return this.entries.exclusively(async () => {
      const candidates = [...this.entries.catalog.usage]
        .filter(([logId]) => !this.stuck.has(logId))
        .map(([logId, usage]) => ({ logId, ...usage, miscounted: this.miscounted.has(logId) }));
      const logId = this.space && chooseLog(candidates, this.threshold, this.space);
      if (logId !== undefined) await this.entries.sealLog(logId);
      return logId;
    });
  }

  private async compact(logId: number): Promise<void> {
    const evacuation: Evacuation = { logId, examinedBytes: 0, leftBehind: false };
    for await (const step of this.survey.steps(logId)) {
      if (this.isEmptied(evacuation)) break;
      // Another program may have taken the room. The log is then left for later, and for sparser ones.
      if (!this.space || !(await this.entries.volume.makeRoom(this.mostLiveBytes(logId, step)))) return;
      await this.entries.exclusively(() => this.moveLiveEntries(evacuation, step));
    }
    if (this.isEmptied(evacuation)) {
      await this.entries.exclusively(() => this.entries.removeLog(logId));
      this.miscounted.delete(logId);
    } else {
      this.stuck.add(logId);
      this.logger.warn({ logId }, 'keeping a sparse entry log, which damage prevents from being emptied');
    }
  }

  private mostLiveBytes(logId: number, step: Step): number {
    const stepBytes = step.reduce((sum, { entryBytes }) => sum + entryBytes, 0);
    return Math.min(stepBytes, this.entries.catalog.usage.get(logId)?.liveBytes ?? 0);
  }

  /** Either proof will do, since a damaged index page spoils the count, and a damaged manifest the search. */
  private isEmptied({ logId, examinedBytes, leftBehind }: Evacuation): boolean {
    const usage = this.entries.catalog.usage.get(logId);
    return usage?.liveBytes === 0 || (!leftBehind && examinedBytes === usage?.storedBytes);
  }

  private async moveLiveEntries(evacuation: Evacuation, step: Step): Promise<void> {
    const ledgers: LedgerEntries[] = [];
    const newlyDamaged = new Set<number>();
    for await (const ledger of this.survey.ledgersIn(step)) {
      const listed = await this.readAsTheyAre(ledger, newlyDamaged);
      const lost = ledger.incompletePages.length > 0 ? await this.survey.salvage(step, ledger) : [];
      if (!lost || listed.length < ledger.live.length) evacuation.leftBehind = true;
      const entries = overlay(lost ?? [], listed);
      if (entries.length > 0) ledgers.push({ ledgerId: ledger.ledgerId, entries, lastConfirmed: -1 });
    }
    if (ledgers.length > 0) await this.entries.write(ledgers, []);
    for (const manifest of step) evacuation.examinedBytes += manifest.entryBytes;
    for (const ledgerId of newlyDamaged) this.damage.report(ledgerId);
  }

  /** An entry that fails its checksum moves like any other, flagged. One that cannot be read stays. */
  private async readAsTheyAre(
    { ledgerId, live }: LedgerInStep,
    newlyDamaged: Set<number>,
  ): Promise<StoredEntry[]> {
    const entries: StoredEntry[] = [];
    const unreadable: Location[] = [];
    for (const copy of await checkCopies(this.entries.reader, ledgerId, live)) {
      const { location, entry, damaged } = copy;
      if (entry) entries.push({ entryId: location.entryId, entry, damaged });
      if (!damaged || !isMisflagged(copy)) continue;
      newlyDamaged.add(ledgerId);
      if (!entry) unreadable.push({ ...location, damaged });
    }
    if (unreadable.length > 0) await this.entries.flag(ledgerId, unreadable);
    return entries;
  }
}
