import { createReadStream } from 'node:fs';
import { resolve } from 'node:path';
import type { RestoreContext } from '@varve/bookie/cluster';
import {
  formatRange,
  type RestoreOptions,
  type RestoreReport,
  restoreBackup,
  restoreFromObjects,
} from '@varve/broker';
import { Image } from '@varve/metadata';
import { FormatError, invariant, isoTime, SetupError, Teardown, toError } from '@varve/runtime';
import { PLAIN_LINKS } from '@varve/runtime/real';
import type { RestoreConfig } from '../config/backup-options.ts';
import { openControlPlane } from '../control-plane.ts';
import { openObjectStore } from '../object-store.ts';
import { operatorName } from '../operator-acts.ts';
import { printableJson } from '../output/escapes.ts';
import { print, remark } from '../output/streams.ts';
import { type Row, table } from '../output/table.ts';
import { lossTable } from './loss-table.ts';
import { withStandaloneMetadata } from './standalone-metadata.ts';
import { withMetadata } from './with-metadata.ts';

type Restorer = (context: RestoreContext, options: RestoreOptions) => Promise<RestoreReport>;

export async function restore(file: string | undefined, config: RestoreConfig): Promise<void> {
  const restorer = file === undefined ? fromObjects(config) : await fromBackup(file, config);
  const report = await inTarget(config, async (context) => {
    const teardown = new Teardown();
    const address = config['object-store'];
    const options = {
      without: config.without,
      waitMs: config.wait,
      replaceUnused: config['replace-unused'],
      trustRetention: config['trust-retention'],
      store: address && (await openObjectStore(context.runtime, address, teardown)),
      by: operatorName(),
      progress: remark,
    };
    return restorer(context, options).finally(() => teardown.run());
  });
  await print(`${config.json ? printableJson(report, 2) : describe(report)}\n`);
}

async function fromBackup(file: string, config: RestoreConfig): Promise<Restorer> {
  const misplaced = (['data-dir', 'cluster'] as const).find((key) => config[key] !== undefined);
  if (misplaced)
    throw new SetupError(`--${misplaced} is for a restore with no backup`, 'leave out one or the other');
  const image = await readImage(file);
  return (context, options) => restoreBackup(context, image, options);
}

function fromObjects(config: RestoreConfig): Restorer {
  if (!config['object-store'])
    throw new SetupError(
      'there is nothing to restore from',
      'give a file from varve backup, or --object-store',
    );
  return (context, { store, ...options }) => {
    invariant(store, 'the store that was named is open');
    return restoreFromObjects(context, { ...options, store, clusterId: config.cluster });
  };
}

/** A directory wins, since the metadata may have come from a variable. */
function inTarget<T>(config: RestoreConfig, use: (context: RestoreContext) => Promise<T>): Promise<T> {
  const { metadata, 'data-dir': directory } = config;
  if (directory !== undefined) {
    const rpc = openControlPlane(PLAIN_LINKS);
    return withStandaloneMetadata(resolve(directory), (runtime, records) => use({ runtime, records, rpc }));
  }
  if (metadata === undefined)
    throw new SetupError('--metadata is missing', 'give the ZooKeeper to restore into');
  return withMetadata({ ...config, metadata }, (runtime, records, rpc) => use({ runtime, records, rpc }), {
    mayBeEmpty: true,
  });
}

async function readImage(file: string): Promise<Image> {
  try {
    return await Image.read(createReadStream(file));
  } catch (cause) {
    const remedy = cause instanceof FormatError ? 'nothing was written' : 'give a file from varve backup';
    throw new SetupError(`cannot restore ${file}: ${toError(cause).message}`, remedy, { cause });
  }
}

function describe(report: RestoreReport): string {
  const { clusterId, backupTakenAt, bookies, lost, awaited } = report;
  const absent = bookies.absent.length > 0 ? `, and without ${bookies.absent.join(', ')}` : '';
  const source = backupTakenAt === undefined ? 'the object store' : `its backup of ${isoTime(backupTakenAt)}`;
  return [
    `Restored cluster ${clusterId} from ${source}, ` +
      `with the bookies ${bookies.present.join(', ') || '(none)'}${absent}.`,
    ...section(
      backupTakenAt === undefined ? 'Topics' : 'Topics created since the backup',
      ['TOPIC'],
      report.newTopics.map((topic) => [topic]),
    ),
    ...section(
      'Created since the backup, with no message found, so create them and their subscriptions again',
      ['TOPIC'],
      report.forgottenTopics.map((topic) => [topic]),
    ),
    ...section(
      'Recovered from the bookies and the object store',
      ['TOPIC', 'OFFSETS'],
      report.recovered.map((range) => [range.topic, formatRange(range)]),
    ),
    ...section(
      'Unreadable until one of these bookies returns, or "varve loss skip" gives them up',
      ['TOPIC', 'OFFSETS', 'BOOKIES'],
      awaited.map((range) => [range.topic, formatRange(range), range.bookies.join(', ')]),
    ),
    ...section(
      'Ledgers of no topic, which are kept',
      ['LEDGER', 'BYTES', 'LABEL'],
      report.unclaimedLedgers.map(({ ledgerId, bytes, label }) => [ledgerId, bytes, label]),
    ),
    ...section(
      'Objects that could not be placed, which are kept',
      ['PROBLEM'],
      report.unplacedObjects.map((problem) => [problem]),
    ),
    ...section(
      'Retention is paused. Check the settings, and run "varve tenant set TENANT --unset retention.paused" for',
      ['TENANT'],
      report.pausedTenants.map((tenant) => [tenant]),
    ),
    ...(lost.length > 0 ? [`Lost, as "varve loss list" will go on showing:\n${lossTable(lost)}`] : []),
    ...(lost.length + awaited.length === 0 ? ['No message was found to be lost.'] : []),
  ].join('\n\n');
}

function section(title: string, head: Row, rows: readonly Row[]): string[] {
  return rows.length > 0 ? [`${title}:\n${table(head, rows)}`] : [];
}
