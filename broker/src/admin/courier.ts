import type { LogEntry, Span } from '@varve/log';
import { type Property, readMetadata } from '@varve/protocol/pulsar';
import { partitionsOf, type TopicRecord } from '../catalog/catalog-records.ts';
import { formatTopicName, type TopicName } from '../catalog/names.ts';
import { recordOf } from '../messages/batches.ts';
import { locateChunks, newCopyId } from '../messages/chunked-message.ts';
import { forwarded } from '../messages/forwarding.ts';
import { ORIGIN, propertyOf, REDRIVEN_FOR } from '../messages/origin.ts';
import { offsetOfId } from '../pulsar/message-ids.ts';
import { chunkOf } from '../subscriptions/chunks.ts';
import type { AdminContext } from './admin-context.ts';
import { Parcels } from './parcels.ts';
import type { PeekedEntry } from './subscriptions.ts';
import type { Topics } from './topics.ts';

/** A letter whose next chunk has not come for this long was given up, and has been made again or is not needed. */
const ABANDONED_AFTER_MS = 60_000;
const ENTRIES_PER_READ = 500;

/** Where letters go back to. */
export interface Home {
  readonly topic: TopicName;
  readonly record: TopicRecord;
  readonly subscription: string;
}

/** Carries letters home from one partition of a dead-letter topic. Others' letters, which may share it, stay. */
export class Courier {
  private readonly parcels: Parcels;
  private readonly partitions: Map<string, TopicName>;
  private sent = 0;

  constructor(
    private readonly context: AdminContext,
    private readonly topics: Topics,
    private readonly from: TopicName,
    private readonly home: Home,
  ) {
    this.parcels = new Parcels(context.owners);
    const partitions = partitionsOf(home.topic, home.record.partitions);
    this.partitions = new Map(partitions.map((each) => [formatTopicName(each), each]));
    // Some clients name the topic and not the partition.
    this.partitions.set(formatTopicName(home.topic), partitions[0] ?? home.topic);
  }

  /** Resolves to the entries that are dealt with once it finishes, or to nothing if the letter is still arriving. */
  async take({ entry, acknowledged }: PeekedEntry): Promise<readonly Span[] | undefined> {
    const chunk = chunkOf(entry);
    if (chunk) return chunk.isFirst && this.destinationOf(entry) ? this.takeChunked(entry) : [entry];
    // A client may have batched its dead letters.
    const batch = await this.context.batches.opening(entry);
    if (!batch) {
      await this.carry(entry);
      return [entry];
    }
    const done = new Set(acknowledged);
    for (const index of batch.records.keys()) {
      if (!done.has(index)) await this.carry(recordOf(entry, batch, entry.firstOffset + index));
    }
    return [entry];
  }

  /** Resolves to how many messages it took, when all are stored. */
  async finish(): Promise<number> {
    await this.parcels.send();
    return this.sent;
  }

  /** All its chunks go in one step, so that a step which is repeated repeats the message and not a chunk. */
  private async takeChunked(first: LogEntry): Promise<readonly Span[] | undefined> {
    const { clock, random } = this.context.runtime;
    const { chunks, isComplete, appendTime } = await locateChunks(
      this.scan(first.firstOffset),
      ABANDONED_AFTER_MS,
    );
    if (!isComplete) return clock.now() > appendTime + ABANDONED_AFTER_MS ? [first] : undefined;
    // The first chunk of an attempt that was begun again leads to the same message as that of the new one.
    if (chunks[0]?.firstOffset !== first.firstOffset) return [first];
    const copyId = newCopyId(random);
    for (const { firstOffset } of chunks) {
      const { entries } = await this.topics.read(this.from, { offset: firstOffset }, 1);
      for (const entry of entries.slice(0, 1)) await this.carry(entry, copyId);
    }
    return chunks;
  }

  private async carry(letter: LogEntry, copyId?: string): Promise<void> {
    const to = letter.kind === 'removed' ? undefined : this.destinationOf(letter);
    if (!to) return;
    const properties = [{ key: REDRIVEN_FOR, value: this.home.subscription }];
    const forwarding = { kind: 'redriven', from: this.from, to, properties, copyId } as const;
    await this.parcels.add(to, await forwarded(this.context, letter, forwarding));
    if (chunkOf(letter)?.isFirst !== false) this.sent += letter.recordCount;
  }

  private destinationOf(letter: LogEntry): TopicName | undefined {
    const { properties } = readMetadata(letter.payload);
    if (!isFrom(properties, this.home)) return undefined;
    return this.partitions.get(propertyOf(properties, ORIGIN.topic) ?? '');
  }

  private async *scan(start: number): AsyncGenerator<LogEntry> {
    for (let offset: number | undefined = start; offset !== undefined; ) {
      const { entries } = await this.topics.read(this.from, { offset }, ENTRIES_PER_READ);
      yield* entries;
      offset = entries.at(-1)?.endOffset;
    }
  }
}

/** Each client writes an id its own way, but all start with its ledger, which tells a topic from an earlier namesake. */
function isFrom(origin: readonly Property[], { record, subscription }: Home): boolean {
  const [ledgerId = record.id] = /\d+/.exec(propertyOf(origin, ORIGIN.messageId) ?? '') ?? [];
  const isOfNamesake = offsetOfId(record.id, { ledgerId: Number(ledgerId), entryId: 0 }) < 0;
  return !isOfNamesake && (propertyOf(origin, ORIGIN.subscription) ?? subscription) === subscription;
}
