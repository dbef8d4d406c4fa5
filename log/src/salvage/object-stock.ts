import type { Image } from '@varve/metadata';
import { isObjectFault, listAll, type ObjectStore, type StoredObject, toError } from '@varve/runtime';
import pLimit from 'p-limit';
import type { Span } from '../entry.ts';
import { DELETIONS_PATH, deletionRecord } from '../objects/deletion-records.ts';
import type { Description } from '../objects/object-format.ts';
import { markersPrefix, placeOfSegment, segmentsPrefix } from '../objects/object-keys.ts';
import { SegmentObject } from '../objects/segment-object.ts';
import { checkMarker, STORE_PATH, storeRecord } from '../objects/store-marker.ts';
import { type Compacted, HEAD_PATHS, headRecord, PAGE_PATHS, pageRecord } from '../segments/index-records.ts';
import { type ObjectCopy, objectCopyOf, type Segment } from '../segments/segment.ts';
import type { ListPiece } from './restored-list.ts';
import { retiredKeysIn } from './table-image.ts';

const DESCRIBED_AT_ONCE = 32;
const CLUSTER_FOLDER = /^([0-9a-f]{32})\//;
const DELETIONS = new RegExp(`^${DELETIONS_PATH}/[^/]+/[^/]+$`);

/** One that the backup does not list, as it describes itself. */
export interface FoundObject extends Description {
  readonly copy: ObjectCopy;
  readonly storedAt: number;
}

/** What the object store has of one partition. */
export interface StoredPart {
  /** In order, each with its object alone. */
  readonly segments: readonly Segment[];
  /** Offsets within them that had been skipped when they were copied. */
  readonly gaps: readonly Span[];
  /** How far it had been truncated when they were, or zero. */
  readonly truncatedOffset: number;
}

/** The segments that are in a cluster's object store, for a restore. */
export class ObjectStock {
  readonly found: FoundObject[] = [];
  /** Why some objects could not say whose they are. */
  readonly faults: string[] = [];
  /** When the newest object was stored. */
  latestAt = 0;
  private readonly keys = new Set<string>();
  private readonly byPartition = new Map<string, FoundObject[]>();

  /** Nothing if the cluster has never used this store. Otherwise the image is left with a record of it. */
  static async take(store: ObjectStore, image: Image): Promise<ObjectStock | undefined> {
    const { clusterId } = image.header;
    const recorded = image.get(storeRecord, STORE_PATH);
    if (recorded) await checkMarker(store, clusterId, recorded);
    const [marker] = await store.list(markersPrefix(clusterId));
    if (!marker) return undefined;
    const name = marker.key.slice(markersPrefix(clusterId).length);
    image.put(storeRecord, STORE_PATH, recorded ?? { marker: name, url: store.url });

    const stock = new ObjectStock();
    const deleted = image.paths(DELETIONS).flatMap((path) => image.get(deletionRecord, path)?.keys ?? []);
    const doomed = new Set([...deleted, ...retiredKeysIn(image)]);
    const listed = keysListedIn(image);
    const unknown: StoredObject[] = [];
    for await (const object of listAll(store, segmentsPrefix(clusterId))) {
      if (!placeOfSegment(object.key) || doomed.has(object.key)) continue;
      stock.keys.add(object.key);
      stock.latestAt = Math.max(stock.latestAt, object.storedAt);
      if (!listed.has(object.key)) unknown.push(object);
    }
    await pLimit(DESCRIBED_AT_ONCE).map(unknown, (object) => stock.describe(store, object));
    return stock;
  }

  has(key: string): boolean {
    return this.keys.has(key);
  }

  /** A segment may have several objects, from tries that were given up. The listed one counts, or else the last. */
  partOf(partitionKey: string, filed: readonly Segment[]): StoredPart {
    const found = (this.byPartition.get(partitionKey) ?? []).toSorted((a, b) => a.storedAt - b.storedAt);
    const bySpan = new Map<string, Dated>();
    for (const { segment, copy, ledgerId } of found.filter(({ compacted }) => !compacted))
      bySpan.set(spanOf(segment), {
        ...segment,
        copies: [{ ...copy, isUnverified: true }],
        serial: ledgerId,
      });
    for (const segment of filed) {
      const copy = objectCopyOf(segment);
      if (copy && this.has(copy.key)) bySpan.set(spanOf(segment), { ...segment, copies: [copy], serial: -1 });
    }
    const segments = newestAmong([...bySpan.values()]);
    const truncatedOffset = found.reduce((most, each) => Math.max(most, each.truncatedOffset ?? 0), 0);
    return { segments, gaps: found.flatMap(({ gaps }) => gaps), truncatedOffset };
  }

