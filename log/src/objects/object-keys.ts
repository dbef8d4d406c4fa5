import type { Random } from '@varve/runtime';

const OFFSET_DIGITS = 16;
const SEGMENT_KEY = /^[^/]+\/segments\/(.+)\/(\d{16})-[0-9a-f]{16}\.(?:seg|parquet)$/;
const TABLE_METADATA_KEY = /^([^/]+)\/segments\/(\d+)\/(?:metadata|_delta_log)\/[^/]+$/;
const SHARED_KEY = /^([^/]+\/shared\/[0-9a-f]+)\/(\d+)\.shared$/;

export type SegmentFormat = 'seg' | 'parquet';

/** A cluster keeps to the folder that is named by its id, so several can share a store. */
export function segmentsPrefix(clusterId: string): string {
  return `${clusterId}/segments/`;
}

/** Each try at a copy has a key of its own, so no object is ever replaced, and a deleted key is never used again. */
export function newSegmentKey(
  random: Random,
  clusterId: string,
  folder: string,
  firstOffset: number,
  format: SegmentFormat,
): string {
  const offset = String(firstOffset).padStart(OFFSET_DIGITS, '0');
  return `${segmentsPrefix(clusterId)}${folder}/${offset}-${random.bytes(8).toString('hex')}.${format}`;
}

export function isParquetKey(key: string): boolean {
  return key.endsWith('.parquet');
}

/** Nothing for an object that is not among the Iceberg or Delta files of a table. */
export function tableOfMetadata(key: string): { clusterId: string; topicId: number } | undefined {
  const [, clusterId, topicId] = TABLE_METADATA_KEY.exec(key) ?? [];
  return clusterId === undefined ? undefined : { clusterId, topicId: Number(topicId) };
}

/** What `newSegmentKey` was given. Nothing for any other object. */
export function placeOfSegment(key: string): { folder: string; firstOffset: number } | undefined {
  const [, folder, offset] = SEGMENT_KEY.exec(key) ?? [];
  return folder === undefined ? undefined : { folder, firstOffset: Number(offset) };
}

export function sharedPrefix(clusterId: string): string {
  return `${clusterId}/shared/`;
}

/** @param writer is the folder that one spell of one broker's diskless writes has to itself */
export function sharedKey(writer: string, number: number): string {
  return `${writer}/${number}.shared`;
}

/** What `sharedKey` was given. Nothing for any other object. */
export function placeOfShared(key: string): { writer: string; number: number } | undefined {
  const [, writer, number] = SHARED_KEY.exec(key) ?? [];
  return writer === undefined ? undefined : { writer, number: Number(number) };
}

export function markersPrefix(clusterId: string): string {
  return `${clusterId}/markers/`;
}

/** An empty object, which a broker writes to learn whether the store takes writes. */
export function probeKey(clusterId: string): string {
  return `${clusterId}/probe`;
}
