import { setTimeout as sleep } from 'node:timers/promises';
import { GiB, MiB } from '@varve/runtime';
import type { System } from '../system.ts';
import { longestSyncMs } from './disk-probe.ts';
import type { Load, Progress, Shape } from './load.ts';
import { Meter, makeCold } from './machine.ts';

/** Long enough for write-back to count. */
const MEASURED_MS = 60_000;
/** For connections to be made, and queues to fill. */
const LEAD_IN_MS = 5000;
const BACKLOG_BYTES = 4 * GiB;
const POLL_MS = 50;
const STALL_MS = 120_000;

export interface Stage {
  readonly load: Load;
  readonly system: System;
  readonly shape: Shape;
  /** Multiplies every time and size. */
  readonly scale: number;
  /** Messages a second, for the trials that hold a rate. */
  readonly perSecond: number | undefined;
}

export type Figure =
  | 'mibPerSecond'
  | 'messagesPerSecond'
  | 'cpuSecondsPerGiB'
  | 'peakMiB'
  | 'diskPauseMs'
  | 'p50Ms'
  | 'p99Ms'
  | 'p99BeforeMs'
  | 'p99Growth';
export type Outcome = Partial<Record<Figure, number>>;

/** One run, on a topic that is open. Each ends by checking that all it wrote was read back. */
export type Trial = (stage: Stage) => Promise<Outcome>;

/** Writes alone, flat out or at the stage's rate. */
export const writing: Trial = async (stage) => {
  const { load, scale, perSecond } = stage;
  await load.startWriting(perSecond);
  await sleep(LEAD_IN_MS * scale);
  const outcome = await measure(stage, 'written', () => sleep(MEASURED_MS * scale));
  await load.stopWriting();
  await load.startReading();
  await readBack(load);
  return outcome;
};

/** Writes and reads at once, and counts what every subscription has read. */
export function tailing(leadInMs = LEAD_IN_MS): Trial {
  return async (stage) => {
    const { load, scale, perSecond } = stage;
    await load.startReading();
    await load.startWriting(perSecond);
    await sleep(leadInMs * scale);
    const outcome = await measure(stage, 'read', () => sleep(MEASURED_MS * scale));
    await load.stopWriting();
    await readBack(load);
    return outcome;
  };
}

/** Reads a backlog that is not in the page cache, while writing goes on at the stage's rate. */
export const catchingUp: Trial = async (stage) => {
  const { load, system, shape, scale, perSecond } = stage;
  const backlog = Math.ceil((BACKLOG_BYTES * scale) / shape.messageBytes);
  await load.startWriting();
  await reach(load, 'written', backlog);
  await load.stopWriting();
  await makeCold(system);

  await load.startWriting(perSecond);
  await sleep(LEAD_IN_MS * scale);
  await load.takeLatencies();
  await sleep((MEASURED_MS / 3) * scale);
  const { p99Ms: p99BeforeMs } = await load.takeLatencies();
  const outcome = await measure(stage, 'read', async () => {
    await load.startReading();
    await reach(load, 'read', backlog);
  });
  await load.stopWriting();
  await readBack(load);
  return { ...outcome, p99BeforeMs, p99Growth: outcome.p99Ms / p99BeforeMs };
};

async function measure(
  { load, system, shape }: Stage,
  counted: keyof Progress,
  during: () => Promise<void>,
): Promise<Outcome & { p99Ms: number }> {
  await load.takeLatencies();
  const before = await load.progress();
  const [meter, startMs] = [new Meter(system), performance.now()];
  const probing = new AbortController();
  const diskPauseMs = longestSyncMs(system.directory, probing.signal);
  await during().finally(() => probing.abort());
  const messages = (await load.progress())[counted] - before[counted];
  const seconds = (performance.now() - startMs) / 1000;
  const { cpuSeconds, peakMiB } = meter.stop();
  const bytes = messages * shape.messageBytes;
  return {
    mibPerSecond: bytes / MiB / seconds,
    messagesPerSecond: messages / seconds,
    cpuSecondsPerGiB: cpuSeconds / (bytes / GiB),
    peakMiB,
    ...(await load.takeLatencies()),
    diskPauseMs: await diskPauseMs,
  };
}

async function readBack(load: Load): Promise<void> {
  const { written } = await load.progress();
  if (written === 0) throw new Error('nothing was written');
  await reach(load, 'read', written);
}

async function reach(load: Load, counted: keyof Progress, goal: number): Promise<void> {
  let [count, movedAtMs] = [0, performance.now()];
  while (count < goal) {
    if (performance.now() - movedAtMs > STALL_MS)
      throw new Error(`only ${count} of ${goal} messages were ${counted}`);
    await sleep(POLL_MS);
    const latest = (await load.progress())[counted];
    if (latest > count) [count, movedAtMs] = [latest, performance.now()];
  }
}
