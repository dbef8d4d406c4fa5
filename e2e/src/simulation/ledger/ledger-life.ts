import { type LedgerWriter, ledgerPath, ledgerRecord } from '@varve/bookie';
import type { Change } from '@varve/metadata';
import { deferred, sleep } from '@varve/runtime';
import type { ClosedRecord } from '../checker/ensemble-checker.ts';
import { LedgerChecker } from '../checker/ledger-checker.ts';
import type { Client, Cluster, Job } from '../cluster/cluster.ts';
import type { World } from '../world.ts';
import { LedgerHistory } from './ledger-history.ts';
import { append, persist, readOn, tail, tolerate } from './ledger-users.ts';

/** What becomes of the writer when its rivals come. */
const FATES = ['writes on', 'writes on', 'writes on', 'closes', 'dies', 'sleeps', 'sleeps'] as const;

/** A ledger that has been closed, and is waiting for the final checks. */
export interface ClosedLedger {
  readonly checker: LedgerChecker;
  readonly record: ClosedRecord;
  readonly deleted: boolean;
}

/** One ledger from creation to closing: a writer, readers that tail it, and rivals that take it away. */
export class LedgerLife {
  private checker: LedgerChecker | undefined;
  private history: LedgerHistory | undefined;
  private readonly created = deferred();
  private onBurst = (): void => {};
  private closeWanted = false;

  constructor(
    private readonly world: World,
    private readonly cluster: Cluster,
    private readonly steward: Client,
  ) {}

  /** Resolves to nothing if the writer never got its ledger. */
  async run(): Promise<ClosedLedger | undefined> {
    const { dice, simulation } = this.world;
    const writer = this.cluster.startJob('writer', (client) => this.write(client));
    await Promise.race([this.created.promise, writer.ended]);
    const { checker, history } = this;
    if (!checker || !history || !(await this.exists(checker.ledgerId))) return undefined;

    const readers = ['reader-0', 'reader-1']
      .slice(dice.below(3))
      .map((host) => this.cluster.startJob(host, (client) => tail(this.world, client, checker)));
    const fate = dice.pick(FATES);
    const signal = deferred();
    let recoveries = 0;
    const rivals = ['rival-0', 'rival-1', 'rival-2'].slice(dice.below(3)).map((host) =>
      this.cluster.startJob(host, async (client) => {
        await signal.promise;
        if (await this.recover(client, checker)) recoveries++;
      }),
    );

    // It takes a second of trouble for a bookie to be replaced.
    await sleep(simulation.clock, dice.chance(0.3) ? dice.between(1000, 3500) : dice.spread(10, 800));
    await Promise.race([this.nextBurst(), writer.ended]);
    if (fate === 'closes') {
      this.closeWanted = true;
      await sleep(simulation.clock, dice.spread(1, 300));
    }
    signal.resolve();
    await sleep(simulation.clock, dice.spread(0.1, 20));
    if (fate === 'dies') writer.process.kill();
    if (fate === 'sleeps') writer.process.pause();
    await Promise.all(rivals.map(({ ended }) => ended));
    if (recoveries > 1) this.world.coverage.count('rivals both recovered');

    await this.readBack(checker);
    const record = await history.closedRecord(this.steward);
    checker.ensembles.recorded(record);
    if (dice.chance(0.2)) await this.repair(checker.ledgerId);
    await Promise.all(readers.map(({ ended }) => ended));
    const deleted = dice.chance(0.5);
    if (deleted) await this.delete(checker.ledgerId, writer);
    if (fate === 'sleeps') writer.process.resume();
    await writer.ended;
    return { checker, record, deleted };
  }

  /** Rivals that come with a burst find entries in flight. */
  private nextBurst(): Promise<void> {
    return new Promise((resolve) => {
      this.onBurst = resolve;
    });
  }

