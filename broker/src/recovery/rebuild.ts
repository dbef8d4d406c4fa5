import {
  type ChainStock,
  isPartitionScope,
  LogImage,
  type LogSources,
  mayHaveHeldMessages,
  needsObjects,
  type PartitionOutcome,
  type RestoredState,
} from '@varve/log';
import { decodeName, type Image, type Restoration } from '@varve/metadata';
import { SetupError } from '@varve/runtime';
import { partitionsOf, storedPartitions } from '../catalog/catalog-records.ts';
import { formatTopicName } from '../catalog/names.ts';
import { isDiskless, quorumsOf } from '../catalog/topic-settings.ts';
import { bundleOf, bundlePath } from '../ownership/bundle-records.ts';
import { partitionKey, topicNameOf } from '../topics/partition-key.ts';
import { parseBackground } from './background.ts';
import { CatalogImage } from './catalog-image.ts';
import { type Loss, lostMessages, rangeOf } from './loss-records.ts';
import type { Margins } from './margins.ts';
import type { RestoreReport } from './restore-report.ts';

export interface RebuildParts extends LogSources {
  readonly image: Image;
  /** Nothing if no object store was given. */
  readonly chains: ChainStock | undefined;
  readonly margins: Margins;
  readonly restoration: Restoration;
  /** Goes on the record of each loss. */
  readonly signature: Pick<Loss, 'at' | 'by' | 'reason'>;
}

export type Rebuilt = Pick<
  RestoreReport,
  'newTopics' | 'forgottenTopics' | 'recovered' | 'lost' | 'awaited' | 'unclaimedLedgers' | 'unplacedObjects'
>;

/** Brings the image of a backup up to what the bookies and the object store hold. It writes to nothing else, and deletes no data. */
export async function rebuild(parts: RebuildParts): Promise<Rebuilt> {
  const { image, stock, margins, restoration } = parts;
  const catalog = new CatalogImage(image);
  const newTopics = adoptNewerRecords(catalog, parts);
  catalog.advanceSchemas(margins.schemaVersions);
  catalog.advanceSchemaIds(margins.schemaIds);

  const logs = new LogImage(image, parts);
  const states = new Map<string, RestoredState>();
  const bundlePaths = [...logs.bundlePaths, ...(parts.chains?.bundlePaths ?? [])];
  for (const path of catalog.advanceBundles(bundlePaths, margins.epochs, restoration.firstEpoch)) {
    const onLedgers = await logs.restoreState(path);
    states.set(path, (await parts.chains?.restore(path, stock)) ?? onLedgers);
  }
  if (!parts.objects && [...states.values()].some(needsObjects)) throw objectsNeeded();

  const findings = new Findings(parts.signature);
  const topicless = new Set(logs.partitionKeys);
  const knownKeys = new Set(logs.partitionKeys);
  const hasNamelessSegment = await logs.hasNamelessSegment();
  for (const { name, topic, namespace, settings } of catalog.topics()) {
    const isBlind = !parts.hasBackup || hasNamelessSegment || stock.blindSpots >= quorumsOf(settings).ack;
    const mayBeHidden = isBlind || isDiskless(settings);
    for (const partition of partitionsOf(name, storedPartitions(topic))) {
      const key = partitionKey(topic.id, partition);
      const state = states.get(bundlePath(bundleOf(partition, namespace.bundles)));
      topicless.delete(key);
      knownKeys.add(key);
      findings.add(
        formatTopicName(partition),
        await logs.restorePartition(key, { state, mayBeHidden }),
        state,
      );
    }
  }
  // Their topics have been deleted, and a chore may yet come for them.
  for (const key of topicless) await logs.restorePartition(key, { state: undefined, mayBeHidden: false });

  const strangers = strangersIn(states, knownKeys);
  // Their quorums went with them, so one blind spot could hide a ledger.
  const isAnyHidden = hasNamelessSegment || stock.blindSpots > 0;
  for (const { topic, mayHaveHeld } of strangers)
    if (mayHaveHeld || isAnyHidden) findings.addUntraceable(topic);

  const unclaimedLedgers = logs.keepUnclaimed().map(({ ledgerId, ledger }) => ({
    ledgerId,
    label: ledger.label,
    bytes: ledger.end.bytes,
  }));
  const { recovered, lost, awaited } = findings;
  const forgottenTopics = strangers.map(({ topic }) => topic).sort();
  const unplacedObjects = parts.objects?.unplacedAmong(knownKeys) ?? [];
  return { newTopics, forgottenTopics, recovered, lost, awaited, unclaimedLedgers, unplacedObjects };
}

export function objectsNeeded(): SetupError {
  const problem =
    'the cluster has tiered or diskless topics, whose segments may be in its object store alone';
  return new SetupError(problem, "run the restore with the brokers' --object-store");
}

interface Stranger {
  readonly topic: string;
  readonly mayHaveHeld: boolean;
}

/** The partitions that a state log has something of, and nothing else does. */
function strangersIn(states: ReadonlyMap<string, RestoredState>, knownKeys: ReadonlySet<string>): Stranger[] {
  const mayHaveHeld = new Map<string, boolean>();
  for (const [path, state] of states) {
    const [, , tenant = '', namespace = ''] = path.split('/').map(decodeName);
    for (const key of state.table.scopeNames()) {
      if (!isPartitionScope(key) || knownKeys.has(key)) continue;
      const topic = formatTopicName(topicNameOf({ tenant, namespace }, key));
      mayHaveHeld.set(topic, mayHaveHeld.get(topic) || mayHaveHeldMessages(state, key));
    }
  }
  return Array.from(mayHaveHeld, ([topic, held]) => ({ topic, mayHaveHeld: held }));
}

/** Returns the names of the topics that are new. */
function adoptNewerRecords(catalog: CatalogImage, { ledgers, stock, objects }: RebuildParts): string[] {
  const names = new Set<string>();
  const ofLedgers = [...stock.ledgers.values()].map(({ ledgerId, provenance }) => ({
    ledgerId,
    background: provenance?.background ?? '',
  }));
  // An object's are no older than those of the ledger that it was copied from.
  const oldestFirst = [...ofLedgers, ...(objects?.found ?? [])].sort((a, b) => a.ledgerId - b.ledgerId);
  for (const { ledgerId, background: text } of oldestFirst) {
    const background = ledgerId >= ledgers.horizon && parseBackground(text);
    if (background && catalog.adopt(background))
      names.add(formatTopicName({ ...background.name, partition: undefined }));
  }
  return [...names].sort();
}

class Findings {
  readonly recovered: Rebuilt['recovered'][number][] = [];
  readonly lost: Loss[] = [];
  readonly awaited: Rebuilt['awaited'][number][] = [];
  private readonly signed: Pick<Loss, 'cause' | 'at' | 'by' | 'reason'>;

  constructor(signature: RebuildParts['signature']) {
    this.signed = { cause: 'restore', ...signature };
  }

  /** For a partition of which not even the offsets are known. */
  addUntraceable(topic: string): void {
    this.lost.push({ kind: 'messages', topic, firstOffset: 0, ...this.signed });
  }

  add(topic: string, outcome: PartitionOutcome, state: RestoredState | undefined): void {
    const { signed } = this;
    for (const span of outcome.recovered) this.recovered.push({ topic, ...span });
    if (state?.isSetBack) this.lost.push({ kind: 'subscriptions', topic, ...signed });
    for (const hole of outcome.lost) this.lost.push({ ...lostMessages(topic, hole), ...signed });
    for (const hole of outcome.awaited) this.awaited.push({ topic, ...rangeOf(hole), bookies: hole.silent });
  }
}
