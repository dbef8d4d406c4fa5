import { z } from 'zod';
import { onlyPartition } from '../../admin/partitions.ts';
import { KEY_ORDER_WARNING } from '../../admin/topics.ts';
import { formatTopicName, parseTopicName } from '../../catalog/names.ts';
import { MAX_TOPICS_IN_PAGE } from '../../catalog/topic-lister.ts';
import { MAX_PARTITIONS } from '../../catalog/topic-settings.ts';
import { decoderFor } from '../../schemas/values/loading.ts';
import { clientFields, count, flow, forceQuery, inQuery, listOf, partitionIndex } from './fields.ts';
import { withoutKeys } from './findings.ts';
import { MessagePage, messageLimit, storedMessage } from './messages.ts';
import { NAMESPACE, operation, TOPIC } from './operation.ts';
import { position, positionIn } from './positions.ts';
import { newSettings } from './settings.ts';
import { storageStats } from './storage.ts';

const partitionCount = count.max(MAX_PARTITIONS).describe('Zero for a topic with no partitions.');

const topicList = listOf(z.object({ name: z.string(), partitions: partitionCount }));

const partitionStats = z.object({
  topic: z.string(),
  partition: partitionIndex,
  startOffset: count,
  endOffset: count.describe('The offset that the next message will have.'),
  storedBytes: count.describe('Before replication.'),
  storage: storageStats,
  terminated: z.boolean(),
  published: flow,
  delivered: flow,
  producers: listOf(
    z.object({ ...clientFields, accessMode: z.string(), waiting: z.boolean(), published: flow }),
  ),
});

const finding = z.object({
  subject: z.enum(['publishing', 'subscription', 'disk']),
  partition: partitionIndex,
  subscription: z.string().optional(),
  stuck: z.boolean(),
  text: z.string().describe('For people.'),
});

