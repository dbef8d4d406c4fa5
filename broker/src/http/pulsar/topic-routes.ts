import { z } from 'zod';
import { KEY_ORDER_WARNING } from '../../admin/topics.ts';
import type { Broker } from '../../broker.ts';
import { formatTopicName, type TopicName } from '../../catalog/names.ts';
import { wholeNumber } from '../../catalog/quantities.ts';
import type { ListedTopic } from '../../catalog/topic-lister.ts';
import { MAX_PARTITIONS } from '../../catalog/topic-settings.ts';
import { LATEST } from '../../subscriptions/position.ts';
import { bodyOf, check, jsonOf, namespaceOf, topicOf } from '../request.ts';
import { lastIdBefore } from './message-positions.ts';
import { flagOf, optionOf } from './queries.ts';
import { checkNoProperties, lacking, Refusal } from './refusals.ts';
import { type Request, type Routes, TOPIC, TOPICS } from './routes.ts';
import { isPartitioned, oneLogOf, partitionNamesOf, persistentTopicOf } from './topic-kinds.ts';

const METADATA_TYPE = 'application/vnd.partitioned-topic-metadata+json';
const partitionCount = wholeNumber({ min: 1, max: MAX_PARTITIONS });
const metadataBody = z.object({ partitions: partitionCount, properties: z.unknown().optional() });

export function addTopicRoutes(routes: Routes, broker: Broker): void {
  routes.add('GET', TOPICS, 'consume', async (request) =>
    (await topicsOf(broker, request)).flatMap(partitionNamesOf),
  );

  routes.add('GET', `${TOPICS}/partitioned`, 'consume', async (request) => {
    const topics = await topicsOf(broker, request);
    return topics.filter(({ partitions }) => partitions > 0).map(({ name }) => formatTopicName(name));
  });

  routes.add('PUT', TOPIC, 'administer', async (request) => {
    checkNoProperties('topic', jsonOf(request.body));
    await broker.createTopic(topicOf(request), 0);
  });

  routes.add('PUT', `${TOPIC}/partitions`, 'administer', async (request) => {
    await broker.createTopic(topicOf(request), partitionCountOf(request));
  });

  routes.add('GET', `${TOPIC}/partitions`, 'use', async (request) => {
    const create = flagOf(request, 'checkAllowAutoCreation');
    return { partitions: await broker.partitionCount(topicOf(request), { create }) };
  });

  routes.add('POST', `${TOPIC}/partitions`, 'administer', async (request, reply) => {
    const name = topicOf(request);
    const hasGrown = await grow(broker, name, partitionCountOf(request));
    if (hasGrown) reply.header('Warning', `299 varve "${KEY_ORDER_WARNING}"`);
  });

  // A partition exists as soon as its topic does, so none is ever missing.
  routes.add('POST', `${TOPIC}/createMissedPartitions`, 'administer', async (request) => {
    const name = topicOf(request);
    if (!(await isPartitioned(broker, name))) throw new Refusal('notFound', notPartitioned(name));
  });

  routes.add('DELETE', TOPIC, 'administer', async (request) => {
    const name = topicOf(request);
    if (await isPartitioned(broker, name)) {
      throw new Refusal(
        'conflict',
        `${formatTopicName(name)} is partitioned; delete it as a partitioned topic`,
      );
    }
    await broker.admin.topics.delete(name, flagOf(request, 'force'));
  });

  routes.add('DELETE', `${TOPIC}/partitions`, 'administer', async (request) => {
    const name = topicOf(request);
    if (!(await isPartitioned(broker, name))) throw new Refusal('conflict', notPartitioned(name));
    await broker.admin.topics.delete(name, flagOf(request, 'force'));
  });

  routes.add('PUT', `${TOPIC}/unload`, 'administer', async (request) => {
    await broker.unloader.unloadTopic(topicOf(request), optionOf(request, 'destinationBroker'));
  });

  routes.add('DELETE', `${TOPIC}/truncate`, 'administer', async (request) => {
    await broker.admin.topics.truncate(persistentTopicOf(request), LATEST);
  });

  routes.add('POST', `${TOPIC}/terminate`, 'administer', async (request) => {
    const log = await oneLogOf(broker, request);
    const [endOffset = 0] = await broker.admin.topics.terminate(log.name);
    return lastIdBefore(broker, log, endOffset);
  });

  routes.add('POST', `${TOPIC}/terminate/partitions`, 'administer', async (request) => {
    const name = persistentTopicOf(request);
    if (!(await isPartitioned(broker, name))) throw new Refusal('notAllowed', notPartitioned(name));
    const { id: topicId } = await broker.admin.topics.get(name);
    const lastIds: Record<number, object> = {};
    for (const [partition, endOffset] of (await broker.admin.topics.terminate(name)).entries()) {
      lastIds[partition] = await lastIdBefore(broker, { topicId, name: { ...name, partition } }, endOffset);
    }
    return lastIds;
  });
}

async function topicsOf(broker: Broker, request: Request): Promise<ListedTopic[]> {
  for (const filter of ['bundle', 'properties']) {
    if (optionOf(request, filter)) throw lacking(`listing topics by ${filter}`);
  }
  const topics = await broker.admin.topics.list(namespaceOf(request));
  const nonPersistent = request.params.domain === 'non-persistent';
  return topics.filter(({ name }) => Boolean(name.nonPersistent) === nonPersistent);
}

function partitionCountOf(request: Request): number {
  if (!request.headers['content-type']?.startsWith(METADATA_TYPE)) {
    return check('the number of partitions', partitionCount, request.body);
  }
  const { partitions, properties } = bodyOf(request, metadataBody);
  checkNoProperties('topic', properties);
  return partitions;
}

/** Resolves to whether the topic had fewer. */
async function grow(broker: Broker, name: TopicName, partitions: number): Promise<boolean> {
  const { topics, context } = broker.admin;
  const { partitions: before } = await topics.get(name);
  const topic = formatTopicName(name);
  if (before === 0) throw new Refusal('conflict', notPartitioned(name));
  if (partitions < before) {
    const problem = `${topic} has ${before}, and can only gain more`;
    throw new Refusal('unprocessable', `the number of partitions is invalid: ${problem}`);
  }
  await topics.grow(name, partitions);
  if (partitions > before) context.runtime.logger.warn({ topic, before, partitions }, KEY_ORDER_WARNING);
  return partitions > before;
}

function notPartitioned(name: TopicName): string {
  return `${formatTopicName(name)} is not a partitioned topic`;
}
