import { type Change, ConflictError, change, type Records, type Watch } from '@varve/metadata';
import type { Runtime } from '@varve/runtime';
import { z } from 'zod';
import { AGENDA_PATH, passesOverZone } from '../registry/agenda.ts';
import type { BookieId } from '../registry/bookie-records.ts';
import { deletionPath, deletionRecord } from '../registry/deletion-records.ts';
import { LedgerIds } from '../registry/ledger-ids.ts';
import type { Bookies } from './bookies.ts';
import { type Candidate, candidatesOf, isReady } from './candidates.ts';
import { type Departures, readDepartures } from './departures.ts';
import { examineLedger, type PayloadCheck } from './examination.ts';
import { Invitations } from './invitations.ts';
import type { LedgerContext } from './ledger-context.ts';
import { LedgerError } from './ledger-error.ts';
import { LedgerReader } from './ledger-reader.ts';
import { holdersOf, type LedgerRecord, ledgerPath, ledgerRecord, loadLedger } from './ledger-record.ts';
import { LedgerView } from './ledger-view.ts';
import { LedgerWriter } from './ledger-writer.ts';
import { hasEnough, isBlockedByFullness, pickEnsemble } from './placement.ts';
import { encodeProvenance } from './provenance.ts';
import { checkQuorums, DEFAULT_QUORUMS, type Quorums } from './quorums.ts';
import { recoverLedger } from './recovery.ts';
import type { Remains } from './remains.ts';
import { repairLedger } from './repair.ts';

export interface CreateOptions {
  /** Defaults to 3/3/2. */
  readonly quorums?: Quorums;
  /** Kept with the ledger, to say what it is for. */
  readonly label?: string;
  /** How long an entry may stay unconfirmed before the writer fails. Defaults to 30 s. */
  readonly timeoutMs?: number;
}

export interface OwnerCreateOptions extends CreateOptions {
  /** State that is needed to free space, which full bookies still take (D8). */
  readonly essential?: boolean;
  /** Called, seconds apart at least, when a new ledger would be placed better or would let this one be repaired. */
  readonly rollWanted?: () => void;
  /** Committed with the ledger's record, so that no crash can leave a ledger that nothing refers to. */
  readonly alongWith?: (ledgerId: number) => readonly Change[];
  /** Has the ledger's first entry say whose it is, with this much more that a restore should know. */
  readonly background?: string | undefined;
}

const MAX_LABEL_LENGTH = 2048;
const optionsSchema = z.object({
  label: z.string().max(MAX_LABEL_LENGTH).default(''),
  timeoutMs: z.number().positive().default(30_000),
  essential: z.boolean().default(false),
});

/** Creates, opens, recovers and deletes ledgers. */
export class LedgerClient {
  private readonly context: LedgerContext;

  constructor(
    runtime: Runtime,
    records: Records,
    bookies: Bookies,
    readonly ids: LedgerIds = new LedgerIds(records),
    private readonly invitations = new Invitations(),
  ) {
    this.context = { runtime, records, bookies };
  }

  /** The same client, committing through `records`: an owner passes ones that check its ownership. */
  through(records: Records): LedgerClient {
    return new LedgerClient(this.context.runtime, records, this.context.bookies, this.ids, this.invitations);
  }

  /** Whether full bookies keep an ordinary ledger from being written, by the listings last heard. */
  isFull(quorums: Quorums): boolean {
    const { bookies } = this.context;
    if (!bookies.listed.some(({ readOnly }) => readOnly === 'full')) return false;
    return isBlockedByFullness(candidatesOf(bookies, false), quorums);
  }

  get bookies(): Bookies {
    return this.context.bookies;
  }

  /** Whether enough bookies are answering this client for such a ledger, however full they are. */
  reachesEnough(quorums: Quorums): boolean {
    const candidates = candidatesOf(this.context.bookies, true).map(
      (bookie): Candidate => (isReady(bookie) ? bookie : { ...bookie, standing: 'down' }),
    );
    return hasEnough(candidates, quorums);
  }

  /** Calls `changed` after the bookies' listings change, and when one starts or stops failing. */
  watchBookies(changed: () => void): Watch {
    return this.context.bookies.watch(changed);
  }

  async create(options: OwnerCreateOptions = {}): Promise<LedgerWriter> {
    const { quorums = DEFAULT_QUORUMS, rollWanted, background, alongWith = (): Change[] => [] } = options;
    checkQuorums(quorums);
    const parsed = optionsSchema.safeParse(options);
    if (!parsed.success) throw new LedgerError('INVALID_ARGUMENT', z.prettifyError(parsed.error));
    const invited = this.invitations.take();
    const { ledgerId, ledger, isCrowded } = await this.register(quorums, parsed.data, invited, alongWith);
    const view = new LedgerView(this.context.records, ledgerId, { value: ledger, version: 0 });
    return new LedgerWriter(this.context, view, {
      ...parsed.data,
      rollWanted,
      invitations: this.invitations,
      invited,
      isCrowded,
      note: background === undefined ? undefined : encodeProvenance(ledger, background),
    });
  }

