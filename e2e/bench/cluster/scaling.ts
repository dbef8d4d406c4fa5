import { setTimeout as sleep } from 'node:timers/promises';
import type { ClusterNode } from '../../src/cluster/cluster-node.ts';
import type { LocalCluster } from '../../src/cluster/local-cluster.ts';
import { publishUntilMoved } from '../load.ts';
import type { Scenario } from '../scenario.ts';
import { withCluster } from './stage.ts';

const TOPIC = 'scaling';
const PARTITIONS = 12;
const LOAD = { messageBytes: 100, batchMessages: 1, framesInFlight: 1000 };
/** Each broker runs for its own part of each period, and is stopped for the rest. */
const PERIOD_MS = 90;
const RUNNING_MS = 18;
const SPAN_MS = 10_000;

/** With each broker held to a fifth of a core, two more join one that is saturated. */
export const scaling: Scenario = (options, report) =>
  withCluster(options, { brokers: 1, bookies: 3 }, async (cluster) => {
    await cluster.createPartitionedTopic(TOPIC, PARTITIONS);
    const tally = { receipts: 0, moves: 0 };
    const finished = new AbortController();
    const capped = [...cluster.brokers];
    const background = Promise.all([
      cap(capped, finished.signal),
      ...Array.from({ length: PARTITIONS }, (_, number) =>
        keepPublishing(cluster, number, tally, finished.signal),
      ),
    ]);
    const rateOver = async (spanMs: number): Promise<number> => {
      const before = tally.receipts;
      await Promise.race([sleep(spanMs), background]);
      return (1000 * (tally.receipts - before)) / spanMs;
    };

    await rateOver(2 * SPAN_MS);
    const alone = await rateOver(SPAN_MS);
    await Promise.all([1, 2].map(async () => capped.push(await cluster.add('broker'))));
    const gains: number[] = [];
    let movesInFirstMinute = 0;
    for (let span = 1; span <= 12; span++) {
      gains.push((await rateOver(SPAN_MS)) / alone);
      if (span === 6) movesInFirstMinute = tally.moves;
    }
    finished.abort();
    await background;
    const movesInSecondMinute = tally.moves - movesInFirstMinute;
    report(
      'one broker to three',
      { messagesPerSecondAlone: alone, gainEach10s: gains, movesInFirstMinute, movesInSecondMinute },
      { 'doubled within a minute': (gains[5] ?? 0) >= 2, 'no flapping': movesInSecondMinute === 0 },
    );
  });

async function cap(brokers: readonly ClusterNode[], signal: AbortSignal): Promise<void> {
  while (!signal.aborted) {
    const nextPeriod = sleep(PERIOD_MS);
    for (const broker of brokers) {
      broker.resume();
      await sleep(RUNNING_MS);
      broker.pause();
    }
    await nextPeriod;
  }
  for (const broker of brokers) broker.resume();
}

async function keepPublishing(
  cluster: LocalCluster,
  partition: number,
  tally: { receipts: number; moves: number },
  signal: AbortSignal,
): Promise<void> {
  const topic = `${TOPIC}-partition-${partition}`;
  while (!signal.aborted) {
    const { pulsarUrl } = await cluster.ownerOf(topic);
    await publishUntilMoved(pulsarUrl, { ...LOAD, topic }, () => tally.receipts++, signal);
    if (!signal.aborted) tally.moves++;
  }
}
