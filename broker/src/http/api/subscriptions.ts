import { hasCode } from '@varve/runtime';
import { z } from 'zod';
import type { Admin } from '../../admin/admin.ts';
import { partitionsNamed } from '../../admin/partitions.ts';
import { subscriptionNotFound } from '../../catalog/missing.ts';
import type { TopicName } from '../../catalog/names.ts';
import { isMeantFor } from '../../messages/origin.ts';
import { clientFields, count, flow, forceQuery, listOf, partitionIndex, time } from './fields.ts';
import { MessagePage, messageLimit, storedMessage } from './messages.ts';
import { operation, SUBSCRIPTION, TOPIC } from './operation.ts';
import { position, positionIn } from './positions.ts';

const lagFields = {
  lag: count.describe('Unacknowledged messages, delayed ones included.'),
  lagBytes: count.describe('All that is stored from the oldest of them on.'),
  delayed: count,
  oldestUnackedAt: time.optional().describe('When the oldest of them was stored.'),
};

const place = z.object({
  partition: partitionIndex,
  offset: count.describe('The lowest that it has not acknowledged.'),
  endOffset: count,
  ...lagFields,
  delivered: flow,
  consumers: listOf(z.object({ ...clientFields, active: z.boolean(), unacked: count, delivered: flow })),
});

const subscriptionView = z
  .object({
    name: z.string(),
    durable: z.boolean().describe("False for a reader's."),
    type: z
      .enum(['exclusive', 'failover', 'shared', 'keyShared'])
      .optional()
      .describe('Absent with no consumers.'),
    ...lagFields,
    partitions: listOf(place),
  })
  .meta({ id: 'Subscription' });
type SubscriptionView = z.input<typeof subscriptionView>;

/** Each with its partitions, and their totals. */
async function subscriptionsOf(admin: Admin, topic: TopicName): Promise<SubscriptionView[]> {
  const views = new Map<string, SubscriptionView & { partitions: z.input<typeof place>[] }>();
  for (const { partition, endOffset, subscriptions } of await admin.topics.stats(topic)) {
    for (const stats of subscriptions) {
      const { name, durable, mark: offset, backlog: lag, backlogBytes: lagBytes, oldestUnackedAt } = stats;
      const view = views.get(name) ?? { name, durable, lag: 0, lagBytes: 0, delayed: 0, partitions: [] };
      views.set(name, view);
      view.partitions.push({ ...stats, partition, offset, endOffset, lag, lagBytes });
      view.type ??= stats.type;
      view.lag += lag;
      view.lagBytes += lagBytes;
      view.delayed += stats.delayed;
      if (oldestUnackedAt !== undefined) {
        view.oldestUnackedAt = Math.min(view.oldestUnackedAt ?? oldestUnackedAt, oldestUnackedAt);
      }
    }
  }
  return [...views.values()].sort((a, b) => (a.name < b.name ? -1 : 1));
}

export const subscriptionOperations = [
  operation('GET', TOPIC, '/subscriptions', {
    id: 'listSubscriptions',
    summary: "List a topic's subscriptions, with their lag",
    right: 'use',
    result: listOf(subscriptionView),
    run: ({ inspector }, topic) => subscriptionsOf(inspector, topic),
  }),

  operation('PUT', SUBSCRIPTION, '', {
    id: 'createSubscription',
    summary: 'Create a subscription. Like a consumer, it creates the topic where that is allowed',
    right: 'consume',
    body: z.strictObject({ from: position.default('latest') }),
    async run({ admin }, { topic, subscription }, { body }) {
      await admin.subscriptions.create(
        topic,
        subscription,
        await positionIn(admin, topic, 'from', body.from),
      );
    },
  }),

  operation('GET', SUBSCRIPTION, '', {
    id: 'getSubscription',
    summary: 'Describe a subscription, with its lag and its consumers',
    right: 'consume',
    result: subscriptionView,
    async run({ inspector }, { topic, subscription }) {
      const found = (await subscriptionsOf(inspector, topic)).find(({ name }) => name === subscription);
      if (found) return found;
      throw subscriptionNotFound(topic, subscription);
    },
  }),

  operation('DELETE', SUBSCRIPTION, '', {
    id: 'deleteSubscription',
    summary: 'Delete a subscription',
    right: 'consume',
    query: forceQuery('Does so even while it has consumers.'),
    run: ({ admin }, { topic, subscription }, { query }) =>
      admin.subscriptions.delete(topic, subscription, query.force),
  }),

  operation('POST', SUBSCRIPTION, '/reset', {
    id: 'resetSubscription',
    summary: 'Leave exactly what comes before a position acknowledged. Its consumers reconnect',
    right: 'consume',
    body: z.strictObject({ to: position }),
    async run({ admin }, { topic, subscription }, { body }) {
      await admin.subscriptions.reset(topic, subscription, await positionIn(admin, topic, 'to', body.to));
    },
  }),

  operation('POST', SUBSCRIPTION, '/skip', {
    id: 'skipMessages',
    summary: 'Acknowledge all that comes before a position, or the oldest messages of one partition',
    right: 'consume',
    body: z
      .strictObject({ to: position.optional(), count: z.int().min(1).optional() })
      .refine(({ to, count }) => (to === undefined) !== (count === undefined), 'give either to or count')
      .meta({ minProperties: 1, maxProperties: 1 }),
    async run({ admin }, { topic, subscription }, { body: { to, count = 0 } }) {
      if (to === undefined) await admin.subscriptions.skip(topic, subscription, count);
      else await admin.subscriptions.skipTo(topic, subscription, await positionIn(admin, topic, 'to', to));
    },
  }),

  operation('GET', SUBSCRIPTION, '/messages', {
    id: 'peekMessages',
    summary: 'The oldest unacknowledged messages, a partition at a time. Nothing is delivered',
    right: 'consume',
    query: z.strictObject({ limit: messageLimit }),
    result: listOf(storedMessage),
    async run({ admin }, { topic, subscription }, { query: { limit } }) {
      const page = new MessagePage(admin.context.batches, (await admin.topics.get(topic)).id, limit);
      let exists = false;
      for (const partition of await partitionsNamed(admin.context, topic)) {
        if (page.isFull) break;
        // A client may have subscribed to only some partitions.
        const peeked = await admin.subscriptions
          .peek(partition, subscription, 0, limit)
          .catch((error: unknown) => {
            if (!hasCode(error, 'SUBSCRIPTION_NOT_FOUND')) throw error;
          });
        exists ||= peeked !== undefined;
        for (const { entry, acknowledged } of peeked ?? []) {
          if (!isMeantFor(entry, subscription)) continue;
          const done = new Set(acknowledged);
          await page.add(partition, entry, (offset) => !done.has(offset - entry.firstOffset));
        }
      }
      if (exists) return page.messages;
      throw subscriptionNotFound(topic, subscription);
    },
  }),
];
