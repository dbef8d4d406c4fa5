import type { Tap } from '../../topics/tap.ts';
import type { Call, Handlers } from '../call.ts';
import { findPartition } from '../find-topic.ts';
import { KafkaError, refusalOf } from '../refusals.ts';
import { forEachPartition } from '../request-parts.ts';
import { checkLeaderEpoch, NO_EPOCH } from './leader-epochs.ts';
import { type Found, TimeSearch } from './time-search.ts';

const LATEST = -1;
const EARLIEST = -2;
const GREATEST_TIMESTAMP = -3;
const FIRST_VERSION_WITH_GREATEST = 7;
const NONE = -1;

export const OFFSET_HANDLERS: Handlers<'listOffsets' | 'offsetForLeaderEpoch'> = {
  async listOffsets(request, call) {
    const search = new TimeSearch(call.runtime.clock);
    const topics = await forEachPartition(request.topics, (topic, wanted) =>
      withTap(call, topic, wanted, async (tap) => {
        const found = await offsetFor(tap, wanted.timestamp, call.version, search);
        return found ? { ...found, leaderEpoch: tap.partition.epoch } : {};
      }),
    );
    return { topics };
  },

  /** No confirmed record is ever taken back (C1), so every epoch can be said to reach the end. */
  async offsetForLeaderEpoch(request, call) {
    const topics = await forEachPartition(request.topics, (topic, wanted) =>
      withTap(call, topic, wanted, async (tap) => {
        const { leaderEpoch } = wanted;
        if (leaderEpoch === NO_EPOCH || leaderEpoch > (tap.partition.epoch ?? leaderEpoch)) return {};
        // A client that is told of an end before its own position takes its records for lost.
        await tap.confirmEnd();
        return { leaderEpoch, endOffset: tap.log.endOffset };
      }),
    );
    return { topics };
  },
};

async function withTap<Answer extends object>(
  call: Call,
  topic: string,
  { index, currentLeaderEpoch }: { readonly index: number; readonly currentLeaderEpoch: number },
  answer: (tap: Tap) => Promise<Answer>,
): Promise<{ index: number; errorCode?: number } & Partial<Answer>> {
  const { broker, visit } = call;
  let tap: Tap | undefined;
  try {
    const name = await findPartition(call, topic, index, 'use');
    tap = await broker.tap(name, { visit, right: 'use', mayFollow: false, changed: () => {} });
    checkLeaderEpoch(tap, currentLeaderEpoch);
    await tap.log.catchUp();
    return { index, ...(await answer(tap)) };
  } catch (error) {
    const nothing: Partial<Answer> = {};
    return { ...nothing, index, errorCode: refusalOf(error, call).errorCode };
  } finally {
    tap?.close();
  }
}

async function offsetFor(
  tap: Tap,
  timestamp: number,
  version: number,
  search: TimeSearch,
): Promise<Found | undefined> {
  const { log } = tap;
  if (timestamp === LATEST) return { offset: log.endOffset, timestamp: NONE };
  if (timestamp === EARLIEST) return { offset: log.startOffset, timestamp: NONE };
  if (timestamp >= 0) return search.firstSince(log, timestamp);
  if (timestamp !== GREATEST_TIMESTAMP || version < FIRST_VERSION_WITH_GREATEST)
    throw new KafkaError('unsupportedVersion', `${timestamp} is not a time that this version can ask for`);
  return search.greatestIn(log);
}
