import { KiB } from '@varve/runtime';
import type { LocalCluster } from '../../src/cluster/local-cluster.ts';
import { peakResidentMiB, usageOf } from '../../src/process-usage.ts';
import type { StoreStage } from '../cluster/store-stage.ts';
import { publish } from '../load.ts';
import { percentile, type Report } from '../scenario.ts';
import { EventTopic } from './event-topic.ts';
import { ENCODINGS } from './events.ts';

const ROUNDS = 3;
const BATCHES = 2000;
/** 2 MiB a second on bookies, for less time than a conversion takes. */
const STEADY = {
  messageBytes: KiB,
  batchMessages: 4,
  framesInFlight: 10_000,
  framesPerSecond: 500,
  frames: 3000,
};

type Figures = Record<
  'rowsPerCpuSecond' | 'peakMiB' | 'replayedPerSecond' | 'quietP99Ms' | 'convertingP99Ms',
  number[]
>;

/** Of Avro. Each conversion that is timed, and each replay, is by a broker that has just started. */
export async function measureSpeed(
  cluster: LocalCluster,
  { options }: StoreStage,
  report: Report,
): Promise<void> {
  const [broker] = cluster.brokers;
  if (!broker) throw new Error('the cluster has no broker');
  const fill = (name: string): Promise<EventTopic> =>
    EventTopic.fill(cluster, name, ENCODINGS.avro, Math.ceil(BATCHES * options.scale));
  const restart = (): Promise<unknown> => broker.stop().then(() => broker.start());
  const p99Ms = async (): Promise<number> =>
    (await publish(cluster.serviceUrl, { ...STEADY, topic: 'steady' })).p99Ms;
  const figures: Figures = {
    rowsPerCpuSecond: [],
    peakMiB: [],
    replayedPerSecond: [],
    quietP99Ms: [],
    convertingP99Ms: [],
  };
  for (let round = 0; round < ROUNDS; round++) {
    const [alone, beside] = [await fill(`alone-${round}`), await fill(`beside-${round}`)];
    await restart();
    const { pid } = broker.process.child;
    const before = usageOf(pid).cpuSeconds;
    await alone.convert();
    figures.rowsPerCpuSecond.push(alone.recordCount / (usageOf(pid).cpuSeconds - before));
    figures.peakMiB.push(peakResidentMiB(pid));

    await restart();
    const startMs = performance.now();
    await alone.replay();
    figures.replayedPerSecond.push((1000 * alone.recordCount) / (performance.now() - startMs));

    // The first warms the broker up.
    await p99Ms();
    figures.quietP99Ms.push(await p99Ms());
    const converting = beside.convert();
    figures.convertingP99Ms.push(await p99Ms());
    await converting;
  }
  const median = (name: keyof Figures): number => percentile(figures[name], 0.5);
  const p99Ratio = median('convertingP99Ms') / median('quietP99Ms');
  report(
    'tables: conversion and replay',
    { ...figures, p99Ratio },
    {
      '100,000 rows a second for each core': median('rowsPerCpuSecond') >= 100_000,
      'within 512 MiB': Math.max(...figures.peakMiB) <= 512,
      'publish p99 at most doubled': p99Ratio <= 2,
      '200,000 records a second replayed': median('replayedPerSecond') >= 200_000,
    },
  );
}
