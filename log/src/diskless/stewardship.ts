import { invariant, SerialQueue, toError } from '@varve/runtime';
import type { Entrance } from '../entrance.ts';
import { Errand, haveTurn, type Step } from '../errand.ts';
import { type ErrandHost, runtimeFor, throwIfStopped } from '../errand-host.ts';
import { noObjectStore } from '../objects/store-marker.ts';
import type { PartitionLog } from '../partition-log.ts';
import type { KnownProducers } from '../producers/known-producers.ts';
import type { Head } from '../segments/index-records.ts';
import type { Commit } from './commit-records.ts';
import type { Diskless } from './diskless.ts';
import type { FilingScene } from './filing.ts';
import { Filings } from './filings.ts';
import type { Opening } from './opening.ts';

const RETRY_MS = 15_000;
/** An opening costs every broker memory, so one that nobody has used for this long is closed, until somebody does. */
const IDLE_MS = 30 * 60_000;

export interface StewardshipHost extends ErrandHost {
  readonly log: PartitionLog;
  /** The path of the bundle's record. */
  readonly bundle: string;
  readonly producers: KnownProducers;
  /** Whether a producer has the partition to itself. */
  isReserved(): boolean;
  /** Resolves when a restore would know that the partition may have been diskless. */
  leaveTrace(): Promise<void>;
  segmentsChanged(): void;
}

/** An owner's duties to a partition that is diskless, or is to be: moving it into the commit log and out, and filing. */
export class Stewardship {
  /** Set while the class is changing. Nothing may be appended until it has resolved. */
  switching: Promise<void> | undefined;
  /** Set while the commit log has the partition. */
  entrance: Entrance | undefined;
  readonly filings: Filings;
  private readonly errand: Errand;
  private readonly steps = new SerialQueue();
  private isEnding = false;
  private wantedOffset = 0;
  private enteredAt = 0;
  private wasVisited = false;

  constructor(private readonly host: StewardshipHost) {
    const runtime = runtimeFor(host);
    this.errand = new Errand(runtime, 'change or file a diskless partition', async () => this.plan());
    this.filings = new Filings(host.log, () => this.filingScene(), {
      filed: host.segmentsChanged,
      beganToFail: (err) => {
        if (!this.errand.isStopped)
          runtime.logger.warn({ err }, 'cannot file diskless writes, and will keep trying');
      },
    });
    this.followOpening();
  }

  /** Why it is not changing class, or not being filed. */
  get failure(): Error | undefined {
    return this.filings.failure ?? this.errand.failure;
  }

  /** When the next instance will have something to do. */
  get dueAt(): number | undefined {
    const now = this.host.context.runtime.clock.now();
    if (this.plan()) return now + (this.failure ? RETRY_MS : 0);
    return this.idleAt && Math.max(this.idleAt, now + RETRY_MS);
  }

  /** Does what the settings call for. Leaving needs the object store, so a load leaves that to the background. */
  async start(): Promise<void> {
    if (this.isWanted && !this.host.log.tail) await this.settle();
    this.wake();
  }

  /** The settings have changed. */
  wake(): void {
    this.errand.wake();
  }

  /** Resolves when the commit log has the partition as it is wanted. */
  settle(): Promise<void> {
    return this.steps.run(async () => {
      while (this.isUnsettled) await this.switchClass();
      const { opening } = this;
      const isReserved = this.host.isReserved();
      if (opening && opening.isReserved !== isReserved)
        await this.append({ kind: 'reserve', openingId: opening.id, isReserved });
    });
  }

  /** For a partition that was loaded for its sake. */
  haveTurn(): Promise<void> {
    this.wasVisited = true;
    return haveTurn(this.host.context.runtime.clock, [this.errand]);
  }

  /** Takes it out of the commit log for good. */
  end(): Promise<void> {
    this.isEnding = true;
    return this.settle();
  }

  /** Has all that is confirmed filed. It does not wait for that. */
  rollOver(): void {
    this.wantedOffset = this.host.log.endOffset;
    this.wake();
  }

  /** Before an unload. A step that is under way gives up at its next chance. */
  async finish(): Promise<void> {
    const isIdle = (this.idleAt ?? Number.POSITIVE_INFINITY) <= this.host.context.runtime.clock.now();
    if (this.wasVisited && isIdle && this.opening?.slices.length === 0) await this.end();
    this.stop();
    await this.switching;
  }

  stop(): void {
    this.errand.stop();
  }

