import { type LogEntry, noObjectStore, type Partition, survives } from '@varve/log';
import { MiB } from '@varve/runtime';
import { BrokerError } from '../broker-error.ts';
import { formatTopicName } from '../catalog/names.ts';
import { followsTable } from '../catalog/topic-settings.ts';
import { PulsarView } from '../messages/pulsar-view.ts';
import { EARLIEST, offsetOf } from '../subscriptions/position.ts';
import type { Subscription } from '../subscriptions/subscription.ts';
import type { ServedPartition } from '../topics/served-partition.ts';
import { diagnose } from './diagnosis.ts';
import { ingest } from './ingest.ts';
import type { OrderName, OrderOf } from './order-forms.ts';
import { type PackedEntry, packEntry } from './packed-entry.ts';
import { partitionLayout } from './partition-layout.ts';
import { partitionStats } from './partition-stats.ts';
import { publishOne } from './publish-one.ts';
import { storageStats } from './storage-stats.ts';

/** A reply takes no more entries once it has this much. It always has room for one. */
const MAX_REPLY_BYTES = 2 * MiB;

interface Outline {
  readonly subscriptions: { name: string; durable: boolean }[];
  readonly terminated: boolean;
}

type Handlers = {
  readonly [Name in OrderName]: (partition: ServedPartition, order: OrderOf<Name>) => Promise<unknown>;
};

const HANDLERS = {
  stats: partitionStats,
  diagnose,
  ingest,
  connectorTask: async ({ context, info }, { connectorId }) => context.taskStatusOf(connectorId, info.name),
  offsets: async ({ log: { startOffset, endOffset } }) => ({ startOffset, endOffset }),
  layout: partitionLayout,
  publish: publishOne,
  storage: async (partition) => storageStats(partition),

  /** Entries from the one that holds the position, and the offset that the position stands for. `removed` ones come unasked. */
  async read(partition, { position, maxEntries }): Promise<{ offset: number; entries: PackedEntry[] }> {
    const log = new PulsarView(partition);
    const offset = await offsetOf(log, position);
    return { offset, entries: await gather(log.scan(offset), maxEntries, packEntry) };
  },

  async bytesFrom(partition, { position }): Promise<number> {
    return storageOf(partition).extent.bytesFrom(await offsetOf(new PulsarView(partition), position));
  },

  /** Resolves to the new start offset. */
  async truncate(partition, { position }): Promise<number> {
    const { startOffset } = partition.log;
    const offset = await offsetOf(new PulsarView(partition), position);
    // The compacted segments can start before the log does, and the position may be among them.
    const early = offset > startOffset ? offset : await offsetOf(new PulsarView(partition, true), position);
    await storageOf(partition).truncate(Math.min(offset, early));
    return partition.log.startOffset;
  },

  async offload(partition, { position }): Promise<void> {
    const storage = storageOf(partition);
    checkStoresRecords(partition);
    if (!partition.context.bucket) throw new BrokerError('NOT_ALLOWED', noObjectStore().message);
    await storage.requestOffload(await offsetOf(new PulsarView(partition), position));
  },

  async compact(partition): Promise<void> {
    const storage = storageOf(partition);
    checkStoresRecords(partition);
    if (partition.info.settings['retention.paused'])
      throw new BrokerError('NOT_ALLOWED', 'nothing is compacted while retention.paused is set');
    await storage.requestCompaction();
  },

  /** Resolves when a diskless partition is open in the commit log. */
  async open(partition): Promise<void> {
    await storageOf(partition).stewardship?.settle();
  },

  /** Resolves to the final end offset. */
  async terminate(partition): Promise<number> {
    checkPersistent(partition);
    await partition.inlet.terminate();
    return partition.log.endOffset;
  },

  /** `heldBy` names a subscription that must exist first, so that retention keeps the entries. */
  async append(partition, { entries, heldBy }): Promise<void> {
    checkPersistent(partition);
    if (heldBy !== undefined) await partition.subscriptions.create(heldBy, EARLIEST);
    await partition.inlet.append(
      entries.map((entry) => ({ ...entry, format: 'pulsar', payload: Buffer.from(entry.payload, 'base64') })),
    );
  },

  async outline({ subscriptions, log }): Promise<Outline> {
    const all = subscriptions.all.map(({ name, durable }) => ({ name, durable }));
    return { subscriptions: all, terminated: log.terminated };
  },

  /** Resolves to whether it is new. */
  createSubscription(partition, { subscription, position }): Promise<boolean> {
    checkPersistent(partition);
    return partition.subscriptions.create(subscription, position);
  },

  deleteSubscription({ subscriptions }, { subscription, force }): Promise<void> {
    return subscriptions.get(subscription).unsubscribe(force);
  },

  /** Entries with something unacknowledged in them, oldest first. */
  peek({ subscriptions }, { subscription: name, skipEntries, maxEntries }): Promise<PackedEntry[]> {
    const subscription = subscriptions.get(name);
    const pack = (entry: LogEntry): PackedEntry => {
      const indexes = Array.from({ length: entry.recordCount }, (_, index) => index);
      return packEntry(
        entry,
        indexes.filter((index) => subscription.acknowledged.has(entry.firstOffset + index)),
      );
    };
    return gather(backlogOf(subscription, skipEntries), maxEntries, pack);
  },

  seek({ subscriptions }, { subscription, position }): Promise<void> {
    return subscriptions.get(subscription).seek(position, undefined);
  },

  /** Acknowledges the first `count` unacknowledged messages. */
  skip({ subscriptions, log }, { subscription: name, count }): Promise<void> {
    const subscription = subscriptions.get(name);
    const { acknowledged } = subscription;
    let offset = log.startOffset;
    for (let left = count; left > 0 && offset < log.endOffset; ) {
      const start = acknowledged.nextMissing(offset, log.endOffset);
      offset = acknowledged.nextPresent(start, Math.min(start + left, log.endOffset));
      left -= offset - start;
    }
    return skipTo(subscription, offset);
  },

  async skipTo({ subscriptions }, { subscription: name, position }): Promise<void> {
    const subscription = subscriptions.get(name);
    await skipTo(subscription, await offsetOf(subscription.log, position));
  },

  async expire(partition, { subscription, olderThanMs }): Promise<void> {
    const oldestKept = partition.context.runtime.clock.now() - olderThanMs + 1;
    const offset = await storageOf(partition).extent.offsetAppendedSince(oldestKept);
    await skipTo(partition.subscriptions.get(subscription), offset);
  },

  async acknowledge({ subscriptions, log }, { subscription: name, spans }): Promise<void> {
    const subscription = subscriptions.get(name);
    for (const span of spans) if (span.endOffset <= log.endOffset) subscription.pass(span);
    await subscription.flush();
  },
} satisfies Handlers;

