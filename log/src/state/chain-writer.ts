import { ConflictError } from '@varve/metadata';
import { Backoff, type Clock, type Deferred, deferred, hasCode, sleep } from '@varve/runtime';
import type { LogContext } from '../log-context.ts';
import { LogError } from '../log-error.ts';
import type { Bucket } from '../objects/bucket.ts';
import type { Chain } from './chain.ts';
import { encodeLink, linkKey } from './chain-format.ts';
import type { StateWriter } from './state-writer.ts';

const ROLL_OBJECTS = 64;
const PATIENCE_MS = 20_000;
const UPLOAD_INTERVAL_MS = 250;
/** A load or an unload is a few writes in a row, which should not have to wait. */
const UPLOAD_BURST = 16;

/** Bounds what one bundle's state costs in requests. */
export class UploadPace {
  private paidUntilMs = Number.NEGATIVE_INFINITY;

  constructor(private readonly clock: Clock) {}

  turn(): Promise<void> | undefined {
    const nowMs = this.clock.monotonic();
    this.paidUntilMs = Math.max(this.paidUntilMs, nowMs) + UPLOAD_INTERVAL_MS;
    const waitMs = this.paidUntilMs - nowMs - UPLOAD_BURST * UPLOAD_INTERVAL_MS;
    return waitMs > 0 ? sleep(this.clock, waitMs) : undefined;
  }
}

/** What a chain's writer needs of the list that it is in. */
export interface ChainHome {
  readonly path: string;
  readonly pace: UploadPace;
  /** Rejects with `ConflictError` if the bundle has another owner. */
  amend(chain: Chain): Promise<void>;
  /** Whether the list, as it is now, leaves that object of the chain out. */
  disowns(chain: Chain, number: number): Promise<boolean>;
}

/** Uploads each batch, and then counts it in the list with a commit that only the bundle's owner can make (O1, O5). */
export class ChainWriter implements StateWriter {
  private outcome: Deferred<void> | undefined;
  private ending: LogError | undefined;

  constructor(
    private readonly context: LogContext,
    private readonly bucket: Bucket,
    private readonly home: ChainHome,
    private chain: Chain,
  ) {}

  get id(): number {
    return this.chain.id;
  }

  get isLong(): boolean {
    return this.chain.count >= ROLL_OBJECTS;
  }

  turn(): Promise<void> | undefined {
    return this.home.pace.turn();
  }

  write(batch: Buffer, isSnapshot: boolean): Promise<void> {
    if (this.ending) return Promise.reject(this.ending);
    this.outcome = deferred();
    // A commit of nothing still checks the bundle's record.
    const work = batch.length > 0 || isSnapshot ? this.extend(batch) : this.context.records.commit([]);
    work.then(this.outcome.resolve, this.outcome.reject);
    return this.outcome.promise;
  }

  async close(): Promise<void> {
    this.abandon();
  }

  abandon(): void {
    this.ending ??= new LogError('STOPPED', `the chain ${this.chain.folder} takes no more`);
    this.outcome?.reject(this.ending);
  }

  private async extend(batch: Buffer): Promise<void> {
    const number = this.chain.count;
    const key = linkKey(this.chain.folder, number);
    await this.upload(key, encodeLink(key, { listPath: this.home.path, batch }));
    this.chain = { ...this.chain, count: number + 1 };
    try {
      await this.home.amend(this.chain);
    } catch (error) {
      // After a lost reply, a conflict does not prove that the commit failed (M2).
      const isVoid = error instanceof ConflictError && (await this.home.disowns(this.chain, number));
      if (isVoid) void this.bucket.withdraw(key);
      throw error;
    }
  }

  /** Every try has the same bytes, so one that lands late changes nothing. */
  private async upload(key: string, bytes: Buffer): Promise<void> {
    const { clock, random } = this.context.runtime;
    const backoff = new Backoff(random, 50, 1000);
    const giveUpAtMs = clock.monotonic() + PATIENCE_MS;
    while (!this.ending) {
      try {
        // A share can be unmounted under a running broker.
        await Promise.all([this.bucket.store.put(key, bytes), this.bucket.confirm()]);
        return;
      } catch (error) {
        if (!hasCode(error, 'OBJECT_STORE_UNAVAILABLE') || clock.monotonic() >= giveUpAtMs) throw error;
      }
      this.chain = { ...this.chain, isRetried: true };
      await sleep(clock, backoff.nextDelayMs());
    }
    throw this.ending;
  }
}