export const topicOperations = [
  operation('GET', NAMESPACE, '/topics', {
    id: 'listTopics',
    summary: "List a namespace's topics",
    right: 'consume',
    result: topicList,
    async run({ admin }, namespace) {
      const topics = await admin.topics.list(namespace);
      return topics
        .map(({ name, partitions }) => ({ name: formatTopicName(name), partitions }))
        .sort((a, b) => (a.name < b.name ? -1 : 1));
    },
  }),

  operation('GET', NAMESPACE, '/topic-pages', {
    id: 'listTopicPage',
    summary: "List some of a namespace's topics, in an order that is fixed but not that of their names",
    right: 'consume',
    query: z.strictObject({
      after: z.string().optional().describe('The `next` of the page before.'),
      limit: inQuery(z.int().min(1).max(MAX_TOPICS_IN_PAGE).default(1000)),
    }),
    result: z.object({
      topics: topicList,
      next: z.string().optional().describe('Absent on the last page.'),
    }),
    async run({ admin }, namespace, { query }) {
      const after = query.after === undefined ? undefined : parseTopicName(query.after);
      const { topics, next } = await admin.topics.page(namespace, { after, limit: query.limit });
      return {
        topics: topics.map(({ name, partitions }) => ({ name: formatTopicName(name), partitions })),
        next: next && formatTopicName(next),
      };
    },
  }),

  operation('PUT', TOPIC, '', {
    id: 'createTopic',
    summary: 'Create a topic',
    right: 'administer',
    body: z.strictObject({ partitions: partitionCount.default(0), settings: newSettings.optional() }),
    run: ({ admin }, name, { body }) => admin.topics.create(name, body.partitions, body.settings),
  }),

  operation('GET', TOPIC, '', {
    id: 'getTopic',
    summary: "Describe a topic. A partition's name stands for its topic",
    right: 'use',
    result: z.object({
      name: z.string(),
      id: count.describe('The ledger id of its first message. A topic that is made again has a greater one.'),
      partitions: partitionCount,
    }),
    async run({ inspector }, name) {
      return {
        name: formatTopicName({ ...name, partition: undefined }),
        ...(await inspector.topics.get(name)),
      };
    },
  }),

  operation('DELETE', TOPIC, '', {
    id: 'deleteTopic',
    summary: 'Delete a topic, with its messages, subscriptions and schemas',
    right: 'administer',
    query: forceQuery('Does so even while clients are connected.'),
    run: ({ admin }, name, { query }) => admin.topics.delete(name, query.force),
  }),

  operation('POST', TOPIC, '/grow', {
    id: 'growTopic',
    summary: 'Give a partitioned topic more partitions, which moves its keys',
    right: 'administer',
    body: z.strictObject({ partitions: z.int().min(1).max(MAX_PARTITIONS) }),
    result: z.object({
      partitions: count,
      warning: z.string().optional().describe('To show to whoever asked. Absent if nothing changed.'),
    }),
    async run({ admin }, name, { body: { partitions } }) {
      const before = await admin.topics.get(name);
      await admin.topics.grow(name, partitions);
      return { partitions, warning: partitions > before.partitions ? KEY_ORDER_WARNING : undefined };
    },
  }),

  operation('POST', TOPIC, '/truncate', {
    id: 'truncateTopic',
    summary: 'Delete all that comes before a position, acknowledged or not',
    right: 'administer',
    body: z.strictObject({ before: position }),
    result: z.object({ startOffsets: listOf(count).describe('In the order of the partitions.') }),
    async run({ admin }, name, { body }) {
      const before = await positionIn(admin, name, 'before', body.before);
      return { startOffsets: await admin.topics.truncate(name, before) };
    },
  }),

  operation('POST', TOPIC, '/terminate', {
    id: 'terminateTopic',
    summary: 'Close a topic to producers for good',
    right: 'administer',
    result: z.object({ endOffsets: listOf(count).describe('In the order of the partitions.') }),
    run: async ({ admin }, name) => ({ endOffsets: await admin.topics.terminate(name) }),
  }),

  operation('GET', TOPIC, '/stats', {
    id: 'getTopicStats',
    summary: 'The offsets, size, traffic and producers of each partition',
    right: 'use',
    result: listOf(partitionStats),
    run: ({ inspector }, name) => inspector.topics.stats(name),
  }),

  operation('GET', TOPIC, '/offsets', {
    id: 'getTopicOffsets',
    summary: 'Where each partition starts and ends, which costs less than its statistics',
    right: 'use',
    result: listOf(partitionStats.pick({ partition: true, startOffset: true, endOffset: true })),
    run: ({ inspector }, name) => inspector.topics.offsets(name),
  }),

  operation('GET', TOPIC, '/explanation', {
    id: 'explainTopic',
    summary: 'Why its subscriptions are not moving, and what is holding its disk',
    right: 'use',
    result: z.object({ topic: z.string(), findings: listOf(finding) }),
    async run({ inspector, access }, name, { caller }) {
      const { topic, findings } = await inspector.topics.explain(name);
      const mayRead = await access.allows(caller, { right: 'consume', place: name });
      return { topic, findings: mayRead ? findings : withoutKeys(findings) };
    },
  }),

  operation('GET', TOPIC, '/messages', {
    id: 'readMessages',
    summary: 'Read one partition from a position, with no subscription',
    right: 'consume',
    query: z.strictObject({
      from: inQuery(position.default('earliest')),
      limit: messageLimit,
      decode: inQuery(z.boolean('use true or false').default(false)).describe(
        'Also gives each value as JSON, by the schema that it was written under.',
      ),
    }),
    result: z.object({
      messages: listOf(storedMessage).describe(
        'Fewer than the limit if they are large, and none at the end.',
      ),
      nextOffset: count.describe('Where to read on from.'),
    }),
    async run({ inspector, schemas }, name, { query: { from, limit, decode } }) {
      const partition = await onlyPartition(inspector.context, name);
      const { id } = await inspector.topics.get(name);
      const start = await positionIn(inspector, partition, 'from', from);
      const { offset, entries } = await inspector.topics.read(partition, start, limit);
      const decoder = decode ? await decoderFor(schemas, name) : undefined;
      const page = new MessagePage(inspector.context.batches, id, limit, decoder);
      for (const entry of entries) await page.add(partition, entry, (each) => each >= offset);
      return { messages: page.messages, nextOffset: page.nextOffset ?? offset };
    },
  }),
];
