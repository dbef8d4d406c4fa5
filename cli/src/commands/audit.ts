import { formatRange } from '@varve/broker';
import type { CopyAudit, MissingCopy, ObjectOrphanPage, Orphan, OrphanPage } from '@varve/log';
import { VarveError } from '@varve/runtime';
import type { AuditConfig } from '../config/backup-options.ts';
import { printableJson } from '../output/escapes.ts';
import { print } from '../output/streams.ts';
import { table } from '../output/table.ts';
import { counted, size, UNKNOWN } from '../output/words.ts';
import { getFromApi } from './broker-api.ts';
import { partitionsNamed, topicPath } from './every-partition.ts';

interface Audit {
  readonly examined: { segments: number; ledgers: number; objects: number };
  readonly missing: (MissingCopy & { readonly topic: string })[];
  readonly orphaned: Orphan[];
  readonly unidentified: string[];
}

/** An orphan is no topic's, so only an audit of all topics looks for those. */
export async function auditStorage(topic: string | undefined, config: AuditConfig): Promise<void> {
  const audit: Audit = {
    examined: { segments: 0, ledgers: 0, objects: 0 },
    missing: [],
    orphaned: [],
    unidentified: [],
  };
  for await (const partition of partitionsNamed(config, topic)) await findMissing(config, partition, audit);
  if (topic === undefined) {
    audit.examined.ledgers = await findOrphans(config, '/orphaned-ledgers', 'from', audit);
    audit.examined.objects = await findOrphans(config, '/orphaned-objects', 'after', audit);
  }
  await print(`${config.json ? printableJson(audit, 2) : describe(audit, topic === undefined)}\n`);
  const { missing, orphaned, unidentified } = audit;
  if (missing.length + orphaned.length + unidentified.length === 0) return;
  const found = `${missing.length} missing and ${orphaned.length} orphaned`;
  const besides = unidentified.length > 0 ? `, and ${unidentified.length} unidentified` : '';
  throw new VarveError('AUDIT', `the audit found ${found}${besides}`);
}

async function findMissing(config: AuditConfig, topic: string, audit: Audit): Promise<void> {
  for (let from: number | undefined = 0; from !== undefined; ) {
    const page: CopyAudit = await getFromApi(
      config,
      `${topicPath(topic)}/missing-copies?from=${from}&verify=${config.verify}`,
    );
    audit.missing.push(...page.missing.map((copy) => ({ topic, ...copy })));
    audit.examined.segments += page.segmentCount;
    from = page.nextOffset;
  }
}

/** Resolves to how many it examined. */
async function findOrphans(
  config: AuditConfig,
  path: string,
  cursorName: string,
  audit: Audit,
): Promise<number> {
  let examined = 0;
  for (let query: string | undefined = ''; query !== undefined; ) {
    const page: OrphanPage<number> | ObjectOrphanPage = await getFromApi(config, path + query);
    audit.orphaned.push(...page.orphans);
    if ('unidentified' in page) audit.unidentified.push(...page.unidentified);
    examined += page.examinedCount;
    query = page.next === undefined ? undefined : `?${cursorName}=${encodeURIComponent(page.next)}`;
  }
  return examined;
}

function describe({ examined, missing, orphaned, unidentified }: Audit, soughtOrphans: boolean): string {
  const missingRows = missing.map((copy) => [
    copy.topic,
    formatRange(copy),
    copy.hasSoundCopy ? 'yes' : 'no',
    copy.problem,
  ]);
  const orphanRows = orphaned.map(({ kind, name, bytes, partitionKey }) => [
    kind,
    name,
    bytes === undefined ? UNKNOWN : size(bytes),
    partitionKey ?? UNKNOWN,
  ]);
  const others = `, ${counted(examined.ledgers, 'ledger')} and ${counted(examined.objects, 'object')}`;
  const sections = [
    `Examined ${counted(examined.segments, 'closed segment')}${soughtOrphans ? others : ''}.`,
    missing.length > 0
      ? `Missing:\n${table(['TOPIC', 'OFFSETS', 'OTHER COPY', 'PROBLEM'], missingRows)}`
      : 'Nothing is missing.',
  ];
  if (orphaned.length > 0)
    sections.push(`Orphaned:\n${table(['KIND', 'NAME', 'SIZE', 'PARTITION'], orphanRows)}`);
  else if (soughtOrphans) sections.push('Nothing is orphaned.');
  if (unidentified.length > 0) {
    const rows = unidentified.map((url) => [url]);
    sections.push(`Damaged, and perhaps in use, so keep them:\n${table(['OBJECT'], rows)}`);
  }
  return sections.join('\n');
}
