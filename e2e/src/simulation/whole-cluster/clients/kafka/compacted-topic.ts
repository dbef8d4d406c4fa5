import {
  encodeRecordBatch,
  loadedBatchCodec,
  readBatchHeader,
  recordsOf,
  splitBatches,
} from '@varve/protocol/kafka';
import { invariant, KiB, MiB, sleep } from '@varve/runtime';
import { CompactionChecker, type Row, type Scan } from '../../../checker/compaction-checker.ts';
import type { World } from '../../../world.ts';
import type { KafkaClient } from './kafka-client.ts';

const BATCH_COUNT = 60;
const TOMBSTONE_SHARE = 0.2;

/** A compacted topic, with one Kafka client that writes keys to it and others that read it whole, again and again. */
export class CompactedTopic {
  readonly shortName = 'table';
  readonly name = `persistent://public/default/${this.shortName}`;
  readonly checker: CompactionChecker;
  private readonly world: World;
  private readonly keyCount: number;
  private isCreated = false;

  constructor(private readonly writer: KafkaClient) {
    this.world = writer.world;
    this.checker = new CompactionChecker((rule, story) =>
      this.world.report(rule, `in the compacted topic, ${story}`),
    );
    this.keyCount = this.world.dice.pick([3, 20, 100]);
  }

  /** Resolves when its last batch has its receipt. */
  async writeWhile(goOn: () => boolean, durationMs: number): Promise<void> {
    const { writer, world } = this;
    await this.create();
    const id = await this.persist(async () => {
      const answer = await writer.askAnybody('initProducerId', { transactionTimeoutMs: -1 });
      return writer.judge(answer) === 'none' ? answer?.producerId : undefined;
    });
    do {
      const rows = Array.from({ length: world.dice.whole(1, 6) }, () => this.drawRow());
      this.checker.receipted(await this.persist(() => this.produce(id, rows)), rows);
      await sleep(writer.process.clock, world.dice.between(0, (2 * durationMs) / BATCH_COUNT));
    } while (goOn());
  }

  async scanWhile(reader: KafkaClient, goOn: () => boolean): Promise<Scan[]> {
    const scans: Scan[] = [];
    while (goOn()) {
      if (this.isCreated) scans.push(await this.scan(reader));
      await reader.pause();
    }
    return scans;
  }

  async scan(reader: KafkaClient): Promise<Scan> {
    const rows: Scan['rows'][number][] = [];
    let [fetchOffset, endOffset] = [0, -1];
    while (endOffset < 0 || fetchOffset < endOffset) {
      const partitions = [{ index: 0, fetchOffset, maxBytes: this.world.dice.pick([1, 8]) * KiB }];
      const request = { maxWaitMs: 500, minBytes: 1, topics: [{ name: this.shortName, partitions }] };
      const [response] = await reader.askLeader(this.shortName, 'fetch', [request]);
      const answer = response?.topics[0]?.partitions[0];
      if (reader.judge(answer) !== 'none' || !answer) {
        await reader.pause();
        continue;
      }
      endOffset = Math.max(endOffset, answer.highWatermark);
      for (const batch of splitBatches(answer.records ?? Buffer.alloc(0))) {
        const { baseOffset, lastOffsetDelta, recordCount } = readBatchHeader(batch);
        if (recordCount > 0 && recordCount <= lastOffsetDelta)
          this.world.coverage.count('thinned batch read');
        rows.push(...rowsIn(batch).filter(({ offset }) => offset >= fetchOffset));
        fetchOffset = Math.max(fetchOffset, baseOffset + lastOffsetDelta + 1);
      }
    }
    return { rows, endOffset };
  }

  private async create(): Promise<void> {
    const { dice } = this.world;
    const settings = {
      'cleanup.policy': 'compact',
      'delete.retention.ms': dice.pick([0, 2000]),
      'min.cleanable.dirty.ratio': dice.pick([0, 0.5]),
      'min.compaction.lag.ms': dice.pick([0, 0, 1000]),
      'compaction.threshold.bytes': -1,
    };
    const configs = Object.entries(settings).map(([name, value]) => ({ name, value: String(value) }));
    const topics = [{ name: this.shortName, numPartitions: 1, replicationFactor: -1, configs }];
    await this.persist(async () => {
      const answer = (await this.writer.askAnybody('createTopics', { topics }))?.topics[0];
      return this.writer.judge(answer, 'topicAlreadyExists') === 'passing' ? undefined : true;
    });
    this.isCreated = true;
  }

  private drawRow(): Row {
    const { dice } = this.world;
    const value = dice.chance(TOMBSTONE_SHARE) ? null : `${dice.below(1e9)}`.padEnd(dice.whole(10, 150), '.');
    return { key: `key ${dice.below(this.keyCount)}`, value };
  }

  private async produce(id: number, rows: readonly Row[]): Promise<number | undefined> {
    const batch = rows.map(({ key, value }, offsetDelta) => ({
      offsetDelta,
      timestamp: 1,
      key: Buffer.from(key),
      value: value === null ? null : Buffer.from(value),
      headers: [],
    }));
    const records = encodeRecordBatch(batch, {
      producer: { id, epoch: 0, baseSequence: this.checker.endOffset },
    });
    const topics = [{ name: this.shortName, partitions: [{ index: 0, records }] }];
    const [response] = await this.writer.askLeader(this.shortName, 'produce', [
      { acks: -1, timeoutMs: 30_000, topics },
    ]);
    const outcome = response?.topics[0]?.partitions[0];
    // Full disks are made larger in the end.
    return this.writer.judge(outcome, 'policyViolation') === 'none' ? outcome?.baseOffset : undefined;
  }

  private async persist<T>(attempt: () => Promise<T | undefined>): Promise<T> {
    for (;;) {
      const result = await attempt();
      if (result !== undefined) return result;
      await this.writer.pause();
    }
  }
}

function rowsIn(batch: Buffer): Scan['rows'] {
  const { baseOffset, compression } = readBatchHeader(batch);
  const codec = loadedBatchCodec(compression);
  invariant(codec, 'its batches are not compressed');
  return [...recordsOf(batch, codec, MiB)].map(({ offsetDelta, key, value }) => ({
    offset: baseOffset + offsetDelta,
    key: String(key),
    value: value && String(value),
  }));
}
