import { Records } from '@varve/metadata';
import { SimulatedMetadata } from '@varve/metadata/simulated';
import { Simulation } from '@varve/runtime/simulated';
import { describe, expect, test } from 'vitest';
import { CommitLog } from '../src/diskless/commit-log.ts';
import { DEDUPLICATES } from '../src/diskless/commit-records.ts';

const NO_PRODUCERS = { kafka: { producers: [] }, pulsar: { sequences: [], chunks: [] } };
const OPEN = { kind: 'open', partitionKey: 'p', bundle: 'b', endOffset: 0, isReserved: false };
const OPENING_ID = 1;

/** The commit of an object with one record. */
const objectOf = (number, stamp = null, time = 0, flags = 0) => ({
  kind: 'object',
  writer: 'w',
  number,
  time,
  shares: [[OPENING_ID, flags, 0, 0, [[1, 1, 10, 0, stamp]]]],
});

async function append(log, ...commits) {
  for (const commit of commits) await log.append(() => ({ commit }));
}

const endOf = (log) => log.state.openings.get(OPENING_ID).endOffset;

/** A commit log with one opening and one writer. `another` gives a broker that has read it, and reads no more unasked. */
function withLog(story) {
  const sim = new Simulation(1);
  return sim.run(async () => {
    const metadata = new SimulatedMetadata(sim);
    const another = async (host) => {
      const runtime = sim.machine(host).start();
      const log = new CommitLog(runtime, new Records(runtime, metadata.connect(runtime)));
      log.stop();
      await log.catchUp();
      return log;
    };
    const log = await another('first');
    await append(log, { ...OPEN, producers: NO_PRODUCERS }, { kind: 'join', writer: 'w' });
    await story(log, another);
  });
}

/** Commits objects 1 to 4, and trims the log up to the third. */
async function commitAndTrim(log) {
  for (const number of [1, 2, 3, 4]) {
    await append(log, objectOf(number));
    await log.checkpoints.take(() => log.state, await log.checkpoints.latestPosition());
  }
  await log.checkpoints.trim();
}

describe('the commit log', () => {
  test("counts a writer's objects only in order (O1)", () =>
    withLog(async (log) => {
      await append(log, objectOf(2));
      expect(endOf(log)).toBe(0);
    }));

  test('counts an object once, by counters that a checkpoint keeps (O2)', () =>
    withLog(async (log, another) => {
      await commitAndTrim(log);
      const newcomer = await another('newcomer');
      await append(newcomer, objectOf(4), objectOf(5), objectOf(5));
      expect(endOf(newcomer)).toBe(5);
    }));

  test("counts nothing after a writer's fence (O2)", () =>
    withLog(async (log) => {
      await append(log, objectOf(1), { kind: 'fence', writer: 'w' }, objectOf(2));
      expect(endOf(log)).toBe(1);
    }));

  test('takes no commit in a place that has been trimmed (O2)', () =>
    withLog(async (log, another) => {
      const laggard = await another('laggard');
      await commitAndTrim(log);
      const position = await laggard.append(() => ({ commit: { kind: 'join', writer: 'late' } }));
      expect(position).toBe(log.state.position + 1);
    }));

  test('does not seem to end where it has been trimmed (O2)', () =>
    withLog(async (log, another) => {
      const laggard = await another('laggard');
      await commitAndTrim(log);
      await laggard.catchUp();
      expect(endOf(laggard)).toBe(4);
    }));

  test("forgets a producer by the commits' times, and by no clock (O3)", () =>
    withLog(async (log) => {
      const stamp = [7, 0, 0];
      await append(log, objectOf(1, stamp, 0), objectOf(2, stamp, 1000));
      expect(endOf(log)).toBe(1);
      await append(log, objectOf(3, stamp, 2 * 86_400_000));
      expect(endOf(log)).toBe(2);
    }));

  test('deduplicates by the setting that each share carries (O3)', () =>
    withLog(async (log) => {
      const stamp = ['p', '0', true, null, null];
      const deduplicated = (number) => objectOf(number, stamp, 0, DEDUPLICATES);
      await append(log, deduplicated(1), deduplicated(2));
      expect(endOf(log)).toBe(1);
      await append(log, objectOf(3), deduplicated(4));
      expect(endOf(log)).toBe(3);
    }));

  test('counts no share after its seal (O4)', () =>
    withLog(async (log) => {
      await append(log, objectOf(1), { kind: 'seal', openingId: OPENING_ID }, objectOf(2));
      expect(endOf(log)).toBe(1);
    }));
});
