import { formatRange, type Unreadable } from '@varve/broker';
import { SetupError, VarveError } from '@varve/runtime';
import type { LossConfig, SkipConfig } from '../config/backup-options.ts';
import { printableJson } from '../output/escapes.ts';
import { print } from '../output/streams.ts';
import { type Row, table } from '../output/table.ts';
import { callBroker, getFromApi } from './broker-api.ts';
import { partitionsNamed, topicPath } from './every-partition.ts';
import { lossTable, type ShownLoss } from './loss-table.ts';

const NOTHING_UNREADABLE = 'Everything that is stored can be read.';

export async function findLosses(topic: string | undefined, config: LossConfig): Promise<void> {
  const found: (Omit<Unreadable, 'nextOffset'> & { topic: string })[] = [];
  for await (const partition of partitionsNamed(config, topic)) {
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
  const losses = await getFromApi<ShownLoss[]>(config, '/losses');
  await show(config, losses, losses.length > 0 ? lossTable(losses) : 'No loss is on record.');
}

async function* skipAll(config: SkipConfig, topic: string): AsyncGenerator<ShownLoss[]> {
  for await (const partition of partitionsNamed(config, topic)) {
    for await (const found of unreadableIn(config, partition)) {
      const ranges = found.ranges.map(({ firstOffset, endOffset }) => ({ firstOffset, endOffset }));
      yield await skip(config, partition, { ranges, subscriptions: found.subscriptions !== undefined });
    }
  }
}

async function skip(config: SkipConfig, partition: string, what: object): Promise<ShownLoss[]> {
  const body = { ...what, force: config.force, reason: config.reason };
  return (await callBroker(config, 'POST', `/api/v1${topicPath(partition)}/skip-lost`, body)) as ShownLoss[];
}

/** The answers that found something. */
async function* unreadableIn(config: LossConfig, partition: string): AsyncGenerator<Unreadable> {
  for (let from: number | undefined = 0; from !== undefined; ) {
    const found: Unreadable = await getFromApi(config, `${topicPath(partition)}/unreadable?from=${from}`);
    if (found.ranges.length > 0 || found.subscriptions) yield found;
    from = found.nextOffset;
  }
}

function verdictOn(silent: readonly string[]): string {
  return silent.length > 0 ? `no answer from ${silent.join(', ')}` : 'no copy is left';
}

async function show({ json }: LossConfig, value: unknown, text: string): Promise<void> {
  await print(`${json ? printableJson(value, 2) : text}\n`);
}
