import type { Records } from '@varve/metadata';
import { dataOf, readRecords } from '../../stored-records.ts';
import type { Deployment } from '../deployment.ts';

/** As much of a partition's record, or of one of its pages, as this check needs. */
interface IndexRecord {
  readonly startOffset?: number;
  readonly recent?: readonly Segment[];
  readonly segments?: readonly Segment[];
  readonly truncatedOffset?: number;
  readonly compacted?: {
    readonly segments: readonly Segment[];
    readonly writing?: object;
    readonly isHistory: boolean;
    readonly endOffset: number;
  };
  readonly tier?: {
    readonly freshOffset?: number;
    readonly copiedBytes: number;
    readonly remoteBytes: number;
  };
}

interface Segment {
  readonly endOffset: number;
  readonly bytes: number;
  readonly copies: readonly {
    readonly kind: string;
    readonly key?: string;
    readonly parquet?: { readonly rowCount: number };
  }[];
}

interface Deletion {
  readonly keys: readonly string[];
  readonly againAt?: number;
  readonly notBefore?: number;
}

/**
 * Every closed segment of a tiered partition has its object, and every object and upload is accounted for.
 * @param kinds matches the keys of the objects that must be listed or doomed
 */
export async function findObjectFlaw(
  { console, bucket, world }: Deployment,
  kinds = /\.seg$/,
): Promise<string | undefined> {
  const listed: Segment[] = [];
  for (const { path, segments, tier, compacted } of await partitionsIn(console.records)) {
    const flaw = findTierFlaw(segments, tier);
    if (flaw) return `${path} ${flaw}`;
    if (compacted?.writing) return `${path} has a compacted segment that nobody finishes`;
    const isUncopied = compacted?.segments.some((segment) => !has(segment, 'object'));
    if (isUncopied && tier?.freshOffset !== undefined)
      return `${path} has a compacted segment that is not copied`;
    listed.push(...segments, ...(compacted?.segments ?? []));
  }
  const keys = new Set(listed.flatMap(({ copies }) => copies.flatMap(({ key }) => key ?? [])));
  const missing = [...keys].find((key) => !bucket.objects.has(key));
  if (missing) return `the object ${missing} is listed, and missing`;

  const deletions = [...(await readRecords(console.records, '/object-deletions')).values()].map(
    dataOf<Deletion>,
  );
  const overdue = deletions.find(({ againAt, notBefore }) => (againAt ?? notBefore) === undefined);
  if (overdue) return `nobody deletes ${overdue.keys}`;
  // An upload that was given up can land late, and is then there until its second deletion.
  const awaited = new Set(deletions.flatMap((deletion) => deletion.keys));
  const stored = [...bucket.objects.keys()].filter((key) => kinds.test(key) && !keys.has(key));
  const stray = [...stored, ...[...bucket.drafts].map(({ key }) => key)].find((key) => !awaited.has(key));
  if (stray) return `nothing refers to the object or upload ${stray}`;
  world.coverage.count(
    'segment left in the object store alone',
    listed.filter((each) => !has(each, 'ledger')).length,
  );
  return undefined;
}

/** The Parquet files that tables should have, and some object of a tiered partition that is not one yet. */
export async function listedFiles({
  console,
}: Deployment): Promise<{ files: string[]; unconverted: string | undefined }> {
  const files: string[] = [];
  let unconverted: string | undefined;
  for (const { segments, compacted, tier, truncatedOffset = 0 } of await partitionsIn(console.records)) {
    const history = compacted?.isHistory ? compacted.segments : [];
    const rawOffset = history.length > 0 ? (compacted?.endOffset ?? 0) : 0;
    const visible = [...history, ...segments.filter(({ endOffset }) => endOffset > rawOffset)].filter(
      ({ endOffset }) => endOffset > truncatedOffset,
    );
    for (const { key, parquet } of visible.flatMap(({ copies }) => copies)) {
      if (key && parquet?.rowCount) files.push(key);
      if (key && !parquet && tier?.freshOffset !== undefined) unconverted = key;
    }
  }
  return { files, unconverted };
}

/** Each with its kept raw segments. */
async function partitionsIn(
  records: Records,
): Promise<(IndexRecord & { path: string; segments: Segment[] })[]> {
  await records.sync();
  const index = [...(await readRecords(records, '/partitions'))].map(([path, bytes]) => ({
    path,
    ...dataOf<IndexRecord>(bytes),
  }));
  return index.flatMap((head) => {
    const { path, startOffset, recent = [] } = head;
    if (startOffset === undefined) return [];
    const paged = index.flatMap((page) => (page.path.startsWith(`${path}/`) ? (page.segments ?? []) : []));
    return { ...head, segments: [...paged, ...recent].filter(({ endOffset }) => endOffset > startOffset) };
  });
}

function findTierFlaw(segments: readonly Segment[], tier: IndexRecord['tier']): string | undefined {
  const bytesOf = (some: readonly Segment[]): number => some.reduce((sum, { bytes }) => sum + bytes, 0);
  const copied = segments.filter((segment) => has(segment, 'object'));
  const remote = segments.filter((segment) => !has(segment, 'ledger'));
  if (bytesOf(copied) !== (tier?.copiedBytes ?? 0) || bytesOf(remote) !== (tier?.remoteBytes ?? 0))
    return `miscounts its segments, as ${JSON.stringify(tier)}`;
  const isTiered = tier?.freshOffset !== undefined;
  return isTiered && copied.length < segments.length ? 'has a segment that is not copied' : undefined;
}

function has({ copies }: Segment, kind: string): boolean {
  return copies.some((copy) => copy.kind === kind);
}
