import type { KeyedBatch, KeyedRecord } from '@varve/protocol/keyed';
import type { LogEntry } from '../entry.ts';
import { KeyDigest } from './key-digest.ts';
import { LatestOffsets, tableBytesFor } from './latest-offsets.ts';

/** A chunked message that is still unfinished this long after its first chunk never will be. */
const ABANDONED_AFTER_MS = 10 * 60_000;
const MAX_UNFINISHED_MESSAGES = 10_000;

type Chunk = NonNullable<KeyedBatch['chunk']>;

interface Unfinished extends Pick<LogEntry, 'firstOffset' | 'appendTime'> {
  readonly hasFirstChunk: boolean;
}

/** Learns each key's latest offset in a run of entries. A chunked message counts at its last chunk, if its first is in the run. */
export class KeySurvey {
  private table: LatestOffsets;
  /** By uuid, oldest first. */
  private readonly unfinished = new Map<string, Unfinished>();
  private sparesUnfinished = false;

  constructor(
    tableBytes: number,
    private readonly seed: number,
  ) {
    this.table = new LatestOffsets(tableBytes);
  }

  /** False if there is no room for the entry, which is then left out. There always is for the first. */
  add(entry: LogEntry, { records, chunk }: KeyedBatch): boolean {
    const keyCount = records.length + (chunk ? 1 : 0);
    if (!this.table.hasRoomFor(keyCount, entry.endOffset)) {
      if (!this.table.isEmpty) return false;
      this.table = new LatestOffsets(tableBytesFor(keyCount));
    }
    // An earlier pass may have removed the chunks that this run lacks, and part of a message must replace nothing.
    const isWhole = !chunk || (chunk.isLast && this.unfinished.get(chunk.messageUuid)?.hasFirstChunk);
    if (chunk) this.addChunk(entry, chunk);
    if (!isWhole) return true;
    const digests = this.digestsOf(records);
    records.forEach(({ keySize, index }, at) => {
      if (keySize >= 0) this.table.set(digests[at] as KeyDigest, entry.firstOffset + index);
    });
    return true;
  }

  /**
   * Where the first chunked message starts that may yet be finished. Nothing from there on may be judged, since its
   * last chunk could come after a record that seems to replace it.
   * @param time the survey has seen all that was appended before this
   */
  firstUnfinished(time: number): number | undefined {
    for (const { firstOffset, appendTime } of this.unfinished.values())
      if (appendTime + ABANDONED_AFTER_MS > time) return firstOffset;
    return undefined;
  }

  /** Keeps the chunks of every unfinished message, so that what follows them can be judged after all. */
  spareUnfinished(): void {
    this.sparesUnfinished = true;
  }

  /** The records that no later one replaces. */
  latestAmong(entry: LogEntry, { records, chunk }: KeyedBatch): readonly KeyedRecord[] {
    const isSpared = chunk && this.sparesUnfinished && this.unfinished.has(chunk.messageUuid);
    if (isSpared || this.table.isEmpty) return records;
    const lastChunk = chunk ? this.table.get(this.digestOfMessage(chunk)) : -1;
    const digests = this.digestsOf(records);
    return records.filter(
      ({ keySize, index }, at) =>
        keySize < 0 ||
        this.table.get(digests[at] as KeyDigest) <= Math.max(entry.firstOffset + index, lastChunk),
    );
  }

  release(): void {
    this.table.release();
  }

  private addChunk({ firstOffset, appendTime }: LogEntry, chunk: Chunk): void {
    const { unfinished } = this;
    if (chunk.isLast) {
      unfinished.delete(chunk.messageUuid);
      this.table.set(this.digestOfMessage(chunk), firstOffset);
    } else if (!unfinished.has(chunk.messageUuid)) {
      const [oldest = ''] = unfinished.keys();
      if (unfinished.size === MAX_UNFINISHED_MESSAGES) unfinished.delete(oldest);
      unfinished.set(chunk.messageUuid, { firstOffset, appendTime, hasFirstChunk: chunk.isFirst });
    }
  }

  private digestsOf(records: readonly KeyedRecord[]): KeyDigest[] {
    const digests = records.map(({ keySource, keyAt, keySize }) =>
      new KeyDigest().of(keySource, keyAt, Math.max(keySize, 0), this.seed),
    );
    this.table.warm(digests);
    return digests;
  }

  /** With another seed, so that no key can pass for a uuid. */
  private digestOfMessage({ messageUuid }: Chunk): KeyDigest {
    const bytes = Buffer.from(messageUuid);
    return new KeyDigest().of(bytes, 0, bytes.length, ~this.seed);
  }
}
