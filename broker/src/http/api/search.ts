import { z } from 'zod';
import { MAX_NAMESPACES_EXAMINED } from '../../admin/finder.ts';
import {
  formatNamespaceName,
  formatTopicName,
  MAX_TOPIC_NAME_BYTES,
  parseTopicName,
} from '../../catalog/names.ts';
import { count, inQuery, listOf } from './fields.ts';
import { NAMESPACE, type Operation, operation, ROOT } from './operation.ts';

const MAX_TOPICS_FOUND = 200;

const foundTopic = z.object({
  name: z.string(),
  partitions: count.describe('Zero for a topic with no partitions.'),
  storageClass: z.string(),
  cleanupPolicy: z.string(),
  retentionMs: z.int(),
  isTable: z.boolean(),
});

export const searchOperations: readonly Operation[] = [
  operation('GET', { ...ROOT, tag: NAMESPACE.tag }, '/namespaces', {
    id: 'listOwnNamespaces',
    summary: `List the namespaces that the caller administers or has a grant on, of the first ${MAX_NAMESPACES_EXAMINED}`,
    right: 'signed-in',
    result: listOf(z.object({ name: z.string() })),
    async run({ inspector }, _, { caller }) {
      const names = await inspector.finder.namespacesFor(caller);
      return names.map((name) => ({ name: formatNamespaceName(name) }));
    },
  }),

  operation('GET', NAMESPACE, '/topic-search', {
    id: 'searchTopics',
    summary: "A page of the namespace's topics whose names hold some text, in the order of their names",
    right: 'consume',
    query: z
      .strictObject({
        text: z.string().max(MAX_TOPIC_NAME_BYTES).default('').describe('In any case.'),
        after: z.string().optional().describe('The last name of the page before.'),
        before: z.string().optional().describe('The first name of the page after.'),
        limit: inQuery(z.int().min(1).max(MAX_TOPICS_FOUND).default(50)),
      })
      .refine(
        ({ after, before }) => after === undefined || before === undefined,
        'give after or before, not both',
      ),
    result: z.object({
      topics: listOf(foundTopic),
      matchCount: count,
      precedingCount: count.describe('The matches that come before this page.'),
    }),
    async run({ inspector }, namespace, { query: { text, limit, ...bounds } }) {
      const after = bounds.after === undefined ? undefined : parseTopicName(bounds.after);
      const before = bounds.before === undefined ? undefined : parseTopicName(bounds.before);
      const found = await inspector.finder.topics(namespace, { text, limit, after, before });
      const topics = found.topics.map(({ name, partitions, settings }) => ({
        name: formatTopicName(name),
        partitions,
        storageClass: settings['storage.class'],
        cleanupPolicy: settings['cleanup.policy'],
        retentionMs: settings['retention.ms'],
        isTable: settings['table.enable'],
      }));
      return { ...found, topics };
    },
  }),
];