  private get diskless(): Diskless {
    const { diskless } = this.host.context;
    if (!diskless) throw noObjectStore();
    return diskless;
  }

  private get opening(): Opening | undefined {
    return this.host.log.tail?.opening;
  }

  private get idleAt(): number | undefined {
    const { opening, enteredAt } = this;
    return opening && Math.max(opening.lastAppendTime, enteredAt) + IDLE_MS;
  }

  private get isUnsettled(): boolean {
    return this.isWanted !== (this.host.log.tail !== undefined) || this.opening?.isSealed === true;
  }

  private get isWanted(): boolean {
    return this.host.settings().diskless && !this.isEnding && !this.host.log.terminated;
  }

  private plan(): Step | undefined {
    const { opening, wantedOffset } = this;
    const isMisreserved = opening !== undefined && opening.isReserved !== this.host.isReserved();
    if (this.isUnsettled || isMisreserved) return { dueAt: 0, take: () => this.settle() };
    if (!opening || opening.indexAt(wantedOffset) === 0) return undefined;
    const take = async (): Promise<void> =>
      this.diskless.reportFiled(new Map([[opening.id, await this.filings.upTo(wantedOffset)]]));
    return { dueAt: 0, take };
  }

  private async switchClass(): Promise<void> {
    throwIfStopped(this.errand);
    const { tail } = this.host.log;
    // Producers go on meanwhile, and then wait only for what they have added.
    if (tail) await this.diskless.hurrying(this.filings.upTo(tail.endOffset));
    const switching = tail ? this.leave(tail.openingId) : this.enter();
    this.switching = switching
      .catch(() => {})
      .then(() => {
        this.switching = undefined;
      });
    await this.switching;
    await switching;
    this.host.segmentsChanged();
  }

  /** The ledgers are closed first, so the commit log starts from the true end, and knows the producers (O4). */
  private async enter(): Promise<void> {
    const { log, key: partitionKey, bundle } = this.host;
    await log.appender.finish();
    await this.host.leaveTrace();
    this.enteredAt = this.host.context.runtime.clock.now();
    const producers = this.host.producers.handOver();
    const { endOffset } = log;
    const isReserved = this.host.isReserved();
    const commit: Commit = { kind: 'open', partitionKey, bundle, endOffset, isReserved, producers };
    await this.appendWithHead(commit, (head, openingId) => ({ ...head, openingId }));
  }

  /** No ledger is written until the segments reach the sealed end, and the producers are durable here (O4). */
  private async leave(openingId: number): Promise<void> {
    const { producers, settings } = this.host;
    await this.diskless.writer.flush();
    if (!this.opening?.isSealed) await this.append({ kind: 'seal', openingId });
    const { opening } = this;
    invariant(opening, 'only its owner closes an opening');
    await this.diskless.hurrying(this.filings.upTo(opening.endOffset));
    await this.committing(() => producers.takeOver(opening.producers, settings().deduplicates));
    await this.appendWithHead({ kind: 'close', openingId }, (head) => ({ ...head, openingId: undefined }));
    await this.committing(() => producers.sequences.setEnabled(settings().deduplicates));
  }

  private async appendWithHead(
    commit: Commit,
    headAt: (head: Head, position: number) => Head,
  ): Promise<void> {
    const { log, context } = this.host;
    const { commits } = this.diskless;
    await this.committing(() =>
      log.index.commitWith(headAt, (changeAt) =>
        commits.append(({ position }) => ({ commit, alongWith: [changeAt(position + 1)] }), context.records),
      ),
    );
    this.followOpening();
  }

  private followOpening(): void {
    const { log, settings } = this.host;
    log.followOpening();
    this.entrance = log.tail?.entrance(settings, { isGuest: false });
  }

  private append(commit: Commit): Promise<void> {
    return this.committing(() => this.diskless.commits.append(() => ({ commit }), this.host.context.records));
  }

  private filingScene(): FilingScene {
    const { bucket } = this.host.context;
    if (!bucket) throw noObjectStore();
    throwIfStopped(this.errand);
    return {
      ...this.host,
      index: this.host.log.index,
      bucket,
      reader: this.diskless.reader,
      checkRunning: () => throwIfStopped(this.errand),
      committing: (commit) => this.committing(commit),
    };
  }

  private async committing(commit: () => Promise<unknown>): Promise<void> {
    throwIfStopped(this.errand);
    try {
      await commit();
    } catch (error) {
      this.host.failed(toError(error));
      throw error;
    }
  }
}
