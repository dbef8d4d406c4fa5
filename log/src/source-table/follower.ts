import { hasCode, toError } from '@varve/runtime';
import { Errand, type Step } from '../errand.ts';
import { type ErrandHost, runtimeFor, throwIfStopped } from '../errand-host.ts';
import type { SourceSettings } from '../log-settings.ts';
import type { PartitionLog } from '../partition-log.ts';
import type { Segment } from '../segments/segment.ts';
import { notAllowed } from './allowed-files.ts';
import { type Move, nextMove, positionAt } from './course.ts';
import { currentMetadata } from './iceberg/discovery.ts';
import type { ListedFile } from './iceberg/manifests.ts';
import { filesOf, type SnapshotToRead } from './iceberg/snapshot-files.ts';
import { fieldsOf } from './iceberg/table-fields.ts';
import type { TableMetadata } from './iceberg/table-metadata.ts';
import { SOURCE_JOB, type SourceWorker } from './job.ts';
import { schemasWith } from './schema-history.ts';
import { goOnAfter, SourceError } from './source-error.ts';
import { surveyFile } from './source-file.ts';
import { NOT_BEGUN, type SourceMarks } from './source-records.ts';
import type { SourceTables } from './source-tables.ts';

/** Trying again at once would not help with these. */
const LASTING = ['SOURCE_STOPPED', 'OBJECT_MISSING', 'OBJECT_DAMAGED', 'OBJECT_STORE_REFUSED'];
const MAX_STOP_LENGTH = 4000;
/** A step begins no more after this, so that other partitions get their turn. */
const STEP_MS = 10_000;

export interface FollowerHost extends ErrandHost {
  readonly log: PartitionLog;
  segmentsChanged(): void;
}

interface Poll {
  readonly sources: SourceTables;
  readonly metadata: TableMetadata;
  readonly worker: SourceWorker;
  /** Whether to leave the rest for the next poll. */
  isOver(): boolean;
}

/** Polls another engine's table for a partition's owner, and files its new data files as segments. */
export class Follower {
  readonly errand: Errand;
  private polled: { readonly at: number; readonly settings: SourceSettings } | undefined;

  constructor(private readonly host: FollowerHost) {
    this.errand = new Errand(runtimeFor(host), 'follow a table', () => this.plan());
  }

  get failure(): Error | undefined {
    const { stop } = this.marks;
    return this.errand.failure ?? (stop === undefined ? undefined : new Error(stop));
  }

  private get marks(): SourceMarks {
    return this.host.log.index.head.source ?? NOT_BEGUN;
  }

  private async plan(): Promise<Step | undefined> {
    await this.host.log.index.settled();
    const { source: settings } = this.host.settings();
    if (!settings || this.host.log.terminated) return undefined;
    const dueAt = this.polled?.settings === settings ? this.polled.at + settings.pollMs : 0;
    return { dueAt, take: () => this.poll(settings) };
  }

  private async poll(settings: SourceSettings): Promise<void> {
    const { clock, logger } = this.host.context.runtime;
    let stop: string | undefined;
    let isDone = true;
    try {
      isDone = await this.catchUp(settings);
    } catch (err) {
      if (!hasCode(err, ...LASTING)) throw err;
      stop = `cannot follow the table: ${toError(err).message}`.slice(0, MAX_STOP_LENGTH);
      if (stop !== this.marks.stop)
        logger.warn({ err, partitionKey: this.host.key }, 'stopped following a table');
    }
    if (stop !== this.marks.stop) await this.commit({ stop });
    if (isDone) this.polled = { at: clock.now(), settings };
  }

  /** False if there is more to do at once. */
  private async catchUp(settings: SourceSettings): Promise<boolean> {
    const { sources, runtime } = this.host.context;
    if (!sources) throw notAllowed(settings.url);
    const metadata = await currentMetadata(sources.files, settings.url);
    let move = nextMove(metadata, this.marks, settings);
    if (!move) return true;
    const endMs = runtime.clock.monotonic() + STEP_MS;
    const isOver = (): boolean => this.host.log.terminated || runtime.clock.monotonic() > endMs;
    const worker = sources.workers.start(SOURCE_JOB);
    try {
      do {
        if (move.kind === 'pass') await this.commit(move.marks);
        else await this.index(move, { sources, metadata, worker, isOver });
        move = nextMove(metadata, this.marks, settings);
      } while (move && !isOver());
      return !move;
    } finally {
      worker.end();
    }
  }

  /** The next step reads the manifests again, so this one files for at least as long as they took. */
  private async index({ snapshot, isWhole, fileCount }: Move & { kind: 'index' }, poll: Poll): Promise<void> {
    const { sources, metadata, worker } = poll;
    const fields = fieldsOf(metadata, isWhole ? undefined : snapshot['schema-id']);
    const wanted = { metadata, snapshot, fields, isWhole };
    const { clock } = this.host.context.runtime;
    const begunMs = clock.monotonic();
    const files = await filesOf(sources.files, worker, wanted);
    const listedMs = clock.monotonic();
    const hasPaidOff = (): boolean => clock.monotonic() - listedMs >= listedMs - begunMs;
    const reached = positionAt(metadata, snapshot);
    if (fileCount >= files.length) return this.commit({ position: reached });

    for (const [number, file] of files.entries()) {
      if (number < fileCount) continue;
      const segment = await this.segmentOf(file, wanted, poll);
      const progress = number + 1 < files.length ? { fileCount: number + 1, isWhole } : undefined;
      const schemas = schemasWith(this.marks.schemas, fields, this.host.log.index.head);
      await this.commit({ position: { ...reached, progress }, schemas }, segment);
      if (this.host.log.terminated || (poll.isOver() && hasPaidOff())) return;
    }
  }

  private async segmentOf(
    file: ListedFile,
    wanted: SnapshotToRead,
    { sources, worker }: Poll,
  ): Promise<Segment> {
    const { metadata, snapshot, fields } = wanted;
    const copy = await surveyFile(sources.files, worker, file, fields).catch((error: unknown) => {
      if (!hasCode(error, 'OBJECT_MISSING', 'OBJECT_DAMAGED')) throw error;
      throw new SourceError(toError(error).message, goOnAfter(snapshot['snapshot-id']));
    });
    const adder = metadata.snapshots.find((each) => each['snapshot-id'] === file.snapshotId) ?? snapshot;
    const now = Math.floor(this.host.context.runtime.clock.now());
    const firstOffset = this.host.log.index.head.endOffset;
    return {
      firstOffset,
      endOffset: firstOffset + file.rowCount,
      bytes: file.bytes,
      greatestTimestamp: adder['timestamp-ms'],
      firstAppendTime: now,
      lastAppendTime: now,
      copies: [copy],
    };
  }

  private async commit(changed: Partial<SourceMarks>, segment?: Segment): Promise<void> {
    throwIfStopped(this.errand);
    try {
      await this.host.log.advanceInSource({ ...this.marks, stop: undefined, ...changed }, segment);
    } catch (error) {
      this.host.failed(toError(error));
      throw error;
    }
    if (segment) this.host.segmentsChanged();
  }
}
