import { type Change, change, type Records, type Versioned, versionAfter } from '@varve/metadata';
import { invariant } from '@varve/runtime';
import { type LedgerRecord, ledgerPath, ledgerRecord } from '../ledger/ledger-record.ts';
import type { BookieId } from '../registry/bookie-records.ts';
import { strayPath, strayRecord } from '../registry/stray-records.ts';
import type { Roster } from './roster.ts';
import { hasMember, type Span } from './span.ts';

/**
 * The two commits around a copy, which put one bookie in another's place in a fragment. Both reject with
 * `ConflictError` if the ledger has changed since it was read.
 */
export class Swap {
  constructor(
    private readonly records: Records,
    private readonly known: Versioned<LedgerRecord>,
    private readonly span: Span,
    private readonly position: number,
    private readonly successor: BookieId,
  ) {}

  /** Comes before the first entry is copied, so that whatever happens next, the copy can be found. */
  async declare(): Promise<void> {
    if (hasMember(this.known.value, this.successor)) return;
    const unchanged = change.check(ledgerPath(this.span.ledgerId), this.known.version);
    const intent = await this.strayFor(this.successor);
    if (intent.length > 0) await this.records.commit([unchanged, ...intent]);
  }

  /** The roster is the one by which the swap was decided: a successor that has begun to leave since must not join. */
  async commit(roster: Roster): Promise<Versioned<LedgerRecord>> {
    const { ledgerId, fragment, ensemble } = this.span;
    const { value, version } = this.known;
    const predecessor = ensemble[this.position];
    invariant(predecessor, 'the ensemble has the position');

    const ledger = { ...value, fragments: [...value.fragments] } satisfies LedgerRecord;
    ledger.fragments[fragment] = {
      firstEntryId: this.span.first,
      ensemble: ensemble.with(this.position, this.successor),
    };
    const changes = [roster.guard, change.put(ledgerRecord, ledgerPath(ledgerId), ledger, version)];
    const intentPath = strayPath(this.successor.name, ledgerId);
    const intent = await this.records.get(strayRecord, intentPath);
    if (intent?.value.incarnation === this.successor.incarnation) {
      changes.push(change.delete(intentPath, intent.version));
    }
    if (!hasMember(ledger, predecessor) && roster.conditionOf(predecessor) !== 'gone') {
      changes.push(...(await this.strayFor(predecessor)));
    }
    await this.records.commit(changes);
    return { value: ledger, version: versionAfter(version) };
  }

  private async strayFor({ name, incarnation }: BookieId): Promise<Change[]> {
    const path = strayPath(name, this.span.ledgerId);
    const existing = await this.records.get(strayRecord, path);
    if (existing && existing.value.incarnation > incarnation) return [];
    return [change.put(strayRecord, path, { incarnation }, existing?.version)];
  }
}
