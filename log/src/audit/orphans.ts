import { ledgerPath, scanLedgers } from '@varve/bookie';
import { isObjectFault, type ObjectStore, objectUrl, type StoredObject } from '@varve/runtime';
import pLimit from 'p-limit';
import type { LogContext } from '../log-context.ts';
import { doomedKeys } from '../objects/deletion-records.ts';
import { placeOfSegment, segmentsPrefix, sharedPrefix, tableOfMetadata } from '../objects/object-keys.ts';
import { SegmentObject } from '../objects/segment-object.ts';
import { noObjectStore, STORE_PATH } from '../objects/store-marker.ts';
import { partitionKeyIn } from '../segments/ledger-labels.ts';
import { ledgerCopyOf, objectCopyOf } from '../segments/segment.ts';
import { SegmentIndex } from '../segments/segment-index.ts';
import { unlistedShared } from './shared-objects.ts';
import { STATE_OBJECTS } from './state-orphans.ts';
import { unlistedTableFiles } from './table-files.ts';

const LEDGERS_PER_LOOK = 2048;
const PARTITIONS_AT_ONCE = 16;

/** A copy that no index lists, and that nothing will delete. */
export interface Orphan {
  readonly kind: 'ledger' | 'object';
  /** The ledger's id, or the object's URL. */
  readonly name: string;
  readonly bytes: number | undefined;
  /** Whose it says that it is, if it can say. */
  readonly partitionKey: string | undefined;
}

export interface OrphanPage<Cursor> {
  readonly orphans: readonly Orphan[];
  readonly examinedCount: number;
  /** Where to go on from, unless the end was reached. */
  readonly next: Cursor | undefined;
}

export interface ObjectOrphanPage extends OrphanPage<string> {
  /** The URLs of segments that cannot say whose they are. An index may well list them. */
  readonly unidentified: readonly string[];
}

// A copy is listed from before it exists until the commit that orders its deletion. So each search finds the copy,
// then reads the index, then the orders, and then makes sure that the copy is still there.

export async function findOrphanedLedgers(context: LogContext, fromId: number): Promise<OrphanPage<number>> {
  const byPartition = new Map<string, Map<number, number | undefined>>();
  let examinedCount = 0;
  let next: number | undefined;
  for await (const page of scanLedgers(context.records, fromId)) {
    for (const { ledgerId, ledger } of page) {
      const key = ledger && partitionKeyIn(ledger.label);
      if (!ledger || key === undefined) continue;
      const bytes = ledger.state === 'closed' ? ledger.end.bytes : undefined;
      byPartition.set(key, (byPartition.get(key) ?? new Map()).set(ledgerId, bytes));
    }
    examinedCount += page.length;
    if (examinedCount < LEDGERS_PER_LOOK) continue;
    next = (page.at(-1)?.ledgerId ?? fromId) + 1;
    break;
  }
  const orphans = await pLimit(PARTITIONS_AT_ONCE).map(byPartition, ([key, ledgers]) =>
    unlistedLedgers(context, key, ledgers),
  );
  return { orphans: orphans.flat(), examinedCount, next };
}

/** @param ledgers their sizes, by id */
async function unlistedLedgers(
  context: LogContext,
  partitionKey: string,
  ledgers: Map<number, number | undefined>,
): Promise<Orphan[]> {
  const index = await SegmentIndex.load(context, partitionKey);
  const { openLedgers, compacted } = index.head;
  for (const ledgerId of [...openLedgers, compacted?.writing?.ledgerId ?? -1]) ledgers.delete(ledgerId);
  for (const segment of compacted?.segments ?? []) ledgers.delete(ledgerCopyOf(segment)?.ledgerId ?? -1);
  for await (const segment of index.closedSegments()) ledgers.delete(ledgerCopyOf(segment)?.ledgerId ?? -1);
  const orphans: Orphan[] = [];
  for (const [ledgerId, bytes] of ledgers) {
    const isThere = (await context.records.latestVersion(ledgerPath(ledgerId))) !== undefined;
    if (isThere) orphans.push({ kind: 'ledger', name: String(ledgerId), bytes, partitionKey });
  }
  return orphans;
}

type Candidate = StoredObject & Partial<Pick<Orphan, 'partitionKey'>>;

interface ObjectKind {
  prefixOf(clusterId: string): string;
  unlisted(context: LogContext, objects: readonly StoredObject[], store: ObjectStore): Promise<Candidate[]>;
}

