import type { Image } from '@varve/metadata';
import type { Head } from '../segments/index-records.ts';
import {
  layoutPath,
  layoutRecord,
  NOTICES_PATH,
  noticePath,
  noticeRecord,
  placeInTable,
  TABLES_PATH,
} from '../table/table-records.ts';
import type { FoundObject } from './object-stock.ts';

const NOTICES = new RegExp(`^${NOTICES_PATH}/[^/]+/[^/]+$`);
const STATES_AND_SCHEMAS = new RegExp(`^${TABLES_PATH}/(states/[^/]+/[^/]+|layouts/[^/]+/[^/]+/[^/]+)$`);

export function retiredKeysIn(image: Image): string[] {
  return image.paths(NOTICES).flatMap((path) => image.get(noticeRecord, path)?.retiredKeys ?? []);
}

/**
 * Leaves each table with only its columns: the latest that the backup or any file has. What had been published names
 * files that may be gone, so it is published anew.
 */
export function restoreLayouts(image: Image, found: readonly FoundObject[]): void {
  for (const path of image.paths(STATES_AND_SCHEMAS)) image.delete(path);
  for (const { partitionKey, table } of found) {
    const path = layoutPath(placeInTable(partitionKey).topicId);
    if (table && table.layout.revision > (image.get(layoutRecord, path)?.revision ?? -1))
      image.put(layoutRecord, path, table.layout);
  }
}

/** The head of a restored partition, whose segments are all to be looked at again. */
export function withTableRestored(image: Image, partitionKey: string, head: Head): Head {
  if (!image.get(layoutRecord, layoutPath(placeInTable(partitionKey).topicId)))
    return { ...head, table: undefined };
  const id = `restored-${placeInTable(partitionKey).partition}`;
  image.put(noticeRecord, noticePath(partitionKey, id), {
    partitionKey,
    retiredKeys: [],
    freshnessMs: 0,
    snapshotMs: 0,
  });
  return { ...head, table: { settings: head.table?.settings, convertedOffset: 0, mergedOffset: 0 } };
}
