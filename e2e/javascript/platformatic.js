import assert from 'node:assert/strict';
import { inspect } from 'node:util';
import { numbers, sortedValuesOf } from './numbered.js';
import { waitUntil } from './wait-until.js';

const CLASSIC = { heartbeatInterval: 200 };
const KIP_848 = { groupProtocol: 'consumer' };

/** This client wraps its errors in several others. */
function saying(words) {
  return (error) => inspect(error, { depth: null }).includes(words);
}

export function platformaticScenarios({ Admin, Consumer, Producer }) {
  function open(stage, Client, options = {}) {
    const client = new Client({ clientId: 'platformatic', bootstrapBrokers: [stage.address], ...options });
    stage.afterwards(() => (Client === Admin ? client.close() : client.close(true)));
    return client;
  }

  async function createTopic(stage, partitions) {
    const admin = open(stage, Admin);
    await admin.createTopics({ topics: [stage.topic], partitions, replicas: 1 });
    await waitUntil(async () => (await admin.listTopics()).includes(stage.topic), 'the topic to be listed');
    return admin;
  }

  async function join(stage, options) {
    const consumer = open(stage, Consumer, { groupId: stage.groupId, maxWaitTime: 200, ...options });
    const reading = { topics: [stage.topic], mode: 'committed', fallbackMode: 'earliest', autocommit: false };
    const stream = await consumer.consume(reading);
    const records = [];
    let failure;
    stream.on('data', (record) => {
      // Under KIP-848 the client passes on a fetch that was under way when its partition was taken away.
      if (consumer.assignments[0]?.partitions.includes(record.partition)) records.push(record);
    });
    stream.on('error', (error) => {
      failure = error;
    });
    async function take(count) {
      await waitUntil(() => failure || records.length >= count, `${count} records`);
      assert.ifError(failure);
      return records.splice(0);
    }
    return { consumer, take };
  }

  async function shareAndCommit(stage, options) {
    const admin = await createTopic(stage, 2);
    const { topic, groupId } = stage;
    const members = [await join(stage, options), await join(stage, options)];
    const hasOne = ({ consumer }) => consumer.assignments?.[0]?.partitions.length === 1;
    await waitUntil(() => members.every(hasOne), 'a partition each');
    const messages = numbers(0, 20).map((text) => ({ topic, value: Buffer.from(text), partition: text % 2 }));
    await open(stage, Producer).send({ messages });
    const halves = await Promise.all(members.map(({ take }) => take(10)));
    assert.deepEqual(sortedValuesOf(halves.flat()), numbers(0, 20));

    await Promise.all(halves.map((half) => half.at(-1).commit()));
    const committed = await members[0].consumer.listCommittedOffsets({
      topics: [{ topic, partitions: [0, 1] }],
    });
    assert.deepEqual(committed.get(topic), [10n, 10n]);
    await Promise.all(members.map(({ consumer }) => consumer.close(true)));
    await admin.deleteGroups({ groups: [groupId] });
    assert.equal((await admin.listGroups()).has(groupId), false);
  }

  return {
    async 'every acks mode with every codec keeps keys, headers and timestamps'(stage) {
      await createTopic(stage, 1);
      const { take } = await join(stage, CLASSIC);
      const binary = Buffer.from([0, 255]);
      const headers = new Map([[Buffer.from('colour'), binary]]);
      const message = {
        topic: stage.topic,
        key: binary,
        value: binary,
        headers,
        timestamp: BigInt(Date.now()),
      };
      let offset = 0n;
      for (const acks of [0, 1, -1]) {
        const producer = open(stage, Producer, { acks, idempotent: acks === -1 });
        for (const compression of ['none', 'gzip', 'snappy', 'lz4', 'zstd']) {
          await producer.send({ messages: [{ ...message }], compression });
          assert.partialDeepStrictEqual(await take(1), [{ ...message, offset: offset++ }]);
        }
      }
    },

    'classic members share a topic, and commit': (stage) => shareAndCommit(stage, CLASSIC),
    'KIP-848 members share a topic, and commit': (stage) => shareAndCommit(stage, KIP_848),

    async 'a topic is grown, cut and deleted'(stage) {
      const admin = await createTopic(stage, 1);
      const { topic, groupId } = stage;
      await admin.createPartitions({ topics: [{ name: topic, count: 2, assignments: null }] });
      await waitUntil(async () => {
        const { topics } = await admin.metadata({ topics: [topic], forceUpdate: true });
        return topics.get(topic).partitionsCount === 2;
      }, 'the second partition');
      const messages = numbers(0, 10).map((text) => ({ topic, value: Buffer.from(text), partition: 1 }));
      await open(stage, Producer).send({ messages });
      await admin.deleteRecords({ topics: [{ name: topic, partitions: [{ partition: 1, offset: 6n }] }] });
      const starts = await open(stage, Consumer, { groupId }).listOffsets({
        topics: [topic],
        timestamp: -2n,
      });
      assert.deepEqual(starts.get(topic), [0n, 6n]);
      await admin.deleteTopics({ topics: [topic] });
      await waitUntil(async () => !(await admin.listTopics()).includes(topic), 'the topic to go');
    },

    async 'transactions are refused'(stage) {
      const producer = open(stage, Producer, { idempotent: true, transactionalId: 'ledger' });
      await assert.rejects(producer.beginTransaction(), saying('Cluster authorization failed'));
    },

    async 'PLAIN and OAUTHBEARER sign in over TLS, and a bad token does not'(stage) {
      const { tls, token } = await stage.useSecureServer();
      const plain = { mechanism: 'PLAIN', username: 'public/other', password: token };
      const messages = [{ topic: stage.topic, value: Buffer.from('1') }];
      await open(stage, Producer, { tls, sasl: plain, autocreateTopics: true }).send({ messages });
      const sasl = { mechanism: 'OAUTHBEARER', token, oauthBearerExtensions: { namespace: 'public/other' } };
      const { take } = await join(stage, { ...CLASSIC, tls, sasl });
      assert.deepEqual(sortedValuesOf(await take(1)), ['1']);

      const stranger = open(stage, Admin, { tls, sasl: { ...plain, password: 'nonsense' }, retries: 0 });
      await assert.rejects(stranger.listTopics(), saying('SASL_AUTHENTICATION_FAILED'));
    },
  };
}
