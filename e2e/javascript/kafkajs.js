import assert from 'node:assert/strict';
import { order } from './control.js';
import { numbers, sortedValuesOf } from './numbered.js';
import { waitUntil } from './wait-until.js';

/** This client speaks old versions of each API, and knows no codec but gzip. */
export function kafkajsScenarios({ Kafka, CompressionTypes, ConfigResourceTypes, Partitioners, logLevel }) {
  async function connect(stage, role, options, security = {}) {
    const kafka = new Kafka({ brokers: [stage.address], logLevel: logLevel.NOTHING, ...security });
    const client = kafka[role](options);
    stage.afterwards(() => client.disconnect());
    await client.connect();
    return client;
  }

  function producerOf(stage, options = {}, security = {}) {
    const createPartitioner = Partitioners.DefaultPartitioner;
    return connect(stage, 'producer', { createPartitioner, ...options }, security);
  }

  async function createTopic(stage, numPartitions) {
    const admin = await connect(stage, 'admin');
    await admin.createTopics({ topics: [{ topic: stage.topic, numPartitions }], waitForLeaders: false });
    await waitUntil(async () => (await admin.listTopics()).includes(stage.topic), 'the topic to be listed');
    return admin;
  }

  async function join(stage, security = {}) {
    const options = { groupId: stage.groupId, heartbeatInterval: 200, maxWaitTimeInMs: 200 };
    const consumer = await connect(stage, 'consumer', options, security);
    const member = { consumer, records: [], partitions: [] };
    consumer.on(consumer.events.GROUP_JOIN, ({ payload }) => {
      member.partitions = payload.memberAssignment[stage.topic] ?? [];
    });
    await consumer.subscribe({ topic: stage.topic, fromBeginning: true });
    await consumer.run({ eachMessage: async ({ message }) => void member.records.push(message) });
    return member;
  }

  return {
    async 'every acks mode, with and without gzip, keeps keys, headers, nulls and timestamps'(stage) {
      await createTopic(stage, 1);
      const { topic } = stage;
      const { records } = await join(stage);
      const binary = Buffer.from([0, 255]);
      const timestamp = String(Date.now());
      const messages = [
        { key: binary, value: binary, headers: { colour: binary }, timestamp },
        { key: null, value: null, headers: {}, timestamp },
      ];
      let offset = 0;
      for (const acks of [0, 1, -1]) {
        const producer = await producerOf(stage, { idempotent: acks === -1 });
        for (const compression of [CompressionTypes.None, CompressionTypes.GZIP]) {
          await producer.send({ topic, acks, compression, messages });
          await waitUntil(() => records.length >= messages.length, 'the records');
          for (const [index, got] of records.splice(0).entries()) {
            assert.partialDeepStrictEqual(got, { ...messages[index], offset: String(offset++) });
          }
        }
      }
    },

    async 'a compacted topic is read past batches that have lost their last records, or all'(stage) {
      const { topic } = stage;
      const admin = await connect(stage, 'admin');
      const settings = {
        'cleanup.policy': 'compact',
        'delete.retention.ms': '0',
        'max.compaction.lag.ms': '1',
      };
      const configEntries = Object.entries(settings).map(([name, value]) => ({ name, value }));
      await admin.createTopics({
        topics: [{ topic, numPartitions: 1, configEntries }],
        waitForLeaders: false,
      });
      const producer = await producerOf(stage);
      const send = (keys, value) =>
        producer.send({ topic, messages: [...keys].map((key) => ({ key, value })) });
      await send('abc', 'old');
      await send('bc', null);
      const stats = () =>
        order('http', stage.address, `/api/v1/topics/persistent/public/default/${topic}/stats`);
      await waitUntil(
        async () => (await stats()).includes('"compactedOffset":5'),
        'the topic to be compacted',
      );
      const { records } = await join(stage);
      await waitUntil(() => records.length > 0, 'the first record');
      await send('d', 'new');
      await waitUntil(() => records.length > 1, 'the second record');
      assert.deepEqual(
        records.map(({ offset, key }) => `${offset} ${key}`),
        ['0 a', '5 d'],
      );
    },

    async 'members share a topic, and their group is described, reset and deleted'(stage) {
      const admin = await createTopic(stage, 2);
      const { topic, groupId } = stage;
      const members = [await join(stage), await join(stage)];
      await waitUntil(() => members.every(({ partitions }) => partitions.length === 1), 'a partition each');
      const messages = numbers(0, 20).map((value) => ({ value, partition: value % 2 }));
      await (await producerOf(stage)).send({ topic, messages });
      const committed = async () => {
        const [{ partitions }] = await admin.fetchOffsets({ groupId, topics: [topic] });
        return partitions.map(({ offset }) => offset).join();
      };
      await waitUntil(async () => (await committed()) === '10,10', 'the commits');
      assert.deepEqual(sortedValuesOf(members.flatMap(({ records }) => records)), numbers(0, 20));

      const { groups } = await admin.describeGroups([groupId]);
      assert.deepEqual([groups[0].state, groups[0].members.length], ['Stable', 2]);
      await Promise.all(members.map(({ consumer }) => consumer.disconnect()));
      const partitions = [0, 1].map((partition) => ({ partition, offset: '4' }));
      await admin.setOffsets({ groupId, topic, partitions });
      assert.equal(await committed(), '4,4');
      await admin.deleteGroups([groupId]);
      assert.ok((await admin.listGroups()).groups.every((group) => group.groupId !== groupId));
    },

    async 'a topic is grown, configured, searched by time, cut and deleted'(stage) {
      const admin = await createTopic(stage, 1);
      const { topic } = stage;
      const start = Date.now();
      const messages = numbers(0, 10).map((value) => ({ value, timestamp: String(start + 10 * value) }));
      await (await producerOf(stage)).send({ topic, messages });
      assert.deepEqual(await admin.fetchTopicOffsetsByTimestamp(topic, start + 35), [
        { partition: 0, offset: '4' },
      ]);
      await admin.deleteTopicRecords({ topic, partitions: [{ partition: 0, offset: '6' }] });
      assert.partialDeepStrictEqual(await admin.fetchTopicOffsets(topic), [{ low: '6', high: '10' }]);

      const resource = { type: ConfigResourceTypes.TOPIC, name: topic };
      await admin.alterConfigs({
        resources: [{ ...resource, configEntries: [{ name: 'retention.ms', value: '99000' }] }],
      });
      await waitUntil(async () => {
        const wanted = [{ ...resource, configNames: ['retention.ms'] }];
        const { resources } = await admin.describeConfigs({ resources: wanted });
        return resources[0].configEntries[0].configValue === '99000';
      }, 'the new retention');
      await admin.createPartitions({ topicPartitions: [{ topic, count: 2 }] });
      await waitUntil(async () => {
        const { topics } = await admin.fetchTopicMetadata({ topics: [topic] });
        return topics[0].partitions.length === 2;
      }, 'the second partition');
      await admin.deleteTopics({ topics: [topic] });
      await waitUntil(async () => !(await admin.listTopics()).includes(topic), 'the topic to go');
    },

    async 'a message that a Pulsar producer chunked is one record, after a gap'(stage) {
      const bytes = 11_000_000;
      await order('chunked', stage.address, stage.topic, bytes);
      const { records } = await join(stage);
      await waitUntil(() => records.length >= 3, 'the records');
      const read = records.map(({ offset, value }) => [offset, value.length]);
      assert.deepEqual(read, [
        ['0', 6],
        ['3', bytes],
        ['4', 5],
      ]);
    },

    async 'transactions are refused'(stage) {
      const producer = await producerOf(stage, { transactionalId: 'ledger', retry: { retries: 1 } });
      await assert.rejects(producer.transaction(), { name: 'KafkaJSGroupCoordinatorNotFound' });
    },

    async 'PLAIN and OAUTHBEARER sign in over TLS, and a bad token does not'(stage) {
      const { tls: ssl, token } = await stage.useSecureServer();
      const plain = (password) => ({ mechanism: 'plain', username: 'public/other', password });
      const producer = await producerOf(stage, {}, { ssl, sasl: plain(token) });
      await producer.send({ topic: stage.topic, messages: [{ value: '1' }] });
      const oauthBearerProvider = async () => ({ value: token, extensions: { namespace: 'public/other' } });
      const { records } = await join(stage, { ssl, sasl: { mechanism: 'oauthbearer', oauthBearerProvider } });
      await waitUntil(() => records.length > 0, 'the record');
      assert.deepEqual(sortedValuesOf(records), ['1']);

      const refused = producerOf(stage, {}, { ssl, sasl: plain('nonsense') });
      await assert.rejects(refused, { name: 'KafkaJSSASLAuthenticationError' });
    },
  };
}
