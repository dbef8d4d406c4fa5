import { hasCode, MiB } from '@varve/runtime';
import { payloadOf } from '../ledger-entry.ts';
import type { BookieId } from '../registry/bookie-records.ts';
import type { LedgerContext } from './ledger-context.ts';
import { type EntryRun, type LedgerRecord, loadLedger } from './ledger-record.ts';
import { blockingCount } from './quorums.ts';
import { type Remains, remainsOf } from './remains.ts';
import { readReplica, type VerifiedEntry } from './replica-read.ts';
import { fragmentOf, lastFragment, writeSetOf } from './striping.ts';

/** How far past the last entry that is known of a survivor is looked for, when the end is in doubt. */
const LOOK_AHEAD_ENTRIES = 64;
/** No ledger gets this far. */
const UNWRITTEN_ENTRY_ID = 2 ** 48;

/** `gone` and `silent` hold for all of the ledger, and the others for one entry. */
type Lack = 'absent' | 'doubtful' | 'damaged' | 'gone' | 'silent';

/** It is shown each payload that is found, and ends the examination by throwing. */
export type PayloadCheck = (payload: Buffer) => void;

/**
 * Reads every entry, and notes those that no bookie gives. A ledger that is being recovered is fenced as recovery
 * would (L1). One that is open is read up to its confirmed mark, and its writer is left alone. Its end is looked
 * for only if it is stuck, since that search would otherwise chase the writer.
 */
export async function examineLedger(
  context: LedgerContext,
  ledgerId: number,
  check: PayloadCheck,
): Promise<Remains> {
  const { value: ledger, version } = await loadLedger(context.records, ledgerId);
  await context.bookies.running({ fresh: true });
  return new Examination(context, ledgerId, ledger, check).run(version);
}

class Examination {
  private readonly outOfPlay = new Map<string, 'gone' | 'silent'>();
  private readonly silent = new Set<string>();
  private readonly holes: EntryRun[] = [];
  private readonly fence: boolean;
  private bytes = 0;

  constructor(
    private readonly context: LedgerContext,
    private readonly ledgerId: number,
    private readonly ledger: LedgerRecord,
    private readonly check: PayloadCheck,
  ) {
    this.fence = ledger.state === 'recovering';
  }

  async run(version: number): Promise<Remains> {
    const { ledger, ledgerId, holes } = this;
    const confirmed = ledger.state === 'closed' ? ledger.end.lastEntryId : await this.greatestMark();
    for (let next = 0; next <= confirmed; ) next = await this.examineFrom(next, confirmed);
    const isEndInQuestion = this.fence || (ledger.state === 'open' && (await this.isStuck()));
    const { lastEntryId, isEndCertain } = isEndInQuestion
      ? await this.findEnd(confirmed + 1)
      : { lastEntryId: confirmed, isEndCertain: true };
    const end = ledger.state === 'closed' ? ledger.end : { lastEntryId, bytes: this.bytes };
    const closed = { ...ledger, state: 'closed', end } as const;
    const silent = [...this.silent].sort();
    return remainsOf(this.context, { ledgerId, ledger: closed, version, holes, isEndCertain, silent });
  }

  /** Resolves to the next entry to examine. */
  private async examineFrom(entryId: number, last: number): Promise<number> {
    const { ledger } = this;
    const writtenOff = (ledger.state === 'closed' && ledger.writtenOff) || [];
    const known = writtenOff.find(([, through]) => through >= entryId);
    if (known && known[0] <= entryId) return this.noteHole(entryId, known[1]);
    const through = known ? Math.min(last, known[0] - 1) : last;
    const { found, lacks } = await this.seek(entryId, through);
    if (found > 0) return entryId + found;
    this.noteSilence(lacks);

    const fragment = fragmentOf(ledger, entryId);
    if (!fragment.ensemble.every((bookie) => this.outOfPlay.has(keyOf(bookie))))
      return this.noteHole(entryId, entryId);
    for (const bookie of fragment.ensemble)
      if (this.outOfPlay.get(keyOf(bookie)) === 'silent') this.silent.add(bookie.name);
    const following = ledger.fragments.find(({ firstEntryId }) => firstEntryId > entryId);
    return this.noteHole(entryId, Math.min(through, (following?.firstEntryId ?? through + 1) - 1));
  }

