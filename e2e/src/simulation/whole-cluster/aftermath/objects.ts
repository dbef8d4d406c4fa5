import type { Deployment } from '../deployment.ts';
import { dataOf } from '../observer.ts';
import { readRecords } from './survey.ts';

/** As much of a partition's record, or of one of its pages, as this check needs. */
interface IndexRecord {
  readonly startOffset?: number;
  readonly recent?: readonly Segment[];
  readonly segments?: readonly Segment[];
  readonly compacted?: { readonly segments: readonly Segment[]; readonly writing?: object };
  readonly tier?: {
    readonly freshOffset?: number;
    readonly copiedBytes: number;
    readonly remoteBytes: number;
  };
}

interface Segment {
  readonly endOffset: number;
  readonly bytes: number;
  readonly copies: readonly { readonly kind: string; readonly key?: string }[];
}

interface Deletion {
  readonly keys: readonly string[];
  readonly againAt?: number;
}

/**
 * Every closed segment of a tiered partition has its object, and every object and upload is accounted for.
 * @param kinds matches the keys of the objects that must be listed or doomed
 */
export async function findObjectFlaw(
  { console, bucket, world }: Deployment,
  kinds = /\.seg$/,
): Promise<string | undefined> {
  await console.records.sync();
  const index = [...(await readRecords(console.records, '/partitions'))].map(([path, bytes]) => ({
    path,
    ...dataOf<IndexRecord>(bytes),
  }));
  const listed: Segment[] = [];
  for (const { path, startOffset, recent = [], tier, compacted } of index) {
    if (startOffset === undefined) continue;
    const paged = index.flatMap((page) => (page.path.startsWith(`${path}/`) ? (page.segments ?? []) : []));
    const segments = [...paged, ...recent].filter(({ endOffset }) => endOffset > startOffset);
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
  const overdue = deletions.find(({ againAt }) => againAt === undefined);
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
