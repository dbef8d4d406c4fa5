import { NO_UUID, type OutgoingResponse, type RequestOf } from '@varve/protocol/kafka';
import { hasCode } from '@varve/runtime';
import { KEY_ORDER_WARNING } from '../../admin/topics.ts';
import { BrokerError } from '../../broker-error.ts';
import { partitionCountOf } from '../../catalog/catalog-records.ts';
import { formatTopicName, type TopicName } from '../../catalog/names.ts';
import { MAX_PARTITIONS } from '../../catalog/topic-settings.ts';
import type { Call, Handlers } from '../call.ts';
import { findPartition, findTopic, permittedTopic, topicWithUuid } from '../find-topic.ts';
import { KafkaError, refusalOf } from '../refusals.ts';
import { forEachPartition, forEachTopic } from '../request-parts.ts';
import { checkCreatable, topicUuid } from '../topic-names.ts';
import { ADMIN_WORDING, audited, distinctBy, repeatedIn } from './changes.ts';
import { asInvalidConfig, describeSettings, parseConfigs } from './topic-configs.ts';

const DEFAULT = -1;
const TO_THE_END = -1;

type NewTopic = RequestOf<'createTopics'>['topics'][number];
type Created = OutgoingResponse<'createTopics'>['topics'][number];

export const TOPIC_HANDLERS: Handlers<
  'createTopics' | 'deleteTopics' | 'createPartitions' | 'deleteRecords'
> = {
  async createTopics({ topics, validateOnly }, call) {
    const checkOnce = repeatedIn(topics.map(({ name }) => name));
    const distinct = distinctBy(topics, ({ name }) => name);
    const results = await forEachTopic(distinct, async (topic) => {
      try {
        checkOnce(topic.name);
        return await createTopic(topic, validateOnly, call);
      } catch (error) {
        return { name: topic.name, ...refusalOf(error, call, ADMIN_WORDING) };
      }
    });
    return { topics: results };
  },

  async deleteTopics({ topics, topicNames }, call) {
    const all = [...topics, ...topicNames.map((name) => ({ name, topicId: NO_UUID }))];
    const keyOf = ({ name, topicId }: (typeof all)[number]): string => name ?? topicId;
    const checkOnce = repeatedIn(all.map(keyOf));
    const results = await forEachTopic(distinctBy(all, keyOf), async (wanted) => {
      try {
        checkOnce(keyOf(wanted));
        const topic = wanted.topicId === NO_UUID ? wanted.name : await topicWithUuid(call, wanted.topicId);
        const { name, record } = await findTopic(call, topic ?? '', 'administer');
        await audited(call, `DeleteTopics ${formatTopicName(name)}`, {}, () =>
          call.broker.admin.topics.delete(name, true),
        );
        return { name: name.topic, topicId: topicUuid(name, record.id) };
      } catch (error) {
        return { ...wanted, ...refusalOf(error, call, ADMIN_WORDING) };
      }
    });
    return { results };
  },

  async createPartitions({ topics, validateOnly }, call) {
    const checkOnce = repeatedIn(topics.map(({ name }) => name));
    const distinct = distinctBy(topics, ({ name }) => name);
    const results = await forEachTopic(distinct, async ({ name: topic, count }) => {
      try {
        checkOnce(topic);
        const { name, record } = await findTopic(call, topic, 'administer');
        checkGrowth(name, record, count);
        if (validateOnly) return { name: topic };
        const details = { partitions: count, warning: KEY_ORDER_WARNING };
        await audited(call, `CreatePartitions ${formatTopicName(name)}`, details, () =>
          call.broker.admin.topics.grow(name, count),
        );
        return { name: topic };
      } catch (error) {
        return { name: topic, ...refusalOf(error, call, ADMIN_WORDING) };
      }
    });
    return { results };
  },

  async deleteRecords(request, call) {
    const topics = await forEachPartition(request.topics, async (topic, { index, offset }) => {
      try {
        const name = await findPartition(call, topic, index, 'administer');
        return { index, lowWatermark: await deleteRecords(name, offset, call) };
      } catch (error) {
        return { index, lowWatermark: -1, errorCode: refusalOf(error, call).errorCode };
      }
    });
    return { topics };
  },
};