  /** Opens a ledger for reading, and leaves its writer alone. */
  async open(ledgerId: number): Promise<LedgerReader> {
    const reader = new LedgerReader(this.context, await this.viewOf(ledgerId));
    await reader.refresh();
    return reader;
  }

  /** Fences out the writer, closes the ledger after everything that it may have confirmed, and opens it. */
  async recover(ledgerId: number): Promise<LedgerReader> {
    const view = await this.viewOf(ledgerId);
    await recoverLedger(this.context, view);
    return new LedgerReader(this.context, view);
  }

  /** Restores every missing or damaged copy of a closed ledger's entries. Resolves to how many there were. */
  repair(ledgerId: number): Promise<number> {
    return repairLedger(this.context, ledgerId);
  }

  /** Reads all of a ledger, to find what no bookie gives. It disturbs no writer. */
  examine(ledgerId: number, check: PayloadCheck = () => {}): Promise<Remains> {
    return examineLedger(this.context, ledgerId, check);
  }

  /** Deletes a ledger, if it exists. Its bookies free the space by themselves. */
  delete(ledgerId: number): Promise<void> {
    return this.deleteAlongWith([], [ledgerId]);
  }

  /** Commits `changes`, and deletes the ledgers with them, whatever repair does to their records meanwhile. */
  async deleteAlongWith(changes: readonly Change[], ledgerIds: readonly number[]): Promise<void> {
    const paths = ledgerIds.map(ledgerPath);
    for (;;) {
      const all = [...changes, ...(await this.deletion(ledgerIds))];
      if (all.length === 0) return;
      try {
        return await this.context.records.commit(all);
      } catch (error) {
        if (!(error instanceof ConflictError && paths.includes(error.path))) throw error;
      }
    }
  }

  /** The changes that delete these ledgers, to be committed with the removal of the last reference to them. */
  async deletion(ledgerIds: readonly number[]): Promise<Change[]> {
    if (ledgerIds.length === 0) return [];
    await this.context.records.sync();
    const changes = await Promise.all(ledgerIds.map((ledgerId) => this.deletionOf(ledgerId)));
    return changes.flat();
  }

  private async deletionOf(ledgerId: number): Promise<Change[]> {
    const ledger = await this.context.records.get(ledgerRecord, ledgerPath(ledgerId));
    if (!ledger) return [];
    // A decommission leaves its bookie among a closed ledger's spares, and nobody would act on a record for it.
    const departures = ledger.value.spares && (await readDepartures(this.context.records));
    const holders = [...holdersOf(ledger.value)].filter(
      (name) => !departures?.leavers.get(name)?.retiredDiskId,
    );
    return [
      change.delete(ledgerPath(ledgerId), ledger.version),
      ...holders.map((name) => change.create(deletionRecord, deletionPath(name, ledgerId), { ledgerId })),
    ];
  }

  private async viewOf(ledgerId: number): Promise<LedgerView> {
    const { records } = this.context;
    return new LedgerView(records, ledgerId, await loadLedger(records, ledgerId));
  }

  private async register(
    quorums: Quorums,
    { label, essential }: z.infer<typeof optionsSchema>,
    invited: string | undefined,
    alongWith: (ledgerId: number) => readonly Change[],
  ): Promise<{ ledgerId: number; ledger: LedgerRecord; isCrowded: boolean }> {
    const { records, runtime } = this.context;
    for (;;) {
      const departures = await readDepartures(records);
      const ensemble = await this.place(quorums, essential, departures, invited);
      const ledger: LedgerRecord = {
        state: 'open',
        quorums: { ...quorums },
        fragments: [{ firstEntryId: 0, ensemble }],
        createdAt: runtime.clock.now(),
        label,
      };
      const ledgerId = await this.ids.next();
      const creation = change.create(ledgerRecord, ledgerPath(ledgerId), ledger);
      // The guard comes last, so that a commit which meets its own lost self conflicts elsewhere (M2).
      const changes = [...alongWith(ledgerId), creation, ...departures.guard];
      if (!(await records.tryCommit(AGENDA_PATH, changes))) continue;
      // A zone that this agenda lacks orders a sweep when it comes, which will find the ledger.
      return { ledgerId, ledger, isCrowded: passesOverZone(departures.agenda, ensemble) };
    }
  }

  private async place(
    quorums: Quorums,
    essential: boolean,
    { leavers }: Departures,
    invited: string | undefined,
  ): Promise<BookieId[]> {
    const { bookies, runtime } = this.context;
    const staying = (): Candidate[] =>
      candidatesOf(bookies, essential).filter(({ id }) => !leavers.has(id.name));
    if (staying().filter(isReady).length < quorums.ensemble) await bookies.running({ fresh: true });
    return pickEnsemble(runtime.random, staying(), quorums, invited);
  }
}
