import { ConflictError } from '@varve/metadata';
import { toError, type Workers } from '@varve/runtime';
import pLimit from 'p-limit';
import { Errand, type Step } from '../errand.ts';
import { loadRounds } from './loading.ts';
import type { Rounds } from './rounds.ts';
import type { KeeperContext } from './state-keeping.ts';
import {
  type Notice,
  noticePaths,
  pauseBetweenSnapshots,
  placeInTable,
  topicOfNotice,
} from './table-records.ts';

/** For the notices of brokers that died. */
const SWEEP_INTERVAL_MS = 10_000;
const RETRY_MS = 2000;
const ROUNDS_AT_ONCE = 4;

/** Publishes tables: at once after this process's notices, and in time after anybody's. Two may try the same one. */
export class Keeper {
  private readonly errand: Errand;
  private readonly turns = pLimit(ROUNDS_AT_ONCE);
  /** By topic, and by the monotonic clock. */
  private readonly dueAtMs = new Map<number, number>();
  private readonly underWay = new Set<number>();
  /** By topic: why its last round here failed. */
  private readonly failures = new Map<number, Error>();
  private rounds: Promise<Rounds> | undefined;
  private sweepAtMs = Number.NEGATIVE_INFINITY;

  constructor(
    private readonly context: KeeperContext,
    private readonly workers: Workers,
  ) {
    this.errand = new Errand(context.runtime, 'look for tables to publish', async () => this.plan());
  }

  get failingCount(): number {
    return this.failures.size;
  }

  start(): void {
    this.errand.wake();
  }

  stop(): void {
    this.errand.stop();
  }

  /** It has been committed. A table that is waiting out a pause goes on doing so, unless this calls for a shorter one. */
  note(notice: Notice): void {
    const { topicId } = placeInTable(notice.partitionKey);
    this.schedule(topicId, this.dueAtMs.has(topicId) ? pauseBetweenSnapshots(notice) : 0);
  }

  failureOf(partitionKey: string): Error | undefined {
    return this.failures.get(placeInTable(partitionKey).topicId);
  }

  private schedule(topicId: number, delayMs: number): void {
    const atMs = this.context.runtime.clock.monotonic() + delayMs;
    this.dueAtMs.set(topicId, Math.min(atMs, this.dueAtMs.get(topicId) ?? atMs));
    this.errand.wake();
  }

  private plan(): Step {
    const { clock } = this.context.runtime;
    let next = { atMs: this.sweepAtMs, take: (): Promise<void> => this.sweep() };
    for (const [topicId, atMs] of this.dueAtMs)
      if (atMs < next.atMs && !this.underWay.has(topicId))
        next = { atMs, take: async (): Promise<void> => this.begin(topicId) };
    const waitMs = next.atMs - clock.monotonic();
    return { dueAt: waitMs > 0 ? clock.now() + waitMs : 0, take: next.take };
  }

  private async sweep(): Promise<void> {
    const { records, runtime } = this.context;
    const noticed = new Set<number>();
    for await (const paths of noticePaths(records))
      for (const path of paths) noticed.add(topicOfNotice(path));
    for (const topicId of noticed)
      if (!this.dueAtMs.has(topicId) && !this.underWay.has(topicId)) this.schedule(topicId, 0);
    this.sweepAtMs = runtime.clock.monotonic() + SWEEP_INTERVAL_MS * (0.5 + runtime.random.fraction() / 2);
  }

  private begin(topicId: number): void {
    this.dueAtMs.delete(topicId);
    this.underWay.add(topicId);
    void this.turns(() => this.takeRound(topicId)).then((delayMs) => {
      this.underWay.delete(topicId);
      if (delayMs === undefined) this.errand.wake();
      else this.schedule(topicId, delayMs);
    });
  }

  private async takeRound(topicId: number): Promise<number | undefined> {
    const { logger, random } = this.context.runtime;
    if (this.errand.isStopped) return undefined;
    try {
      this.rounds ??= loadRounds().then(({ Rounds }) => new Rounds(this.context, this.workers));
      const delayMs = await (await this.rounds).take(topicId);
      this.failures.delete(topicId);
      return delayMs;
    } catch (err) {
      if (err instanceof ConflictError) return (RETRY_MS / 4) * random.fraction();
      if (!this.failures.has(topicId) && !this.errand.isStopped)
        logger.warn({ err, topicId }, 'cannot publish a table, and will keep trying');
      this.failures.set(topicId, toError(err));
      return RETRY_MS;
    }
  }
}