/** In the order of their prefixes, so that a key says where to go on from. */
const OBJECT_KINDS: readonly ObjectKind[] = [
  { prefixOf: segmentsPrefix, unlisted: unlistedSegments },
  { prefixOf: sharedPrefix, unlisted: unlistedShared },
  STATE_OBJECTS,
];

export async function findOrphanedObjects(
  context: LogContext,
  after: string | undefined,
): Promise<ObjectOrphanPage> {
  const { bucket, records } = context;
  if ((await records.latestVersion(STORE_PATH)) === undefined)
    return { orphans: [], unidentified: [], examinedCount: 0, next: undefined };
  if (!bucket) throw noObjectStore();
  const { store } = bucket;
  const { objects, kind } = await nextPage(store, await bucket.confirm(), after);
  const candidates: Candidate[] = kind ? await kind.unlisted(context, objects, store) : [];
  const doomed = candidates.length > 0 ? await doomedKeys(records) : new Set<string>();
  const orphans: Orphan[] = [];
  const unidentified: string[] = [];
  const areLeft = await pLimit(PARTITIONS_AT_ONCE).map(
    candidates,
    async ({ key }) => !doomed.has(key) && (await isThere(store, key)),
  );
  for (const { key, bytes, partitionKey } of candidates.filter((_, at) => areLeft[at])) {
    const name = objectUrl(store, key);
    if (partitionKey === undefined && placeOfSegment(key)) unidentified.push(name);
    else orphans.push({ kind: 'object', name, bytes, partitionKey });
  }
  return { orphans, unidentified, examinedCount: objects.length, next: objects.at(-1)?.key };
}

async function nextPage(
  store: ObjectStore,
  clusterId: string,
  after: string | undefined,
): Promise<{ objects: StoredObject[]; kind?: ObjectKind }> {
  for (const kind of OBJECT_KINDS) {
    const objects = await store.list(kind.prefixOf(clusterId), after);
    if (objects.length > 0) return { objects, kind };
  }
  return { objects: [] };
}

async function unlistedSegments(
  context: LogContext,
  objects: readonly StoredObject[],
  store: ObjectStore,
): Promise<Candidate[]> {
  const byFolder = new Map<string | undefined, StoredObject[]>();
  for (const object of objects.filter(({ key }) => !tableOfMetadata(key))) {
    const folder = placeOfSegment(object.key)?.folder;
    byFolder.set(folder, [...(byFolder.get(folder) ?? []), object]);
  }
  const unlisted = await pLimit(PARTITIONS_AT_ONCE).map(byFolder.values(), (some) =>
    unlistedObjects(context, store, some),
  );
  const metadata = objects.filter(({ key }) => tableOfMetadata(key));
  return [...unlisted.flat(), ...(await unlistedTableFiles(context, store, metadata))];
}

/** Of one folder's objects. If none of them can say whose it is, they are all returned, with no partition. */
async function unlistedObjects(
  context: LogContext,
  store: ObjectStore,
  objects: readonly StoredObject[],
): Promise<Candidate[]> {
  const partitionKey = await partitionOf(store, objects);
  const index = partitionKey === undefined ? undefined : await SegmentIndex.load(context, partitionKey);
  const { tier, compacted } = index?.head ?? {};
  const compactedKeys = compacted?.segments.map((segment) => objectCopyOf(segment)?.key) ?? [];
  const namedInHead = new Set([...(tier?.uploads ?? []), compacted?.writing?.key, ...compactedKeys]);
  const unlisted: StoredObject[] = [];
  for (const object of objects) {
    if (namedInHead.has(object.key)) continue;
    const segment = await index?.segmentAt(placeOfSegment(object.key)?.firstOffset ?? 0);
    if (!segment || objectCopyOf(segment)?.key !== object.key) unlisted.push(object);
  }
  return unlisted.map((object) => ({ ...object, partitionKey }));
}

async function partitionOf(
  store: ObjectStore,
  objects: readonly StoredObject[],
): Promise<string | undefined> {
  for (const object of objects.filter(({ key }) => placeOfSegment(key))) {
    try {
      return (await SegmentObject.describe(store, object)).description.partitionKey;
    } catch (error) {
      if (!isObjectFault(error)) throw error;
    }
  }
  return undefined;
}

/** By a listing, since somebody else's object may have any name. */
async function isThere(store: ObjectStore, key: string): Promise<boolean> {
  const [first] = await store.list(key);
  return first?.key === key;
}
