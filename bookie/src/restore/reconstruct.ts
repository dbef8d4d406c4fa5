import { hasCode } from '@varve/runtime';
import { isSameBookie } from '../ledger/bookies.ts';
import type { LedgerContext } from '../ledger/ledger-context.ts';
import { type ClosedLedgerRecord, holdersOf, type LedgerRecord } from '../ledger/ledger-record.ts';
import { type Provenance, provenanceOf } from '../ledger/provenance.ts';
import { type Remains, remainsOf } from '../ledger/remains.ts';
import { readReplica, requestForEntry, type VerifiedEntry } from '../ledger/replica-read.ts';
import { Copies, type Holder } from './copies.ts';
import { RottenEntry, readHeld } from './read-held.ts';
import { refit } from './refit.ts';
import type { Witness } from './witness.ts';

export interface FoundLedger extends Remains {
  readonly provenance: Provenance | undefined;
  /** Whether any bookie that answered holds any entry of it. */
  readonly isHeld: boolean;
  /** A bookie has dropped it, which takes a deletion record (M3). That may have been for one copy only. */
  readonly isDropped: boolean;
  /** It is dropped, and not held. */
  readonly isDeleted: boolean;
  /** It is closed, and on its bookies just as the backup says. */
  readonly isIntact: boolean;
}

export interface Inquiry extends LedgerContext {
  readonly witnesses: readonly Witness[];
  readonly absent: readonly string[];
  /** How many bookies cannot speak for the time since the backup, as they are absent or have been wiped. */
  readonly blindSpots: number;
  /** Ids from this one on were given out after the backup began. */
  readonly horizon: number;
}

interface Holdings {
  readonly copies: Copies;
  readonly isCollected: boolean;
}

/** Works out a ledger's record from what its bookies hold, given the backup's if there is one. It is closed. */
export async function reconstruct(
  inquiry: Inquiry,
  ledgerId: number,
  recorded: LedgerRecord | undefined,
): Promise<FoundLedger | undefined> {
  let holdings = await gather(inquiry, ledgerId, recorded);
  for (;;) {
    try {
      return await reconstructFrom(inquiry, ledgerId, recorded, holdings);
    } catch (error) {
      if (!(error instanceof RottenEntry)) throw error;
      holdings = { ...holdings, copies: holdings.copies.without(error.entryId) };
    }
  }
}

async function reconstructFrom(
  inquiry: Inquiry,
  ledgerId: number,
  recorded: LedgerRecord | undefined,
  { copies, isCollected }: Holdings,
): Promise<FoundLedger | undefined> {
  const read = (entryId: number): Promise<VerifiedEntry | undefined> =>
    readHeld(inquiry.bookies, ledgerId, copies, entryId);
  const isOldNews = recorded?.state === 'closed' && ledgerId < inquiry.horizon;
  const firstEntry = isOldNews ? undefined : await read(0);
  const provenance = firstEntry && provenanceOf(firstEntry.bytes);
  const isHeld = copies.holders.length > 0;
  const presume = async (): Promise<LedgerRecord | undefined> => {
    if (isHeld) return presumedRecord(inquiry, copies.holders, provenance);
    return isCollected ? undefined : recordIfRotten(inquiry, ledgerId);
  };
  const known = recorded ?? (await presume());
  if (!known) return undefined;

  const { lastEntryId, isEndCertain } =
    known.state === 'closed'
      ? { lastEntryId: known.end.lastEntryId, isEndCertain: true }
      : await findEnd(inquiry, ledgerId, known, copies);
  const holes = copies.holes(lastEntryId);
  const lastHole = holes.at(-1);
  const lastHeld = lastHole?.[1] === lastEntryId ? lastHole[0] - 1 : lastEntryId;
  const bytes = known.state === 'closed' ? known.end.bytes : ((await read(lastHeld))?.ledgerBytes ?? 0);

  const fragments = refit(known, copies, lastEntryId);
  const ledger = withSpares(
    { ...known, fragments, state: 'closed', end: { lastEntryId, bytes } },
    known,
    copies,
  );
  const isIntact = known.state === 'closed' && isWhole(known, copies);
  const findings = {
    ledgerId,
    ledger: isIntact ? withSpares(known, known, copies) : ledger,
    holes,
    isEndCertain,
  };
  return {
    ...remainsOf(inquiry, {
      ...findings,
      silent: inquiry.absent.filter((name) => holdersOf(known).has(name)),
    }),
    provenance,
    isHeld,
    isDropped: isCollected,
    isDeleted: !isHeld && isCollected,
    isIntact,
  };
}