export type OutcomeOf<Name extends OrderName> = Awaited<ReturnType<(typeof HANDLERS)[Name]>>;

/** Does, on a partition that this broker owns, what an administrator or another broker has asked. */
export async function carryOut<Name extends OrderName>(
  partition: ServedPartition,
  name: Name,
  order: OrderOf<Name>,
): Promise<OutcomeOf<Name>> {
  partition.checkServing();
  // A deposed owner that has not heard of it would answer from what its successor has since changed (C4).
  await partition.owned?.confirmOwnership();
  partition.checkServing();
  const handlers: Handlers = HANDLERS;
  return (await handlers[name](partition, order)) as OutcomeOf<Name>;
}

function storageOf({ owned, info }: ServedPartition): Partition {
  if (owned) return owned;
  throw new BrokerError('NOT_ALLOWED', `${formatTopicName(info.name)} is non-persistent, and stores nothing`);
}

function checkPersistent(partition: ServedPartition): void {
  storageOf(partition);
}

function skipTo(subscription: Subscription, offset: number): Promise<void> {
  subscription.skipTo(offset);
  return subscription.flush();
}

async function* backlogOf(subscription: Subscription, skipEntries: number): AsyncGenerator<LogEntry> {
  const { log } = subscription;
  for (let from = log.startOffset, passed = 0; ; ) {
    const offset = subscription.acknowledged.nextMissing(from, log.endOffset);
    const entry = offset < log.endOffset ? (log.peek(offset) ?? (await log.read(offset))[0]) : undefined;
    if (!entry) return;
    from = entry.endOffset;
    if (entry.firstOffset < log.compactedOffset) subscription.pass(entry, (index) => survives(entry, index));
    if (subscription.acknowledged.nextMissing(entry.firstOffset, from) >= from) continue;
    if (passed++ >= skipEntries) yield entry;
  }
}

async function gather(
  entries: AsyncIterable<LogEntry>,
  maxEntries: number,
  pack: (entry: LogEntry) => PackedEntry,
): Promise<PackedEntry[]> {
  const packed: PackedEntry[] = [];
  let bytes = 0;
  let count = 0;
  for await (const entry of entries) {
    bytes += entry.payload.length;
    if (count > 0 && bytes > MAX_REPLY_BYTES) break;
    packed.push(pack(entry));
    if (entry.kind !== 'removed' && ++count === maxEntries) break;
  }
  return packed;
}

function checkStoresRecords({ info }: ServedPartition): void {
  if (followsTable(info.settings))
    throw new BrokerError('NOT_ALLOWED', "the topic's records stay in the table that it follows");
}
