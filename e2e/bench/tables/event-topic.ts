import { setTimeout as sleep } from 'node:timers/promises';
import { createAdmin } from '@varve/client';
import { readBatchHeader, splitBatches } from '@varve/protocol/kafka';
import { MiB } from '@varve/runtime';
import { eventually } from '@varve/testing';
import type { LocalCluster } from '../../src/cluster/local-cluster.ts';
import { KafkaWireClient } from '../../src/kafka-wire-client.ts';
import { FETCH, FETCH_VERSION, PRODUCE_VERSION } from '../kafka-load.ts';
import { BATCH_RECORDS, batchesOf, type Encoding } from './events.ts';

const PATIENCE_MS = 600_000;
const POLL_MS = 100;
const SETTINGS = {
  'storage.class': 'tiered',
  'local.retention.ms': 0,
  'table.freshness.ms': '2s',
  'table.snapshot.retention.ms': '1s',
};

interface Metadata {
  readonly location: string;
  readonly snapshots: readonly { readonly summary: Readonly<Record<string, string>> }[];
}

/** One partition of events in the object store, which is not a table yet. */
export class EventTopic {
  private constructor(
    private readonly cluster: LocalCluster,
    readonly name: string,
    readonly recordCount: number,
  ) {}

  static async fill(
    cluster: LocalCluster,
    name: string,
    encoding: Encoding,
    batchCount: number,
  ): Promise<EventTopic> {
    const { topics } = createAdmin(cluster.httpUrl);
    await topics.create(name, { settings: SETTINGS });
    const registered =
      encoding.schema &&
      (await cluster.call('POST', `/subjects/${name}-value/versions`, JSON.stringify(encoding.schema)));
    const schemaId = registered && ((await registered.json()) as { id: number }).id;
    const batches = await batchesOf(encoding, schemaId, batchCount);
    const client = await KafkaWireClient.connect(cluster.kafkaServers);
    for (const records of batches) {
      const request = {
        acks: -1,
        timeoutMs: 30_000,
        topics: [{ name, partitions: [{ index: 0, records }] }],
      };
      const { topics } = await client.call('produce', PRODUCE_VERSION, request);
      if (topics[0]?.partitions[0]?.errorCode !== 0) throw new Error(`${name} refused a batch`);
    }
    await client.close();
    await eventually(
      async () => (await topics.stats(name))[0]?.storage.localBytes === 0,
      `the offload of ${name}`,
      PATIENCE_MS,
    );
    return new EventTopic(cluster, name, batchCount * BATCH_RECORDS);
  }

  /** Resolves when the table has every record. */
  async convert(): Promise<void> {
    await createAdmin(this.cluster.httpUrl).topics.set(this.name, { 'table.enable': true });
    while (Number((await this.metadata()).snapshots.at(-1)?.summary['total-records']) !== this.recordCount)
      await sleep(POLL_MS);
  }

  async metadata(): Promise<Metadata> {
    const answer = await this.cluster.call(
      'GET',
      `/iceberg/v1/public/namespaces/default/tables/${this.name}`,
    );
    return ((await answer.json()) as { metadata: Metadata }).metadata;
  }

  /** Fetches all of it as a Kafka consumer does, and checks that no offset is left out. */
  async replay(): Promise<void> {
    const client = await KafkaWireClient.connect(this.cluster.kafkaServers);
    for (let fetchOffset = 0; fetchOffset < this.recordCount; ) {
      const partitions = [{ index: 0, fetchOffset, maxBytes: 4 * MiB }];
      const { topics } = await client.call('fetch', FETCH_VERSION, {
        ...FETCH,
        topics: [{ name: this.name, partitions }],
      });
      for (const batch of splitBatches(topics[0]?.partitions[0]?.records ?? Buffer.alloc(0))) {
        const { baseOffset, recordCount } = readBatchHeader(batch);
        if (baseOffset !== fetchOffset) throw new Error('a batch came out of order');
        fetchOffset += recordCount;
      }
    }
    await client.close();
  }
}
