import { decodeName, encodeName, MAX_COMMIT_BYTES } from '@varve/metadata';
import { BrokerError } from '../broker-error.ts';
import {
  type NamespaceRecord,
  namespaceRecord,
  namespaceRecordPath,
  type TenantRecord,
  type TopicRecord,
  tenantRecord,
  tenantRecordPath,
  topicPath,
  topicRecord,
} from '../catalog/catalog-records.ts';
import { namespaceNotFound, tenantNotFound, topicNotFound } from '../catalog/missing.ts';
import { formatWholeTopic, type NamespaceName, type TopicName } from '../catalog/names.ts';
import { latestChildren } from '../metadata-outage.ts';
import type { AdminContext, RecordPlace } from './admin-context.ts';

/** A listing must fit one reply of the metadata store, with room for those who create at the same moment. */
const MAX_LISTING_BYTES = 0.9 * MAX_COMMIT_BYTES;
const LISTED_NAME_OVERHEAD_BYTES = 4;

export function tenantPlace(tenant: string): RecordPlace<TenantRecord> {
  return { type: tenantRecord, path: tenantRecordPath(tenant), missing: () => tenantNotFound(tenant) };
}

export function namespacePlace(name: NamespaceName): RecordPlace<NamespaceRecord> {
  return { type: namespaceRecord, path: namespaceRecordPath(name), missing: () => namespaceNotFound(name) };
}

/** For changing a topic, which is done to all its partitions at once. */
export function topicPlace(name: TopicName): RecordPlace<TopicRecord> {
  if (name.partition === undefined) {
    return { type: topicRecord, path: topicPath(name), missing: () => topicNotFound(name) };
  }
  const whole = formatWholeTopic(name);
  throw new BrokerError('NOT_ALLOWED', `this cannot be done to one partition; name the topic ${whole}`);
}

export async function namesIn({ records }: AdminContext, folder: string): Promise<string[]> {
  return (await latestChildren(records, folder)).map(decodeName).sort();
}

export function checkRoomBeside(
  siblings: readonly string[],
  kind: 'tenants' | 'namespaces in one tenant',
): void {
  const bytes = siblings.reduce((sum, name) => sum + encodeName(name).length + LISTED_NAME_OVERHEAD_BYTES, 0);
  if (bytes < MAX_LISTING_BYTES) return;
  throw new BrokerError('NOT_ALLOWED', `the names of ${kind} may take ${MAX_LISTING_BYTES} bytes in all`);
}