/** Even with one partition it is partitioned, so that it can grow. Where its copies go is not for the client to say. */
async function createTopic(topic: NewTopic, validateOnly: boolean, call: Call): Promise<Created> {
  const { admin, catalog } = call.broker;
  const name = await permittedTopic(call, topic.name, 'administer');
  checkCreatable(name);
  await checkAbsent(name, call);
  const inherited = await catalog.settingsOf(name);
  const { settings, inert } = parseConfigs(topic.configs, inherited);
  const numPartitions = partitionsWanted(topic) ?? inherited['num.partitions'];
  const view = await admin.settings.preview(name, settings).catch(asInvalidConfig);
  const replicationFactor = view.effective['ledger.write.quorum'];
  const created = {
    name: topic.name,
    numPartitions,
    replicationFactor,
    configs: describeSettings(view, inert),
  };
  if (validateOnly) return created;
  await audited(
    call,
    `CreateTopics ${formatTopicName(name)}`,
    { partitions: numPartitions, settings },
    async () => {
      await admin.topics.create(name, numPartitions, settings);
      if (Object.keys(inert).length > 0)
        await admin.topics.edit(name, (each) => ({ ...each, inertSettings: inert }));
    },
  );
  return { ...created, topicId: topicUuid(name, (await catalog.topic(name)).id) };
}

async function checkAbsent(name: TopicName, { broker }: Call): Promise<void> {
  try {
    await broker.catalog.topic(name);
  } catch (error) {
    if (hasCode(error, 'TOPIC_NOT_FOUND')) return;
    throw error;
  }
  throw new BrokerError('ALREADY_EXISTS', `${formatTopicName(name)} already exists`);
}

/** Nothing for the default. */
function partitionsWanted({ numPartitions, replicationFactor, assignments }: NewTopic): number | undefined {
  if (assignments.length > 0 && (numPartitions !== DEFAULT || replicationFactor !== DEFAULT))
    throw new KafkaError('invalidRequest', 'give replica assignments or counts, and not both');
  if (replicationFactor < 1 && replicationFactor !== DEFAULT)
    throw new KafkaError('invalidReplicationFactor', 'the replication factor is at least 1, or -1');
  const count = assignments.length > 0 ? assignments.length : numPartitions;
  if (count === DEFAULT) return undefined;
  if (count >= 1 && count <= MAX_PARTITIONS) return count;
  throw new KafkaError('invalidPartitions', `a topic has 1 to ${MAX_PARTITIONS} partitions, not ${count}`);
}

function checkGrowth(name: TopicName, topic: { readonly partitions: number }, count: number): void {
  const refuse = (problem: string): KafkaError =>
    new KafkaError('invalidPartitions', `${formatTopicName(name)} ${problem}`);
  const current = partitionCountOf(topic);
  if (count <= current) throw refuse(`has ${current} partitions, and can only gain more`);
  if (count > MAX_PARTITIONS) throw refuse(`can have at most ${MAX_PARTITIONS} partitions`);
  if (topic.partitions === 0) {
    throw refuse(
      'was not created as a partitioned topic, and its Pulsar clients could not follow if it grew',
    );
  }
}

/** Resolves to the new start offset. */
async function deleteRecords(name: TopicName, offset: number, call: Call): Promise<number> {
  const { admin, catalog } = call.broker;
  if ((await catalog.settingsOf(name))['cleanup.policy'] === 'compact')
    throw new KafkaError('policyViolation', 'its cleanup.policy is compact');
  const [{ endOffset = 0 } = {}] = await admin.topics.stats(name);
  const record = offset === TO_THE_END ? endOffset : offset;
  if (record < 0 || record > endOffset) throw new KafkaError('offsetOutOfRange');
  const [startOffset = 0] = await audited(
    call,
    `DeleteRecords ${formatTopicName(name)}`,
    { offset: record },
    () => admin.topics.truncate(name, { record }),
  );
  return startOffset;
}