  /** The objects of a partition's compacted list, and of any that it has had or might have had. */
  compactedOf(partitionKey: string, { segments, isHistory }: Compacted): ListPiece[] {
    const listed = segments.flatMap((segment) => {
      const copy = objectCopyOf(segment);
      return copy && this.has(copy.key) ? { segment: { ...segment, copies: [copy] }, isHistory } : [];
    });
    const found = (this.byPartition.get(partitionKey) ?? []).flatMap(
      ({ segment, ledgerId, copy, compacted }) =>
        compacted ? { segment: { ...segment, serial: ledgerId, copies: [copy] }, ...compacted } : [],
    );
    return [...found, ...listed];
  }

  /** Why some objects have no place among these partitions. They are left where they are. */
  unplacedAmong(partitionKeys: ReadonlySet<string>): string[] {
    const strays = this.found
      .filter(({ partitionKey }) => !partitionKeys.has(partitionKey))
      .map(({ copy, partitionKey }) => `the object ${copy.key} is of ${partitionKey}, which is unknown`);
    return [...this.faults, ...strays].sort();
  }

  private async describe(store: ObjectStore, object: StoredObject): Promise<void> {
    try {
      const { copy, description } = await SegmentObject.describe(store, object);
      const found = { ...description, copy, storedAt: object.storedAt };
      this.found.push(found);
      const siblings = this.byPartition.get(found.partitionKey);
      if (siblings) siblings.push(found);
      else this.byPartition.set(found.partitionKey, [found]);
    } catch (error) {
      if (!isObjectFault(error)) throw error;
      this.faults.push(toError(error).message);
    }
  }
}

type Dated = Segment & { readonly serial: number };

function spanOf({ firstOffset, endOffset }: Span): string {
  return `${firstOffset}-${endOffset}`;
}

/** In order. A diskless partition's segment can take in earlier ones, whose objects may still be there. */
function newestAmong(segments: readonly Dated[]): Segment[] {
  const kept: Dated[] = [];
  for (const segment of segments.toSorted((a, b) => a.firstOffset - b.firstOffset || b.serial - a.serial)) {
    const last = kept.at(-1);
    if (!last || last.endOffset <= segment.firstOffset) kept.push(segment);
    else if (last.serial < segment.serial) kept.splice(-1, 1, segment);
  }
  return kept.map(({ serial: _, ...segment }) => segment);
}

/** Whether the backup says that the cluster had used an object store. */
export function hadObjectStore(image: Image): boolean {
  return image.get(storeRecord, STORE_PATH) !== undefined;
}

/** The ids of the clusters that have used a store. */
export async function clustersIn(store: ObjectStore): Promise<string[]> {
  const clusterIds = new Set<string>();
  for (let page = await store.list(''), last = page.at(-1); last; last = page.at(-1)) {
    for (const { key } of page) clusterIds.add(CLUSTER_FOLDER.exec(key)?.[1] ?? '');
    // A tilde sorts after every key of ours, so the rest of the folder is passed over.
    page = await store.list('', last.key.replace(/^([^/]*)\/[ -}].*/s, '$1/~'));
  }
  clusterIds.delete('');
  return [...clusterIds];
}

function keysListedIn(image: Image): Set<string> {
  const heads = image.paths(HEAD_PATHS).flatMap((path) => image.get(headRecord, path) ?? []);
  const segments = [
    ...heads.flatMap(({ recent, compacted }) => [...recent, ...(compacted?.segments ?? [])]),
    ...image.paths(PAGE_PATHS).flatMap((path) => listedInPage(image, path)),
  ];
  return new Set(segments.flatMap((segment) => objectCopyOf(segment)?.key ?? []));
}

/** A backup is no snapshot, so it may have a page that is newer than its head, and that a restore ignores. */
function listedInPage(image: Image, path: string): Segment[] {
  const parts = path.split('/');
  const head = image.get(headRecord, parts.slice(0, -2).join('/'));
  const isInUse = head !== undefined && Number(parts.at(-1)) < head.endPage;
  return isInUse ? (image.get(pageRecord, path)?.segments ?? []) : [];
}
