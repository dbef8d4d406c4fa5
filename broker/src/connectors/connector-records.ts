import type { RecordType } from '@varve/metadata';
import { z } from 'zod';
import type { Catalog } from '../catalog/catalog.ts';
import { partitionsOf } from '../catalog/catalog-records.ts';
import { parseTopicName, type TopicName } from '../catalog/names.ts';
import { definitionSchema, isSource } from './definition.ts';

export const CONNECTORS_PATH = '/connectors';
export const MAX_CONNECTORS = 1000;
export const CONNECTOR_NAME = /^\w[\w.-]{0,99}$/;
/** The subscription that keeps a connector's dead letters, whatever their topic's retention. */
export const LETTER_KEEPER = 'varve-connector-letters';

const connectorSchema = z.object({
  name: z.string(),
  /** It tells the connector from an earlier one of its name. */
  id: z.string(),
  definition: definitionSchema,
  phase: z.enum(['active', 'paused', 'deleting']),
});

export type Connector = z.infer<typeof connectorSchema>;
export const connectorRecord: RecordType<Connector> = {
  name: 'connector',
  format: 1,
  schema: connectorSchema,
};

export function connectorPath(name: string): string {
  return `${CONNECTORS_PATH}/${name}`;
}

/** How far a source has been stored. It may lag, since what is read again is not stored again. */
export const bookmarkRecord: RecordType<{ bookmark: string }> = {
  name: 'connector bookmark',
  format: 1,
  schema: z.object({ bookmark: z.string() }),
};

export function bookmarkPath({ id }: Connector): string {
  return `/connector-bookmarks/${id}`;
}

/** A sink's place in its topic. */
export function subscriptionOf({ name }: Connector): string {
  return `varve-connector-${name}`;
}

/** Whether `current`, the connector that has the name now, reads through the subscription that was made for `sink`. */
export function sharesSubscription(sink: Connector, current: Connector | undefined): boolean {
  if (!current || current.phase === 'deleting' || isSource(current.definition)) return false;
  return current.definition.topic === sink.definition.topic;
}

export function letterTopicOf({ name, definition }: Connector): TopicName {
  return parseTopicName(`${definition.topic}-${name}-DLQ`);
}

export async function partitionsOfTopic(catalog: Catalog, { definition }: Connector): Promise<TopicName[]> {
  const topic = parseTopicName(definition.topic);
  return partitionsOf(topic, await catalog.partitionCount(topic, { create: false }));
}

/** Each has a task, which its owner runs. A source is read once, so only its first partition has one. */
export async function taskPartitionsOf(catalog: Catalog, connector: Connector): Promise<TopicName[]> {
  const partitions = await partitionsOfTopic(catalog, connector);
  return isSource(connector.definition) ? partitions.slice(0, 1) : partitions;
}
