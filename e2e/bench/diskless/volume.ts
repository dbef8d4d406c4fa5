import { randomBytes } from 'node:crypto';
import { setTimeout as sleep } from 'node:timers/promises';
import { DEFAULT_DISKLESS_TUNING } from '@varve/log';
import { KiB, MiB } from '@varve/runtime';
import { S3Store } from '@varve/runtime/s3';
import { eventually, type S3Server } from '@varve/testing';
import type { LocalCluster } from '../../src/cluster/local-cluster.ts';
import { launchVarve } from '../../src/varve-process.ts';
import { metricOf } from '../cluster/store-stage.ts';
import type { Report } from '../scenario.ts';
import { ADDED_DELAY_MS, clientsOf, producersOf, sumOf, tailsOf } from './stage.ts';

const SECONDS = 12;
const COSTED_SECONDS = 60;
/** As many as three brokers have with 16 MiB from each of two producers. */
const RAW_UPLOADS_AT_ONCE = 24;
const GB = 1e9;
const REQUESTS = 'varve_object_requests_total';
const PUTS = /kind="(put|put_part|begin_upload|complete_upload|list|abort_uploads)"/;

/** With whatever filing falls due meanwhile, between two runs of raw uploads on an idle server. */
export async function measureThroughput(
  cluster: LocalCluster,
  s3: S3Server,
  scale: number,
  report: Report,
): Promise<void> {
  const seconds = SECONDS * scale;
  const topic = { name: 'flat-out', partitions: 30 };
  const producers = [...(await producersOf(cluster, topic)), ...(await clientsOf(cluster, topic))];
  const produce = async (duration: number): Promise<number> =>
    (sumOf(await Promise.all(producers.map((producer) => producer.produceFlatOut(duration)))) * KiB) / MiB;
  const rawBefore = await rawMiBPerSecond(s3, seconds);
  await produce(2 * seconds);
  const startMs = performance.now();
  const mibPerSecond = (await produce(seconds)) / ((performance.now() - startMs) / 1000);
  await untilFiled(cluster);
  const raw = [rawBefore, await rawMiBPerSecond(s3, seconds)];
  const ratio = mibPerSecond / (sumOf(raw) / raw.length);
  report(
    'diskless: throughput',
    { mibPerSecond, rawMiBPerSecond: raw, ratio },
    { 'at least 0.7': ratio >= 0.7 },
  );
  await Promise.all(producers.map((producer) => producer.close()));
}

/** Counts every request from a byte's arrival, through one group's read of it, to its filing. */
export async function measureCost(cluster: LocalCluster, scale: number, report: Report): Promise<void> {
  const seconds = COSTED_SECONDS * scale;
  const topic = { name: 'costed', partitions: 30 };
  const producers = await producersOf(cluster, topic);
  const tails = await tailsOf(cluster, topic);
  const count = (): Promise<number[]> =>
    Promise.all([
      metricOf(cluster, REQUESTS, PUTS),
      metricOf(cluster, REQUESTS, /kind="get"/),
      metricOf(cluster, 'varve_cross_zone_bytes_total'),
    ]);
  const before = await count();
  const records = sumOf(await Promise.all(producers.map((producer) => producer.produceFlatOut(seconds))));
  await Promise.all([
    ...tails.map((tail) => tail.finish()),
    ...producers.map((producer) => producer.close()),
  ]);
  if (sumOf(tails.map(({ recordCount }) => recordCount)) < records)
    throw new Error('not all that was written was read');
  await untilFiled(cluster);
  const writtenGB = (records * KiB) / GB;
  const [putsPerGB = 0, getsPerGB = 0, crossZonePerGB = 0] = (await count()).map(
    (now, at) => (now - (before[at] ?? 0)) / writtenGB,
  );

  const counted = {
    'diskless-puts': putsPerGB,
    'diskless-gets': getsPerGB,
    'diskless-between-zones': crossZonePerGB / GB,
  };
  const args = [
    'plan',
    '--write-rate',
    '100MiB/s',
    '--retention',
    '1d',
    ...Object.entries(counted).flatMap(([name, value]) => [`--${name}`, value.toFixed(2)]),
  ];
  console.log(`varve ${args.join(' ')}\n${await outputOf(args)}`);
  const { estimates } = JSON.parse(await outputOf([...args, '--json'])) as {
    estimates: { design: string; readsInZone: boolean; cost: { total: number } }[];
  };
  const billOf = (design: string, readsInZone: boolean): number =>
    estimates.find((each) => each.design === design && each.readsInZone === readsInZone)?.cost.total ??
    Number.NaN;
  const [kafka, kafkaInZone, diskless] = [
    billOf('kafka', false),
    billOf('kafka', true),
    billOf('diskless', true),
  ];
  const figures = {
    mibPerSecond: (records * KiB) / MiB / seconds,
    putsPerGB,
    getsPerGB,
    kafka,
    kafkaInZone,
    diskless,
    ratio: kafka / diskless,
  };
  report('diskless: monthly bill', figures, { "a tenth of Kafka's": figures.ratio >= 10 });
}

async function untilFiled(cluster: LocalCluster): Promise<void> {
  await eventually(
    async () => (await metricOf(cluster, 'varve_diskless_unfiled_bytes')) === 0,
    'all to be filed',
    600_000,
  );
}

async function rawMiBPerSecond(s3: S3Server, seconds: number): Promise<number> {
  const client = {
    endpoint: `http://${s3.host}:${s3.port}`,
    region: 'us-east-1',
    credentials: s3.credentials,
  };
  const store = new S3Store({ bucket: s3.bucket, folder: 'raw', client });
  const content = randomBytes(DEFAULT_DISKLESS_TUNING.flushBytes);
  const startMs = performance.now();
  let count = 0;
  const uploadInTurn = async (): Promise<void> => {
    while (performance.now() < startMs + 1000 * seconds) {
      await sleep(ADDED_DELAY_MS);
      await store.put(String(count++), content);
    }
  };
  await Promise.all(Array.from({ length: RAW_UPLOADS_AT_ONCE }, uploadInTurn));
  const rate = (count * content.length) / MiB / ((performance.now() - startMs) / 1000);
  store.close();
  return rate;
}

async function outputOf(args: readonly string[]): Promise<string> {
  const command = launchVarve(args);
  if ((await command.exited).code !== 0) throw new Error(command.output);
  return command.output;
}