async function gather(
  { witnesses }: Inquiry,
  ledgerId: number,
  recorded: LedgerRecord | undefined,
): Promise<Holdings> {
  const named = recorded && holdersOf(recorded);
  const asked = witnesses.filter(
    ({ id, ledgerIds }) => !named || named.has(id.name) || ledgerIds.has(ledgerId),
  );
  const answers = await Promise.all(asked.map((witness) => witness.entriesOf(ledgerId)));
  const holders = asked.flatMap(({ id }, index): Holder[] => {
    const runs = answers[index];
    return Array.isArray(runs) && runs.length > 0 ? [{ id, runs }] : [];
  });
  return { copies: new Copies(holders), isCollected: answers.includes('collected') };
}

/** With no provenance, it is taken for a ledger of which each holder should have everything. */
function presumedRecord(
  { runtime }: Inquiry,
  holders: readonly Pick<Holder, 'id'>[],
  provenance: Provenance | undefined,
): LedgerRecord {
  const size = holders.length;
  const {
    label = '',
    createdAt = runtime.clock.now(),
    quorums = { ensemble: size, write: size, ack: Math.min(2, size) },
    ensemble = holders.map(({ id }) => id),
  } = provenance ?? {};
  return { state: 'open', label, createdAt, quorums, fragments: [{ firstEntryId: 0, ensemble }] };
}

/** A newer ledger with no sound entry left must still be found, since it shows that something was lost. */
async function recordIfRotten(inquiry: Inquiry, ledgerId: number): Promise<LedgerRecord | undefined> {
  if (ledgerId < inquiry.horizon) return undefined;
  const losers: Witness[] = [];
  for (const witness of inquiry.witnesses) {
    if (witness.ledgerIds.has(ledgerId) && (await mayHaveLost(inquiry, witness, ledgerId, 0)))
      losers.push(witness);
  }
  if (losers.length === 0) return undefined;
  return {
    ...presumedRecord(inquiry, losers, undefined),
    state: 'closed',
    end: { lastEntryId: 0, bytes: 0 },
  };
}

/**
 * A confirmed entry was on an ack quorum. So while fewer bookies than that are in doubt, one that nobody holds was
 * never confirmed, and nor was any after it (L7). Otherwise all that is held is kept.
 */
async function findEnd(
  inquiry: Inquiry,
  ledgerId: number,
  { quorums, fragments }: LedgerRecord,
  copies: Copies,
): Promise<{ lastEntryId: number; isEndCertain: boolean }> {
  const marks = copies.holders.map(({ id: { name, incarnation } }) =>
    inquiry.bookies.service(name).lastConfirmed({ incarnation, ledgerId, fence: true }),
  );
  const confirmed = Math.max(-1, ...(await Promise.all(marks)));
  const { union } = copies;
  const lastEntryId =
    union.find(([first, last]) => first <= confirmed + 1 && last > confirmed)?.[1] ?? confirmed;

  const involved = [...copies.holders.map(({ id }) => id), ...fragments.flatMap(({ ensemble }) => ensemble)];
  const asked = inquiry.witnesses.filter(({ id }) => involved.some((other) => isSameBookie(other, id)));
  const damaged = await Promise.all(
    asked.map((witness) => mayHaveLost(inquiry, witness, ledgerId, lastEntryId + 1)),
  );
  const isEndCertain = inquiry.blindSpots + damaged.filter(Boolean).length < quorums.ack;
  const lastHeld = union.at(-1)?.[1] ?? -1;
  return { lastEntryId: isEndCertain ? lastEntryId : Math.max(lastEntryId, lastHeld), isEndCertain };
}

async function mayHaveLost(
  { bookies }: Inquiry,
  { id }: Witness,
  ledgerId: number,
  entryId: number,
): Promise<boolean> {
  const request = requestForEntry(ledgerId, entryId);
  try {
    await readReplica(bookies, id, request);
    return false;
  } catch (error) {
    if (!hasCode(error, 'DAMAGED', 'COLLECTED')) throw error;
    return hasCode(error, 'DAMAGED');
  }
}

/** It errs towards false, which costs only a look by repair. */
function isWhole({ fragments, end }: ClosedLedgerRecord, { holders }: Copies): boolean {
  const [{ ensemble }, ...later] = fragments;
  const hasAll = ({ runs }: Holder): boolean => runs[0]?.[0] === 0 && runs[0][1] >= end.lastEntryId;
  const whole = holders.filter(hasAll);
  return later.length === 0 && ensemble.every((member) => whole.some(({ id }) => isSameBookie(id, member)));
}

/** Whoever may have a copy stays on the record, so that the ledger's deletion reaches it (M3). */
function withSpares(ledger: ClosedLedgerRecord, former: LedgerRecord, copies: Copies): ClosedLedgerRecord {
  const members = holdersOf({ ...ledger, spares: [] });
  const everyone = new Set([...holdersOf(former), ...copies.holders.map(({ id }) => id.name)]);
  const spares = [...everyone].filter((name) => !members.has(name));
  return { ...ledger, spares: spares.length > 0 ? spares : undefined };
}
