import { formatRange, formatTopicName, parseTopicName, type Unreadable } from '@varve/broker';
import { SetupError, VarveError } from '@varve/runtime';
import { adminAt } from '../access/admin-at.ts';
import { credentialsOf } from '../access/client-credentials.ts';
import type { LossConfig, SkipConfig } from '../config/backup-options.ts';
import { printableJson } from '../output/escapes.ts';
import { print } from '../output/streams.ts';
import { type Row, table } from '../output/table.ts';
import { callBroker } from './broker-api.ts';
import { lossTable, type ShownLoss } from './loss-table.ts';

const NOTHING_UNREADABLE = 'Everything that is stored can be read.';

interface Named {
  readonly name: string;
  readonly partitions?: number;
}

export async function findLosses(topic: string | undefined, config: LossConfig): Promise<void> {
  const found: (Omit<Unreadable, 'nextOffset'> & { topic: string })[] = [];
  for await (const partition of topic === undefined ? everyPartition(config) : partitionsOf(config, topic)) {
    for await (const { ranges, subscriptions } of unreadableIn(config, partition))
      found.push({ topic: partition, ranges, subscriptions });
  }
  const rows = found.flatMap(({ topic, ranges, subscriptions }): Row[] => [
    ...(subscriptions ? [[topic, 'subscriptions', verdictOn(subscriptions.silent)]] : []),
    ...ranges.map((range) => [topic, `offsets ${formatRange(range)}`, verdictOn(range.silent)]),
  ]);
  await show(
    config,
    found,
    rows.length > 0 ? table(['TOPIC', 'UNREADABLE', 'WHY'], rows) : NOTHING_UNREADABLE,
  );
}

export async function skipLosses(topic: string, config: SkipConfig): Promise<void> {
  const { all, offsets, subscriptions } = config;
  if (all === (offsets !== undefined || subscriptions))
    throw new SetupError('say what to skip', 'give either --all, or --offsets and --subscriptions as needed');
  const skipped: ShownLoss[] = [];
  try {
    if (!all) skipped.push(...(await skip(config, topic, { ranges: offsets, subscriptions })));
    else for await (const losses of skipAll(config, topic)) skipped.push(...losses);
  } catch (error) {
    // What was skipped before the refusal stays skipped.
    if (skipped.length > 0) await show(config, skipped, lossTable(skipped));
    if (!(error instanceof VarveError)) throw error;
    throw new VarveError(error.code, error.message.replace(/use force$/, 'use --force'));
  }
  await show(config, skipped, skipped.length > 0 ? lossTable(skipped) : NOTHING_UNREADABLE);
}

export async function showLosses(config: LossConfig): Promise<void> {
  const losses = await get<ShownLoss[]>(config, '/losses');
  await show(config, losses, losses.length > 0 ? lossTable(losses) : 'No loss is on record.');
}

async function* skipAll(config: SkipConfig, topic: string): AsyncGenerator<ShownLoss[]> {
  for await (const partition of partitionsOf(config, topic)) {
    for await (const found of unreadableIn(config, partition)) {
      const ranges = found.ranges.map(({ firstOffset, endOffset }) => ({ firstOffset, endOffset }));
      yield await skip(config, partition, { ranges, subscriptions: found.subscriptions !== undefined });
    }
  }
}

async function skip(config: SkipConfig, partition: string, what: object): Promise<ShownLoss[]> {
  const body = { ...what, force: config.force, reason: config.reason };
  return (await callBroker(config, 'POST', `/api/v1${pathOf(partition)}/skip-lost`, body)) as ShownLoss[];
}

/** The answers that found something. */
async function* unreadableIn(config: LossConfig, partition: string): AsyncGenerator<Unreadable> {
  for (let from: number | undefined = 0; from !== undefined; ) {
    const found: Unreadable = await get(config, `${pathOf(partition)}/unreadable?from=${from}`);
    if (found.ranges.length > 0 || found.subscriptions) yield found;
    from = found.nextOffset;
  }
}

async function* everyPartition(config: LossConfig): AsyncGenerator<string> {
  const admin = adminAt(config.url, await credentialsOf(config));
  for (const tenant of await get<Named[]>(config, '/tenants')) {
    for (const namespace of await get<Named[]>(config, `/tenants/${escaped(tenant.name)}/namespaces`)) {
      const topics = await admin.topics.list(namespace.name);
      yield* topics.filter(({ name }) => name.startsWith('persistent:')).flatMap(namesIn);
    }
  }
}

async function* partitionsOf(config: LossConfig, topic: string): AsyncGenerator<string> {
  const name = parseTopicName(topic);
  yield* name.partition === undefined ? namesIn(await get(config, pathOf(topic))) : [formatTopicName(name)];
}

function namesIn({ name, partitions }: Named): string[] {
  return partitions ? Array.from({ length: partitions }, (_, index) => `${name}-partition-${index}`) : [name];
}

function verdictOn(silent: readonly string[]): string {
  return silent.length > 0 ? `no answer from ${silent.join(', ')}` : 'no copy is left';
}

function pathOf(topic: string): string {
  return `/topics/${escaped(formatTopicName(parseTopicName(topic)).replace('://', '/'))}`;
}

function escaped(name: string): string {
  return name.split('/').map(encodeURIComponent).join('/');
}

async function get<T>(config: LossConfig, path: string): Promise<T> {
  return (await callBroker(config, 'GET', `/api/v1${path}`)) as T;
}

async function show({ json }: LossConfig, value: unknown, text: string): Promise<void> {
  await print(`${json ? printableJson(value, 2) : text}\n`);
}
