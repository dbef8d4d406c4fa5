import { ERRORS, NO_UUID, splitBatches } from '@varve/protocol/kafka';
import { MiB } from '@varve/runtime';
import { AT, ATTRIBUTES, FIRST_TIMESTAMP, forged, withAttributes } from './batches.ts';
import { errorNameOf } from './comparable.ts';
import { TIMEOUT_MS, TOPIC_RESOURCE } from './conversation.ts';
import { only, type Probe } from './probe.ts';

const [BROKER_RESOURCE, GROUP_RESOURCE] = [4, 32];
const TRANSACTION_KEY = 1;
const GREATEST_TIMESTAMP = -3;
const HOUR_MS = 3_600_000;

type Trial = (probe: Probe) => Promise<string | { readonly errorCode: number }>;

/** Its first three members are a row of the manual's table. */
export type Difference = readonly [request: string, kafka: string, varve: string, trial: Trial];

function creating(fields: Parameters<Probe['create']>[0]): Trial {
  return (probe) => probe.create(fields);
}

function producing(change: (batch: Buffer) => Buffer): Trial {
  return async (probe) => {
    await probe.withTopic();
    return probe.produce(change(await probe.batch()));
  };
}

/** Every answer in which Varve differs from Kafka. The seeded sequences keep clear of these requests. */
export const DIFFERENCES: readonly Difference[] = [
  [
    'More replicas than there are brokers',
    '`INVALID_REPLICATION_FACTOR`',
    'Accepted',
    creating({ replicationFactor: 3 }),
  ],
  [
    'A replica assignment that names no real broker',
    '`INVALID_REPLICA_ASSIGNMENT`',
    'Accepted',
    creating({ numPartitions: -1, replicationFactor: -1, assignments: [{ index: 0, brokerIds: [99] }] }),
  ],
  [
    'A topic name that ends in `-partition-N`',
    'Accepted',
    '`INVALID_TOPIC`',
    (probe) => probe.create({ name: `${probe.topic}-partition-0` }),
  ],
  [
    'Creating `a_b` where there is `a.b`',
    '`INVALID_TOPIC`',
    'Accepted',
    async (probe) => {
      await probe.create({ name: `${probe.topic}.b` });
      return probe.create({ name: `${probe.topic}_b` });
    },
  ],
  [
    'Configs of an absent topic with a space in its name',
    '`INVALID_TOPIC`',
    '`UNKNOWN_TOPIC_OR_PARTITION`',
    (probe) => probe.describeConfigs(TOPIC_RESOURCE, 'a b'),
  ],
  [
    'Deleting a topic with a slash in its name',
    '`UNKNOWN_TOPIC_OR_PARTITION`',
    '`INVALID_TOPIC`',
    async ({ client }) =>
      only((await client.call('deleteTopics', 5, { topicNames: ['a/b'], timeoutMs: TIMEOUT_MS })).results),
  ],
  [
    'Growing a topic that was made on first use',
    'Accepted',
    '`INVALID_PARTITIONS`',
    async (probe) => {
      await probe.describeTopic(probe.topic, { allowAutoTopicCreation: true });
      await probe.awaitTopic();
      const topics = [{ name: probe.topic, count: 2, assignments: null }];
      return only(
        (await probe.client.call('createPartitions', 3, { topics, timeoutMs: TIMEOUT_MS })).results,
      );
    },
  ],
  [
    'The id of a topic that is only validated',
    'Made up',
    'None',
    async (probe) => ((await probe.create({}, true)).topicId === NO_UUID ? 'None' : 'Made up'),
  ],
  [
    'Metadata of `__consumer_offsets`',
    'Accepted',
    '`UNKNOWN_TOPIC_OR_PARTITION`',
    (probe) => probe.describeTopic('__consumer_offsets'),
  ],
  [
    'The operations that are allowed on a topic',
    'Listed',
    'Left out',
    async (probe) => {
      await probe.withTopic();
      const topic = await probe.describeTopic(probe.topic, { includeTopicAuthorizedOperations: true });
      return topic.topicAuthorizedOperations < 0 ? 'Left out' : 'Listed';
    },
  ],

  [
    '`message.timestamp.type=LogAppendTime`',
    'Accepted',
    '`INVALID_CONFIG`',
    creating({ configs: [{ name: 'message.timestamp.type', value: 'LogAppendTime' }] }),
  ],
  [
    'An empty `cleanup.policy`',
    'Accepted',
    '`INVALID_CONFIG`',
    creating({ configs: [{ name: 'cleanup.policy', value: '' }] }),
  ],
  [
    '`segment.bytes` under 1 MiB',
    '`INVALID_CONFIG`',
    'Accepted',
    creating({ configs: [{ name: 'segment.bytes', value: '4096' }] }),
  ],
  [
    'A config that only Varve has',
    '`INVALID_CONFIG`',
    'Accepted',
    creating({ configs: [{ name: 'deduplication', value: 'true' }] }),
  ],
  [
    "Altering a broker's configs",
    'Accepted',
    '`INVALID_REQUEST`',
    async ({ client }) => {
      const configs = [{ name: 'log.retention.ms', operation: 0, value: String(HOUR_MS) }];
      const resources = [{ resourceType: BROKER_RESOURCE, resourceName: '', configs }];
      return only(
        (await client.call('incrementalAlterConfigs', 1, { resources, validateOnly: true })).results,
      );
    },
  ],
  [
    "Describing a group's configs",
    'Accepted',
    '`INVALID_REQUEST`',
    (probe) => probe.describeConfigs(GROUP_RESOURCE, probe.groupId),
  ],
  [
    'The codec of an uncompressed batch under `compression.type=gzip`',
    'gzip',
    'none',
    async (probe) => {
      await probe.withTopic({ 'compression.type': 'gzip' });
      await probe.produce(await probe.batch());
      return (await probe.firstServedBatch()).compression;
    },
  ],

  [
    'A batch of 2 MiB, by default',
    '`MESSAGE_TOO_LARGE`',
    'Accepted',
    async (probe) => {
      await probe.withTopic();
      return probe.produce(await probe.batch({ count: 1, change: { value: Buffer.alloc(2 * MiB) } }));
    },
  ],
  [
    'A timestamp that is a day ahead',
    '`INVALID_TIMESTAMP`',
    'Accepted',
    async (probe) => {
      await probe.withTopic();
      return probe.produce(await probe.batch({ change: { timestamp: FIRST_TIMESTAMP + 24 * HOUR_MS } }));
    },
  ],
  [
    'Produce before version 3',
    'It closes the connection',
    '`UNSUPPORTED_VERSION`',
    async (probe) => {
      await probe.withTopic();
      return probe.produce(await probe.batch(), { version: 2 }).catch((error: unknown) => {
        if (probe.client.socket.destroyed) return 'It closes the connection';
        throw error;
      });
    },
  ],
  [
    'Stray bytes after a batch',
    'Accepted',
    '`INVALID_RECORD`',
    producing((batch) => Buffer.concat([batch, Buffer.of(1, 2, 3)])),
  ],
  [
    'A batch that claims an append time',
    'Accepted',
    '`INVALID_RECORD`',
    producing((batch) => withAttributes(batch, ATTRIBUTES.appendTime)),
  ],
  [
    'A transactional batch',
    '`TRANSACTIONAL_ID_AUTHORIZATION_FAILED`',
    '`INVALID_RECORD`',
    producing((batch) => withAttributes(batch, ATTRIBUTES.transactional)),
  ],
  [
    'A batch whose length is less than a header',
    '`CORRUPT_MESSAGE`',
    '`INVALID_RECORD`',
    producing((batch) => batch.fill(0, AT.length, AT.leaderEpoch)),
  ],
  [
    'A batch of an unknown format',
    '`CORRUPT_MESSAGE`',
    '`INVALID_RECORD`',
    producing((batch) => batch.fill(3, AT.magic, AT.checksum)),
  ],
  [
    'A batch with an unknown codec',
    '`UNKNOWN_SERVER_ERROR`',
    '`INVALID_RECORD`',
    producing((batch) => withAttributes(batch, ATTRIBUTES.unknownCodec)),
  ],
  [
    'A batch that does not decompress',
    '`UNKNOWN_SERVER_ERROR`',
    '`INVALID_RECORD`',
    producing((batch) => withAttributes(batch, ATTRIBUTES.gzip)),
  ],
  [
    "A greatest timestamp that a batch's header leaves out",
    'Filled in',
    'Left out',
    async (probe) => {
      await probe.withTopic();
      await probe.produce(forged(await probe.batch(), (copy) => copy.writeBigInt64BE(-1n, AT.maxTimestamp)));
      return (await probe.firstServedBatch()).maxTimestamp < 0 ? 'Left out' : 'Filled in';
    },
  ],
  [
    'The append time in the answer to a repeated batch',
    "The batch's timestamp",
    'None',
    async (probe) => {
      await probe.withTopic();
      const request = { transactionalId: null, transactionTimeoutMs: TIMEOUT_MS };
      const { producerId } = await probe.client.call('initProducerId', 4, request);
      const batch = await probe.batch({ producer: { id: producerId, epoch: 0, baseSequence: 0 } });
      await probe.produce(batch);
      return (await probe.produce(batch)).logAppendTimeMs < 0 ? 'None' : "The batch's timestamp";
    },
  ],
  [
    'Two mistakes at once, such as `acks=2` and an absent topic',
    '`UNKNOWN_TOPIC_OR_PARTITION`',
    '`INVALID_REQUIRED_ACKS`',
    async (probe) => probe.produce(await probe.batch(), { acks: 2 }),
  ],

  [
    'Asking for a fetch session',
    'Granted',
    'Declined',
    async (probe) => {
      await probe.withTopic();
      return (await probe.fetch({ sessionEpoch: 0 })).sessionId === 0 ? 'Declined' : 'Granted';
    },
  ],
  [
    "A batch that only partly fits a fetch's limit",
    'Sent in part',
    'Left out',
    async (probe) => {
      await probe.withTopic();
      const batch = await probe.batch();
      await probe.produce(batch);
      await probe.produce(batch);
      const { records } = await probe.fetch({ maxBytes: 2 * batch.length - 1 });
      return records.length > only(splitBatches(records)).length ? 'Sent in part' : 'Left out';
    },
  ],
  [
    'Fetching zstd before version 10',
    'Accepted',
    '`UNSUPPORTED_COMPRESSION_TYPE`',
    async (probe) => {
      await probe.withTopic();
      await probe.produce(await probe.batch({ compression: 'zstd' }));
      return probe.fetch({ version: 9 });
    },
  ],
  [
    'The greatest timestamp, when its record has been deleted',
    'The deleted record',
    'One that is left',
    async (probe) => {
      const { client, topic: name } = probe;
      await probe.withTopic();
      for (const timestamp of [FIRST_TIMESTAMP, FIRST_TIMESTAMP - 1]) {
        await probe.produce(await probe.batch({ count: 1, change: { timestamp } }));
      }
      const partitions = [{ index: 0, offset: 1, timestamp: GREATEST_TIMESTAMP }];
      await client.call('deleteRecords', 2, { topics: [{ name, partitions }], timeoutMs: TIMEOUT_MS });
      const { topics } = await client.call('listOffsets', 7, { topics: [{ name, partitions }] });
      return only(only(topics).partitions).offset === 0 ? 'The deleted record' : 'One that is left';
    },
  ],

  [
    'Finding the coordinator of a transaction',
    'Accepted',
    '`CLUSTER_AUTHORIZATION_FAILED`',
    (probe) =>
      probe.oncePrepared(() =>
        probe.client.call('findCoordinator', 3, { key: 'id', keyType: TRANSACTION_KEY }),
      ),
  ],
  [
    'Committing an offset of 2⁵³ or more',
    'Accepted',
    '`OFFSET_OUT_OF_RANGE`',
    async (probe) => {
      await probe.withTopic();
      return probe.commit({}, { offset: 2 ** 60 });
    },
  ],
  [
    'Committing with an empty group id',
    'Accepted',
    '`INVALID_GROUP_ID`',
    async (probe) => {
      await probe.withTopic();
      return probe.commit({ groupId: '' });
    },
  ],
  [
    'The state of a group whose first join was refused',
    'Empty',
    'Dead',
    async (probe) => {
      await probe.joinClassic({ protocols: [] });
      return only((await probe.client.call('describeGroups', 5, { groupIds: [probe.groupId] })).groups)
        .groupState;
    },
  ],
  [
    'SyncGroup 5 that names no protocol',
    '`INCONSISTENT_GROUP_PROTOCOL`',
    'Accepted',
    async (probe) => {
      const { memberId, generationId } = await probe.joinClassic();
      const unnamed = { instanceId: null, protocolType: null, protocolName: null, assignments: [] };
      return probe.client.call('syncGroup', 5, {
        groupId: probe.groupId,
        memberId,
        generationId,
        ...unnamed,
      });
    },
  ],
  [
    'A classic member joining a KIP-848 group that has members',
    'Accepted',
    '`INCONSISTENT_GROUP_PROTOCOL`',
    async (probe) => {
      await probe.heartbeat();
      return probe.joinClassic();
    },
  ],
  [
    'A KIP-848 heartbeat with an empty group id',
    '`INVALID_REQUEST`',
    '`INVALID_GROUP_ID`',
    (probe) => probe.heartbeat({ groupId: '' }),
  ],
  [
    'A KIP-848 heartbeat to a group that is gone',
    '`GROUP_ID_NOT_FOUND`',
    '`UNKNOWN_MEMBER_ID`',
    (probe) => probe.heartbeat({ memberEpoch: 5 }),
  ],
  [
    'A static KIP-848 member repeating its join',
    '`UNRELEASED_INSTANCE_ID`',
    'Accepted',
    async (probe) => {
      await probe.heartbeat({ instanceId: 'static' });
      return probe.heartbeat({ instanceId: 'static' });
    },
  ],
  [
    'A KIP-848 member committing before version 9',
    '`UNSUPPORTED_VERSION`',
    'Accepted',
    async (probe) => {
      await probe.withTopic();
      const { memberEpoch } = await probe.heartbeat();
      return probe.commit({ memberId: 'member', generationOrEpoch: memberEpoch }, { version: 8 });
    },
  ],
  [
    'The first epoch and the heartbeat interval of a KIP-848 member',
    '2, and 5000 ms',
    '1, and 3000 ms',
    async (probe) => {
      const { memberEpoch, heartbeatIntervalMs } = await probe.heartbeat();
      return `${memberEpoch}, and ${heartbeatIntervalMs} ms`;
    },
  ],
  [
    'Describing what a member still holds of a topic that its whole group has dropped',
    'Listed',
    'Left out',
    async (probe) => {
      await probe.withTopic();
      const { memberEpoch } = await probe.heartbeat();
      await probe.heartbeat({ memberEpoch, subscribedTopicNames: [], topicPartitions: null });
      const { groups } = await probe.client.call('consumerGroupDescribe', 1, { groupIds: [probe.groupId] });
      return only(only(groups).members).assignment.topicPartitions.length > 0 ? 'Listed' : 'Left out';
    },
  ],
];

export async function outcomeOn(probe: Probe, [, , , trial]: Difference): Promise<string> {
  const answer = await trial(probe);
  if (typeof answer === 'string') return answer;
  return answer.errorCode === ERRORS.none ? 'Accepted' : `\`${errorNameOf(answer.errorCode)}\``;
}