  /** Like recovery (L3, D5), but where that would give up, it keeps what it can find and says so. */
  private async findEnd(first: number): Promise<{ lastEntryId: number; isEndCertain: boolean }> {
    let end = first;
    for (let next = first; next <= end + LOOK_AHEAD_ENTRIES; ) {
      const { found, lacks } = await this.seek(next, Number.MAX_SAFE_INTEGER);
      if (found > 0) {
        if (next > end) this.noteHole(end, next - 1);
        next += found;
        end = next;
        continue;
      }
      if (this.provesAbsence(lacks)) return { lastEntryId: end - 1, isEndCertain: next === end };
      this.noteSilence(lacks);
      next++;
    }
    return { lastEntryId: end - 1, isEndCertain: false };
  }

  /** Whether some write set has too few sound bookies either to confirm an entry, or to say that it is absent. */
  private async isStuck(): Promise<boolean> {
    const { ensemble, ack } = this.ledger.quorums;
    for (let stripe = 0; stripe < ensemble; stripe++) {
      const { lacks } = await this.seek(UNWRITTEN_ENTRY_ID + stripe, UNWRITTEN_ENTRY_ID + stripe);
      if (countOf(lacks, 'absent') < ack && !this.provesAbsence(lacks)) return true;
    }
    return false;
  }

  private provesAbsence(lacks: ReadonlyMap<BookieId, Lack>): boolean {
    const { quorums } = this.ledger;
    const absent = countOf(lacks, 'absent');
    return absent >= blockingCount(quorums) || absent + countOf(lacks, 'doubtful') === quorums.write;
  }

  /** How many consecutive entries from `firstEntryId` some replica gave, or why each of them gave none. */
  private async seek(
    firstEntryId: number,
    lastEntryId: number,
  ): Promise<{ found: number; lacks: Map<BookieId, Lack> }> {
    const lacks = new Map<BookieId, Lack>();
    for (const bookie of writeSetOf(this.ledger, firstEntryId)) {
      const answer = await this.ask(bookie, firstEntryId, lastEntryId);
      if (typeof answer === 'string') {
        lacks.set(bookie, answer);
        continue;
      }
      const run = answer.filter(({ entryId }, index) => entryId === firstEntryId + index);
      for (const { bytes } of run) this.check(payloadOf(bytes));
      this.bytes = run.at(-1)?.ledgerBytes ?? this.bytes;
      return { found: run.length, lacks };
    }
    return { found: 0, lacks };
  }

  private async ask(
    bookie: BookieId,
    firstEntryId: number,
    lastEntryId: number,
  ): Promise<readonly VerifiedEntry[] | Lack> {
    const { ledgerId, fence } = this;
    const request = { ledgerId, firstEntryId, lastEntryId, maxBytes: MiB, fence };
    return (
      this.outOfPlay.get(keyOf(bookie)) ??
      readReplica(this.context.bookies, bookie, request).catch((error: unknown) => this.judge(bookie, error))
    );
  }

  private async greatestMark(): Promise<number> {
    const { ledgerId, fence } = this;
    const { ensemble, firstEntryId } = lastFragment(this.ledger);
    const marks = ensemble.map(({ name, incarnation }) =>
      this.context.bookies
        .service(name)
        .lastConfirmed({ incarnation, ledgerId, fence })
        .catch(() => -1),
    );
    return Math.max(firstEntryId - 1, ...(await Promise.all(marks)));
  }

  /** Only proof counts as loss. Anything else is silence (L4). */
  private judge(bookie: BookieId, error: unknown): Lack {
    if (hasCode(error, 'UNKNOWN_VERSION')) throw error;
    if (hasCode(error, 'DAMAGED')) return 'damaged';
    const { listed, unlisted } = this.context.bookies;
    const isReplaced = [...listed, ...unlisted].some(
      ({ id }) => id.name === bookie.name && id.incarnation > bookie.incarnation,
    );
    const lack = isReplaced || hasCode(error, 'COLLECTED') ? 'gone' : 'silent';
    this.outOfPlay.set(keyOf(bookie), lack);
    return lack;
  }

  private noteSilence(lacks: ReadonlyMap<BookieId, Lack>): void {
    for (const [{ name }, lack] of lacks) if (lack === 'silent') this.silent.add(name);
  }

  /** Returns the entry after it. */
  private noteHole(first: number, last: number): number {
    const previous = this.holes.at(-1);
    if (previous?.[1] === first - 1) previous[1] = last;
    else this.holes.push([first, last]);
    return last + 1;
  }
}

function keyOf({ name, incarnation }: BookieId): string {
  return `${incarnation} ${name}`;
}

function countOf(lacks: ReadonlyMap<BookieId, Lack>, kind: Lack): number {
  return [...lacks.values()].filter((lack) => lack === kind).length;
}