  /** A writer that was killed may have had its commit on the way. */
  private async exists(ledgerId: number): Promise<boolean> {
    const { records, process } = this.steward;
    let ledger = await records.getLatest(ledgerRecord, ledgerPath(ledgerId));
    if (!ledger) {
      await sleep(process.clock, 200);
      ledger = await records.getLatest(ledgerRecord, ledgerPath(ledgerId));
    }
    return ledger !== undefined;
  }

  private async write(client: Client): Promise<void> {
    const { dice, quorums, report, coverage } = this.world;
    const noteId = (ledgerId: number): Change[] => {
      this.checker = new LedgerChecker(report, this.cluster.checker, ledgerId, quorums);
      this.history = new LedgerHistory(this.world, this.cluster, ledgerId);
      return [];
    };
    const rollWanted = (): void => {
      coverage.count('roll wanted');
      this.closeWanted ||= dice.chance(0.5);
    };
    const options = { quorums, rollWanted, timeoutMs: dice.pick([1000, 30_000]), alongWith: noteId };
    const writer = await persist(client, () => client.ledgers.create(options));
    this.created.resolve();
    if (this.checker) await this.writeBursts(client, writer, this.checker);
  }

  private async writeBursts(client: Client, writer: LedgerWriter, checker: LedgerChecker): Promise<void> {
    const { dice, coverage } = this.world;
    const { clock } = client.process;
    let failed = false;
    let latest: Promise<void> = Promise.resolve();
    while (!failed && !this.closeWanted) {
      this.onBurst();
      for (let left = dice.whole(1, 10); left > 0; left--) {
        latest = append(this.world, writer, checker).then((confirmed) => {
          failed ||= !confirmed;
        });
        if (dice.chance(0.6)) await sleep(clock, dice.spread(0.1, 10));
      }
      if (writer.unconfirmedBytes > 4000 || dice.chance(0.3)) await latest;
      await sleep(clock, dice.spread(5, 250));
    }
    const closing = writer.close().catch(tolerate);
    await append(this.world, writer, checker);
    const end = await closing;
    if (!end) return;
    checker.closed(end);
    coverage.count('writer closed its ledger');
  }

  private async recover(client: Client, checker: LedgerChecker): Promise<boolean> {
    const { dice, coverage } = this.world;
    await sleep(client.process.clock, dice.spread(0.1, 30));
    const reader = await client.ledgers.recover(checker.ledgerId).catch(tolerate);
    if (!reader?.end) {
      coverage.count('recovery failed');
      return false;
    }
    checker.closed(reader.end);
    await readOn(this.world, reader, checker, dice.whole(0, reader.lastConfirmed + 1)).catch(tolerate);
    return true;
  }

  /** The rivals may all have failed or died, so the steward sees the recovery through. */
  private async readBack(checker: LedgerChecker): Promise<void> {
    const { coverage } = this.world;
    const { ledgers } = this.steward;
    const reader = await persist(this.steward, () => ledgers.recover(checker.ledgerId));
    if (reader.end) checker.closed(reader.end);
    const { lastConfirmed: last } = reader;
    if (last > checker.lastConfirmed) coverage.count('recovery kept an unconfirmed entry');
    // The writer's last append is one that it knows will be refused.
    if (last < checker.submittedCount - 2) coverage.count('recovery dropped an unconfirmed entry');
    await readOn(this.world, reader, checker, 0).catch(tolerate);
  }

  private async repair(ledgerId: number): Promise<void> {
    const copies = await this.steward.ledgers.repair(ledgerId).catch(tolerate);
    this.world.coverage.count('copy repaired', copies ?? 0);
  }

  private async delete(ledgerId: number, writer: Job): Promise<void> {
    await this.steward.ledgers.delete(ledgerId);
    if (!writer.process.paused) return;
    // Long enough for the bookies that are up to collect it.
    await sleep(this.world.simulation.clock, this.world.dice.spread(100, 1000));
    if (writer.process.paused) this.world.coverage.count('writer woke after deletion');
  }
}
